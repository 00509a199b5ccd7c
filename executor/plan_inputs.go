package executor

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"goplay/internal/lazy"
	"goplay/internal/project/planfile"
	"goplay/internal/value"
	"goplay/parser"
)

// presentational are the settings that cannot change what a run does to a host. Those that name a file with a key or a
// password are among them, since CI jobs give such files a new name each time.
var presentational = strings.Fields(`File Warnings Display Verbosity Diff Forks Inventory RetryFiles RetryFilesPath ResumeFile UnparsedWarning
	LocalhostWarning AskPass PasswordFile PrivateKeyFile PrivateKey PrivateKeyPassphrase BecomeAskPass BecomePasswordFile
	BecomePassword AskVaultPass VaultPasswordFile VaultIdentities`)

// inputs returns what goes into a plan apart from files, by a name for people. Call it before the run.
func (r *Runner) inputs(ctx context.Context, file *planfile.Plan, playbooks []*parser.Playbook) (map[string]string, error) {
	inputs := map[string]string{
		"the extra variables": inputText(r.options.ExtraVars), "the inventory's groups": inputText(r.options.Inventory.Groups()),
		"--limit": r.options.Limit, "--start-at-task": r.options.StartAtTask,
	}
	// A limit may name a file of hosts.
	if r.options.Limit != "" {
		selected, _ := r.options.Inventory.Select("all") // the run has already checked the limit
		for _, entry := range selected {
			inputs["--limit"] += "\n" + entry.Name
		}
	}
	for field, setting := range reflect.ValueOf(r.config).Elem().Fields() {
		if setting = reflect.Indirect(setting); field.IsExported() && setting.IsValid() && !slices.Contains(presentational, field.Name) {
			inputs["the setting "+snakeCase(field.Name)] = settingText(file, setting)
		}
	}
	var dirs []string
	for _, playbook := range playbooks {
		inputs["the list of playbooks"] += file.Portable(playbook.Path) + "\n"
		for _, play := range playbook.Plays {
			dirs = append(dirs, play.Dir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		r.noteFolders(dir, "group_vars", "host_vars", "collections")
		for _, entry := range r.options.Inventory.Hosts() {
			text, err := r.hostInput(ctx, dir, entry.Name)
			if err != nil {
				return nil, err
			}
			inputs["the variables or the address of "+entry.Name] += text
		}
	}
	return inputs, nil
}

// inputText returns variables as they were written. It holds secrets, so only its digest may be kept.
func inputText(stored any) string {
	plain, _ := asWritten(stored, true)
	return value.Repr(plain)
}

// settingText returns a setting, with its paths in a form that is the same in another checkout or home folder.
func settingText(file *planfile.Plan, setting reflect.Value) string {
	var texts []string
	switch v := setting.Interface().(type) {
	case string:
		texts = []string{v}
	case []string:
		texts = slices.Clone(v)
	default:
		return fmt.Sprint(v)
	}
	for i, text := range texts {
		if filepath.IsAbs(text) {
			texts[i] = file.Portable(text)
		}
	}
	return fmt.Sprintf("%q", texts)
}

// hostInput returns what the inventory says of a host, for the plays in the folder dir.
func (r *Runner) hostInput(ctx context.Context, dir, name string) (string, error) {
	scope, err := hostVars{r, dir}.scope(name)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, layer := range scope.inventory {
		// It does not matter where the inventory is kept.
		vars := layer.Vars.Clone()
		vars.Delete("inventory_file")
		vars.Delete("inventory_dir")
		text.WriteString(inputText(vars))
	}
	// An address may come from the environment.
	for _, name := range []string{"ansible_host", "ansible_ssh_host", "ansible_port", "ansible_ssh_port"} {
		plain, _, _ := scope.view(ctx).Var(name)
		text.WriteString(value.Repr(plain))
	}
	return text.String(), nil
}

var wordStart = lazy.Regexp(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)

func snakeCase(name string) string {
	return strings.ToLower(wordStart().ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// noteFile records that a file or folder on the controller went into the plan that is being saved.
func (r *Runner) noteFile(path string) {
	if r.options.Saved != nil && !strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/proc/") {
		r.plan.paths.LoadOrStore(path, true)
	}
}

// noteFolders records the named folders of a role or project, and those of its modules and plugins.
func (r *Runner) noteFolders(dir string, names ...string) {
	if r.options.Saved == nil {
		return
	}
	for _, name := range append(names, "library", "module_utils", "action_plugins", "become_plugins", "connection_plugins",
		"filter_plugins", "lookup_plugins", "test_plugins", "vars_plugins") {
		r.noteFile(filepath.Join(dir, name))
	}
	r.noteCollection(dir)
}

var inCollection = lazy.Regexp(`^.*/ansible_collections/[^/]+/[^/]+`)

func (r *Runner) noteCollection(path string) {
	if collection := inCollection().FindString(path); collection != "" {
		r.noteFile(filepath.Join(collection, "plugins"))
		r.noteFile(filepath.Join(collection, "meta"))
	}
}

func (r *Runner) noteRole(dir string) {
	r.noteFolders(dir, "tasks", "handlers", "defaults", "vars", "meta", "files", "templates")
}

// noteProject records whatever an include with an unknown name may load.
func (r *Runner) noteProject(dir string) {
	r.noteFolders(dir, "tasks", "handlers", "vars", "files", "templates", "roles")
	for _, folder := range r.config.RolesPath {
		r.noteFile(folder)
	}
	beside, _ := filepath.Glob(filepath.Join(dir, "*.y*ml")) // a folder whose name is no pattern matches nothing
	for _, file := range beside {
		r.noteFile(file)
	}
}

// noteSource records the source file of a call that may not have got as far as reading it.
func (f *forecaster) noteSource(ctx context.Context) {
	scope := *f.view.scope
	scope.noLookups = new(atomic.Bool)
	view := scope.view(ctx)
	if source, err := view.Resolve(f.task.Args.Value("src")); err != nil {
		f.runner.noteFolders(scope.dir, "files", "templates")
	} else if name, _ := source.(string); name != "" && !filepath.IsAbs(name) {
		_, _ = view.Find("templates", name) // Find records what it finds
		_, _ = view.Find("files", name)
	}
}

// notedFiles lists what noteFile was given.
func (p *planning) notedFiles() []string {
	paths := map[string]bool{}
	for path := range p.paths.Range {
		paths[path.(string)] = true
	}
	return slices.Sorted(maps.Keys(paths))
}
