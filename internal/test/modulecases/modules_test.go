package modulecases

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"goplay/internal/test/testenv"
)

var (
	count       = flag.Int("cases", 0, "how many cases to make, over all families; 0 runs the quick part")
	firstSeed   = flag.Uint64("seed", 1, "the first seed of each generator")
	only        = flag.String("case", "", "run only these cases, such as copy/17,file/3")
	connections = flag.String("connections", "local,ssh", "the connections to run each case over")
	goplay      = flag.String("goplay", "", "a goplay to test, in place of one built from this tree")
	ansible     = flag.String("ansible", "", "an ansible-playbook to compare with")
	answers     = flag.String("answers", "", "the folder that keeps Ansible's answers; by default one in the user's cache")
)

const quickCount = 300

func TestModules(t *testing.T) {
	runner := Runner{Goplay: program(t), Connections: strings.Split(*connections, ","), Oracle: oracle(t)}
	chosen := map[Place][]*Family{}
	for _, family := range Families {
		if len(chosenCases(family)) > 0 {
			chosen[family.Place] = append(chosen[family.Place], family)
		}
	}
	if len(chosen) == 0 {
		t.Fatalf("no case is named %s", *only)
	}
	for place, families := range chosen {
		t.Run(string(place), func(t *testing.T) {
			t.Parallel()
			site := newSite(t, place)
			for _, family := range families {
				t.Run(family.Name, func(t *testing.T) {
					tally := runner.Run(t, site, chosenCases(family))
					t.Logf("%s: %d cases, %d faulty; first runs: %v", family.Name, tally.Cases, tally.Faulty, tally.Statuses)
					for _, reason := range slices.Sorted(maps.Keys(tally.Exceptions)) {
						t.Logf("%4d excepted: %s", tally.Exceptions[reason], reason)
					}
				})
			}
		})
	}
}

func chosenCases(family *Family) (cases []*Case) {
	switch {
	case *only != "":
		for name := range strings.SplitSeq(*only, ",") {
			if c := family.Named(name); c != nil {
				cases = append(cases, c)
			}
		}
		return cases
	case *count == 0 && family.Place == Here:
		return family.Cases(*firstSeed, quickCount*family.Share/100)
	case *count == 0:
		return nil
	}
	return family.Cases(*firstSeed, *count*family.Share/100)
}

func newSite(t testing.TB, place Place) *Site {
	switch place {
	case InMachine:
		// Below scripts/with-host, its machine is used, which saves booting one for each run.
		if config := os.Getenv("TEST_SSH_CONFIG"); config != "" {
			return Machine(t, &testenv.Box{SSHConfig: config, Root: os.Getenv("TEST_ROOT")})
		}
		return Machine(t, testenv.Machine(t, testenv.MachineOptions{Python: *ansible != ""}))
	case InNamespace:
		return Machine(t, testenv.Firewall(t))
	case BesideCluster:
		return Cluster(t, testenv.Kube(t)(t))
	default:
		return Scratch(t)
	}
}

func program(t *testing.T) string {
	if *goplay != "" {
		return *goplay
	}
	return testenv.Goplay(t, testenv.Static)
}

func oracle(t *testing.T) *Oracle {
	if *ansible == "" {
		return nil
	}
	out, err := exec.Command(*ansible, "--version").CombinedOutput()
	version, _, _ := strings.Cut(string(out), "\n")
	if err != nil || !strings.Contains(version, "core 2.20.") {
		t.Fatalf("comparing needs ansible-core 2.20, and %s says %q (%v)", *ansible, version, err)
	}
	folder := *answers
	if folder == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatal(err)
		}
		folder = filepath.Join(cache, "goplay-test", "answers")
	}
	return &Oracle{Program: *ansible, Version: version, Folder: folder}
}
