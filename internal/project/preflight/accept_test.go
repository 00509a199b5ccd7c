package preflight

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"goplay/internal/diag"
)

func TestAcceptance(t *testing.T) {
	for setting, want := range map[string]bool{
		"module a.b.c":                       true,
		"module a.b":                         false,
		"other\r\n  module   a.*\r\n":        true,
		"module a.b.c @ roles/base":          true,
		"module a.b.c @ ./roles/base/":       true,
		"module a.b.c @ roles/*/tasks/x.yml": true,
		"module a.b.c @ roles/bas":           false,
		"module a.b.c @ oles/base":           false,
		"":                                   false,
	} {
		if got := readAcceptance(setting).covers("module a.b.c", diag.Pos{File: "/src/roles/base/tasks/x.yml"}); got != want {
			t.Errorf("%q: got %v", setting, got)
		}
	}
}

func FuzzAcceptance(f *testing.F) {
	f.Add("module *.b* @ roles", "module a.b.c")
	f.Add("a*a*a", "aa")
	f.Fuzz(func(t *testing.T, pattern, title string) {
		readAcceptance(pattern).covers(title, diag.Pos{File: title})
		re, err := regexp.Compile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `\z`)
		if err == nil && utf8.ValidString(title) && fits(pattern, title) != re.MatchString(title) {
			t.Errorf("fits(%q, %q) differs from the regular expression", pattern, title)
		}
	})
}
