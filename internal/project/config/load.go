package config

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/python/pyini"
	"goplay/internal/value"
)

// DefaultInventory is read when no inventory is named.
const DefaultInventory = "/etc/ansible/hosts"

// Load reads the process's environment and the first configuration file of: $ANSIBLE_CONFIG, ./ansible.cfg,
// ~/.ansible.cfg and /etc/ansible/ansible.cfg. It fails for a setting that goplay cannot honour.
func Load() (*Config, error) {
	c, err := Read("")
	if err != nil {
		return nil, err
	} else if c.Refusal != nil {
		return nil, c.Refusal
	}
	return c, nil
}

// Read is Load for the commands that need only some settings: it leaves an unsupported one in Config.Refusal. If file is not
// empty, it is read in place of the usual files.
func Read(file string) (*Config, error) {
	c := &Config{File: file, origins: map[string]string{}}
	if file == "" {
		c.File = c.findFile()
	}
	from := sources{}
	if c.File != "" {
		data, err := readFile(c.File)
		if err != nil {
			return nil, diag.Errorf(diag.Usage, diag.Pos{}, "cannot read the configuration file: %w", err)
		}
		text := value.UnixLineEnds(string(data))
		if from.file, err = pyini.Parse(c.File, text, pyini.Options{InlineComments: true}); err != nil {
			refusal := diag.At(diag.Pos{}, err)
			refusal.Kind = diag.Usage
			return nil, refusal
		}
	}
	c.Galaxy.keepSections(from.file)
	for _, s := range c.settings() {
		found, ok := from.find(s.keys, s.env)
		if !ok && s.fallback == "" {
			continue
		}
		if !ok {
			found = source{text: s.fallback}
		} else {
			c.origins[s.name] = cmp.Or(found.pos.File, "env: "+found.name)
		}
		if err := c.assign(s, found); err != nil {
			return nil, err
		}
	}
	if os.Getenv("NO_COLOR") != "" {
		c.Display.NoColor, c.origins["ANSIBLE_NOCOLOR"] = true, "env: NO_COLOR"
	}
	c.Refusal = from.checkRestrictions()
	c.Warnings = append(c.Warnings, from.cosmeticWarnings()...)
	c.Warnings = append(c.Warnings, c.misspellings(from.file)...)
	return c, nil
}

// readFile limits how much it reads, since the file may be a device that never ends.
func readFile(path string) ([]byte, error) {
	const most = 16 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, most+1))
	if len(data) > most {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, most>>20)
	}
	return data, err
}

func (c *Config) findFile() string {
	if named, ok := os.LookupEnv("ANSIBLE_CONFIG"); ok && named != "" {
		named = resolvePath(named, "")
		if info, err := os.Stat(named); err == nil && info.IsDir() {
			named = filepath.Join(named, "ansible.cfg")
		}
		if readable(named) {
			return named
		}
	}
	if here := resolvePath("ansible.cfg", ""); readable(here) {
		if info, err := os.Stat("."); err == nil && info.Mode()&0o002 == 0 {
			return here
		}
		c.Warnings = append(c.Warnings, diag.Warning{
			Msg:  fmt.Sprintf("ignoring %s, because anyone can write to its folder", here),
			Hint: "run chmod o-w on the folder, or name the file in ANSIBLE_CONFIG",
		})
	}
	for _, candidate := range []string{resolvePath("~/.ansible.cfg", ""), "/etc/ansible/ansible.cfg"} {
		if readable(candidate) {
			return candidate
		}
	}
	return ""
}

func readable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	file.Close()
	return true
}

// source is a setting's text, and where it was found. A default has no name, and an environment variable has no position.
type source struct {
	text, name string
	pos        diag.Pos
}

// sources are the environment and the sections of the configuration file.
type sources struct{ file *value.Map }

// find returns the last of the environment variables that is set or, if none is, the last of the keys that is set.
func (s sources) find(keys, env string) (source, bool) {
	for _, name := range slices.Backward(strings.Fields(env)) {
		if text, ok := os.LookupEnv(name); ok {
			return source{text: text, name: name}, true
		}
	}
	for _, key := range slices.Backward(strings.Fields(keys)) {
		section, name, qualified := strings.Cut(key, ".")
		if !qualified {
			section, name = "defaults", key
		}
		if keys, _ := s.file.Value(section).(*value.Map); keys.Has(name) {
			return source{text: strings.TrimSpace(value.Str(keys.Value(name))), name: name, pos: keys.PosOf(name)}, true
		}
	}
	return source{}, false
}
