package main

import (
	"testing"

	"goplay/internal/test/testenv"
)

func TestPythonPlugins(t *testing.T) {
	t.Parallel()
	withEachAnsible(t, func(t *testing.T, path string) {
		for _, name := range []string{
			"vars-plugin-from-the-setting", "vars-plugin-listed-but-idle", "vars-plugins", "callbacks", "context-and-vault", "plugin-reports",
		} {
			t.Run(name, func(t *testing.T) { checkPythonCase(t, name, path, localTransport) })
		}
		t.Run("sops", func(t *testing.T) {
			testenv.Need(t, "sops", "go-sops from conda-forge")
			testenv.Need(t, "age-keygen", "age from conda-forge")
			checkPythonCase(t, "sops", path, localTransport)
			checkPythonCase(t, "sops-secrets", path, localTransport)
		})
	})
}
