package modulecases

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// A player is a playbook command and its way to the host.
type player struct {
	command []string
	// local is set when the command runs on the host itself.
	local bool
	// python is the host's interpreter, for Ansible.
	python string
}

// A result is what register stores.
type result map[string]any

func (r result) status() string {
	for _, status := range []string{"unreachable", "failed", "skipped", "changed"} {
		if r[status] == true {
			return status
		}
	}
	return "ok"
}

// A round is one run of a case's task: what it said, and how it left the host.
type round struct {
	Result result
	After  snapshot
}

// A trial is all that was seen of a case.
type trial struct {
	Start              snapshot
	Check, Run, Second round
}

// Times that the setup gives to all files. Reading a file leaves an access time alone that lies in the future.
const (
	oldModificationTime = 1500000000
	futureAccessTime    = 4000000000
)

// A batch is cases of one family that are on the host together.
type batch struct {
	site   *Site
	family *Family
	cases  []*Case
}

func (b batch) setUp(t testing.TB) {
	t.Helper()
	top := b.site.casesDir()
	script := []string{b.family.reset, fmt.Sprintf("rm -rf %[1]s; mkdir -p %[1]s %s/play; cd %[1]s", top, b.site.top), b.family.prepare}
	add := func(c *Case, lines []string) {
		if len(lines) > 0 {
			script = append(script, fmt.Sprintf("echo setting up %s >&2; DIR=%s/%s; cd $DIR", c.Name(), top, c.ID))
			script = append(script, lines...)
		}
	}
	folders := "mkdir"
	for _, c := range b.cases {
		folders += " " + top + "/" + c.ID
	}
	script = append(script, folders)
	for _, c := range b.cases {
		add(c, c.Setup)
	}
	script = append(script, "cd "+top, b.family.finish)
	for _, c := range b.cases {
		add(c, c.Later)
	}
	script = append(script,
		fmt.Sprintf("find %s -newermt 2021-01-01 -exec touch -h -m -d @%d {} +", top, oldModificationTime),
		fmt.Sprintf("find %s -exec touch -h -a -d @%d {} +", top, futureAccessTime))
	if b.site.cluster != nil {
		b.site.cluster.setUp(t, b.cases)
	}
	b.site.sh(t, "NAMESPACE="+b.site.namespace()+"\n"+strings.Join(script, "\n"))
}

// play runs the tasks of some of the batch's cases in one playbook, and returns their results by ID.
func (b batch) play(t testing.TB, p player, cases []*Case, flags ...string) map[string]result {
	t.Helper()
	if len(cases) == 0 {
		return nil
	}
	s, folder := b.site, b.site.top+"/play"
	// controllerRoot leads from the playbook command to the host's files.
	controllerRoot, host := s.root, object{"ansible_connection": "ssh", "ansible_user": "root", "ansible_ssh_common_args": "-F " + s.sshConfig}
	if p.local {
		controllerRoot, host = "", object{"ansible_connection": "local"}
	}
	// The play's folder is named twice: as the test reaches it, and as the playbook command does.
	here, there := s.root+folder, controllerRoot+folder
	if strings.HasPrefix(controllerRoot, "/proc/") {
		// Ansible resolves the links in its paths, which leads out of another mount namespace.
		here = t.TempDir()
		there = here
	}
	host["ansible_python_interpreter"], host["ansible_control_path_dir"] = p.python, here
	// Ansible's script module then keeps standard error apart, as it does on the local connection and as goplay's always does.
	host["ansible_ssh_use_tty"] = false

	playbook := "- hosts: box\n  gather_facts: false\n  tasks:\n"
	var names []string
	for _, c := range cases {
		task, dir := c.task(), s.casesDir()+"/"+c.ID
		task["name"], task["register"], task["ignore_errors"] = c.Name(), c.ID, true
		playbook += "    - " + strings.NewReplacer("$DIR", dir, "$CONTROLLER", controllerRoot+dir, "$WEB", s.web, "$NAMESPACE", s.namespace()).Replace(toJSON(task)) + "\n"
		names = append(names, c.ID+"="+c.ID)
	}
	playbook += "    - " + toJSON(object{
		"copy":        object{"content": "{{ dict(" + strings.Join(names, ", ") + ") | to_json }}", "dest": there + "/results.json"},
		"delegate_to": "localhost", "check_mode": false, "diff": false,
	}) + "\n"
	for name, text := range map[string]string{"site.yml": playbook, "hosts.json": toJSON(object{"all": object{"hosts": object{"box": host}}}), "results.json": ""} {
		if err := os.WriteFile(here+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	argv := append([]string{"env", "-C", there}, p.command...)
	output := s.execute(t, p.local, "", append(append(argv, "site.yml", "-i", "hosts.json"), flags...)...)
	data, err := os.ReadFile(here + "/results.json")
	var results map[string]result
	if err == nil {
		err = json.Unmarshal([]byte(s.generalize(string(data))), &results)
	}
	if err != nil {
		t.Fatalf("reading the results: %v\n%s", err, tail(output))
	}
	return results
}

// generalize takes out of a text what depends on where the cases ran.
func (s *Site) generalize(text string) string {
	if s.root != "" {
		text = strings.ReplaceAll(text, s.root, "")
	}
	if s.web != "" {
		text = strings.ReplaceAll(text, s.web, "$WEB")
	}
	if s.cluster != nil {
		text = strings.ReplaceAll(text, s.namespace(), "$NAMESPACE")
	}
	return strings.ReplaceAll(text, s.top, "$TOP")
}

// try sets the batch up and runs it: the cases named by checked under --check, then all for real, and if asked once more.
// It returns the trials by ID. What belongs to no case is in the trial named by shared.
func (b batch) try(t testing.TB, p player, checked []*Case, twice bool) map[string]*trial {
	t.Helper()
	b.setUp(t)
	trials := map[string]*trial{}
	for id, start := range b.snapshot(t) {
		trials[id] = &trial{Start: start}
	}
	record := func(roundOf func(*trial) *round, results map[string]result) {
		for id, after := range b.snapshot(t) {
			*roundOf(trials[id]) = round{results[id], after}
		}
	}
	record(func(tr *trial) *round { return &tr.Check }, b.play(t, p, checked, "--check"))
	record(func(tr *trial) *round { return &tr.Run }, b.play(t, p, b.cases))
	if twice {
		record(func(tr *trial) *round { return &tr.Second }, b.play(t, p, b.cases))
	}
	return trials
}
