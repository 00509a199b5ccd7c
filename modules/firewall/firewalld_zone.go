package firewall

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
)

const firewalldFolder = "/etc/firewalld"

// scope is one of the two states that firewalld keeps.
type scope string

const (
	permanent scope = "permanent"
	running   scope = "running"
)

// settings holds what a zone has in one scope, by the labels of firewall-cmd's listing. It is nil if the zone does not exist there.
type settings map[string][]string

// zone is what was found of one of a host's zones.
type zone struct {
	host     transport.Host
	name     string
	scopes   []scope
	settings map[scope]settings
	// offline says that firewalld is not running, so that only its files were read.
	offline bool
	// guessed says that a plan goes on without the real settings, and settled that the task's entry is known, from an
	// earlier task of the plan or from the zone's file.
	guessed bool
	settled map[scope]bool
}

// The exit codes of firewall-cmd.
const (
	exitNoBus       = 36
	exitInvalidZone = 112
	exitNotRunning  = 252
)

//go:embed firewalld_bus.sh
var busScript string

// read fills in the settings, and the default zone's name. firewall-cmd takes as long to start as dozens of questions on
// the bus, so it is asked only if the bus gives no answer. toChange is the entry that the task is about to change if it
// differs. It is empty in check mode.
func (z *zone) read(ctx context.Context, toChange entry) error {
	args := []string{z.name}
	for _, s := range z.scopes {
		args = append(args, string(s))
	}
	out, err := hostcmd.Look(ctx, z.host, transport.Script(busScript, args...)...)
	if err != nil || out.Code == 0 && z.readReplies(out.Stdout) {
		return err
	}
	z.offline = out.Code == exitNotRunning
	for _, s := range z.scopes {
		if z.offline {
			break
		} else if err := z.list(ctx, s); err != nil {
			return err
		}
	}
	if !z.offline {
		return nil
	} else if toChange.kind != nil {
		if isDue, err := z.readFile(ctx, toChange); isDue || err != nil {
			return err
		}
	}
	return z.list(ctx, permanent)
}

// readReplies takes in the output of busScript, unless that has a form which it does not know.
func (z *zone) readReplies(output string) bool {
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	if len(lines) != 1+len(z.scopes) {
		return false
	}
	found := map[scope]settings{}
	for i, s := range z.scopes {
		if found[s] = parseReply(lines[1+i]); found[s] == nil {
			return false
		}
	}
	z.name, z.settings = lines[0], found
	return true
}

// parseReply reads a zone's settings from busctl's JSON. It returns nil for anything else.
func parseReply(line string) settings {
	var reply struct{ Data []map[string]variant }
	if json.Unmarshal([]byte(line), &reply) != nil || len(reply.Data) != 1 || reply.Data[0][targetKind.key].Type == "" {
		return nil
	}
	found := settings{}
	for _, k := range listedKinds {
		// firewalld leaves out what is empty.
		if v, has := reply.Data[0][k.key]; has {
			var err error
			if found[k.label], err = v.listed(); err != nil {
				return nil
			}
		}
	}
	return found
}

// variant is a D-Bus value with its signature.
type variant struct {
	Type string
	Data json.RawMessage
}

// listed returns the value as firewall-cmd would list it.
func (v variant) listed() (list []string, err error) {
	switch v.Type {
	case "b":
		if string(v.Data) == "true" {
			list = []string{switchedOn}
		}
	case "s":
		list = make([]string, 1)
		err = json.Unmarshal(v.Data, &list[0])
	case "as":
		err = json.Unmarshal(v.Data, &list)
	case "a(ss)", "a(ssss)":
		var tuples [][4]string
		err = json.Unmarshal(v.Data, &tuples)
		for _, t := range tuples {
			if v.Type == "a(ss)" {
				list = append(list, t[0]+"/"+t[1])
			} else {
				list = append(list, listedForward(t[0], t[1], t[2], t[3]))
			}
		}
	default:
		err = fmt.Errorf("unknown signature %q", v.Type)
	}
	return list, err
}

// list reads one scope with firewalld's own program, or finds that firewalld is not running.
func (z *zone) list(ctx context.Context, s scope) error {
	argv := z.command(s, "--list-all")
	if z.name != "" {
		argv = append(argv, "--zone="+z.name)
	}
	out, err := hostcmd.Look(ctx, z.host, argv...)
	switch {
	case err != nil:
		return err
	case !z.offline && (out.Code == exitNotRunning || out.Code == exitNoBus):
		z.offline = true
	case out.Code == exitInvalidZone && z.name != "" && strings.HasSuffix(strings.TrimSpace(out.Stderr), z.name):
	case out.Code != 0:
		return out.Err()
	default:
		name, found := parseListing(out.Stdout)
		if found == nil {
			return fmt.Errorf("cannot read what %s lists", argv[0])
		}
		z.name, z.settings[s] = name, found
	}
	return nil
}

// parseListing reads the output of --list-all. The settings are nil for anything else.
func parseListing(output string) (name string, found settings) {
	found = settings{}
	var label string
	for line := range strings.Lines(output) {
		switch text := strings.TrimSpace(line); {
		case text == "":
		case line[0] == '\t':
			found[label] = append(found[label], text)
		case line[0] == ' ':
			label, text, _ = strings.Cut(text, ":")
			found[label] = strings.Fields(text)
		default:
			name, _, _ = strings.Cut(text, " (")
		}
	}
	if name == "" || len(found[targetKind.label]) != 1 {
		return "", nil
	}
	return name, found
}

// query asks firewalld whether a scope has an entry.
func (z *zone) query(ctx context.Context, s scope, e entry) (bool, error) {
	out, err := hostcmd.Ask(ctx, z.host, z.command(s, "--zone="+z.name, "--query-"+e.word+"="+e.value)...)
	if err == nil && out.Code == 1 && strings.TrimSpace(out.Stdout) == "no" {
		return false, nil
	}
	return out.Code == 0, cmp.Or(err, out.Err())
}

// command returns the command line that reads or changes a scope.
func (z *zone) command(s scope, options ...string) []string {
	switch {
	case s == running:
		return slices.Concat([]string{"firewall-cmd"}, options)
	case z.offline:
		return slices.Concat([]string{"firewall-offline-cmd"}, options)
	}
	return slices.Concat([]string{"firewall-cmd", "--permanent"}, options)
}

func (z *zone) subject(s scope) change.Subject {
	return change.Subject{Kind: change.Setting, Name: fmt.Sprintf("firewalld zone %s (%s)", z.name, s)}
}

func (z *zone) missing(s scope) error {
	if s == running {
		return errors.New("INVALID_ZONE: the running firewall has no zone " + z.name + "; a new zone is there only after a reload")
	}
	return errors.New("INVALID_ZONE: firewalld has no zone " + z.name)
}
