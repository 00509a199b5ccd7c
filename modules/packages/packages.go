// Package packages holds the modules that manage packages, their repositories and their signing keys.
// They drive the host's own tools, and need none of those tools' Python bindings.
package packages

import (
	"context"
	"embed"
	"fmt"
	"iter"
	"slices"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	aptDefinition,
	aptKeyDefinition,
	aptRepositoryDefinition,
	deb822Definition,
	debconfDefinition,
	dnfDefinition,
	dnf5Definition,
	dpkgSelectionsDefinition,
	packageDefinition,
	packageFactsDefinition,
	pipDefinition,
	rpmKeyDefinition,
	yumRepositoryDefinition,
}

//go:embed scripts/*.sh
var scripts embed.FS

//go:embed scripts/transaction.sh
var transactionScript string

// survey runs one of the scripts, which asks several tools in one round trip, and returns its sections.
// Each section starts with a line "@@name".
func survey(ctx context.Context, host transport.Host, name string, args ...string) (map[string]string, error) {
	script, err := scripts.ReadFile("scripts/" + name + ".sh")
	if err != nil {
		return nil, err
	}
	command := transport.Command{Argv: transport.Script(string(script), args...), ReadOnly: true}
	command.Passive = slices.Contains([]string{"dpkg", "rpm", "apt-files"}, name)
	if name == "dpkg" {
		command.Pools, command.Operands = true, len(args)
	}
	out, err := hostcmd.Do(ctx, host, command)
	if err != nil {
		return nil, err
	}
	out.Argv = []string{"reading the state of " + name}
	sections := map[string]string{}
	for _, section := range strings.Split("\n"+out.Stdout, "\n@@")[1:] {
		title, body, _ := strings.Cut(section, "\n")
		sections[title] = strings.TrimRight(body, "\n")
	}
	return sections, out.Err()
}

// rows yields the tab-separated lines of text that have so many columns.
func rows(text string, columns int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.SplitSeq(text, "\n") {
			if row := strings.Split(line, "\t"); len(row) == columns && !yield(row) {
				return
			}
		}
	}
}

// refuseOptions is for the tools that cannot be told where their options end.
func refuseOptions(names ...string) error {
	for _, name := range names {
		if strings.HasPrefix(name, "-") {
			return fmt.Errorf("%q is not a package: a name cannot start with a dash", name)
		}
	}
	return nil
}

// arguments builds a command line.
type arguments []string

func (a *arguments) add(words ...string) { *a = append(*a, words...) }

func (a *arguments) addIf(wanted bool, words ...string) {
	if wanted {
		a.add(words...)
	}
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

func isURL(name string) bool { return strings.Contains(name, "://") }
