// Package manual writes the modules' documentation from their declarations.
package manual

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/modules"
)

// entry is what the manual says of one option. Sub-options have their parent's name before their own.
type entry struct{ names, kind, text string }

// anyOther stands for the options that a module does not declare.
const anyOther = "any other"

func entries(options []modules.Option, parent string) []entry {
	var all []entry
	for _, option := range options {
		names := strings.Join(append([]string{parent + option.Name}, option.Aliases...), ", ")
		kind := option.Type
		switch {
		case option.Rest:
			names, kind = anyOther, "raw"
		case option.Unsupported:
			kind = "refused"
		case len(option.Choices) > 0:
			kind = strings.Join(option.Choices, ", ")
		}
		if option.Required {
			kind += "; required"
		}
		if option.Default != "" {
			kind += "; default " + option.Default
		}
		all = append(all, entry{names, kind, describe(option)})
		all = append(all, entries(option.SubOptions, parent+option.Name+".")...)
	}
	return all
}

func describe(option modules.Option) string {
	text := option.Doc
	if len(option.Requires) > 0 {
		text += " Needs " + strings.Join(option.Requires, ", ") + "."
	}
	if len(option.Excludes) > 0 {
		text += " Not with " + strings.Join(option.Excludes, ", ") + "."
	}
	return strings.TrimSpace(text)
}

func introduction(definition *modules.Definition) string {
	text := strings.TrimSpace(definition.Summary + " " + definition.Notes)
	if definition.FreeForm != "" && definition.HasOption(definition.FreeForm) {
		text += " An argument without a key is " + definition.FreeForm + "."
	}
	return text
}

func names(definition *modules.Definition) []string {
	return append([]string{definition.Name}, definition.Aliases...)
}

// Page returns one module's documentation for a terminal.
func Page(definition *modules.Definition) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n%s", strings.Join(names(definition), ", "), wrap(introduction(definition), ""))
	options := entries(definition.Options(), "")
	if len(options) > 0 {
		b.WriteString("\nOptions:\n")
	}
	for _, e := range options {
		fmt.Fprintf(&b, "  %s (%s)\n%s", e.names, e.kind, wrap(e.text, "      "))
	}
	return b.String()
}

func wrap(text, indent string) string {
	const width = 80
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) <= width {
			lines[last] = strings.TrimSuffix(lines[last], "\n") + " " + word + "\n"
		} else {
			lines = append(lines, indent+word+"\n")
		}
	}
	return strings.Join(lines, "")
}

const preface = "# Modules\n\n" +
	"These modules are built into goplay. `goplay --doc MODULE` prints one of them. An option marked \"refused\" is not built in:\n" +
	"unless it has its default, it [sends the task to Ansible's module](python.md#which-module-runs), or fails it. This page is generated: change the module, and run `go test ./modules/all -update`.\n"

// Markdown returns the documentation of all the modules. Options that many of them share are described once.
func Markdown(registry *modules.Registry) string {
	var b strings.Builder
	b.WriteString(preface)
	writeIndex(&b, registry)
	shared := sharedEntries(registry)
	b.WriteString("\n## Shared options\n")
	writeTable(&b, shared)
	for _, definition := range registry.All() {
		fmt.Fprintf(&b, "\n## %s\n\n`%s`: %s\n",
			modules.ShortName(definition.Name), strings.Join(names(definition), "`, `"), escape(introduction(definition)))
		var own []entry
		var common []string
		for _, e := range entries(definition.Options(), "") {
			if slices.Contains(shared, e) {
				name, _, _ := strings.Cut(e.names, ",")
				common = append(common, name)
			} else {
				own = append(own, e)
			}
		}
		if len(common) > 0 {
			fmt.Fprintf(&b, "Takes the [shared options](#shared-options) `%s`.\n", strings.Join(common, "`, `"))
		}
		writeTable(&b, own)
	}
	return b.String()
}

func writeIndex(b *strings.Builder, registry *modules.Registry) {
	links := map[string][]string{}
	for _, definition := range registry.All() {
		short := modules.ShortName(definition.Name)
		collection := strings.TrimSuffix(definition.Name, "."+short)
		links[collection] = append(links[collection], fmt.Sprintf("[%s](#%[1]s)", short))
	}
	b.WriteString("\n| Collection | Modules |\n| --- | --- |\n")
	for _, collection := range slices.Sorted(maps.Keys(links)) {
		fmt.Fprintf(b, "| `%s` | %s |\n", collection, strings.Join(links[collection], ", "))
	}
}

// sharedEntries returns the options that several modules declare alike, with at most one meaning for a name.
func sharedEntries(registry *modules.Registry) []entry {
	const several = 4
	var shared []entry
	uses, taken := map[entry]int{}, map[string]bool{}
	for _, definition := range registry.All() {
		for _, e := range entries(definition.Options(), "") {
			name, _, _ := strings.Cut(e.names, ",")
			if uses[e]++; uses[e] == several && !taken[name] && name != anyOther && !strings.Contains(e.kind, "required") {
				shared, taken[name] = append(shared, e), true
			}
		}
	}
	return shared
}

func writeTable(b *strings.Builder, rows []entry) {
	if len(rows) > 0 {
		b.WriteString("\n| Option | Value | Meaning |\n| --- | --- | --- |\n")
	}
	for _, e := range rows {
		fmt.Fprintf(b, "| `%s` | %s | %s |\n", strings.ReplaceAll(e.names, ", ", "`, `"), escape(e.kind), escape(e.text))
	}
}

// escape keeps plain text from being read as Markdown.
var escape = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`, "~", `\~`, "\n", `\\n`).Replace
