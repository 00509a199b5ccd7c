package all

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"goplay/internal/test/fixture"
	"goplay/modules"
)

// exempt lists the modules that have no lifecycle to show, by the reason.
var exempt = []struct{ reason, modules string }{
	{"only reads", "find getent helm_info k8s_cluster_info k8s_info k8s_log package_facts ping service_facts setup slurp stat " +
		"async_status gather_facts win_ping win_stat"},
	{"only waits", "pause wait_for wait_for_connection"},
	{"acts on the run, not on a host", "add_host assert debug fail group_by include_vars set_fact set_stats validate_argument_spec"},
	{"does what the task says, and cannot know its effect", "command postgresql_query raw script shell uri k8s_exec win_command win_shell"},
	{"acts anew each time", "k8s_rollback k8s_rollout_restart reboot tempfile"},
	{"hands its work to apt or dnf, which have cases", "dnf5 package"},
	{"Ansible's module needs a real Windows host to be recorded", "win_copy win_file win_service win_template"},
	{"check mode skips it, as in Ansible; its case shows the other stages", "fetch k8s_drain"},
}

func exemption(module string) string {
	for _, group := range exempt {
		if slices.Contains(strings.Fields(group.modules), module) {
			return group.reason
		}
	}
	return ""
}

// TestEveryModuleHasALifecycleCase reads the cases; TestCases and TestSystemCases in cmd/goplay hold goplay to them.
func TestEveryModuleHasALifecycleCase(t *testing.T) {
	paths := map[string]string{}
	err := filepath.WalkDir("../../testdata/cases", func(path string, _ fs.DirEntry, err error) error {
		if module, ok := strings.CutSuffix(filepath.Base(path), "-lifecycle.txtar"); ok {
			paths[module] = path
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, definition := range Registry().All() {
		module := modules.ShortName(definition.Name)
		t.Run(module, func(t *testing.T) {
			if reason := exemption(module); reason != "" {
				t.Log("exempt: " + reason)
				return
			}
			if paths[module] == "" {
				t.Fatalf("record testdata/cases/*/%s-lifecycle.txtar, or exempt the module with a reason", module)
			}
			c, err := fixture.Load(paths[module])
			if err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(c.Files, usesModule(definition)) {
				t.Errorf("%s: no task uses the module", c.Path)
			}
			if err := showsLifecycle(readTranscript(c.Expected)); err != nil {
				t.Errorf("%s: %v", c.Path, err)
			}
		})
	}
}

func usesModule(definition *modules.Definition) func(txtar.File) bool {
	names := []string{modules.ShortName(definition.Name)}
	for _, alias := range definition.Aliases {
		names = append(names, modules.ShortName(alias))
	}
	task := regexp.MustCompile(`\b(` + strings.Join(names, "|") + `):`)
	return func(file txtar.File) bool { return task.Match(file.Data) }
}

// playbookRun is what a transcript says of one run.
type playbookRun struct {
	// args leaves out --check and --diff.
	args                     string
	check, succeeded, change bool
	// afterShell says that a shell step, which can look at the host or disturb it, came just before.
	afterShell bool
}

var (
	stepLine   = regexp.MustCompile(`(?m)^\$ (run|recap|raw|sh): (.*)$`)
	anyChanged = regexp.MustCompile(`ok=\d+ +changed=[1-9]`)
)

func readTranscript(transcript string) (runs []playbookRun) {
	outputs, afterShell := stepLine.Split(transcript, -1)[1:], false
	for i, step := range stepLine.FindAllStringSubmatch(transcript, -1) {
		if step[1] != "sh" {
			args := strings.Fields(step[2])
			check := slices.Contains(args, "--check")
			args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--check" || arg == "--diff" })
			runs = append(runs, playbookRun{
				args: strings.Join(args, " "), check: check, afterShell: afterShell,
				succeeded: strings.HasSuffix(outputs[i], "\nexit 0\n"), change: anyChanged.MatchString(outputs[i]),
			})
		}
		afterShell = step[1] == "sh"
	}
	return runs
}

// showsLifecycle looks for the four stages among the runs that start with the arguments of the first --check.
func showsLifecycle(runs []playbookRun) error {
	start := slices.IndexFunc(runs, func(r playbookRun) bool { return r.check && r.succeeded && r.change })
	if start < 0 {
		return errors.New("no --check predicts a change")
	}
	args, later := runs[start].args, runs[start+1:]
	next := func(from int) int {
		for i := from; i < len(later); i++ {
			if strings.HasPrefix(later[i].args, args) && !later[i].check && later[i].succeeded {
				return i
			}
		}
		return len(later)
	}
	first := next(0)
	second := next(first + 1)
	switch {
	case first == len(later) || !later[first].change:
		return errors.New("the run after --check makes no change")
	case !later[0].afterShell:
		return errors.New("no shell step shows that --check wrote nothing")
	case second == len(later) || later[second].change:
		return errors.New("no second run is ok")
	}
	// The repairing run may go on to show a failure.
	drifted := false
	for _, run := range later[second+1:] {
		if drifted = drifted || run.afterShell; drifted && !run.check && run.change && strings.HasPrefix(run.args, args) {
			return nil
		}
	}
	return errors.New("no run repairs drift that a shell step made")
}

func TestIncompleteLifecyclesAreNoticed(t *testing.T) {
	steps := map[rune]string{
		'c': "$ recap: site.yml --check\n  db1 : ok=1 changed=1\nexit 0\n",
		'r': "$ recap: site.yml\n  db1 : ok=1 changed=1\nexit 0\n",
		'o': "$ recap: site.yml\n  db1 : ok=1 changed=0\nexit 0\n",
		'x': "$ recap: other.yml\n  db1 : ok=1 changed=1\nexit 0\n",
		'f': "$ recap: site.yml\n  db1 : ok=1 changed=1\nexit 2\n",
		's': "$ sh: true\nexit 0\n",
	}
	for story, want := range map[string]string{
		"csrosr": "", "csroscr": "", "srosr": "predicts", "csosr": "makes no change", "crosr": "wrote nothing",
		"csrrsr": "second run", "csror": "drift", "csroso": "drift", "csrosx": "drift", "csfosr": "makes no change", "csrosc": "drift",
	} {
		transcript := ""
		for _, step := range story {
			transcript += steps[step]
		}
		err := showsLifecycle(readTranscript(transcript))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", story, err, want)
		}
	}
}
