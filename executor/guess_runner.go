package executor

import (
	"context"
	"errors"

	"goplay/internal/output/event"
	"goplay/internal/project/loader"
	"goplay/modules"
	"goplay/parser"
)

var errOnlyAGuess = errors.New("the task is only being read ahead")

// newGuessRunner returns the runner in which coming tasks are evaluated. It lacks whatever could let that show: it has no
// output, console, connections or Python, it notes no credentials, and it runs no lookup that looks outside the playbook.
func (r *Runner) newGuessRunner() *Runner {
	o := r.options
	quiet := &Runner{guessesFor: r, config: r.config, options: Options{
		Config: o.Config, Inventory: o.Inventory, Modules: o.Modules, ExtraVars: o.ExtraVars, Limit: o.Limit, Check: o.Check,
		Password: o.Password, BecomePassword: o.BecomePassword,
		Sink: noSink{}, Loader: o.Loader.Tentative(),
		// These filters are slow on purpose.
		Engine: o.Engine.OwnOnly(errOnlyAGuess, "password_hash", "vault", "unvault"),
	}}
	options := quiet.parserOptions()
	options.Home = nil
	quiet.parser = parser.New(options)
	return quiet
}

type noSink struct{}

func (noSink) Emit(event.Event) {}

// knownHost is host for a guess, which must not add one to the run.
func (r *Runner) knownHost(name string) *host {
	if h, ok := r.hosts.Load(name); ok {
		return h.(*host)
	}
	return &host{name: name}
}

// guessFiles keeps a guessed module from the controller's folders, special files and large files.
type guessFiles struct{ modules.Files }

func (f guessFiles) Find(kind, name string) (string, error) {
	path, err := f.Files.Find(kind, name)
	if err != nil {
		return "", err
	}
	return path, loader.CheckPlain(path)
}

// guessBackends borrows no module.
type guessBackends struct{ modules.Backends }

func (guessBackends) Borrow(context.Context, string) (*modules.Definition, error) {
	return nil, errOnlyAGuess
}

// notYetKnown stands for a variable that a task will set before the guessed one runs. Reading it is an error.
type notYetKnown struct{}

func (notYetKnown) Force() (any, error) { return nil, errOnlyAGuess }
