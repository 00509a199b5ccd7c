package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"goplay/executor"
	"goplay/internal/config"
)

// A release sets these by -ldflags "-X main.version=1.2.3". Other builds have what Go recorded of the checkout.
var version, commit string

func buildVersion() (release, revision string) {
	release, revision = version, commit
	if info, ok := debug.ReadBuildInfo(); ok {
		release = cmp.Or(release, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = cmp.Or(revision, setting.Value)
			}
		}
	}
	return release, cmp.Or(revision, "unknown")
}

// versionText starts as Ansible's does, with the name that was called and "[core X.Y.Z]", which tools look for.
func versionText(c *config.Config) string {
	release, revision := buildVersion()
	executable, _ := os.Executable()
	return fmt.Sprintf(`%s [core %s]
  goplay version = %s
  goplay commit = %s
  config file = %s
  ansible collection location = %s
  executable location = %s
  go version = %s`,
		filepath.Base(os.Args[0]), executor.AnsibleVersion, release, revision,
		cmp.Or(c.File, "None"), strings.Join(c.CollectionsPath, ":"), executable, runtime.Version())
}
