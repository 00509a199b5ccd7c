package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"goplay/internal/ansiblebridge"
	"goplay/internal/diag"
	"goplay/internal/project/loader"
	"goplay/internal/python/pyyaml"
	"goplay/internal/value"
)

var errNotStarted = errors.New("cannot be run")

// readScript reads what an executable prints for --list.
func (g *graph) readScript(path string) error {
	listing, err := g.askProgram(exec.Command(path, "--list"), path)
	if err != nil {
		return err
	}
	return g.readListing(listing, func(host string) (*value.Map, error) {
		return g.askProgram(exec.Command(path, "--host", host), path)
	})
}

// readPlugin has the user's Ansible run an inventory plugin, which is Python code.
func (g *graph) readPlugin(plugin, path string) error {
	program, err := ansiblebridge.FindProgram("ansible-inventory")
	if err != nil || g.NoPython {
		reason := "ansible-inventory is not on PATH"
		if g.NoPython {
			reason = "running Python is switched off"
		}
		return diag.Errorf(diag.Unsupported, diag.Pos{File: path}, "the inventory plugin %s needs Ansible, and %s", plugin, reason).
			WithHint("write the hosts to a file with ansible-inventory -i " + path + " --list --yaml --export, and use that")
	}
	command := exec.Command(program, "-i", path, "--list", "--export")
	// goplay reads group_vars and host_vars and runs vars plugins itself, at their own precedence.
	command.Env = append(os.Environ(), "ANSIBLE_INVENTORY_UNPARSED_FAILED=true", "ANSIBLE_VARS_ENABLED=,",
		"ANSIBLE_VARS_PLUGINS="+os.DevNull, "ANSIBLE_VERBOSITY=0")
	listing, err := g.askProgram(command, path)
	if err != nil {
		return err
	}
	// Text such as a cloud's tags was not written by the user, so it must not be evaluated as a template.
	listing, _ = mapLeaves(listing, func(leaf any) any {
		if text, ok := value.Text(leaf); ok {
			return value.Mark(text, value.Untrusted)
		}
		return leaf
	}).(*value.Map)
	return g.readListing(listing, func(string) (*value.Map, error) { return nil, nil })
}

// boundedBuffer accepts no more than the size limit for a file, which stops a program that prints endlessly.
type boundedBuffer struct {
	data bytes.Buffer
	full bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.full = b.data.Len()+len(data) > loader.MaxFileBytes; b.full {
		return 0, loader.ErrTooLarge
	}
	return b.data.Write(data)
}

// askProgram runs a command that prints a JSON object, and returns that as stored values.
func (g *graph) askProgram(command *exec.Cmd, source string) (*value.Map, error) {
	var stdout, stderr boundedBuffer
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, &stdout, &stderr
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("the inventory script %w: %w", errNotStarted, err)
	}
	err := command.Wait()
	if stdout.full || stderr.full {
		return nil, fmt.Errorf("the output of %s: %w", command.Path, loader.ErrTooLarge)
	}
	called, complaint := strings.Join(command.Args, " "), strings.TrimSpace(stderr.data.String())
	if err != nil {
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("%s failed (%v)\n%s", called, err, complaint)))
	}
	pos := diag.Pos{File: source}
	if complaint != "" {
		g.warn("inventory-stderr", pos, "%s", complaint)
	}
	if command.Args[1] == "--host" && len(bytes.TrimSpace(stdout.data.Bytes())) == 0 {
		return nil, nil
	}
	parsed, err := value.ParseJSON(stdout.data.String())
	if err != nil {
		return nil, fmt.Errorf("%s did not print JSON: %w", called, err)
	}
	object, ok := pyyaml.FromJSON(parsed, pos, g.Loader.Keyring()).(*value.Map)
	if !ok {
		return nil, fmt.Errorf("%s printed a %s, not a JSON object", called, value.TypeName(parsed))
	}
	return object, nil
}

// readListing reads the format of --list. It calls askHost for each host if the listing has no _meta.hostvars.
func (g *graph) readListing(listing *value.Map, askHost func(string) (*value.Map, error)) error {
	g.origin.script = true
	defer func() { g.origin.script = false }()
	named := value.NewMap()
	for name, definition := range listing.All() {
		if name == "_meta" {
			continue
		}
		if err := g.listedGroup(value.Str(name), definition, named); err != nil {
			return fmt.Errorf("group %s: %w", name, err)
		}
	}
	meta, _ := listing.Value("_meta").(*value.Map)
	hostvars, hasHostvars := meta.Value("hostvars").(*value.Map)
	if !hasHostvars && meta.Value("hostvars") != nil {
		return errors.New("_meta.hostvars must be an object")
	}
	for name := range named.All() {
		m := g.hosts[value.Str(name)]
		vars, ok := hostvars.Value(name).(*value.Map)
		if !ok && hostvars.Value(name) != nil {
			return fmt.Errorf("the variables of host %s must be an object", name)
		}
		if !hasHostvars {
			var err error
			if vars, err = askHost(m.Name); err != nil {
				return err
			}
		}
		g.setVars(m.vars, vars)
	}
	return nil
}

// listedGroup adds the names of the group's hosts to named.
func (g *graph) listedGroup(name string, definition any, named *value.Map) error {
	grp, err := g.addGroup(name)
	if err != nil {
		return err
	}
	sections, ok := definition.(*value.Map)
	if !ok {
		sections = value.NewMap("hosts", definition)
	} else if !sections.Has("hosts") && !sections.Has("vars") && !sections.Has("children") {
		// The oldest form: a host with its variables.
		sections = value.NewMap("hosts", []any{name}, "vars", sections)
	}
	if err := eachName(sections, "hosts", func(name string) error {
		m, err := g.addHost(name, 0, diag.Pos{})
		if err == nil {
			g.join(grp, m)
			named.Set(name, nil)
		}
		return err
	}); err != nil {
		return err
	}
	vars, ok := sections.Value("vars").(*value.Map)
	if !ok && sections.Has("vars") {
		return errors.New("vars must be an object")
	}
	if err := g.setGroupVars(grp, vars); err != nil {
		return err
	}
	return eachName(sections, "children", func(name string) error {
		child, err := g.addGroup(name)
		if err == nil {
			_, err = g.adopt(grp, child)
		}
		return err
	})
}

func eachName(sections *value.Map, section string, visit func(string) error) error {
	names, ok := sections.Value(section).([]any)
	if byName, isMap := sections.Value(section).(*value.Map); isMap && section == "children" {
		names = byName.Keys()
	} else if !ok && sections.Has(section) {
		return fmt.Errorf("%s must be a list", section)
	}
	for _, item := range names {
		name, ok := value.Text(item)
		if !ok {
			return fmt.Errorf("%s must hold names, not %s", section, value.TypeName(item))
		}
		if err := visit(name); err != nil {
			return err
		}
	}
	return nil
}
