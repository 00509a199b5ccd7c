package facts

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"goplay/internal/host/transport"
	"goplay/internal/value"
)

//go:embed snapshot.sh
var snapshotScript string

// compactScript is snapshotScript without comments and indentation, since bash reads its input a byte at a time.
var compactScript = sync.OnceValue(func() string {
	return strings.Join(slices.DeleteFunc(lines(snapshotScript), func(line string) bool { return line[0] == '#' }), "\n")
})

// longestSources keeps an argument below the length at which sudo's log_subcmds kills a program.
const longestSources = 4000

// snapshot is what a host printed about itself. Facts are worked out from it alone.
type snapshot struct {
	account *transport.Account
	// sections holds the output of programs, files the content of files, and links the targets of links.
	sections, files, links map[string]string
	// paths are those that were looked for and exist.
	paths map[string]bool
	uname uname
	// pythonChosen is set when the user has named the host's Python.
	pythonChosen bool
	warnings     []string
}

type uname struct{ system, node, release, version, machine string }

// request says what to put in a snapshot.
type request struct {
	groups           []string
	factPath, python string
	timeLimit        int
}

// lastingSections hold answers that depend only on what the section "sources" describes: the boot, the host's name, and
// the files of the programs that gave them. A snapshot leaves them out if that section is as it was.
var lastingSections = []string{"sources", "uname", "python", "systemctl", "lspci"}

// memory is what one snapshot of a host leaves for the next.
type memory struct {
	// lasting holds those of lastingSections that were printed.
	lasting map[string]string
	// supervised is set if the host has programs of the user's own to ask.
	supervised bool
}

// takeSnapshot updates last, which is empty for a host's first snapshot.
func takeSnapshot(ctx context.Context, host transport.Host, r request, last *memory) (*snapshot, error) {
	s, err := runScript(ctx, host, r, *last)
	if err == nil && s.printed("unsupervised") {
		last.supervised = true
		s, err = runScript(ctx, host, r, *last)
	}
	if err != nil {
		return nil, err
	}
	lasting := map[string]string{}
	for _, name := range lastingSections {
		if text, kept := last.lasting[name]; kept && s.printed("unchanged") && !s.printed(name) {
			s.sections[name] = text
		}
		if s.printed(name) {
			lasting[name] = s.sections[name]
		}
	}
	last.lasting, s.uname, s.pythonChosen = lasting, parseUname(s.sections["uname"]), r.python != ""
	// This comes last, so that the script can go out with the login.
	s.account, err = host.Account(ctx)
	return s, err
}

func runScript(ctx context.Context, host transport.Host, r request, last memory) (*snapshot, error) {
	mark, supervised := rand.Text(), ""
	if last.supervised {
		supervised = "yes"
	}
	args := []string{mark, strings.Join(r.groups, " "), r.factPath, strconv.Itoa(r.timeLimit), r.python, supervised, ""}
	if known := last.lasting["sources"]; len(known) <= longestSources && !strings.Contains(known, "\x00") {
		args[len(args)-1] = known
	}
	command := transport.Inline(compactScript(), args...)
	if last.supervised {
		command = transport.Command{ReadOnly: true, Argv: command.Argv}
	}
	out, err := host.Run(ctx, command)
	if err != nil {
		return nil, err
	}
	s := parseSnapshot(string(out.Stdout)+string(out.Stderr), mark)
	if complete := s.printed("end") && s.printed("asked"); !complete && (last.supervised || !s.printed("unsupervised")) {
		complaint, _, _ := strings.Cut(string(out.Stderr), "\n"+mark)
		return nil, fmt.Errorf("gathering facts ended early, with exit code %d: %s", out.Code, complaint)
	}
	return s, nil
}

func parseSnapshot(output, mark string) *snapshot {
	s := &snapshot{sections: map[string]string{}, files: map[string]string{}, links: map[string]string{}, paths: map[string]bool{}}
	for _, section := range strings.Split(output, "\n"+mark+" ")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		// Copy the text: facts outlive the output, and must not keep all of it in memory.
		s.sections[name] += strings.Clone(text)
	}
	s.splitFiles(s.sections["files"])
	for _, path := range lines(s.sections["paths"]) {
		s.paths[path] = true
	}
	for _, line := range lines(s.sections["links"]) {
		if listing, target, ok := strings.Cut(line, " -> "); ok {
			_, path, _ := strings.Cut(listing, " /")
			s.links["/"+path] = target
		}
	}
	return s
}

func parseUname(text string) uname {
	fields := strings.SplitN(strings.TrimSpace(text), " ", 4)
	if len(fields) < 4 {
		return uname{}
	}
	last := strings.LastIndexByte(fields[3], ' ')
	return uname{fields[0], fields[1], fields[2], fields[3][:max(last, 0)], fields[3][last+1:]}
}

// splitFiles reads grep's lines, each of which starts with its file's path and a colon.
func (s *snapshot) splitFiles(output string) {
	var current string
	var content []byte
	for line := range strings.Lines(output + ":") {
		path, text, _ := strings.Cut(line, ":")
		if path != current {
			s.files[current], current, content = string(content), path, content[:0]
		}
		content = append(content, text...)
	}
}

func (s *snapshot) printed(section string) bool {
	_, ok := s.sections[section]
	return ok
}

// file returns a file's content without blanks around it, or "" if it could not be read.
func (s *snapshot) file(path string) string { return strings.TrimSpace(s.files[path]) }

// below returns, sorted, the rest of each key that starts with prefix.
func below[T any](entries map[string]T, prefix string) []string {
	var names []string
	for key := range maps.Keys(entries) {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// lines returns the lines that are not blank, without blanks around them.
func lines(text string) []string {
	var kept []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, line)
		}
	}
	return kept
}

// settings reads lines of a name, the separator and a value, which may be in quotes.
func settings(text, separator string) map[string]string {
	found := map[string]string{}
	for _, line := range lines(text) {
		if name, rest, ok := strings.Cut(line, separator); ok {
			found[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(rest), `"'`)
		}
	}
	return found
}

// field returns the i-th word of text, or "".
func field(text string, i int) string {
	if fields := strings.Fields(text); i < len(fields) {
		return fields[i]
	}
	return ""
}

// number returns 0 for text that is not a number.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// add sets several entries; names and values alternate.
func add(m *value.Map, pairs ...any) {
	for i := 0; i < len(pairs); i += 2 {
		m.Set(pairs[i], pairs[i+1])
	}
}

// addText sets an entry unless the text is empty.
func addText(m *value.Map, name, text string) {
	if text != "" {
		m.Set(name, text)
	}
}

// push appends to the list under name.
func push(m *value.Map, name string, item any) {
	items, _ := m.Value(name).([]any)
	m.Set(name, append(items, item))
}
