package ansiblebridge

import (
	"context"
	"errors"

	"goplay/internal/diag"
	"goplay/modules"
)

// ChoiceVar is the variable that chooses between goplay's and Ansible's implementation of a module.
const ChoiceVar = "goplay_modules"

// Wish is a task's request for a module.
type Wish struct {
	Name        string
	Collections []string
	// Native is goplay's module of that name. It is nil if there is none, or if the user's own module replaces it.
	Native *modules.Definition
	// Choice is the value of ChoiceVar. OnTask is true if the task itself sets that variable.
	Choice string
	OnTask bool
}

// Choose returns the Python module to run, or nil if goplay's own module should run.
//
// A play that asks for Ansible's modules still gets goplay's debug, template and the like, because in Ansible those are
// action plugins. Only a task that itself asks for Ansible's version is handed over.
func (b *Bridge) Choose(ctx context.Context, wish Wish) (*Module, error) {
	switch {
	case wish.Choice != "" && wish.Choice != "python" && wish.Choice != "native":
		return nil, diag.Errorf(diag.General, diag.Pos{}, "%s must be python or native, not %q", ChoiceVar, wish.Choice)
	case wish.Native != nil && wish.Choice != "python":
		return nil, nil
	case wish.Choice == "native":
		return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay has no module %s, and %s is set to native", wish.Name, ChoiceVar)
	}
	m, err := b.find(ctx, wish.Name, wish.Collections)
	if wish.Native == nil {
		return m, err
	}
	switch isPlugin := err == nil && m.found.Action != "" && (m.action == nil || m.action.partial); {
	case isPlugin && !wish.OnTask:
		return nil, nil
	case isPlugin && wish.Native.LeavesHostAlone:
		return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "%s acts on the run itself, so goplay cannot use Ansible's", wish.Name)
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

// Instead returns Ansible's module for a task that goplay's own module has refused. Its error says why there is none.
func (b *Bridge) Instead(ctx context.Context, wish Wish) (*Module, error) {
	if wish.Choice == "native" {
		return nil, errors.New(ChoiceVar + " is set to native")
	}
	m, err := b.find(ctx, wish.Name, wish.Collections)
	for _, why := range []error{ErrNativeOnly, errNoAnsible} {
		if errors.Is(err, why) {
			return nil, why
		}
	}
	if err != nil {
		return nil, errors.New("the installed Ansible cannot run " + wish.Name)
	}
	return m, nil
}
