package main

import (
	"testing"

	"goplay/internal/test/testenv"
)

func TestHandedOver(t *testing.T) {
	t.Parallel()
	server := testenv.SSHD(t)
	withEachAnsible(t, func(t *testing.T, path string) {
		for _, name := range []string{"action-plugins", "handover-reporting", "handover-values", "handover-limits", "handover-network"} {
			t.Run(name, func(t *testing.T) { checkPythonCase(t, name, path, localTransport) })
		}
		overSSH := append([]string{path}, server.Env()...)
		t.Run("handover-acts", func(t *testing.T) { checkPythonCase(t, "handover-acts", overSSH...) })
		t.Run("connection-plugins", func(t *testing.T) {
			testenv.SkipIfQuick(t)
			checkPythonCase(t, "connection-plugins", overSSH...)
		})
		t.Run("winrm", func(t *testing.T) {
			testenv.SkipIfQuick(t)
			checkPythonCase(t, "winrm", append(testenv.WinRMCluster(t), path, "REPOSITORY="+testenv.Repository(t))...)
		})
	})
}
