package modules

import (
	"context"
	"fmt"
	"reflect"

	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// Backends serves the general modules, such as package, which leave their work to one that suits the host.
type Backends interface {
	// Defaults returns what module_defaults gives a module.
	Defaults(ctx context.Context, backend *Definition) (*value.Map, error)
	// Borrow returns the user's or Ansible's module of that name, which runs on the host.
	Borrow(ctx context.Context, name string) (*Definition, error)
}

// DecodeBackend fills in and validates a backend's options, from args over its module_defaults.
func (t *Task) DecodeBackend(ctx context.Context, backend *Definition, module Module, args *value.Map) error {
	all := value.NewMap()
	if t.Backends != nil {
		var err error
		if all, err = t.Backends.Defaults(ctx, backend); err != nil {
			return err
		}
	}
	all.Update(args)
	d := decoder{module: backend.Name, expandPath: func(path string) (string, error) { return transport.ExpandPath(ctx, t.Host, path) }}
	if err := d.fill(reflect.ValueOf(module).Elem(), all); err != nil {
		return err
	}
	return validate(module)
}

// moduleName keeps a name that a host's facts gave from leading to any other of the controller's files.
var moduleName = lazy.Regexp(`^\w+(\.\w+)*$`)

// PlanBackend returns the plan of the module of that name: native or, if that is nil, a borrowed one.
func (t *Task) PlanBackend(ctx context.Context, name string, native *Definition, args *value.Map) (plan Plan, err error) {
	backend := native
	if backend == nil {
		if !moduleName().MatchString(name) {
			return plan, fmt.Errorf("%q is not a module's name", name)
		}
		if backend, err = t.Backends.Borrow(ctx, name); err != nil {
			return plan, err
		}
	}
	module := backend.New()
	if err := t.DecodeBackend(ctx, backend, module, args); err != nil {
		return plan, err
	}
	return module.Plan(ctx, t)
}
