package plancases

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"goplay/internal/test/fixture"
	"goplay/internal/test/testenv"
)

// site is a host that sequences run on.
type site struct {
	// top is the controller's folder for the playbooks.
	top, goplay string
	// host holds the host's variables, as an inventory's line does.
	host string
	// as is the user who runs goplay, if that is not the test's own.
	as *syscall.Credential
	// box is set if the host is a throwaway machine.
	box *testenv.Box
	// The tasks run as user and group. otherGroup is one more that they may give a file to.
	user, group, otherGroup int
}

func newSite(t *testing.T, host string) *site {
	t.Helper()
	top, err := os.MkdirTemp("", "plans") //nolint:usetesting // Another user must be able to enter it.
	must(t, err)
	t.Cleanup(func() { _ = exec.Command("sh", "-c", `chmod -R u+rwX "$0"; rm -rf "$0"`, top).Run() })
	must(t, os.Chmod(top, 0o755))
	s := &site{top: top, goplay: testenv.Goplay(t, testenv.Plain), host: host, user: os.Getuid(), group: os.Getgid()}
	groups, _ := os.Getgroups() // the user's own group will do
	s.otherGroup = append([]int{s.group}, groups...)[len(groups)]
	return s
}

// localSite is this machine. If the test has root's rights, goplay runs without them.
func localSite(t *testing.T) *site {
	t.Helper()
	const nobody, users = 65534, 100
	s := newSite(t, "ansible_connection=local")
	if s.user == 0 {
		must(t, exec.Command("cp", s.goplay, s.top).Run())
		s.goplay, s.user, s.group, s.otherGroup = s.top+"/goplay", nobody, nobody, users
		s.as = &syscall.Credential{Uid: nobody, Gid: nobody, Groups: []uint32{users}}
	}
	return s
}

func sshSite(t *testing.T) *site {
	t.Helper()
	return newSite(t, fmt.Sprintf("ansible_ssh_common_args='-F %s'", testenv.SSHD(t).Config))
}

// machineSite is a throwaway machine, which holds one sequence at a time.
func machineSite(t *testing.T) *site {
	t.Helper()
	box := testenv.Machine(t, testenv.MachineOptions{})
	s := newSite(t, fmt.Sprintf("ansible_user=root ansible_ssh_common_args='-F %s'", box.SSHConfig))
	s.box, s.otherGroup = box, 100
	box.Run(t, "mkdir /srv/fresh; cd /etc; cp -p passwd group shadow gshadow subuid subgid /srv/fresh")
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trial is one sequence on a site.
type trial struct {
	*site
	folder string
	// watched has the host's folders that the tasks may change, as this machine sees them.
	watched []string
	// env adds to the environment of the commands.
	env []string
}

// prepare writes the playbook, and puts the host in its starting state.
func (s *site) prepare(t *testing.T, seq sequence) trial {
	t.Helper()
	folder, err := os.MkdirTemp(s.top, "") //nolint:usetesting // See newSite.
	must(t, err)
	must(t, os.Chown(folder, s.user, s.group))
	tr := trial{site: s, folder: folder, watched: []string{folder + "/host"}}
	// The folders above keep a link that starts with ".." among the watched ones.
	work := folder + "/host/x/y/w"
	if s.box != nil {
		work, tr.watched = "/srv/host/x/y/w", []string{s.box.Root + "/srv/host", s.box.Root + "/home", s.box.Root + "/etc"}
	}
	start := fmt.Sprintf("umask 022; OTHER_GROUP=%d; mkdir -p %s && cd %[2]s || exit\n%s\ntrue", s.otherGroup, work, seq.start)
	if s.box != nil {
		s.box.Run(t, "cp -p /srv/fresh/* /etc; rm -rf /srv/host /home/"+strings.Join(userNames, " /home/")+"\n"+start)
		start = ""
	}
	must(t, tr.command("sh", "-c", sources+start).Run())

	playbook := "- hosts: all\n  gather_facts: false\n  tasks:\n"
	for _, one := range seq.tasks {
		playbook += "  " + one.String() + "\n"
	}
	inventory := fmt.Sprintf("box %s w=%s own_user=%d own_group=%d other_group=%d\n", s.host, work, s.user, s.group, s.otherGroup)
	must(t, os.WriteFile(folder+"/site.yml", []byte(playbook), 0o644))
	must(t, os.WriteFile(folder+"/hosts.ini", []byte(inventory), 0o644))
	return tr
}

func (tr trial) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = tr.folder, &syscall.SysProcAttr{Credential: tr.as}
	cmd.Env = append(fixture.CleanEnv(), "HOME="+tr.folder, "GOPLAY_PLAN_KEY=a key that is only for this test")
	cmd.Env = append(cmd.Env, tr.env...)
	return cmd
}

// result is what the events say of one task.
type result struct {
	Event, Status string
	Certain       bool
	Fields        map[string]any
	Error         struct{ Message string }
}

// run returns the results of a subcommand, and an error if it does not succeed.
func (tr trial) run(t *testing.T, args ...string) (results []result, failure error) {
	t.Helper()
	// With -v, the events hold the facts that getent returns.
	out, failure := tr.command(tr.goplay, append(args, "site.yml", "-i", "hosts.ini", "-v", "--events", "events")...).CombinedOutput()
	events, err := os.ReadFile(tr.folder + "/events")
	must(t, err)
	for line := range bytes.Lines(events) {
		var r result
		if must(t, json.Unmarshal(line, &r)); r.Event == "result" {
			results = append(results, r)
		}
	}
	if failure != nil {
		last := append([]result{{}}, results...)[len(results)]
		failure = fmt.Errorf("%s: %w: %s", args[0], failure, cmp.Or(last.Error.Message, string(out)))
	}
	return results, failure
}

// snapshot returns a text that any write to the watched folders changes.
func (tr trial) snapshot() string {
	var text strings.Builder
	for _, folder := range tr.watched {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil {
				status := info.Sys().(*syscall.Stat_t)
				fmt.Fprintln(&text, strconv.Quote(path), status.Ino, status.Nlink, status.Uid, status.Gid, info.Mode(), info.Size(), info.ModTime())
			}
			return nil
		})
	}
	return text.String()
}
