// Package parser reads playbooks, roles and task files into plays, blocks and tasks, each with its source position. It
// evaluates nothing: templates stay unrendered, and the few names that are needed before the run go through a Renderer.
package parser

import (
	"goplay/internal/diag"
	"goplay/internal/value"
)

// Playbook is a file of plays, with those of the playbooks that it imports.
type Playbook struct {
	Path  string
	Plays []*Play
}

// Play is a list of tasks for some hosts. Its Context is what those tasks inherit.
type Play struct {
	Context
	Pos diag.Pos
	// Dir is the folder of the playbook that holds the play.
	Dir         string
	Name, Hosts *Setting
	Variables   *value.Map
	VarsFiles   []Setting
	Prompts     []*value.Map

	Serial, Order, Strategy, MaxFailPercentage, ForceHandlers *Setting
	GatherFacts                                               *Setting
	// Setup is the task that gathers facts.
	Setup *Task
	// Sections are pre_tasks, roles with tasks, and post_tasks. Handlers run after each.
	Sections [3][]Node
	Additions
}

// Additions are the handlers and roles that loading a role adds to a play.
type Additions struct {
	// Handlers holds one list for each file that defines handlers, in the order in which they run.
	Handlers [][]*Task
	// Roles are the roles that were listed, imported or included, without their dependencies.
	Roles []*Role
	// Gaps are the errors of the roles and imports that were left out under Options.AllowGaps.
	Gaps []error
}

// Node is a *Task or a *Block.
type Node interface{ isNode() }

func (*Task) isNode()  {}
func (*Block) isNode() {}

// Block is a written block, an imported file, or the tasks of one use of a role.
type Block struct {
	Body, Rescue, Always []Node
	// Role is set when the block is a role's tasks.
	Role *Role
}

// The actions that the executor carries out itself.
const (
	Meta         = "meta"
	IncludeTasks = "include_tasks"
	IncludeRole  = "include_role"
)

// FreeForm is the key in Task.Args that holds the text written without a key, such as a command line.
const FreeForm = "_raw_params"

// Task is one call of a module. Its Context has the inherited keywords as well as its own.
type Task struct {
	Context
	Pos  diag.Pos
	Name *Setting
	// Action is the module's name as written. It is a template only under the action keyword.
	Action any
	// Builtin is Meta, IncludeTasks, IncludeRole or empty.
	Builtin string
	Args    *value.Map
	// MoreArgs is the args keyword, if that is a template. Args overrides it.
	MoreArgs *Setting
	Register string
	Loop     *Loop
	Listen   []Setting
	// OwnWhen is how many of the conditions at the end of When are the task's own, and not inherited.
	OwnWhen int

	ChangedWhen, FailedWhen, Until []Setting
	Retries, Delay, Async, Poll    *Setting

	// included is the context that the tasks loaded by this include inherit.
	included *Context
}

// Loop is loop or with_*, with its loop_control.
type Loop struct {
	Items Setting
	// Lookup is the name after with_; it is empty for loop.
	Lookup                                             string
	Var, IndexVar, Label, Pause, Extended, ExtendedAll *Setting
	BreakWhen                                          []Setting
}

// Setting is a keyword's stored value and its source position.
type Setting struct {
	Value any
	Pos   diag.Pos
	// Outer is the inherited setting that this one overrides. It applies if Value renders to omit.
	Outer *Setting
}

// Vars is one set of variables from a playbook, such as a block's vars.
type Vars struct {
	// Kind names the precedence level, such as "block vars".
	Kind string
	Map  *value.Map
}

// Context is what a task inherits from the play, roles, blocks and imports around it.
// Every list has the outermost entry first.
type Context struct {
	Become, BecomeUser, BecomeMethod, BecomeExe, BecomeFlags *Setting
	Connection, Port, RemoteUser                             *Setting
	DelegateTo, DelegateFacts, RunOnce                       *Setting
	CheckMode, Diff, NoLog, Notify, Throttle, Timeout        *Setting
	AnyErrorsFatal, IgnoreErrors, IgnoreUnreachable          *Setting
	Debugger                                                 *Setting

	When, Tags, Environment, ModuleDefaults []Setting
	Collections                             []string
	// Vars have lower precedence than set_fact. Params, which come from includes, have higher precedence.
	Vars, Params []Vars
	// RoleChain ends with the task's own role, after the roles that depend on it or include it.
	RoleChain []*Role
	// Files ends with the file that holds the task, after those that import or include it.
	Files []string
	// Via holds the positions of the imports and includes that led here.
	Via     []diag.Pos
	Handler bool
	// home is the collection that holds the playbook, if any. Roles that are in no collection search it too.
	home string
	// Included is set if an include loaded the task while the play was running.
	Included bool
	// Vaulted is set if one of the files that led here is encrypted as a whole. Everything written here is then secret.
	Vaulted bool
}

// Role returns the role that the task belongs to, or nil.
func (c *Context) Role() *Role {
	if len(c.RoleChain) == 0 {
		return nil
	}
	return c.RoleChain[len(c.RoleChain)-1]
}

// Role is one use of a role.
type Role struct {
	// Name is as banners show it: qualified for a role in a collection.
	Name, Collection, Dir string
	// Key is equal for uses that count as the same role when duplicates are left out.
	Key             string
	AllowDuplicates bool
	// ByTask is set if include_role or import_role loaded the role.
	ByTask bool
	// Public is set if the role's defaults and variables are visible to the whole play.
	Public bool
	// Defaults and Variables come from the role's files; Given is the vars keyword of this use.
	Defaults, Variables, Given, Params *value.Map
	// Dependencies lists every role that this one needs, directly or not, in the order in which they run.
	Dependencies []*Role
}

// Walk calls visit for every task below nodes, in written order, until it returns false.
func Walk(nodes []Node, visit func(*Task) bool) bool {
	for _, node := range nodes {
		switch node := node.(type) {
		case *Task:
			if !visit(node) {
				return false
			}
		case *Block:
			if !Walk(node.Body, visit) || !Walk(node.Rescue, visit) || !Walk(node.Always, visit) {
				return false
			}
		}
	}
	return true
}
