package credential

import (
	"goplay/internal/lazy"
	"goplay/internal/value"
)

// InSource stars out the values that a line of YAML, INI or key=value text gives to credentials' names.
// Every other character keeps its column.
func InSource(line string) string {
	hidden := []rune(line)
	star := func(from, to int) {
		for i := len([]rune(line[:from])); i < len([]rune(line[:to])); i++ {
			hidden[i] = '*'
		}
	}
	for _, at := range assignment().FindAllStringSubmatchIndex(line, -1) {
		given := givenValue().FindString(line[at[1]:])
		if !Named(line[at[2]:at[3]]) {
			continue
		} else if !value.HasJinja(given) {
			star(at[1], at[1]+len(given))
			continue
		}
		// A template's expressions say where the value comes from, but the text around them is a part of it.
		from := at[1]
		for _, kept := range expressionOrQuote().FindAllStringIndex(given, -1) {
			star(from, at[1]+kept[0])
			from = at[1] + kept[1]
		}
		star(from, at[1]+len(given))
	}
	return string(hidden)
}

var (
	assignment        = lazy.Regexp(`([\w-]+)["']?(?::\s+|=)`)
	expressionOrQuote = lazy.Regexp(`\{[{%].*?([}%]\}|$)|^["']|["']$`)
	givenValue        = lazy.Regexp(`^("[^"]*"|'[^']*'|\{\{|[^,}]*)`)
)
