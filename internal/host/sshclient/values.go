package sshclient

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/lazy"
)

// values reads typed options from a config, and keeps the first error.
type values struct {
	*config
	err error
}

func (v *values) fail(d directive, problem any) {
	if v.err == nil {
		v.err = d.errorf("SSH option %s %s: %v", d.name, d.rest, problem)
	}
}

func isYes(text string) bool {
	return strings.EqualFold(text, "yes") || strings.EqualFold(text, "true")
}

// choice returns an option in lower case. The first of the choices is its default.
func (v *values) choice(keyword string, choices ...string) string {
	if !v.has(keyword) {
		return choices[0]
	}
	text := strings.ToLower(v.text(keyword))
	switch text {
	case "true":
		text = "yes"
	case "false":
		text = "no"
	}
	if !slices.Contains(choices, text) {
		v.fail(v.options[keyword][0], "expected one of "+strings.Join(choices, ", "))
	}
	return text
}

func (v *values) offByDefault(keyword string) bool { return v.choice(keyword, "no", "yes") == "yes" }
func (v *values) onByDefault(keyword string) bool  { return v.choice(keyword, "yes", "no") == "yes" }

func (v *values) number(keyword string, byDefault int) int {
	if !v.has(keyword) {
		return byDefault
	}
	n, err := strconv.ParseUint(v.text(keyword), 10, 16)
	if err != nil {
		v.fail(v.options[keyword][0], "expected a number up to 65535")
	}
	return int(n)
}

var (
	durationPart  = lazy.Regexp(`(\d+)(ms|[smhdw]?)`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour,
		"d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
)

// duration reads times such as "30" and "1m30s". It is 0 if the option is not set.
func (v *values) duration(keyword string) time.Duration {
	text := strings.ToLower(v.text(keyword))
	if text == "none" {
		return 0
	}
	var total float64
	for _, part := range durationPart().FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseFloat(part[1], 64)
		total += count * float64(durationUnits[part[2]])
	}
	if durationPart().ReplaceAllString(text, "") != "" || total > math.MaxInt32*float64(time.Second) {
		v.fail(v.options[keyword][0], "expected a time such as 30 or 1m30s")
		return 0
	}
	return time.Duration(total)
}

// paths returns the files that an option names, without "none".
func (v *values) paths(keyword string, byDefault ...string) []string {
	given := v.options[keyword]
	if given == nil {
		given = []directive{newDirective(keyword, byDefault...)}
	}
	var paths []string
	for _, d := range given {
		for _, arg := range d.args {
			path, err := v.expandPath(arg)
			if err != nil {
				v.fail(d, err)
			}
			if !strings.EqualFold(path, "none") {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// socket returns the agent's socket that an option names, or "" for none.
func (v *values) socket(keyword string) string {
	text := v.text(keyword)
	switch {
	case text == "" || text == "SSH_AUTH_SOCK":
		return os.Getenv("SSH_AUTH_SOCK")
	case text[0] == '$' && !strings.HasPrefix(text, "${"):
		return os.Getenv(text[1:])
	}
	if paths := v.paths(keyword); len(paths) > 0 {
		return paths[0]
	}
	return ""
}

// algorithms reads a list that replaces the defaults, or modifies them if it starts with "+", "-" or "^". The weak
// algorithms are used only when asked for. Algorithms that goplay lacks are skipped.
func (v *values) algorithms(keyword string, defaults, weak []string) []string {
	text := v.text(keyword)
	if text == "" {
		return defaults
	}
	var named []string
	for pattern := range strings.SplitSeq(strings.TrimLeft(text, "+-^"), ",") {
		for _, name := range slices.Concat(defaults, weak) {
			if matches(pattern, name) && !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
	}
	switch text[0] {
	case '+':
		named = slices.Concat(defaults, without(named, defaults))
	case '-':
		named = without(defaults, named)
	case '^':
		named = slices.Concat(named, without(defaults, named))
	}
	if len(named) == 0 && v.err == nil {
		d := v.options[keyword][0]
		v.fail(d, "the built-in client has none of these algorithms; it has "+strings.Join(slices.Concat(defaults, weak), ","))
		v.err = gapAt(d, "the algorithms of "+d.name, v.err)
	}
	return named
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

// environment returns the variables of SendEnv and SetEnv as NAME=value.
func (v *values) environment() []string {
	var patterns, env []string
	for _, d := range v.options["sendenv"] {
		for _, pattern := range d.args {
			if unwanted, ok := strings.CutPrefix(pattern, "-"); ok {
				patterns = slices.DeleteFunc(patterns, func(p string) bool { return matches(unwanted, p) })
			} else {
				patterns = append(patterns, pattern)
			}
		}
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); matchesAny(patterns, name) {
			env = append(env, variable)
		}
	}
	for _, d := range v.options["setenv"] {
		if slices.ContainsFunc(d.args, func(arg string) bool { return !strings.Contains(arg, "=") }) {
			v.fail(d, "expected NAME=value")
		}
		env = append(env, d.args...)
	}
	return env
}

func (v *values) forwards() []forward {
	if v.offByDefault("clearallforwardings") {
		return nil
	}
	var forwards []forward
	for _, d := range slices.Concat(v.options["localforward"], v.options["remoteforward"]) {
		spec, err := v.expand(strings.Join(d.args, ":"), tokenOrVariablePattern(), nil)
		if err != nil {
			v.fail(d, err)
		}
		f, err := parseForward(spec, d.keyword == "remoteforward")
		if err != nil {
			v.fail(d, err)
		}
		forwards = append(forwards, f)
	}
	return forwards
}
