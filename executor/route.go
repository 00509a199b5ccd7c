package executor

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/host/picture"
	"goplay/internal/host/readahead"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// route is where a call's module acts, and how that host is reached.
type route struct {
	*job
	// own holds the variables of the task's own host, with those of the loop item.
	own *scope
	// target is the host that the module acts on, and targetScope the variables by which it is reached.
	target      *host
	targetScope *scope
	// delegated is set if delegate_to names the target, even if that is the task's own host.
	delegated bool
	// factsTo is the host that receives the facts when delegate_facts is set.
	factsTo *host
	// used is set once the module has used the host, and secretEnv if the environment keyword then read a secret.
	used, secretEnv atomic.Bool
}

// newRoute returns the route to the job's own host.
func (j *job) newRoute(own *scope) *route {
	return &route{job: j, own: own, target: j.member.host, targetScope: own}
}

// connection returns how the target is reached. It uses separate views, so reading a password does not make the result secret.
func (r *route) connection(ctx context.Context) (transport.Settings, transport.Become, error) {
	target, own := keywords{view: r.targetScope.view(ctx)}, keywords{view: r.own.view(ctx)}
	settings, become := target.connectionSettings(), target.become(&own)
	return settings, become, cmp.Or(target.err, own.err)
}

// ownConnection returns how the task's own host is reached, even if the task is delegated to another.
func (r *route) ownConnection(ctx context.Context) (transport.Settings, error) {
	own := keywords{view: r.own.view(ctx)}
	settings := own.connectionSettings()
	return settings, own.err
}

func (r *route) environment(ctx context.Context) (map[string]string, error) {
	var env map[string]string
	v := r.own.view(ctx)
	for i := range r.task.Environment {
		setting := &r.task.Environment[i]
		k := keywords{view: v}
		if written, isDict := setting.Value.(*value.Map); isDict && r.gathersFacts() {
			setting = &parser.Setting{Value: withoutUndefined(v, written), Pos: setting.Pos}
		}
		entries := k.list(setting)
		// A play's environment often builds on the facts that this very task is about to gather.
		if diag.KindOf(k.err) == diag.Undefined && r.gathersFacts() {
			continue
		} else if k.err != nil {
			return nil, k.err
		}
		for _, entry := range entries {
			vars, isDict := entry.(*value.Map)
			if !isDict && value.Truth(entry) {
				r.runner.warnf("ignored_keyword", setting.Pos, "environment must be a dictionary, so this %s is ignored", value.TypeName(entry))
			}
			for name, v := range vars.All() {
				if env == nil {
					env = map[string]string{}
				}
				env[value.Str(name)] = value.Str(v)
			}
		}
	}
	if v.readSecret() {
		r.secretEnv.Store(true)
	}
	return env, nil
}

func withoutUndefined(v *view, stored *value.Map) *value.Map {
	defined := stored.Clone()
	for name, entry := range stored.All() {
		if _, err := v.Resolve(entry); diag.KindOf(err) == diag.Undefined {
			defined.Delete(name)
		}
	}
	return defined
}

func (r *route) gathersFacts() bool { return r.event.Traits.Has(event.GathersFacts) }

// pictured returns a plan's host, which is a view of the picture. Call leave when the module has ended.
func (r *route) pictured(ctx context.Context, hosts *picture.Picture, about picture.Task, definition *modules.Definition) (_ context.Context, _ *picture.View, leave func()) {
	visit := new(transport.Visit)
	about.Connect = func(asRoot bool) transport.Host { return r.hostFor(ctx, definition, visit, asRoot) }
	about.Login = sync.OnceValues(func() (picture.Login, error) {
		r.used.Store(true)
		settings, become, err := r.connection(ctx)
		login := picture.Login{Host: settings.Kind + " " + settings.Name, Way: addressIn(settings) + " " + settings.User}
		if settings.Kind == "local" {
			login.Host = picture.Controller
		}
		if become.Method != "" {
			login.Become = become.User
		}
		return login, err
	})
	viewing, view := hosts.View(ctx, about)
	return viewing, view, visit.End
}

// addressIn returns the same text for all settings that lead to one place.
func addressIn(settings transport.Settings) string {
	return fmt.Sprint(settings.Kind, " ", settings.Address, " ", settings.Port, " ", settings.Kubectl) + engineIn(settings)
}

func (r *route) hostFor(ctx context.Context, definition *modules.Definition, visit *transport.Visit, asRoot bool) transport.Host {
	return r.opener(ctx, definition, visit, asRoot).lazy()
}

// opener works out a task's connection only if its module uses the host, which debug and set_fact never do.
func (r *route) opener(ctx context.Context, definition *modules.Definition, visit *transport.Visit, asRoot bool) opener {
	var login readahead.Login
	open := sync.OnceValues(func() (transport.Host, error) {
		r.used.Store(true)
		settings, become, err := r.connection(ctx)
		if asRoot {
			become.User = "root"
		}
		if err == nil {
			err = r.checkPlatform(definition, settings, become)
		}
		if err != nil {
			return nil, err
		}
		env, err := r.environment(ctx)
		if err != nil {
			return nil, err
		}
		if settings.Kind != "local" && r.target == r.member.host {
			r.warmOthers(ctx)
		}
		host := r.runner.pool.HostFor(visit, settings, become, env)
		login = readahead.NewLogin(settings, become, env)
		r.runner.acts.NoteLogin(login)
		return host, r.awaitTurn(ctx, host)
	})
	return func() (transport.Host, readahead.Login, error) {
		host, err := open()
		return host, login, err
	}
}

// awaitTurn waits until the job may use the host, if it must take turns with others.
func (r *route) awaitTurn(ctx context.Context, host transport.Host) error {
	if r.turn == nil {
		return nil
	}
	account, err := host.Account(ctx)
	if err != nil {
		return err
	}
	machine := account.Machine
	if r.task.Loop != nil && r.task.DelegateTo != nil {
		// Each item may reach another machine, so all the jobs take turns.
		machine = "any delegate"
	}
	r.turn.take(ctx, machine)
	return nil
}

// warmOthers starts connecting to the hosts that are waiting for a free fork, if this task is sure to need their connections.
func (r *route) warmOthers(ctx context.Context) {
	task, forks := r.task, r.runner.config.Forks
	if len(task.When) > 0 || task.Loop != nil || task.DelegateTo != nil || task.Throttle != nil || len(r.assignment.runners) <= forks {
		return
	}
	r.warming.Do(func() {
		for _, m := range r.assignment.runners {
			if m.warmed.Swap(true) {
				continue
			}
			// Whatever is wrong with a host's settings is reported by its own job.
			if scope, err := r.place.scope(ctx, m.host); err == nil {
				scope.noLookups = new(atomic.Bool)
				k := keywords{view: scope.view(ctx)}
				if settings := k.connectionSettings(); k.err == nil {
					r.runner.pool.Warm(settings)
				}
			}
		}
	})
}

// addressMarks returns the marks of the values that a connection error repeats, such as the address.
func (r *route) addressMarks(ctx context.Context) value.Marks {
	k := keywords{view: r.targetScope.view(ctx)}
	k.textVar("", "ansible_ssh_host", "ansible_host")
	k.textVar("", "ansible_docker_host", "ansible_podman_host")
	k.text(k.variable(r.task.RemoteUser, "ansible_ssh_user", "ansible_user"), "")
	return k.view.Marks() & value.Secret
}
