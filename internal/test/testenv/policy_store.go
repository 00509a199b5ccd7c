package testenv

import (
	_ "embed"
	"sync"
	"testing"
)

// FreshPolicyStore is a script that gives a throwaway machine semanage, and a small SELinux policy without local changes.
//
//go:embed policy_store.sh
var FreshPolicyStore string

// PolicyStore returns a function that gives owner's subtests, one after another, a machine with a fresh policy store.
// Below scripts/with-host, that script's machine is used.
func PolicyStore(owner testing.TB, options MachineOptions) func(testing.TB) *Box {
	machine := sharedMachine(owner, options, FreshPolicyStore)
	var turn sync.Mutex
	return func(t testing.TB) *Box {
		t.Helper()
		box := machine(t)
		turn.Lock()
		t.Cleanup(turn.Unlock)
		box.Run(t, FreshPolicyStore)
		return box
	}
}
