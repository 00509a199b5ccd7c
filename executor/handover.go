package executor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// needsOfAnsible returns what the call needs that only Ansible's own code has, such as "connection winrm", or "".
// A setting that cannot be evaluated is reported by whatever connects.
func (c *call) needsOfAnsible(ctx context.Context, action string, native *modules.Definition) string {
	if c.borrowed == nil && native.LeavesHostAlone {
		return ""
	} else if c.borrowed != nil && c.borrowed.Needs() != "" {
		return c.borrowed.Needs()
	}
	target, own := keywords{view: c.route.targetScope.view(ctx)}, keywords{view: c.route.own.view(ctx)}
	needs := target.lackedPlugin(&own)
	if needs == "" && c.borrowed != nil && target.windowsShell() != "" && target.connectionKind() == "ssh" {
		return "Windows module " + action
	}
	return needs
}

// lackedPlugin returns the host's connection or become method if goplay lacks it, and otherwise "".
func (k *keywords) lackedPlugin(own *keywords) string {
	if kind := k.connectionKind(); !transport.HasConnection(kind) {
		return "connection " + strings.TrimPrefix(kind, "ansible.legacy.")
	} else if method := k.becomeMethod(own); method != "" && !transport.HasBecomeMethod(method) {
		return "become method " + strings.TrimPrefix(method, "ansible.legacy.")
	}
	return ""
}

// HandsOver implements preflight.Probe. A delegate's variables are not known yet.
func (p *probe) HandsOver() string {
	if p.Context.DelegateTo != nil {
		return ""
	}
	p.reads = append(p.reads, "ansible_connection", "ansible_become", "ansible_become_method")
	k := keywords{view: p.view}
	return k.lackedPlugin(&k)
}

// handOver returns the definition by which Ansible's own code runs the call. native is goplay's module of the name, or nil.
func (c *call) handOver(needs, action string, native *modules.Definition) (*modules.Definition, error) {
	k := keywords{view: c.view}
	if k.textVar("", ansiblebridge.ChoiceVar) == "native" {
		return nil, c.errorf(diag.Unsupported, "goplay has no %s, and %s is set to native", needs, ansiblebridge.ChoiceVar)
	} else if err := c.runner.options.Python.CanHandOver(needs); err != nil {
		return nil, err
	}
	c.handedOver = needs
	definition := &modules.Definition{
		Name: action, Platform: modules.AnyPlatform, FreeForm: parser.FreeForm, Detaches: true, Traits: event.GivesFacts,
		New:           func() modules.Module { return &handedOver{call: c, action: action} },
		TakesDefaults: func(string) bool { return false },
	}
	if native != nil {
		definition.Name, definition.Manages, definition.OnlyReads = native.Name, native.Manages, native.OnlyReads
		definition.Traits |= native.Traits
	}
	return definition, nil
}

// handOverFor hands the call over after all, if its borrowed module needs an action plugin for these arguments.
func (c *call) handOverFor(args *value.Map, action string, definition *modules.Definition) (*modules.Definition, error) {
	if c.borrowed == nil || c.handedOver != "" {
		return definition, nil
	} else if needs := c.borrowed.NeedsFor(args); needs != "" {
		return c.handOver(needs, action, nil)
	}
	return definition, nil
}

// runsOnce reports whether the step's action plugin runs on one host for all.
func (s *step) runsOnce() bool {
	return s.task.Builtin == "" && s.runner.options.Python.RunsOnce(s.event.Action, s.task.Collections)
}

func notPlanned(needs string) string {
	return "the " + needs + " runs in Ansible and may ignore check mode, so the plan did not ask it"
}

// handedOver is the module of a call that Ansible's own code runs.
type handedOver struct {
	Args *value.Map `arg:"args,rest"`

	call   *call
	action string
}

func (m *handedOver) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	c := m.call
	step := modules.Step{
		Subject: change.Subject{Kind: change.Opaque, Name: m.action}, Effect: modules.SelfChecking,
		Reason: "handed over to Ansible " + c.runner.options.Python.Release() + " for the " + c.handedOver,
		Apply:  func(ctx context.Context, result *modules.Result) error { return m.run(ctx, *task, result) },
	}
	if picture.From(ctx) != nil {
		step.Effect, step.Reason, step.Wanted = modules.Unpredictable, notPlanned(c.handedOver), change.State{}
	}
	return modules.Plan{Steps: []modules.Step{step}}, nil
}

func (m *handedOver) run(ctx context.Context, task modules.Task, result *modules.Result) error {
	c := m.call
	h, err := c.route.handover(ctx, c.result.NoLog)
	if err != nil {
		return err
	}
	if m.Args.Value(parser.FreeForm) == "" {
		m.Args.Delete(parser.FreeForm)
	}
	h.Args, h.Written, h.Untrusted, task.Action = m.Args, c.task.Args, c.view.Marks()&value.Untrusted != 0, m.action
	// A plugin may do anything anywhere, also in check mode.
	var requests ansiblebridge.Requests
	c.runner.pool.ActOutside(func() { requests, err = c.runner.options.Python.HandOver(ctx, h, &task, result) })
	if requests.Reconnect {
		moduleContext{c}.Reconnect()
	}
	c.result.NoLog = c.result.NoLog || requests.NoLog
	c.notify = append(c.notify, flatten(requests.Notify)...)
	if requests.Invocation != nil && c.loopVars != nil {
		result.Set("invocation", requests.Invocation)
	}
	return err
}

// handover describes the route's task for the bridge, without its arguments.
func (r *route) handover(ctx context.Context, noLog bool) (*ansiblebridge.Handover, error) {
	options, task := &r.runner.options, r.task
	env, err := r.environment(ctx)
	if err != nil {
		return nil, err
	}
	k := keywords{view: r.own.view(ctx)}
	h := &ansiblebridge.Handover{
		Collections: task.Collections, Keywords: r.ansibleKeywords(&k, env), Vars: r.own, HostVars: hostVars{r.runner, r.own.dir},
		Target: r.target.name, Play: r.place.play.name, PlaybookDir: r.own.dir, SearchPath: r.place.searchPath(),
		Password: options.Password, BecomePassword: options.BecomePassword,
		Once: r.assignment != nil && r.assignment.once,
	}
	h.Keywords.Set("no_log", noLog)
	for i := range task.ModuleDefaults {
		defaults := task.ModuleDefaults[i].Value
		if _, isWritten := defaults.(*value.Map); !isWritten {
			defaults = k.dict(&task.ModuleDefaults[i])
		}
		h.ModuleDefaults = append(h.ModuleDefaults, value.Mark(defaults, k.view.Marks()))
	}
	if role := task.Role(); role != nil {
		h.Role = &ansiblebridge.Role{Name: modules.ShortName(role.Name), Dir: role.Dir, Collection: role.Collection}
		if role.Collection == "" {
			h.Role.Name = role.Name
		}
	}
	return h, k.err
}

// ansibleKeywords returns the keywords that say how the host is reached. Ansible reads the variables that override them.
func (r *route) ansibleKeywords(own *keywords, env map[string]string) *value.Map {
	task, config := r.task, r.runner.config
	target := keywords{view: r.targetScope.view(own.view.ctx)}
	vars := value.NewMap()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		vars.Set(name, env[name])
	}
	all := value.NewMap("environment", []any{vars}, "become", own.flag(task.Become, config.Become), "delegate_facts", r.factsTo != nil,
		"connection", target.text(task.Connection, config.Transport), "become_method", own.text(task.BecomeMethod, config.BecomeMethod))
	setIfGiven := func(name string, k *keywords, keyword *parser.Setting) {
		if v, _ := k.resolve(keyword); v != nil {
			all.Set(name, v)
		}
	}
	setIfGiven("remote_user", &target, task.RemoteUser)
	setIfGiven("port", &target, task.Port)
	setIfGiven("become_user", own, task.BecomeUser)
	setIfGiven("become_exe", own, task.BecomeExe)
	setIfGiven("become_flags", own, task.BecomeFlags)
	own.err = cmp.Or(own.err, target.err)
	return all
}

// resetAnsiblesConnection does meta: reset_connection for the connection that handed-over tasks use.
func (s *step) resetAnsiblesConnection(v *view, m *member, settings transport.Settings) error {
	python := s.runner.options.Python
	isAnsibles := !transport.HasConnection(settings.Kind) && s.runner.plan == nil && python.HasAnsible()
	if !isAnsibles && !python.HasReached(m.name) {
		return nil
	}
	// The task's environment does not bear on a connection, and may not be defined yet.
	task := *s.task
	task.Environment, task.ModuleDefaults = nil, nil
	reset := &step{batch: s.batch, runner: s.runner, task: &task, place: s.place}
	h, err := (&job{step: reset, member: m}).newRoute(v.scope).handover(v.ctx, false)
	if err != nil {
		return err
	}
	h.Args = value.NewMap()
	warnings, err := python.ResetConnection(v.ctx, h, &modules.Task{HostName: m.name, Pos: task.Pos, Console: s.runner.options.Console})
	for _, warning := range warnings {
		v.Warn(diag.Warning{Name: "plugin", Pos: task.Pos, Msg: warning})
	}
	return err
}
