package executor

import (
	"cmp"

	"goplay/internal/diag"
	"goplay/internal/event"
	"goplay/internal/lookups"
	"goplay/internal/transport"
	"goplay/jinja"
	"goplay/modules"
	"goplay/parser"
)

// The kinds of name that a playbook can use. Filters, tests and lookups have the names of their jinja.UseKind.
const (
	kindModule     = "module"
	kindFilter     = string(jinja.UseFilter)
	kindTest       = string(jinja.UseTest)
	kindLookup     = string(jinja.UseLookup)
	kindConnection = "connection"
	kindBecome     = "become method"
	kindStrategy   = "strategy"
)

// support tells a preflight whether goplay itself has what a name stands for, other than a module's. The hint may be empty.
func (r *Runner) support(kind, name string) (how event.Support, hint string) {
	var native bool
	switch kind {
	case kindFilter, kindTest:
		native = r.options.Engine.Has(jinja.UseKind(kind), name)
	case kindLookup:
		if native = lookups.Known(name) || r.options.Lookups[name] != nil; !native {
			hint = diag.DidYouMean(name, lookups.Names())
		}
	case kindConnection:
		if native = transport.HasConnection(connectionKind(name)); isWindowsRemoting(connectionKind(name)) {
			hint = useSSH
		}
	case kindBecome:
		native = transport.HasBecomeMethod(modules.ShortName(name))
	case kindStrategy:
		_, err := chooseStrategy(name, &parser.Play{})
		if native = err == nil; !native {
			hint = diag.At(diag.Pos{}, err).Hint
		}
	}
	if native {
		return event.Native, ""
	}
	return event.Missing, hint
}

// connectionKind returns the transport's name for a connection plugin.
func connectionKind(name string) string {
	short := modules.ShortName(name)
	return cmp.Or(map[string]string{"smart": "ssh", "paramiko": "ssh", "paramiko_ssh": "ssh"}[short], short)
}
