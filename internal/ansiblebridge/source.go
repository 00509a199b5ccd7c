package ansiblebridge

import (
	"bytes"
	"hash/crc32"
	"os"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
)

// style is how a module takes its arguments.
type style int

const (
	// keyValueFile modules are scripts that get the path of a file of key=value words.
	keyValueFile style = iota
	// jsonFile modules are scripts that get the path of a JSON file.
	jsonFile
	// compiled modules are programs that get the path of a JSON file.
	compiled
	// jsonInSource modules are scripts whose text has a placeholder for the JSON.
	jsonInSource
	// ansiblePython modules import Ansible's module_utils.
	ansiblePython
	powerShell
)

const jsonPlace = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"

var (
	importsModuleUtils = lazy.Regexp(`#<<INCLUDE_ANSIBLE_MODULE_COMMON>>|` +
		`(from|import) +(ansible|ansible_collections\.\w+\.\w+\.plugins)\.module_utils|from +\.\.+module_utils`)
	usesPowerShell = lazy.Regexp(`(?i)# POWERSHELL_COMMON|#Requires -|#AnsibleRequires -`)
)

// source is a module's file.
type source struct {
	path     string
	content  []byte
	checksum uint32
	style    style
	// interpreter holds the words of its #! line.
	interpreter []string
}

func (b *Bridge) readSource(path string) (*source, error) {
	return b.sources.get(path, func() (*source, error) {
		content, err := os.ReadFile(path)
		s := &source{path: path, content: content, checksum: crc32.ChecksumIEEE(content), style: styleOf(content)}
		if s.style != compiled {
			s.interpreter = shebang(bytes.TrimPrefix(content, []byte("\ufeff")))
		}
		return s, err
	})
}

func styleOf(content []byte) style {
	isControl := func(c byte) bool { return c == 0x7f || c < ' ' && !strings.ContainsRune("\a\b\t\n\f\r\x1b", rune(c)) }
	switch {
	case slices.ContainsFunc(content[:min(len(content), 1024)], isControl):
		return compiled
	case importsModuleUtils().Match(content):
		return ansiblePython
	case usesPowerShell().Match(content):
		return powerShell
	case bytes.Contains(content, []byte(jsonPlace)):
		return jsonInSource
	case bytes.Contains(content, []byte("WANT_JSON")):
		return jsonFile
	}
	return keyValueFile
}

// input returns the arguments in the form that the module reads.
func (s *source) input(args *value.Map) []byte {
	asJSON := func(v any) []byte { return []byte(value.JSON(v, value.JSONOptions{ASCII: true})) }
	switch s.style {
	case keyValueFile:
		var words bytes.Buffer
		for name, v := range args.All() {
			words.WriteString(value.Str(name) + "=" + shellwords.Quote(value.Str(v)) + " ")
		}
		return words.Bytes()
	case jsonInSource:
		return bytes.ReplaceAll(s.content, []byte(jsonPlace), asJSON(args))
	case ansiblePython:
		return asJSON(value.NewMap("ANSIBLE_MODULE_ARGS", args))
	default:
		return asJSON(args)
	}
}
