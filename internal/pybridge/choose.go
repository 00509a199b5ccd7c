package pybridge

import (
	"context"
	"errors"

	"goplay/internal/diag"
	"goplay/modules"
)

// ChoiceVar is the variable that says whose implementation of a module runs.
const ChoiceVar = "goplay_modules"

// Wish is a task's request for a module.
type Wish struct {
	Name        string
	Collections []string
	// Native is goplay's module of that name, unless there is none or the user's own Replaces it.
	Native *modules.Definition
	// Choice is the value of ChoiceVar, and OnTask says that the task itself sets it.
	Choice string
	OnTask bool
}

// Choose returns the module to run, or nil when that is the native one.
//
// A play that asks for Ansible's modules still gets goplay's debug, template and the like, which are action
// plugins in Ansible. Only a task that asks for one of those by itself is refused.
func (b *Bridge) Choose(ctx context.Context, wish Wish) (*Module, error) {
	switch {
	case wish.Choice != "" && wish.Choice != "python" && wish.Choice != "native":
		return nil, diag.Errorf(diag.General, diag.Pos{}, "%s must be python or native, not %q", ChoiceVar, wish.Choice)
	case wish.Native != nil && wish.Choice != "python":
		return nil, nil
	case wish.Choice == "native":
		return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay has no module %s, and %s is native", wish.Name, ChoiceVar)
	}
	m, err := b.find(ctx, wish.Name, wish.Collections)
	if wish.Native == nil {
		return m, err
	}
	if !wish.OnTask && (errors.Is(err, errAction) || err == nil && m.front != nil && m.front.partial) {
		return nil, nil
	}
	for _, why := range []error{ErrNativeOnly, errNoAnsible} {
		if errors.Is(err, why) {
			refusal := cannotAsk("", why)
			refusal.Msg = ChoiceVar + " asks for Ansible's module " + wish.Name + ", but " + why.Error()
			return nil, refusal
		}
	}
	return m, err
}
