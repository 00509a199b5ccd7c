package diag

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// wording is how Errorf made a message.
type wording struct {
	text, format string
	args         []any
}

// Redacted returns the error's message with mask in place of each inserted value that isPlain rejects. The words around the
// values are the program's own. It returns "" if the message was not made by Errorf, or has no such words.
func (e *Error) Redacted(isPlain func(text string) bool, mask string) string {
	for link := error(e); link != nil; link = errors.Unwrap(link) {
		made, _ := link.(*Error) //nolint:errorlint // each link of the chain is looked at in turn
		if made == nil || made.wording == nil || made.wording.text != e.Msg {
			continue
		}
		args := make([]any, len(made.wording.args))
		for i, arg := range made.wording.args {
			args[i] = redactable{arg, isPlain, mask}
		}
		text := fmt.Sprintf(strings.ReplaceAll(made.wording.format, "%w", "%v"), args...)
		if strings.Trim(strings.ReplaceAll(text, mask, ""), ": ") == "" {
			return ""
		}
		return text
	}
	return ""
}

// redactable prints as its value if that is plain, and otherwise as the mask.
type redactable struct {
	value   any
	isPlain func(string) bool
	mask    string
}

func (r redactable) Format(out fmt.State, verb rune) {
	text := r.mask
	if inner, isError := r.value.(error); isError {
		if redacted := At(Pos{}, inner).Redacted(r.isPlain, r.mask); redacted != "" {
			text = redacted
		}
	} else if r.isPlain(fmt.Sprint(r.value)) {
		text = fmt.Sprintf(fmt.FormatString(out, verb), r.value)
	}
	_, _ = io.WriteString(out, text) // it writes to memory
}
