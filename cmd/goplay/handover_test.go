package main

import (
	"testing"

	"goplay/internal/test/testenv"
)

func TestHandedOver(t *testing.T) {
	t.Parallel()
	overSSH := testenv.SSHD(t).Env()
	withEachAnsible(t, func(t *testing.T, path string) {
		t.Run("action-plugins", func(t *testing.T) { checkPythonCase(t, "action-plugins", path, localTransport) })
		t.Run("connection-plugins", func(t *testing.T) { checkPythonCase(t, "connection-plugins", append([]string{path}, overSSH...)...) })
	})
}
