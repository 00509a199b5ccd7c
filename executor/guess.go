package executor

import (
	"context"
	"slices"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/host/readahead"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// coming is what the walk will run next if no task fails, as a list from the innermost block outwards.
type coming struct {
	nodes []parser.Node
	// only, if not nil, limits the nodes to these members.
	only []*member
	then *coming
}

func (c *coming) after(nodes []parser.Node) *coming {
	if len(nodes) == 0 {
		return c
	}
	return &coming{nodes: nodes, then: c}
}

// sectionsFrom returns the frame for what runs just before a section of the play.
func (b *batch) sectionsFrom(first int) (f frame) {
	if first == 0 && b.runner.options.StartAtTask != "" {
		return f
	}
	for _, section := range slices.Backward(b.Sections[first:]) {
		f.coming = f.coming.after(section)
	}
	return f
}

// guesser goes through one host's coming tasks, and has their modules put their questions to a readahead.Guesses. It
// expects that no task fails or changes anything. It stops where the run is likely to act, which would make later answers
// stale, and passes over what it cannot evaluate yet. Each of its methods reports whether to go on.
type guesser struct {
	guesses *readahead.Guesses
	// batch has only a play, whose runner is the one for guesses.
	batch  *batch
	member *member
	state  *playState
	// base has the host's variables, with those that the guessed tasks would define.
	base *scope
}

// guessOnwards guesses at the rest of the call's loop, and then at the tasks that follow.
func (c *call) guessOnwards(ctx context.Context, guesses *readahead.Guesses) {
	// A task that panics here does so again when it really runs.
	defer diag.Recover(new(error))
	p := c.runner.guessRunner().newPlay(c.batch.Play)
	p.name = c.batch.name
	g := &guesser{
		guesses: guesses, batch: &batch{play: p}, member: c.member, state: c.place.state,
		base: &scope{runner: p.runner, dir: p.Dir, host: c.member.host, inventory: c.scope.inventory, files: c.scope.files},
	}
	if g.forget(c.task.Register); c.loop != nil && !g.items(ctx, g.newJob(c.task), c.loop, c.index+1) {
		return
	}
	for next := c.frame.coming; next != nil; next = next.then {
		if (next.only == nil || slices.Contains(next.only, g.member)) && !g.nodes(ctx, next.nodes) {
			return
		}
	}
}

// forget makes a variable unknown from here on.
func (g *guesser) forget(name string) {
	if name != "" {
		g.base = g.base.withPending(setFacts, value.NewMap(name, notYetKnown{}))
	}
}

func (g *guesser) nodes(ctx context.Context, nodes []parser.Node) bool {
	for _, node := range nodes {
		if block, ok := node.(*parser.Block); ok {
			if !g.nodes(ctx, block.Body) || !g.nodes(ctx, block.Always) {
				return false
			}
		} else if !g.task(ctx, node.(*parser.Task)) {
			return false
		}
	}
	return true
}

func (g *guesser) newJob(task *parser.Task) *job {
	r, action := g.batch.runner, value.AsWritten(task.Action)
	s := &step{
		batch: g.batch, runner: r, task: task, place: g.batch.newPlace(g.state, &task.Context),
		definition: r.options.Modules.Find(action), event: &event.Task{Action: action},
	}
	s.place.action = action
	return &job{step: s, member: g.member}
}

// scope returns the variables for one guess.
func (g *guesser) scope(j *job, loopVars *value.Map) *scope {
	s := *g.base
	s.place, s.overlay = j.place, loopVars
	j.scope = &s
	return j.scope
}

func (g *guesser) task(ctx context.Context, task *parser.Task) bool {
	if !g.guesses.Visit() {
		return false
	}
	if role := task.Role(); role != nil && !role.AllowDuplicates && g.member.rolesDone[role.Key] {
		return true
	} else if selected, err := g.batch.selects(ctx, task); err != nil || !selected {
		return err == nil
	}
	j := g.newJob(task)
	defer g.forget(task.Register)
	if module := j.definition; module != nil && module.Inert && !module.SetsVariables {
		return true
	} else if task.Loop == nil {
		return g.call(ctx, j, nil)
	}
	v := g.scope(j, nil).view(ctx)
	l, err := newLoop(v, task.Loop)
	if err != nil {
		return g.passOver(j)
	}
	g.forget(task.Register)
	return g.items(ctx, j, l, 0)
}

func (g *guesser) items(ctx context.Context, j *job, l *loop, first int) bool {
	if first < len(l.items) && (l.pause > 0 || len(j.task.Loop.BreakWhen) > 0) {
		return false
	}
	for i := first; i < len(l.items); i++ {
		if !g.guesses.Visit() || !g.call(ctx, j, l.variables(i)) {
			return false
		}
	}
	return true
}

// passOver is for a task that cannot be evaluated yet. It usually depends on a change, so it is expected to be skipped.
func (g *guesser) passOver(j *job) bool {
	if j.definition == nil || !j.definition.SetsVariables {
		return true
	}
	for name := range j.task.Args.All() {
		g.forget(value.Str(name))
	}
	// Nobody can tell which variables a file would define.
	return !j.definition.Traits.Has(event.LoadsVariables)
}

func (g *guesser) call(ctx context.Context, j *job, loopVars *value.Map) bool {
	c := j.newCall(ctx, g.scope(j, loopVars))
	if failed, err := c.view.firstFalse(j.task.When); err != nil {
		return g.passOver(j)
	} else if failed != nil {
		return true
	}
	switch module := j.definition; {
	case j.task.Builtin == parser.Meta:
		action := j.task.Args.Value(parser.FreeForm)
		return action == "flush_handlers" || action == "noop"
	case j.task.Builtin != "":
		return g.include(ctx, c, loopVars)
	case module == nil || j.task.Async != nil || j.task.Timeout != nil:
		return false
	case module.SetsVariables:
		return g.define(ctx, c) || g.passOver(j)
	case observes(module):
		return g.observe(ctx, c)
	}
	return false
}

func (g *guesser) include(ctx context.Context, c *call, loopVars *value.Map) bool {
	args, err := c.view.renderArguments(c.task, nil, c.view.Resolve)
	if err != nil {
		return false
	}
	loaded, err := c.runner.parser.Include(g.batch.Play, c.task, withoutOmitted(args), loopVars)
	if err != nil {
		return false
	}
	g.state = g.state.withRoles(loaded.Roles)
	return g.nodes(ctx, loaded.Nodes)
}

// prepareGuess returns what the call's module is given, or nil arguments if they cannot be evaluated yet.
func (c *call) prepareGuess() (*value.Map, *modules.Task) {
	args, err := arguments{c.step, c.view, c.definition}.render()
	k := keywords{view: c.view}
	task := c.moduleTask(&k, c.event.Action)
	if k.textVar("", ansiblebridge.ChoiceVar) == "python" || err != nil || k.err != nil {
		return nil, nil
	}
	// A guess changes nothing, so it needs no lock.
	task.Files, task.Backends, task.Locks = guessFiles{task.Files}, guessBackends{task.Backends}, nil
	return args, &task
}

// define reports whether it could work out the variables that the call sets.
func (g *guesser) define(ctx context.Context, c *call) bool {
	args, task := c.prepareGuess()
	if args == nil {
		return false
	}
	c.changes = nil
	if modules.Run(ctx, c.definition, args, task).Err != nil {
		return false
	}
	for _, change := range c.changes {
		g.base = g.base.withPending(change.level, change.vars)
	}
	return true
}

func (g *guesser) observe(ctx context.Context, c *call) bool {
	// A command that cannot be guessed at is still expected to run.
	runsCommand := c.definition.Traits.Has(event.RunsCommand)
	args, task := c.prepareGuess()
	if args == nil || c.task.DelegateTo != nil || c.task.RunOnce != nil {
		return !runsCommand
	}
	settings, become, err := c.route.connection(ctx)
	env, envErr := c.route.environment(ctx)
	login := readahead.NewLogin(settings, become, env)
	if err != nil || envErr != nil || !g.guesses.Serves(login) {
		return !runsCommand
	}
	acts := false
	answered := g.guesses.Try(ctx, func(ctx context.Context, host transport.Host) {
		task.Host = host
		observed := modules.Observe(ctx, c.definition, args, task)
		if observed.Idle() {
			// The result may need further answers.
			observed.Apply(ctx)
			return
		}
		acts = observed.Acts() && !task.Check
		observed.Discard()
	})
	return !answered || !acts
}
