package ansiblebridge

import (
	"cmp"
	"strings"

	"goplay/internal/output/event"
	"goplay/internal/value"
)

// occurrence is an event in the form that callbacks.py takes. Without fields, it is nothing that Ansible reports.
type occurrence struct {
	// name is that of a function in callbacks.py.
	name   string
	fields *value.Map
	task   *event.Task
	// secret says that the fields may hold a secret, which an error could repeat.
	secret bool
}

func describeEvent(e event.Event) occurrence {
	switch e := e.(type) {
	case event.PlaybookStart:
		return occurrence{name: "playbook_start", fields: value.NewMap("path", e.Path)}
	case event.PlayStart:
		p := e.Play
		return occurrence{name: "play_start", fields: value.NewMap(
			"name", p.Name, "file", p.Pos.File, "line", p.Pos.Line, "check", p.Check, "batch", p.Batch, "keywords", p.Keywords)}
	case event.NoHostsMatched:
		return occurrence{name: "plain", fields: value.NewMap("method", "v2_playbook_on_no_hosts_matched")}
	case event.NoHostsLeft:
		return occurrence{name: "plain", fields: value.NewMap("method", "v2_playbook_on_no_hosts_remaining")}
	case event.TaskStart:
		return occurrence{name: "task_start", fields: value.NewMap(), task: e.Task}
	case event.HostStart:
		return occurrence{name: "host_start", fields: value.NewMap("host", e.Host), task: e.Task}
	case event.Result:
		return describeResult(&e, resultMethod(&e))
	case event.Retry:
		return describeResult(&e.Result, "v2_runner_retry")
	case event.Notified:
		return occurrence{name: "notified", fields: value.NewMap("host", e.Host, "handler", e.Handler)}
	case event.Included:
		fields := value.NewMap("name", e.Name, "hosts", value.List(e.Hosts))
		if e.Item != nil && !e.NoLog {
			fields.Set("label", e.Item.Label)
		}
		return occurrence{name: "included", fields: fields, task: e.Task}
	case event.Recap:
		return describeRecap(&e)
	}
	return occurrence{}
}

func describeTask(task *event.Task) *value.Map {
	return value.NewMap("name", strings.TrimPrefix(task.Name, task.Role+" : "), "role", task.Role, "action", task.Action, "module", task.Module,
		"file", task.Pos.File, "line", task.Pos.Line, "handler", task.Handler, "check", task.Check, "keywords", task.Keywords)
}

func resultMethod(r *event.Result) string {
	outcome := [...]string{event.OK: "ok", event.Changed: "ok", event.Skipped: "skipped", event.Failed: "failed", event.Unreachable: "unreachable"}[r.Status]
	if r.Item == nil {
		return "v2_runner_on_" + outcome
	} else if r.Status == event.Unreachable {
		outcome = "failed"
	}
	return "v2_runner_item_on_" + outcome
}

func describeResult(r *event.Result, method string) occurrence {
	var result *value.Map
	if r.NoLog {
		result = censored(r.Fields)
	} else {
		result = r.Fields.Clone()
		result.Delete("failed")
		result.Delete("skipped")
		if r.Shown != nil {
			result.Set("_ansible_verbose_always", true)
		}
		if r.Task.Traits.Has(event.GathersFacts) {
			result.Set("_ansible_verbose_override", true)
		}
		if r.Item != nil {
			result.Set("_ansible_item_label", r.Item.Label)
		}
	}
	result.Set("_ansible_no_log", r.NoLog)
	if r.Delegate != "" {
		result.Set("_ansible_delegated_vars", value.NewMap("ansible_host", cmp.Or(r.DelegateAddress, r.Delegate)))
	}
	fields := value.NewMap("method", method, "host", r.Host, "result", result, "ignored", r.Ignored, "delegate", value.OrNull(r.Delegate),
		"diff", len(r.Diffs) > 0 && !r.NoLog && r.Status <= event.Changed)
	return occurrence{name: "result", fields: fields, task: r.Task, secret: r.IsSecret() && !r.NoLog}
}

// censored returns what no_log leaves of a result.
func censored(fields *value.Map) *value.Map {
	left := value.NewMap("censored", event.Censored)
	for _, name := range []string{"changed", "attempts", "retries"} {
		if v, ok := fields.Get(name); ok {
			left.Set(name, v)
		}
	}
	return left
}

func describeRecap(recap *event.Recap) occurrence {
	counts := value.NewMap()
	for _, c := range recap.Hosts {
		counts.Set(c.Host, value.NewMap(
			"ok", c.OK, "changed", c.Changed, "dark", c.Unreachable, "failures", c.Failed, "skipped", c.Skipped, "rescued", c.Rescued, "ignored", c.Ignored))
	}
	custom := recap.HostStats.Clone()
	if recap.RunStats.Len() > 0 {
		custom.Set("_run", recap.RunStats)
	}
	return occurrence{name: "recap", fields: value.NewMap("counts", counts, "custom", custom)}
}
