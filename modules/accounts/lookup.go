package accounts

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
)

//go:embed lookup.sh
var lookupScript string

// question is one thing that lookup.sh can be asked. An empty key asks for a whole database.
type question struct{ kind, key string }

// database names the question for a database: in the host's own file alone, or wherever it keeps accounts.
func database(name, key string, local bool) question {
	if local {
		name = "local-" + name
	}
	return question{name, key}
}

type answers map[question]string

// operands returns the questions as lookup.sh takes them. A home without a path is that of the user who was asked for last.
func operands(questions []question) (args []string) {
	var user string
	for _, q := range questions {
		arg := q.kind + ":" + q.key
		if strings.HasSuffix(q.kind, "passwd") {
			user = arg
		} else if q == (question{kind: "home"}) {
			arg = "home-" + user
		}
		args = append(args, arg)
	}
	return args
}

// ask puts all the questions to the host in one round trip.
func ask(ctx context.Context, host transport.Host, questions ...question) (answers, error) {
	args := operands(questions)
	view := picture.From(ctx)
	if view != nil {
		if _, err := view.Account(ctx); err != nil {
			return nil, err
		}
		host = view.Real()
	}
	out, err := hostcmd.Do(ctx, host, transport.Command{
		Argv: transport.Script(lookupScript, args...), ReadOnly: true, Passive: true, Pools: true, Operands: len(args),
	})
	if err = cmp.Or(err, out.Err()); err != nil {
		return nil, err
	}
	texts, parts := map[string]string{}, strings.Split(out.Stdout, "\x00")
	for i := 1; i+2 < len(parts) && len(parts)%2 == 0; i += 2 {
		texts[parts[i]] = parts[i+1]
	}
	found := answers{}
	for i, q := range questions {
		text, answered := texts[args[i]]
		if found[q] = text; !answered {
			return nil, fmt.Errorf("cannot read the host's accounts: there is no answer about %s %s", q.kind, q.key)
		}
	}
	if view != nil {
		err = found.allowForPlan(ctx, view, questions)
	}
	return found, err
}

func (a answers) hasTool(name string) bool { return a[question{"tool", name}] != "" }

// record returns the fields of an answer's first entry, or nil if it has fewer than count.
func (a answers) record(q question, count int) []string {
	line, _, _ := strings.Cut(a[q], "\n")
	if fields := strings.Split(line, ":"); len(fields) >= count && q.key != "" {
		return fields
	}
	return nil
}

type passwdEntry struct {
	uid, gid                       int
	password, comment, home, shell string
}

func (a answers) user(q question) *passwdEntry {
	fields := a.record(q, 7)
	if fields == nil || foundByNumber(fields, q) {
		return nil
	}
	return &passwdEntry{
		password: fields[1], uid: number(fields[2]), gid: number(fields[3]), comment: fields[4], home: fields[5], shell: fields[6],
	}
}

// foundByNumber reports whether getent took a name that is all digits for an ID.
func foundByNumber(fields []string, q question) bool { return fields[0] != q.key && fields[2] == q.key }

func (e *passwdEntry) attrs(mode uint32) transport.Attrs {
	return transport.Attrs{Owner: strconv.Itoa(e.uid), Group: strconv.Itoa(e.gid), Mode: &mode}
}

func (e *passwdEntry) owner() string { return fmt.Sprintf("%d:%d", e.uid, e.gid) }

type groupEntry struct {
	name string
	gid  int
}

// group returns the group that the question named, by name or by number.
func (a answers) group(q question) *groupEntry {
	fields := a.record(q, 3)
	if fields == nil {
		return nil
	}
	return &groupEntry{name: fields[0], gid: number(fields[2])}
}

var allGroups = question{kind: "group"}

// memberships returns the sorted names of the groups that list a user, and which of them has the number gid.
func (a answers) memberships(user string, gid int) (names []string, primary string) {
	for line := range strings.SplitSeq(a[allGroups], "\n") {
		if fields := strings.Split(line, ":"); len(fields) > 3 && slices.Contains(strings.Split(fields[3], ","), user) {
			if names = append(names, fields[0]); number(fields[2]) == gid {
				primary = fields[0]
			}
		}
	}
	return sortedSet(names), primary
}

// shadowEntry holds numbers of days, which are unset where the field is empty.
type shadowEntry struct {
	hash                              string
	min, max, warn, inactive, expires int
}

const unset = -1

func (a answers) shadow(q question, user *passwdEntry) shadowEntry {
	fields := a.record(q, 8)
	if fields == nil {
		return shadowEntry{user.password, unset, unset, unset, unset, unset}
	}
	return shadowEntry{fields[1], number(fields[3]), number(fields[4]), number(fields[5]), number(fields[6]), number(fields[7])}
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return unset
	}
	return n
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
