package executor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/plugins/lookups"
	"goplay/internal/value"
	"goplay/parser"
)

// layer is one set of variables at one level of precedence.
type layer struct {
	kind string
	vars *value.Map
}

// playState is what tasks see of their play at one moment. It never changes; a batch makes a new one.
type playState struct {
	roles                  *loadedRoles
	roleVars, roleDefaults roleLayers
	// all is ansible_play_hosts_all.
	all []any
	// roster is nil unless a batch is running.
	roster *roster
}

func newPlayState(roles []*parser.Role) *playState {
	state := &playState{}
	return state.withRoles(roles)
}

// withRoles returns the state after more roles have been loaded.
func (s *playState) withRoles(roles []*parser.Role) *playState {
	next := *s
	for _, role := range roles {
		// A role that a loop includes again and again adds nothing new.
		if !role.Public && next.roles.hasFolder(role.Dir) {
			continue
		}
		next.roles = &loadedRoles{role, next.roles}
		if !role.Public {
			continue
		}
		for _, r := range append(slices.Clip(role.Dependencies), role) {
			next.roleVars = next.roleVars.with("role vars", r.Variables)
			next.roleDefaults = next.roleDefaults.with("role defaults", r.Defaults)
		}
	}
	return &next
}

// onTop returns a new list with vars before the other layers. The old list is shared, so it is not changed.
func onTop(layers []layer, kind string, vars *value.Map) []layer {
	if vars.Len() == 0 {
		return layers
	}
	top := append(make([]layer, 0, len(layers)+1), layer{kind, vars})
	for _, l := range layers {
		if l.vars != vars {
			top = append(top, l)
		}
	}
	return top
}

// place holds the variables that apply to every host at one position in a play. Each list has the highest precedence first.
type place struct {
	play    *play
	state   *playState
	context *parser.Context
	// action is the name of the task's module, if the place is a task.
	action string
	// params rank above set_fact, written below include_vars, and defaults below the inventory. The last two go on
	// in the older layers of the state's roles.
	params, written, defaults []layer
	searchPath                func() []string
}

func (p *play) newPlace(state *playState, c *parser.Context) *place {
	pl := &place{play: p, state: state, context: c, written: state.roleVars.recent, defaults: state.roleDefaults.recent}
	pl.searchPath = sync.OnceValue(pl.findSearchPath)
	for i, role := range c.RoleChain {
		if i == len(c.RoleChain)-1 {
			for _, dependency := range role.Dependencies {
				pl.defaults = onTop(pl.defaults, "role defaults", dependency.Defaults)
			}
		}
		for _, dependency := range role.Dependencies {
			pl.written = onTop(pl.written, "role vars", dependency.Variables)
		}
		pl.written = onTop(onTop(pl.written, "role vars", role.Variables), "role vars", role.Given)
		pl.params = onTop(pl.params, "role params", role.Params)
	}
	for _, role := range c.RoleChain {
		pl.defaults = onTop(pl.defaults, "role defaults", role.Defaults)
	}
	for _, vars := range c.Vars {
		pl.written = onTop(pl.written, vars.Kind, vars.Map)
	}
	for _, vars := range c.Params {
		pl.params = onTop(pl.params, vars.Kind, vars.Map)
	}
	return pl
}

// findSearchPath lists the task's role, the roles that led to it, the folder of its file, and the playbook's.
func (pl *place) findSearchPath() []string {
	var dirs []string
	add := func(dir string) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, role := range slices.Backward(pl.context.RoleChain) {
		add(role.Dir)
	}
	if files := pl.context.Files; len(files) > 0 {
		add(filepath.Dir(files[len(files)-1]))
	}
	add(pl.play.Dir)
	return dirs
}

// scope returns the variables of a host at this place. The host may be nil.
func (pl *place) scope(ctx context.Context, h *host) (*scope, error) {
	p := pl.play
	s := &scope{runner: p.runner, dir: p.Dir, place: pl, host: h}
	var err error
	if h != nil {
		if s.inventory, err = p.runner.inventoryLayers(h, p.Dir); err != nil {
			return nil, err
		}
	}
	// A file's name may use variables from the files before it, but not variables of a higher precedence.
	s.belowVarsFiles = true
	defer func() { s.belowVarsFiles = false }()
	for _, entry := range p.VarsFiles {
		vars, err := p.varsFile(ctx, s, entry)
		if err != nil {
			return nil, diag.At(entry.Pos, err)
		} else if vars != nil {
			s.files = append(s.files, vars)
		}
	}
	return s, nil
}

func (p *play) viewWithoutHost(ctx context.Context, c *parser.Context) (*view, error) {
	s, err := p.newPlace(p.base, c).scope(ctx, nil)
	if err != nil {
		return nil, err
	}
	return s.view(ctx), nil
}

// varsFile loads an entry of vars_files, which is a name or a list of names of which the first existing file is used.
// It returns nil if the file is missing, or if its name needs a variable, such as a fact, that is not defined yet.
func (p *play) varsFile(ctx context.Context, s *scope, entry parser.Setting) (*value.Map, error) {
	candidates, isList := entry.Value.([]any)
	if !isList {
		candidates = []any{entry.Value}
	}
	var tried []string
	for _, candidate := range candidates {
		name, isFixed := candidate.(string)
		if !isFixed {
			resolved, err := s.view(ctx).Resolve(candidate)
			if diag.KindOf(err) == diag.Undefined && (s.host == nil || !s.host.hasGatheredFacts()) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			name = value.Str(resolved)
		}
		if vars, err := p.loadVarsFile(name); vars != nil || err != nil {
			return vars, err
		}
		tried = append(tried, name)
	}
	if s.host != nil {
		p.runner.warnf("missing_vars_file", entry.Pos, "the vars file %s was not found, so it is skipped", strings.Join(tried, " or "))
	}
	return nil, nil
}

func (p *play) loadVarsFile(name string) (*value.Map, error) {
	if vars, ok := p.varsFiles.Load(name); ok {
		return vars.(*value.Map), nil
	}
	path, err := lookups.Find([]string{p.Dir}, "vars", name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	vars, err := p.runner.options.Loader.LoadVars(path)
	if err != nil {
		return nil, err
	} else if vars == nil {
		vars = value.NewMap()
	}
	p.varsFiles.Store(name, vars)
	return vars, nil
}
