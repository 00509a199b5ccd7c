package diag

import "errors"

// Output is text from a host that helps to explain a failure, such as the end of a service's journal.
type Output struct {
	// Source says what the text is, such as "stderr".
	Source, Text string
}

type withOutput struct {
	error
	output Output
}

func (e withOutput) Unwrap() error { return e.error }

// WithOutput returns err with output attached. Its message stays the same.
func WithOutput(err error, output Output) error { return withOutput{err, output} }

// OutputOf returns the output that is attached to err, if any.
func OutputOf(err error) Output {
	attached, _ := errors.AsType[withOutput](err)
	return attached.output
}
