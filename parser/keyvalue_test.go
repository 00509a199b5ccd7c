package parser

import (
	"strings"
	"testing"

	"goplay/internal/diag"
	"goplay/internal/value"
)

func split(text string, verbatim bool) string {
	args, err := splitArgs(text, diag.Pos{}, verbatim, func(text string) any { return text })
	if err != nil {
		return "error"
	}
	return value.Repr(args)
}

func TestKeyValueText(t *testing.T) {
	for text, want := range map[string]string{
		`a=1 b="x y" c='' d=`:                `{'a': '1', 'b': 'x y', 'c': '', 'd': ''}`,
		"a=1\nb=2\n":                         `{'a': '1', 'b': '2'}`,
		`a={{ x | f("b c", k=1) }}/d e=f=g`:  `{'a': '{{ x | f("b c", k=1) }}/d', 'e': 'f=g'}`,
		`a={% if x %}y{% endif %} b={# c #}`: `{'a': '{% if x %}y{% endif %}', 'b': '{# c #}'}`,
		`a="1\n\t\x41\u00e9\d" b="\"q\" r"`:  `{'a': '1\n\tAé\\d', 'b': '"q" r'}`,
		`file.yml a=1 a=2`:                   `{'a': '2', '_raw_params': 'file.yml'}`,
		`{{ args | default({'k': 'a=b'}) }}`: `{'_raw_params': "{{ args | default({'k': 'a=b'}) }}"}`,
		`a="open`:                            "error",
		`a={{ open`:                          "error",
		``:                                   `{}`,
	} {
		if got := split(text, false); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestCommandLinesKeepTheirText(t *testing.T) {
	for text, want := range map[string]string{
		`A=1 make  "x  y" chdir=/src creates='a b'`: `{'chdir': '/src', 'creates': 'a b', '_raw_params': 'A=1 make  "x  y"'}`,
		`chdir=/src echo "chdir=x" \n`:              `{'chdir': '/src', '_raw_params': 'echo "chdir=x" \\n'}`,
		"if x; then\n  y\nfi\n":                     `{'_raw_params': 'if x; then\n  y\nfi\n'}`,
		"a \\\nb":                                   `{'_raw_params': 'a b'}`,
	} {
		if got := split(text, true); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzSplitArgs(f *testing.F) {
	for _, seed := range []string{`a=1 b="x y"`, "chdir=/ a \\\n b", `a={{ '}}' }} \`, `=a \=b c\`, `a="\x4\u12"`, "\\\n\\\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		keep := func(text string) any { return text }
		_, optionsErr := splitArgs(text, diag.Pos{}, false, keep)
		args, err := splitArgs(text, diag.Pos{}, true, keep)
		if (err == nil) != (optionsErr == nil) {
			t.Fatalf("as a command %v, as options %v", err, optionsErr)
		}
		if err == nil && args.Len() == 1 && args.Has(FreeForm) && !strings.Contains(text, `\`) && args.Value(FreeForm) != text {
			t.Fatalf("the command became %q", args.Value(FreeForm))
		}
	})
}
