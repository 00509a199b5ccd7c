// Package modules is the contract between the executor and the modules.
//
// A module is a struct whose tagged fields declare its options. Its Plan method observes the host and says
// what would have to be done; the runner does that unless the task is in check mode.
package modules

import (
	"context"

	"goplay/internal/host/change"
	"goplay/internal/output/event"
	"goplay/internal/value"
)

// Module is one use of a module, with its options filled in.
type Module interface {
	// Plan observes and decides. The host that it gets can only be read, and it must change nothing in the run either.
	Plan(ctx context.Context, task *Task) (Plan, error)
}

// Definition registers a module.
type Definition struct {
	// Name is fully qualified, such as ansible.builtin.copy. Its last part is the short name.
	Name string
	// Aliases are other names, short or fully qualified.
	Aliases []string
	// Summary is one sentence for the manual, and Notes any limits worth knowing.
	Summary, Notes string
	// Groups are the module_defaults groups that it belongs to, such as "k8s".
	Groups []string
	// TakesDefaults, when set, decides which keys of module_defaults apply, in place of the names and groups.
	TakesDefaults func(key string) bool
	// New returns a pointer to an empty options struct.
	New func() Module
	// Platform says which hosts it can work on. It does not bind a module that leaves its host alone.
	Platform Platform
	// LeavesHostAlone says that the module acts on the run itself, so that it works whatever the host's connection is.
	LeavesHostAlone bool
	// FreeForm names the option that takes an argument written without a key.
	FreeForm string
	// Verbatim keeps a free-form argument whole, as for a command: only the module's own options are
	// picked out of it as key=value.
	Verbatim bool
	// Unrendered names the options that the module gets as stored values, such as assert's conditions.
	Unrendered []string
	// OncePerPlay runs the task on one host for all, as pause does.
	OncePerPlay bool
	// ChangesInventory says that the module adds hosts, or puts them into groups.
	ChangesInventory bool
	// InOrder runs the hosts one after another, so that what they add to the run keeps their order.
	InOrder bool
	// ObservesFiles says that Plan usually only inspects files, and ObservesHost that it runs passive commands too. Either
	// lets the task be read ahead. Plan must then have no effect but through its host, since it may be called several times.
	ObservesFiles, ObservesHost bool
	// Inert says that the module neither changes a host nor waits for one, so what has been read ahead outlasts it.
	Inert bool
	// OnlyReads says that the module never has an effect, so an async job of it that nobody waits for may end with the run.
	OnlyReads bool
	// Manages is the kind of thing that the option name names, or for a Kubernetes object its definition.
	// A plan that cannot ask the module goes by it.
	Manages change.Kind
	// Detaches says that the module handles Task.Async itself, by leaving a job on the host.
	Detaches bool
	// Traits say what else the executor and the reporters must know of it.
	Traits event.Traits
	// FactsModule makes it run the modules of the setting facts_modules, and names the one that "smart" stands for there.
	FactsModule string
	// Counterparts are the POSIX modules to which a Windows module is the answer, besides the one named like it.
	Counterparts []string
	// SetsVariables marks Result.Facts as the user's own variables, as for set_fact, not a host's claims.
	SetsVariables bool
}

// Platform is a kind of host.
type Platform int

// The kinds of host that a module may be for.
const (
	POSIX Platform = iota
	Windows
	AnyPlatform
)

// Result is what a task reports. It is kept when Plan or a step fails, so that rc and stdout survive.
type Result struct {
	Changed, Skipped bool
	// Declined says that Ansible would skip the task before its module starts. A skipped result then lacks failed.
	Declined bool
	// Secret says that Fields hold a secret of the module's own making, such as a hidden answer.
	Secret bool
	// Fields holds the module's own result fields. The runner adds changed, failed and ansible_facts, a
	// failure's msg, and stdout_lines and stderr_lines.
	Fields *value.Map
	// Facts become the host's ansible_facts.
	Facts *value.Map
	// Shown, when set, is printed even without -v, as debug's message is.
	Shown    *value.Map
	Diffs    []event.Diff
	Warnings []string
}

// Set adds result fields; names and plain values alternate.
func (r *Result) Set(pairs ...any) {
	if r.Fields == nil {
		r.Fields = value.NewMap()
	}
	r.Fields.Update(value.NewMap(pairs...))
}
