package executor

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/plugins/lookups"
	"goplay/internal/value"
	"goplay/jinja"
)

// Find implements modules.Files, as do the next four methods.
func (v *view) Find(kind, name string) (string, error) {
	path, err := lookups.Find(v.SearchPath(), kind, name)
	if plan := v.runner.plan; plan != nil && err != nil && plan.picture.MayMake(name) != nil {
		return "", plan.picture.MayMake(name).Err()
	} else if err != nil {
		return "", err
	} else if err := v.LooksAt(path); err != nil {
		return "", err
	}
	v.runner.noteFile(path)
	return path, nil
}

// LooksAt implements jinja.FileWatcher. It fails for a path that an earlier task of a plan would have changed.
func (v *view) LooksAt(path string) error {
	if v.probe != nil {
		return v.probe.looksAt(path)
	}
	if plan := v.runner.plan; plan != nil {
		absolute, _ := filepath.Abs(path) // without a working folder, no relative path can be read either
		if by := plan.picture.OnController(absolute); by != nil {
			return by.Err()
		}
	}
	return nil
}

func (v *view) Read(path string) ([]byte, error) {
	if err := v.LooksAt(path); err != nil {
		return nil, err
	}
	data, vaulted, err := v.runner.options.Loader.Read(path)
	if vaulted {
		v.MarkSecret()
	}
	return data, err
}

func (v *view) LoadVars(path string) (*value.Map, error) {
	if err := v.LooksAt(path); err != nil {
		return nil, err
	}
	return v.runner.options.Loader.LoadVars(path)
}

func (v *view) PlaybookDir() string { return v.scope.dir }

func (v *view) RoleDir() string {
	if role := v.scope.place.context.Role(); role != nil {
		return role.Dir
	}
	return ""
}

// RenderFile implements modules.Templates.
func (v *view) RenderFile(path string, syntax jinja.Syntax, extra *value.Map) (string, error) {
	source, err := v.Read(path)
	if err != nil {
		return "", err
	}
	return v.inTemplate(path, extra).File(string(source), path, syntax)
}

// RenderValue implements lookups.Env.
func (v *view) RenderValue(path string, syntax jinja.Syntax, extra *value.Map) (any, error) {
	source, err := v.Read(path)
	if err != nil {
		return nil, err
	}
	return v.inTemplate(path, extra).FileValue(string(source), path, syntax)
}

func (v *view) inTemplate(path string, extra *value.Map) *view {
	inner := *v
	inner.template = path
	inner.Evaluator = v.With(templateScope{v.scope, extra, path, v.runner.config.AnsibleManaged}, &inner)
	return &inner
}

// Load implements jinja.Runtime: it finds what a template includes, imports or extends.
func (v *view) Load(name string) (source, path string, err error) {
	dirs := v.SearchPath()
	if v.template != "" {
		dirs = append(slices.Clip(dirs), filepath.Dir(v.template))
	}
	if path, err = lookups.Find(dirs, "templates", name); err != nil {
		return "", "", err
	}
	data, err := v.Read(path)
	return string(data), path, err
}

// templateScope adds the variables that a template file has about itself.
type templateScope struct {
	outer         jinja.Scope
	extra         *value.Map
	path, managed string
}

func (t templateScope) Names() []string {
	names := t.outer.Names()
	for key := range t.extra.All() {
		if name := value.Str(key); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (t templateScope) Var(name string) (any, bool) {
	if v, ok := t.extra.Get(name); ok {
		return v, true
	}
	switch name {
	case "template_path", "template_fullpath":
		return t.path, true
	case "template_destpath":
		return nil, true
	case "template_run_date":
		return value.Mark(naive(time.Now()), value.Volatile), true
	case "template_host":
		host, err := os.Hostname()
		return orBroken(host, err), true
	case "template_mtime", "template_uid":
		return orBroken(t.fileVar(name)), true
	}
	v, ok := t.outer.Var(name)
	if !ok && name == "ansible_managed" {
		return t.managedText(), true
	}
	return v, ok
}

func (t templateScope) fileVar(name string) (any, error) {
	info, err := os.Stat(t.path)
	if err != nil {
		return nil, err
	} else if name == "template_mtime" {
		return naive(info.ModTime()), nil
	}
	uid := int(info.Sys().(*syscall.Stat_t).Uid)
	if owner, unknown := user.LookupId(strconv.Itoa(uid)); unknown == nil {
		return owner.Username, nil
	}
	return uid, nil
}

// managedText turns the ansible_managed setting, with its {file}, {host}, {uid} and strftime codes, into a template.
func (t templateScope) managedText() any {
	text := strings.NewReplacer("{{", "{", "}}", "}",
		"{file}", "{{ template_path }}", "{host}", "{{ template_host }}", "{uid}", "{{ template_uid }}").Replace(t.managed)
	text = timeCode().ReplaceAllString(text, "{{ template_mtime.strftime('$0') }}")
	return value.Written(text, diag.Pos{File: "ansible_managed"})
}

var timeCode = lazy.Regexp(`%-?[A-Za-z%]`)

func orBroken(v any, err error) any {
	if err != nil {
		return broken{err}
	}
	return v
}

// naive returns a moment as the local clock shows it, without a zone.
func naive(moment time.Time) value.DateTime {
	_, offset := moment.Zone()
	return value.DateTime{Time: moment.Add(time.Duration(offset) * time.Second).UTC().Truncate(time.Microsecond)}
}
