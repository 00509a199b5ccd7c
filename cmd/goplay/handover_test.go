package main

import (
	"testing"

	"goplay/internal/test/testenv"
)

func TestHandedOver(t *testing.T) {
	t.Parallel()
	overSSH := testenv.SSHD(t).Env()
	withEachAnsible(t, func(t *testing.T, path string) {
		for _, name := range []string{"action-plugins", "handover-reporting", "handover-values", "handover-limits", "handover-network"} {
			t.Run(name, func(t *testing.T) { checkPythonCase(t, name, path, localTransport) })
		}
		for _, name := range []string{"connection-plugins", "handover-acts"} {
			t.Run(name, func(t *testing.T) { checkPythonCase(t, name, append([]string{path}, overSSH...)...) })
		}
		t.Run("winrm", func(t *testing.T) {
			checkPythonCase(t, "winrm", append(testenv.WinRMCluster(t), path, "REPOSITORY="+testenv.Repository(t))...)
		})
	})
}
