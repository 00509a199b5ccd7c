package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"goplay/internal/test/fixture"
	"goplay/internal/test/testenv"
)

const pythonCaseFolder = "../../testdata/python/"

// installedAnsibles maps the first line of each version to the ansible command on PATH that printed it.
var installedAnsibles = sync.OnceValue(func() map[string]string {
	found, seen := map[string]string{}, map[string]bool{}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := filepath.EvalSymlinks(filepath.Join(dir, "ansible"))
		if err != nil || seen[program] {
			continue
		}
		seen[program] = true
		if out, err := exec.Command(program, "--version").Output(); err == nil {
			first, _, _ := strings.Cut(string(out), "\n")
			found[first] = program
		}
	}
	return found
})

// withEachAnsible runs a test with the oldest and the newest Ansible that goplay follows, each as the first on PATH.
func withEachAnsible(t *testing.T, test func(t *testing.T, path string)) {
	for _, release := range []string{"2.20", "2.14"} {
		t.Run(release, func(t *testing.T) {
			if release != "2.20" {
				testenv.SkipIfQuick(t)
			}
			test(t, pathWithAnsible(t, release))
		})
		if *record {
			return
		}
	}
}

func pathWithAnsible(t *testing.T, release string) string {
	for version, program := range installedAnsibles() {
		if strings.Contains(version, "[core "+release+".") {
			dir := t.TempDir()
			if err := os.Symlink(program, filepath.Join(dir, "ansible")); err != nil {
				t.Fatal(err)
			}
			return "PATH=" + dir + ":" + os.Getenv("PATH")
		}
	}
	testenv.Missing(t, "put the commands of Ansible with ansible-core "+release+" anywhere on PATH; .ci/run shows how")
	return ""
}

func checkPythonCase(t *testing.T, name string, env ...string) {
	c, err := fixture.Load(pythonCaseFolder + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	skipIfNotRecordable(t, c)
	path := program(t, testenv.Normal)
	check(t, fixture.Runner{Program: path, Env: append(env, "PLAYBOOK_COMMAND="+path)}, c)
}

func TestPythonCases(t *testing.T) {
	t.Parallel()
	overSSH := testenv.SSHD(t).Env()
	withEachAnsible(t, func(t *testing.T, path string) {
		for _, name := range []string{"own-code", "fresh-start"} {
			t.Run(name, func(t *testing.T) { checkPythonCase(t, name, append([]string{path}, overSSH...)...) })
		}
		for _, name := range []string{"collections", "reporting", "broken-plugins", "fallback", "certificates"} {
			t.Run(name, func(t *testing.T) { checkPythonCase(t, name, path, localTransport) })
		}
	})
}

func TestHelm(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "helm", "kubernetes-helm from conda-forge")
	checkPythonCase(t, "helm", append(testenv.Kube(t)(t).Env(), pathWithAnsible(t, "2.20"), localTransport)...)
}

func TestWithoutAnsible(t *testing.T) { checkPythonCase(t, "without-ansible", localTransport) }

// The server listens on its socket only, since the machine shares this one's network.
const installPostgreSQL = `set -e; export DEBIAN_FRONTEND=noninteractive
mkdir -p /etc/postgresql-common/createcluster.d
printf "create_main_cluster = false\nlisten_addresses = ''\n" >/etc/postgresql-common/createcluster.d/none.conf
apt-get -qq update
apt-get -qq install --no-install-recommends -o Dpkg::Options::=--force-unsafe-io postgresql python3-psycopg2
pg_createcluster --start -p 5432 -o fsync=off "$(ls /usr/lib/postgresql)" main -- --no-sync
`

func TestPostgreSQL(t *testing.T) {
	testenv.SkipIfQuick(t)
	t.Parallel()
	newest := pathWithAnsible(t, "2.20")
	box := testenv.Machine(t, testenv.MachineOptions{Python: true})
	box.Run(t, installPostgreSQL)
	env := box.Env()
	withEachAnsible(t, func(t *testing.T, path string) { checkPythonCase(t, "postgresql", append([]string{path}, env...)...) })
	t.Run("without Python", func(t *testing.T) {
		box.Run(t, "rm /usr/bin/python3*")
		checkPythonCase(t, "without-python", append([]string{newest}, env...)...)
	})
}
