package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

func versionTests() table {
	test := define("version operator? strict? version_type?", compareVersions)
	return table{"version": test, "version_compare": test}
}

// versionKey represents a version as a list, so that Python's ordering of lists sorts versions correctly.
type versionKey = []any

var versionParsers = map[string]func(string) (versionKey, bool){
	"loose":    func(text string) (versionKey, bool) { return looseVersion(text), true },
	"strict":   strictVersion,
	"semver":   semanticVersion,
	"semantic": semanticVersion,
	"pep440":   pythonVersion,
}

// versionOperators has the results of a comparison for which each operator holds.
var versionOperators = map[string][]int{
	"==": {0}, "=": {0}, "eq": {0}, "!=": {-1, 1}, "<>": {-1, 1}, "ne": {-1, 1},
	"<": {-1}, "lt": {-1}, "<=": {-1, 0}, "le": {-1, 0},
	">": {1}, "gt": {1}, ">=": {0, 1}, "ge": {0, 1},
}

func compareVersions(a *args) (bool, error) {
	operator := a.text("operator", "eq")
	holdsFor, known := versionOperators[operator]
	if !known {
		return false, fmt.Errorf("'%s' is not an operator: use <, <=, ==, !=, >=, >, lt, le, eq, ne, ge or gt", operator)
	}
	if a.get("strict") != nil && a.get("version_type") != nil {
		return false, errors.New("strict and version_type cannot both be given")
	}
	kind := a.choice("version_type", "loose", "strict", "semver", "semantic", "pep440")
	if a.flag("strict", false) {
		kind = "strict"
	}
	left, leftErr := parseVersion(kind, a.Input)
	right, rightErr := parseVersion(kind, a.get("version"))
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return false, err
	}
	order, err := value.Compare(left, right)
	if err != nil {
		return false, fmt.Errorf("the versions '%s' and '%s' cannot be compared: one has a number where the other has text",
			textOf(a.Input), textOf(a.get("version")))
	}
	return slices.Contains(holdsFor, cmp.Compare(order, 0)), nil
}

func parseVersion(kind string, v any) (versionKey, error) {
	if !value.Truth(v) {
		return nil, errors.New("a version cannot be empty")
	}
	key, ok := versionParsers[kind](textOf(v))
	if !ok {
		return nil, fmt.Errorf("'%s' is not a %s version", textOf(v), kind)
	}
	return key, nil
}

// numberOrText reads a part of a version. One that is left out counts as 0.
func numberOrText(part string) any {
	if leadingDigits(part) != part {
		return part
	}
	n, _ := new(big.Int).SetString("0"+part, 10)
	return value.Int(n)
}

var loosePart = lazy.Regexp(`[0-9]+|[a-z]+|[^0-9a-z.]+`)

func looseVersion(text string) versionKey {
	key := versionKey{}
	for _, part := range loosePart().FindAllString(text, -1) {
		key = append(key, numberOrText(part))
	}
	return key
}

var strictSyntax = lazy.Regexp(`^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?\n?$`)

func strictVersion(text string) (versionKey, bool) {
	m := strictSyntax().FindStringSubmatch(text)
	if m == nil {
		return nil, false
	}
	return versionKey{numberOrText(m[1]), numberOrText(m[2]), numberOrText(m[3]), cmp.Or(m[4], "final"), numberOrText(m[5])}, true
}

const (
	semanticNumber = `(0|[1-9]\d*)`
	semanticLabel  = `(?:0|[1-9]\d*|\d*[a-zA-Z-][0-9a-zA-Z-]*)`
)

var semanticSyntax = lazy.Regexp(`^` + semanticNumber + `\.` + semanticNumber + `\.` + semanticNumber +
	`(?:-(` + semanticLabel + `(?:\.` + semanticLabel + `)*))?(?:\+[0-9a-zA-Z-]+(?:\.[0-9a-zA-Z-]+)*)?\n?$`)

func semanticVersion(text string) (versionKey, bool) {
	m := semanticSyntax().FindStringSubmatch(text)
	if m == nil {
		return nil, false
	}
	isRelease := m[4] == ""
	return versionKey{numberOrText(m[1]), numberOrText(m[2]), numberOrText(m[3]), isRelease, labelsKey(m[4], ".", true)}, true
}

// labelsKey orders labels that may each be a number or text.
func labelsKey(labels, separators string, numbersFirst bool) versionKey {
	key := versionKey{}
	for label := range strings.FieldsFuncSeq(labels, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		part := numberOrText(label)
		_, isText := part.(string)
		key = append(key, isText == numbersFirst, part)
	}
	return key
}

var pep440Syntax = lazy.Regexp(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
	`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
	`(?:-(\d+)|[-_.]?(post|rev|r)[-_.]?(\d*))?` +
	`(?:[-_.]?(dev)[-_.]?(\d*))?` +
	`(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$`)

var pep440Stages = map[string]int{"a": 1, "alpha": 1, "b": 2, "beta": 2, "c": 3, "rc": 3, "pre": 3, "preview": 3, "": 4}

func pythonVersion(text string) (versionKey, bool) {
	m := pep440Syntax().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return nil, false
	}
	epoch, release, stage, stageNumber := m[1], looseVersion(m[2]), pep440Stages[m[3]], m[4]
	isPost, postNumber, isDev, devNumber, local := m[5]+m[6] != "", m[5]+m[7], m[8] != "", m[9], m[10]
	for len(release) > 0 && release[len(release)-1] == 0 {
		release = release[:len(release)-1]
	}
	if m[3] == "" && !isPost && isDev {
		stage = 0 // 1.0.dev1 comes before 1.0a1
	}
	return versionKey{numberOrText(epoch), release, stage, numberOrText(stageNumber), isPost, numberOrText(postNumber),
		!isDev, numberOrText(devNumber), labelsKey(local, "-_.", false)}, true
}
