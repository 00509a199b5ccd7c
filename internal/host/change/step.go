package change

import "context"

// Effect says how a step bears on changed, and what check mode makes of it.
type Effect int

// The effects. Package modules describes them.
const (
	Changes Effect = iota
	MayChange
	Unpredictable
	Silent
	Harmless
	SelfChecking
)

// Step is the part of a module's step that is data.
type Step struct {
	Subject          Subject
	Observed, Wanted State
	Actions          []Action
	Reason           string
	Effect           Effect
	// OnController says that the actions are for the machine that goplay runs on.
	OnController bool
}

// Reviewer sees the steps of each plan that a module makes, before any of them is applied. A plan of the whole run
// simulates them, and a run that is held to such a plan compares them with it.
type Reviewer interface {
	// Review may change a step's Effect. An error fails the task.
	Review(ctx context.Context, steps []Step) error
}

type reviewerKey struct{}

// WithReviewer returns a context in which a task's steps go to reviewer, which may be nil.
func WithReviewer(ctx context.Context, reviewer Reviewer) context.Context {
	return context.WithValue(ctx, reviewerKey{}, reviewer)
}

// ReviewerOf returns the context's reviewer, or nil.
func ReviewerOf(ctx context.Context) Reviewer {
	reviewer, _ := ctx.Value(reviewerKey{}).(Reviewer)
	return reviewer
}

type beforeActingKey struct{}

// WithBeforeActing returns a context in which prepare is called before each step that may change a host.
func WithBeforeActing(ctx context.Context, prepare func() error) context.Context {
	return context.WithValue(ctx, beforeActingKey{}, prepare)
}

// BeforeActing calls the function that WithBeforeActing set, if any. After an error, the step must not be applied.
func BeforeActing(ctx context.Context) error {
	if prepare, ok := ctx.Value(beforeActingKey{}).(func() error); ok {
		return prepare()
	}
	return nil
}
