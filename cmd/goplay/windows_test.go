package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"goplay/internal/test/fixture"
	"goplay/internal/test/testenv"
)

// realHostPlaybooks need nothing but Windows. Like all in testdata/windows, they hold their own assertions.
var realHostPlaybooks = []string{"files.yml", "commands.yml", "services.yml"}

func playOnWindows(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Goplay(t, testenv.Normal), append(args, "-e", "scratch="+t.TempDir())...)
	cmd.Dir, cmd.Env = "../../testdata/windows", append(fixture.CleanEnv(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "All assertions passed") {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestWindowsModules(t *testing.T) {
	t.Parallel()
	for culture, shell := range map[string]string{"en_US": "cmd", "fr_FR": "powershell"} {
		t.Run(culture, func(t *testing.T) {
			if culture == "en_US" {
				testenv.SkipIfQuick(t)
			}
			t.Parallel()
			host := testenv.Windows(t, culture)
			for _, name := range []string{"EventLog", "Db", "Slow", "Broken"} {
				host.AddService(t, name)
			}
			host.AddService(t, "Api", "Db")
			host.AddService(t, "Web", "Api")
			host.Put(t, "services/Slow/status", "2")
			host.Put(t, "services/Broken/broken", "yes")
			host.Put(t, "C/Program Files/readme.txt", "")
			for link, target := range map[string]string{"C/link": "Program Files", "C/Program Files/show.exe": "../../bin/cmd.exe"} {
				if err := os.Symlink(target, filepath.Join(host.Root, link)); err != nil {
					t.Fatal(err)
				}
			}
			out := playOnWindows(t, host.Env(), slices.Concat([]string{"stand-ins.yml"}, realHostPlaybooks,
				[]string{"-i", "win1,", "-e", "ansible_shell_type=" + shell, "-e", "root=" + host.Root})...)
			if !strings.Contains(out, "\n-drift") {
				t.Errorf("win_template showed no diff:\n%s", out)
			}
			const orders = "stop Web,start Web,pause Web,resume Web,stop Web,stop Api,stop Db,start Db,start Api,start Web,create "
			if got := strings.ReplaceAll(host.Get(t, "services.log"), "\n", ","); !strings.HasPrefix(got, orders) {
				t.Errorf("the services got %s\nwant %s", got, orders)
			}
			if left, _ := filepath.Glob(host.Root + "/C/Temp/*"); len(left) != 1 {
				t.Errorf("left in the temporary folder: %v", left)
			}
		})
	}
}

func TestWindowsRefusals(t *testing.T) {
	if out := playOnWindows(t, nil, "refusals.yml", "-i", "win1,"); !strings.Contains(out, "goplay has no connection winrm") {
		t.Errorf("the warning before the run does not name the connection:\n%s", out)
	}
}

func TestRealWindowsHost(t *testing.T) {
	inventory := os.Getenv("GOPLAY_TEST_WINDOWS")
	if inventory == "" {
		t.Skip("set GOPLAY_TEST_WINDOWS to the absolute path of an inventory of Windows hosts that may be tested on")
	}
	for _, playbook := range realHostPlaybooks {
		t.Run(playbook, func(t *testing.T) { playOnWindows(t, nil, playbook, "-i", inventory) })
	}
}
