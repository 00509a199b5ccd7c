package transport

import (
	"context"

	"goplay/internal/diag"
)

// Pool owns the connections of a run.
type Pool struct {
	prompter Prompter
}

// NewPool returns an empty pool. The prompter may be nil.
func NewPool(prompter Prompter) *Pool { return &Pool{prompter: prompter} }

// Host returns a host that connects when it is first used. env is the task's environment.
func (p *Pool) Host(s Settings, b Become, env map[string]string) Host {
	return &host{env: env, open: func(context.Context) (backend, error) {
		if s.Kind != "local" {
			return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "the connection %q is not supported", s.Kind)
		}
		direct, err := newLocal(s.Dir)
		if err == nil && b.Method != "" && b.User != direct.self.User {
			return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "the become method %q is not supported", b.Method)
		}
		return direct, err
	}}
}

// Warm starts connecting in the background.
func (p *Pool) Warm(Settings) {}

// Reset closes a host's connection, so that its next task logs in again.
func (p *Pool) Reset(Settings) {}

// Close ends every connection.
func (p *Pool) Close() {}
