package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// project enters an empty folder with an ansible.cfg, away from the developer's own settings.
func project(t *testing.T, cfg string) (dir string) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ANSIBLE_") || strings.HasPrefix(name, "GOPLAY_") || name == "NO_COLOR" || name == "EDITOR" || name == "PAGER" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Chdir(t.TempDir())
	write(t, "ansible.cfg", cfg)
	return workingFolder()
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T) *Config {
	t.Helper()
	c, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaultsParse(t *testing.T) {
	project(t, "")
	c := &Config{}
	for _, s := range c.settings() {
		if s.fallback == "" {
			continue
		}
		if err := c.assign(s, source{text: s.fallback}); err != nil || len(c.Warnings) > 0 {
			t.Errorf("%s: %v %v", s.keys, err, c.Warnings)
		}
	}
	loaded := load(t)
	if loaded.File = ""; !reflect.DeepEqual(loaded, Default()) {
		t.Errorf("an empty file gives\n%+v\nwant\n%+v", loaded, Default())
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "[defaults]\nforks = 7\nroles_path = a:b\nremote_user = me\n[ssh_connection]\nssh_args = -o A=b;c\ntimeout = 3\n"
	for name, text := range map[string]string{
		"clean":    clean,
		"windows":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old mac":  strings.ReplaceAll(clean, "\n", "\r"),
		"comments": "# top\n; too\n" + strings.ReplaceAll(clean, "7\n", "7 ; seven\n\n  # more\n"),
		"spelling": strings.NewReplacer("forks = ", "Forks:", "= me", `= "me"  `).Replace(clean),
		"unknown":  clean + "[git]\nrecursive = yes\n[privilege_escalation]\nworkers = 1\n",
		"DEFAULT":  "[DEFAULT]\nforks = 7\n" + strings.ReplaceAll(clean, "forks = 7\n", ""),
	} {
		t.Run(name, func(t *testing.T) {
			dir := project(t, text)
			c := load(t)
			got := []any{c.Forks, c.RolesPath, c.RemoteUser, c.SSHArgs, c.Timeout, len(c.Warnings)}
			want := []any{7, []string{dir + "/a", dir + "/b"}, "me", "-o A=b;c", 3 * time.Second, 0}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestOrderOfSearch(t *testing.T) {
	dir := project(t, "[defaults]\nforks = 2\n")
	write(t, filepath.Join(os.Getenv("HOME"), ".ansible.cfg"), "[defaults]\nforks = 1\n")
	other := t.TempDir()
	write(t, filepath.Join(other, "ansible.cfg"), "[defaults]\nforks = 3\ninventory = hosts\n")
	expect := func(forks, warnings int) *Config {
		t.Helper()
		c := load(t)
		if c.Forks != forks || len(c.Warnings) != warnings {
			t.Errorf("forks is %d with warnings %v, want %d with %d", c.Forks, c.Warnings, forks, warnings)
		}
		return c
	}
	expect(2, 0)
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	expect(1, 1)
	t.Setenv("ANSIBLE_CONFIG", other)
	if c := expect(3, 0); c.Inventory[0] != filepath.Join(other, "hosts") {
		t.Errorf("inventory %v is not beside the file", c.Inventory)
	}
	t.Setenv("ANSIBLE_FORKS", "4")
	if forks, _ := expect(4, 0).Get("DEFAULT_FORKS"); !value.Equal(forks, 4) {
		t.Errorf("DEFAULT_FORKS is %v", forks)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"forks = 1":                        `1: forks is not in a section`,
		"[defaults]\nforks":                `2: expected key = value, or a [section]`,
		"[defaults]\nforks = 5 # five":     `2: forks cannot be "5 # five"`,
		"[defaults]\nforks = 1\nFORKS = 2": `3: forks is already set on line 2`,
		"[defaults]\n[defaults]":           `2: the section [defaults] appears twice`,
		"[defaults]\ngathering = often":    `2: gathering cannot be "often"`,
	} {
		dir := project(t, text)
		if _, err := Load(); diag.KindOf(err) != diag.Usage || err.Error() != dir+"/ansible.cfg:"+want {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestUnsupportedSettingsAreNamed(t *testing.T) {
	check := func(r restriction, complaint func() string) {
		section, key, qualified := strings.Cut(strings.Fields(r.keys)[0], ".")
		if !qualified {
			section, key = "defaults", section
		}
		text := "true"
		if r.allows(text) {
			text = "false"
		}
		project(t, "["+section+"]\n"+key+" = "+text)
		if got := complaint(); !strings.Contains(got, "setting "+key) {
			t.Errorf("%s = %s gives %q", key, text, got)
		}
	}
	for _, r := range restrictions() {
		check(r, func() string {
			if _, err := Load(); err != nil {
				return err.Error()
			}
			return ""
		})
	}
	for _, r := range displayRestrictions() {
		check(r, func() string { return append(load(t).Warnings, diag.Warning{})[0].Msg })
	}
}

func TestMisspeltBooleanWarns(t *testing.T) {
	project(t, "[defaults]\nhost_key_checking = True # careful\n")
	if c := load(t); c.HostKeyChecking || len(c.Warnings) != 1 {
		t.Errorf("host_key_checking is %v, with warnings %v", c.HostKeyChecking, c.Warnings)
	}
}
