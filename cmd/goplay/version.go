package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"goplay/executor"
	"goplay/internal/config"
)

// version is set for a release, by -ldflags "-X main.version=1.2.3".
var version string

// versionText has "[core X.Y.Z]" on its first line, where tools look for Ansible's version.
func versionText(c *config.Config) string {
	own := version
	if info, ok := debug.ReadBuildInfo(); ok {
		own = cmp.Or(own, info.Main.Version)
	}
	executable, _ := os.Executable()
	return fmt.Sprintf(`goplay [core %s]
  goplay version = %s
  config file = %s
  ansible collection location = %s
  executable location = %s
  go version = %s`,
		executor.AnsibleVersion, own, cmp.Or(c.File, "None"), strings.Join(c.CollectionsPath, ":"), executable, runtime.Version())
}
