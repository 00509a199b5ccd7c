package pyyaml

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// yaml.v3 refuses three things that libyaml reads: the escape \/, a question mark inside a plain scalar in
// brackets, and a %YAML 1.2 line. The first two are hidden from it behind private-use characters.
const (
	hiddenBackslash = "\U0010FFF0"
	hiddenQuestion  = "\U0010FFF1"
)

var (
	escapeOrPair     = lazy.Regexp(`\\[\\/]`)
	questionInScalar = lazy.Regexp(`(?:[^\s\[{,?]|[^\s\[{,?:-] +)\?+`)
	versionLine      = lazy.Regexp(`(?m)^(\x{FEFF}?%YAML +1\.)2\b`)
)

// parse returns the node of each document.
func parse(text, file string) ([]*yaml.Node, error) {
	if !utf8.ValidString(text) {
		return nil, encodingError(text, file)
	}
	if len(text) > value.MaxItems && mostNodes(text) > value.MaxItems {
		return nil, diag.Errorf(diag.Syntax, diag.Pos{File: file}, "YAML parsing failed: the text holds more than %d values", value.MaxItems)
	}
	roots, err := parseNodes(text, file)
	if err == nil || strings.ContainsAny(text, hiddenBackslash+hiddenQuestion) {
		return roots, err
	}
	masked := mask(text)
	if masked == text {
		return nil, err
	}
	roots, err = parseNodes(masked, file)
	for _, root := range roots {
		unmask(root)
	}
	return roots, err
}

// mostNodes estimates how many nodes a text holds. yaml.v3 builds them all at once, at about 200 bytes each.
func mostNodes(text string) (count int) {
	for indicator, nodes := range map[string]int{",": 1, "[": 1, "{": 1, "- ": 1, "-\n": 1, "? ": 2, ": ": 2, ":\n": 2} {
		count += nodes * strings.Count(text, indicator)
	}
	return count
}

func parseNodes(text, file string) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var roots []*yaml.Node
	for {
		root := new(yaml.Node)
		if err := decoder.Decode(root); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, parseError(decoder, err, text, file)
		}
		roots = append(roots, root)
	}
}

func mask(text string) string {
	text = versionLine().ReplaceAllString(text, "${1}1")
	text = escapeOrPair().ReplaceAllStringFunc(text, func(pair string) string {
		return strings.Replace(pair, `\/`, hiddenBackslash+"/", 1)
	})
	return questionInScalar().ReplaceAllStringFunc(text, func(found string) string {
		return strings.ReplaceAll(found, "?", hiddenQuestion)
	})
}

func unmask(n *yaml.Node) {
	backslash := `\`
	if n.Style&yaml.DoubleQuotedStyle != 0 {
		backslash = ""
	}
	n.Value = strings.ReplaceAll(strings.ReplaceAll(n.Value, hiddenBackslash, backslash), hiddenQuestion, "?")
	for _, child := range n.Content {
		unmask(child)
	}
}

func encodingError(text, file string) error {
	offset := 0
	for {
		r, size := utf8.DecodeRuneInString(text[offset:])
		if r == utf8.RuneError && size == 1 {
			return diag.Errorf(diag.Syntax, posAt(text, offset, file), "YAML parsing failed: the text is not UTF-8").
				WithHint("save the file as UTF-8")
		}
		offset += size
	}
}

func posAt(text string, offset int, file string) diag.Pos {
	before := text[:min(offset, len(text))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return diag.Pos{File: file, Line: strings.Count(before, "\n") + 1, Col: utf8.RuneCountInString(line) + 1}
}
