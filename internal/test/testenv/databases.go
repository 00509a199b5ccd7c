package testenv

import (
	_ "embed"
	"os"
	"sync"
	"testing"
)

// InstallDatabases is a script that gives a throwaway machine PostgreSQL and MariaDB, unless it has them.
//
//go:embed databases.sh
var InstallDatabases string

// Databases returns a function that gives owner's subtests one machine with PostgreSQL and MariaDB, which it boots on
// first use. Below scripts/with-host, that script's machine is used.
func Databases(owner testing.TB, options MachineOptions) func(testing.TB) *Box {
	return sharedMachine(owner, options, InstallDatabases)
}

// sharedMachine returns a function that gives owner's subtests one machine, on which it first runs a script.
func sharedMachine(owner testing.TB, options MachineOptions, install string) func(testing.TB) *Box {
	var once sync.Once
	var box *Box
	return func(t testing.TB) *Box {
		t.Helper()
		needMachines(t)
		once.Do(func() {
			booted := &Box{Inventory: os.Getenv("TEST_INVENTORY"), SSHConfig: os.Getenv("TEST_SSH_CONFIG"), Root: os.Getenv("TEST_ROOT")}
			if booted.SSHConfig == "" {
				booted = Machine(outliving{t, owner}, options)
			}
			booted.Run(t, install)
			box = booted
		})
		if box == nil {
			t.Fatal("the shared machine did not start")
		}
		return box
	}
}

// outliving is a test whose cleaning up waits for the end of another.
type outliving struct {
	testing.TB
	owner testing.TB
}

func (o outliving) Cleanup(cleanUp func()) { o.owner.Cleanup(cleanUp) }
