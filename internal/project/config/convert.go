package config

import (
	"fmt"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// homeMark stands for the setting ANSIBLE_HOME in defaults.
const homeMark = "{{ ANSIBLE_HOME }}"

// assign reads a source's text into the setting's field.
func (c *Config) assign(s setting, from source) (err error) {
	text, base := from.text, ""
	if from.name == "" {
		text = strings.ReplaceAll(text, homeMark, c.Home)
	}
	scalar := text
	if from.pos.File != "" {
		scalar, base = unquote(text), filepath.Dir(from.pos.File)
	}
	switch field := s.field.(type) {
	case *string:
		*field = scalar
	case *bool:
		*field = c.boolean(from)
	case optional:
		*field.to = new(c.boolean(from))
	case *int:
		*field, err = integer(from)
	case *time.Duration:
		var seconds int
		seconds, err = integer(from)
		*field = time.Duration(seconds) * time.Second
	case *[]string:
		*field = splitList(text, ",")
	case path:
		if scalar != "" {
			*field.to = resolvePath(scalar, base)
		}
	case paths:
		*field.to = nil
		for _, item := range splitList(text, field.separator) {
			*field.to = append(*field.to, resolvePath(item, base))
		}
	case choice:
		if *field.to = scalar; !slices.Contains(field.of, scalar) {
			return diag.Errorf(diag.Usage, from.pos, "%s cannot be %q", from.name, scalar).
				WithHint("choose from " + strings.TrimPrefix(strings.Join(field.of, ", "), ", "))
		}
	}
	return err
}

// boolean treats an unknown word as false, as Ansible does. Unlike Ansible, it warns about that.
func (c *Config) boolean(from source) bool {
	result, ok := value.ParseBool(from.text)
	if !ok && from.text != "" {
		c.Warnings = append(c.Warnings, diag.Warning{
			Pos:  from.pos,
			Msg:  fmt.Sprintf("%s is %q, which counts as false", from.name, from.text),
			Hint: "write true or false, without quotes" + commentHint(from),
		})
	}
	return result
}

func integer(from source) (int, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(from.text), 64)
	if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
		return 0, diag.Errorf(diag.Usage, from.pos, "%s cannot be %q", from.name, from.text).
			WithHint("write a whole number" + commentHint(from))
	}
	return int(n), nil
}

func commentHint(from source) string {
	if strings.Contains(from.text, "#") {
		return `; a comment after a value starts with ";"`
	}
	return ""
}

func splitList(text, separator string) []string {
	var items []string
	for item := range strings.SplitSeq(text, separator) {
		if item = unquote(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}

// Path expands ~ and environment variables in a file name from the command line, and makes it absolute.
func Path(name string) string { return resolvePath(name, "") }

// resolvePath is Path with a base folder, which is the current one when empty.
func resolvePath(name, base string) string {
	cwd := workingFolder()
	name = expandHome(os.Expand(strings.ReplaceAll(name, "{{CWD}}", cwd), func(variable string) string {
		if text, ok := os.LookupEnv(variable); ok {
			return text
		}
		return "$" + variable
	}))
	switch {
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	case base != "":
		return filepath.Join(base, name)
	}
	return filepath.Join(cwd, name)
}

// workingFolder returns the current folder with its links resolved, as Python does, whatever $PWD says.
func workingFolder() string {
	cwd, _ := syscall.Getwd()
	return cwd
}

func expandHome(name string) string {
	if !strings.HasPrefix(name, "~") {
		return name
	}
	owner, rest, _ := strings.Cut(name[1:], "/")
	if home := os.Getenv("HOME"); owner == "" && home != "" {
		return filepath.Join(home, rest)
	}
	account, err := user.Current()
	if owner != "" {
		account, err = user.Lookup(owner)
	}
	if err != nil {
		return name
	}
	return filepath.Join(account.HomeDir, rest)
}

// plain returns a field's content as a playbook value. Empty text is None, as Ansible's unset settings are.
func plain(field any) any {
	switch field := field.(type) {
	case *string:
		if *field != "" {
			return *field
		}
	case *bool:
		return *field
	case *int:
		return *field
	case *time.Duration:
		return int(*field / time.Second)
	case *[]string:
		return value.List(*field)
	case path:
		return plain(field.to)
	case paths:
		return plain(field.to)
	case choice:
		return plain(field.to)
	}
	return nil
}
