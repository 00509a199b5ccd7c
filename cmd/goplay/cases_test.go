package main

import (
	"flag"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pmezard/go-difflib/difflib"

	"goplay/internal/test/fixture"
	"goplay/internal/test/testenv"
)

var (
	record  = flag.Bool("record", false, "record the cases again from Ansible")
	ansible = flag.String("ansible", "ansible-playbook", "the program that -record runs")
)

const (
	caseFolder        = "../../testdata/cases"
	exampleFolder     = "../../examples"
	exampleCaseFolder = "../../testdata/examples"
	localTransport    = "ANSIBLE_TRANSPORT=local"
)

// bed is what one group of cases runs against.
type bed struct {
	// env says how the cases' hosts are reached.
	env    []string
	system testenv.System
	// controllers gives the cases that need a cluster one that has them.
	controllers bool
	// quick, when set, chooses the cases that a quick run has time for.
	quick func(*fixture.Case) bool
	// databases gives the machine that the cases which need it share.
	databases func(testing.TB) *testenv.Box
	// policyStore does the same for the machine with semanage.
	policyStore func(testing.TB) *testenv.Box
}

// selinuxTurn is held by the case that has the emulated machine, since each changes what its one kernel enforces.
var selinuxTurn sync.Mutex

// provide gives a case what a word of its needs line names, and returns the environment that leads there.
func (b bed) provide(t *testing.T, word string, kube func(testing.TB) *testenv.Cluster) (env []string) {
	switch word {
	case "host":
		return testenv.Machine(t, testenv.MachineOptions{Python: *record, System: b.system}).Env()
	case "k8s", "controllers":
		return kube(t).Env()
	case "databases":
		return b.databases(t).Env()
	case "firewall":
		return testenv.Firewall(t).Env()
	case "windows":
		return testenv.WindowsCluster(t)
	case "policy-store":
		return b.policyStore(t).Env()
	case "selinux":
		selinuxTurn.Lock()
		t.Cleanup(selinuxTurn.Unlock)
	case "speed":
	case "root":
		testenv.NeedRoot(t)
	default:
		testenv.Need(t, word, "the package that has it")
	}
	return nil
}

// run runs the chosen cases side by side.
func (b bed) run(t *testing.T, cases []*fixture.Case, chosen func(*fixture.Case) bool) {
	b.databases = testenv.Databases(t, testenv.MachineOptions{Python: *record})
	b.policyStore = testenv.PolicyStore(t, testenv.MachineOptions{Python: *record})
	kube := testenv.Kube(t)
	if b.controllers {
		kube = testenv.KubeWithControllers(t)
	}
	for _, c := range cases {
		if !chosen(c) {
			continue
		}
		t.Run(caseName(c), func(t *testing.T) {
			if b.quick != nil && !b.quick(c) {
				testenv.SkipIfQuick(t)
			}
			t.Parallel()
			skipIfNotRecordable(t, c)
			if reason, excluded := c.NotOn[b.system]; excluded {
				t.Skip(reason)
			}
			build := testenv.Normal
			if c.Has("speed") {
				build = testenv.Plain
			}
			runner := fixture.Runner{Program: program(t, build), Env: slices.Clone(b.env)}
			for _, word := range c.Needs {
				runner.Env = append(runner.Env, b.provide(t, word, kube)...)
			}
			check(t, runner, c)
		})
	}
}

// installsNothing leaves out the cases whose machine must first install packages, which takes minutes.
func installsNothing(c *fixture.Case) bool { return !c.Has("databases") && !c.Has("policy-store") }

// quickOverSSH chooses the cases about the host's shell, and a fixed quarter of the rest. It needs no API server.
func quickOverSSH(c *fixture.Case) bool {
	name := caseName(c)
	return strings.HasPrefix(name, "shell/") || crc32.ChecksumIEEE([]byte(name))%4 == 0 && !c.Has("k8s") && !c.Has("speed")
}

// TestCases runs the cases whose steps run on this machine.
func TestCases(t *testing.T) {
	t.Parallel()
	cases := slices.DeleteFunc(allCases(t), func(c *fixture.Case) bool { return c.Has("system") })
	// Emulation is slow, so these cases are chosen only when the test itself runs under scripts/with-selinux.
	labelled := func(c *fixture.Case) bool { return c.Has("selinux") }
	for _, c := range cases {
		if labelled(c) && c.Expected == "" && !*record {
			t.Errorf("%s expects nothing; record it under scripts/with-selinux", c.Path)
		}
	}
	if os.Getenv("TEST_SELINUX") != "" {
		t.Run("selinux", func(t *testing.T) { bed{}.run(t, cases, labelled) })
	}
	cases = slices.DeleteFunc(cases, labelled)
	local := []string{localTransport}
	t.Run("local", func(t *testing.T) {
		bed{env: local, quick: installsNothing}.run(t, cases, func(c *fixture.Case) bool { return !c.Has("controllers") })
	})
	t.Run("controllers", func(t *testing.T) {
		needsThem := func(c *fixture.Case) bool { return c.Has("controllers") }
		bed{env: local, controllers: true, quick: needsThem}.run(t, cases, func(c *fixture.Case) bool {
			return needsThem(c) || !*record && c.Has("k8s") && strings.Contains(caseName(c), "prune")
		})
	})
	if *record {
		return
	}
	t.Run("ssh", func(t *testing.T) {
		// A throwaway machine is always reached by SSH, so its cases have nothing more to show.
		bed{env: testenv.SSHD(t).Env(), quick: quickOverSSH}.run(t, cases, func(c *fixture.Case) bool {
			return !slices.ContainsFunc([]string{"host", "databases", "firewall", "policy-store", "windows", "controllers"}, c.Has)
		})
	})
	for system := range strings.FieldsSeq(os.Getenv("TEST_SYSTEMS")) {
		t.Run(system, func(t *testing.T) {
			bed{env: local, system: testenv.System(system)}.run(t, cases, func(c *fixture.Case) bool { return c.Has("host") })
		})
	}
}

// TestSystemCases runs the cases that change the machine they run on, one after another inside a throwaway one.
func TestSystemCases(t *testing.T) {
	t.Parallel()
	cases := slices.DeleteFunc(allCases(t), func(c *fixture.Case) bool { return !c.Has("system") })
	if len(cases) == 0 {
		return
	}
	runAll := func(t *testing.T, setup string, env ...string) {
		// A quick run has one machine, whose long series of cases should not queue behind all the others.
		if !testenv.Quick() {
			t.Parallel()
		}
		box := testenv.Machine(t, testenv.MachineOptions{Python: *record})
		box.Run(t, installPackages+setup)
		runner := fixture.Runner{Program: install(t, box), Env: append(env, collectCoverage(t, box)...), Inside: box}
		for _, c := range cases {
			t.Run(caseName(c), func(t *testing.T) {
				skipIfNotRecordable(t, c)
				check(t, runner, c)
			})
		}
	}
	t.Run("local", func(t *testing.T) { runAll(t, "", localTransport) })
	if !*record {
		t.Run("ssh", func(t *testing.T) {
			testenv.SkipIfQuick(t)
			runAll(t, sshToSelf, "ANSIBLE_TRANSPORT=ssh", "ANSIBLE_SSH_COMMON_ARGS=-F /root/self/config")
		})
	}
}

const installPackages = `set -e; export DEBIAN_FRONTEND=noninteractive; apt-get -qq update
apt-get -qq install --no-install-recommends -o Dpkg::Options::=--force-unsafe-io cron e2fsprogs
`

// sshToSelf sends every host name to the machine's own server.
const sshToSelf = `mkdir /root/self; cd /root/self; port=${SSH_CONNECTION##* }
ssh-keygen -q -t ed25519 -N '' -f key; cat key.pub >>/etc/ssh/test_keys
echo "[127.0.0.1]:$port $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >known
printf '%s\n' 'HostName 127.0.0.1' "Port $port" "IdentityFile $PWD/key" "UserKnownHostsFile $PWD/known" >config`

// install copies the playbook command into a machine, and returns its path there.
func install(t *testing.T, box *testenv.Box) string {
	path := program(t, testenv.Static)
	if !*record {
		copyInto(t, filepath.Join(box.Root, "opt"), path)
		return "/opt/goplay"
	}
	// Ansible needs the whole environment that it is installed in, at the path that it has here.
	tree := filepath.Dir(filepath.Dir(path))
	if strings.Count(tree, "/") < 2 || tree == "/usr/local" {
		t.Fatalf("%s must be in an environment of its own to be copied into a machine", path)
	}
	copyInto(t, filepath.Join(box.Root, filepath.Dir(tree)), tree)
	return path
}

// collectCoverage returns the environment with which goplay counts coverage inside a machine, if GOCOVERDIR is set.
// The counts are copied there when the test ends.
func collectCoverage(t *testing.T, box *testenv.Box) (env []string) {
	const inside = "/opt/coverage"
	outside := os.Getenv("GOCOVERDIR")
	if outside == "" {
		return nil
	}
	box.Run(t, "mkdir -p "+inside)
	t.Cleanup(func() { copyInto(t, outside, box.Root+inside+"/.") })
	return []string{"GOCOVERDIR=" + inside}
}

func copyInto(t *testing.T, folder, source string) {
	must(t, os.MkdirAll(folder, 0o755))
	if out, err := exec.Command("cp", "-a", source, folder).CombinedOutput(); err != nil {
		t.Fatalf("cp: %v\n%s", err, out)
	}
}

var ansibleVersion = sync.OnceValue(func() string {
	out, _ := exec.Command(*ansible, "--version").CombinedOutput()
	first, _, _ := strings.Cut(string(out), "\n")
	return first
})

func program(t *testing.T, build testenv.Build) string {
	if !*record {
		return testenv.Goplay(t, build)
	}
	path, err := exec.LookPath(*ansible)
	if err != nil || !strings.Contains(ansibleVersion(), "core 2.20.") {
		t.Fatalf("recording needs ansible-core 2.20, and %s says %q: name another with -ansible", *ansible, ansibleVersion())
	}
	return path
}

func skipIfNotRecordable(t *testing.T, c *fixture.Case) {
	if *record && c.Oracle != "" {
		t.Skip("not recorded from Ansible: " + c.Oracle)
	}
}

func check(t *testing.T, runner fixture.Runner, c *fixture.Case) {
	if *record {
		runner.StepTimeout = time.Hour // Ansible may need minutes for what goplay does in a second.
	}
	got, unedited := runner.Play(t, c)
	if *record {
		if err := c.Record(got); err != nil {
			t.Fatal(err)
		}
	} else if got != c.Expected {
		diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
			A: difflib.SplitLines(c.Expected), B: difflib.SplitLines(got), FromFile: "expected", ToFile: "got", Context: 3,
		})
		if testing.Verbose() {
			diff += "\nunedited output:\n" + unedited
		}
		t.Errorf("%s\n%s", c.Path, diff)
	}
}

func caseName(c *fixture.Case) string {
	name := strings.TrimPrefix(strings.TrimPrefix(c.Path, caseFolder+"/"), "../../testdata/")
	return strings.TrimSuffix(name, ".txtar")
}

// allCases loads the recorded cases, and the one that each example must have.
func allCases(t *testing.T) (cases []*fixture.Case) {
	load := func(path, base string) {
		c, err := fixture.Load(path)
		if err != nil {
			t.Error(err)
			return
		}
		c.Base = base
		cases = append(cases, c)
	}
	err := filepath.WalkDir(caseFolder, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".txtar") {
			load(path, "")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	examples, _ := filepath.Glob(exampleFolder + "/*")
	for _, path := range examples {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			load(filepath.Join(exampleCaseFolder, filepath.Base(path)+".txtar"), path)
		}
	}
	return cases
}
