package packages

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/pgpkey"
)

var rpmKeyDefinition = modules.Definition{
	Name:    "ansible.builtin.rpm_key",
	Summary: "Adds or removes a key that rpm trusts.",
	New:     func() modules.Module { return &rpmKey{} },
}

type rpmKey struct {
	Key           string   `arg:"key,required" doc:"A URL, a file on the host, or the ID of a key that rpm has."`
	State         string   `arg:"state" default:"present" choices:"absent,present" doc:"Whether rpm should trust the key."`
	Fingerprints  []string `arg:"fingerprint" doc:"Refuse the key unless it has all of these fingerprints."`
	ValidateCerts bool     `arg:"validate_certs" default:"true" doc:"Verify the server's certificate."`
}

func (m *rpmKey) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := task.Lock(ctx, "/var/lib/rpm"); err != nil {
		return modules.Plan{}, err
	}
	id := normalKeyID(m.Key)
	var offered []pgpkey.Key
	if !keyIDPattern().MatchString(id) {
		var err error
		if offered, err = m.readKeys(ctx, task); err != nil {
			return modules.Plan{}, err
		}
		id = offered[0].Fingerprints[0]
	}
	holder, err := findRPMKey(ctx, task, id)
	switch {
	case err != nil:
		return modules.Plan{}, err
	case (holder != "") == (m.State == present):
		plan := modules.Plan{Reason: fmt.Sprintf("key %s is %s already", id, m.State)}
		if err := m.checkFingerprints(offered); err != nil && m.State == present && offered != nil {
			plan.Result.Warnings = []string{"rpm trusts the key already, though it would not be imported now: " + err.Error()}
		}
		return plan, nil
	case m.State == absent:
		return planRPMKey(id, change.Present, change.Absent, nil, "--erase", "--allmatches", holder), nil
	case offered == nil:
		return modules.Plan{}, hostfile.Failf("When importing a key, a valid file must be given")
	}
	if err := m.checkFingerprints(offered); err != nil {
		return modules.Plan{}, err
	}
	var armored []byte
	for _, key := range offered {
		armored = append(armored, pgpkey.Armor([]pgpkey.Key{key})...)
	}
	staged := &staging{}
	path, err := staged.add(ctx, task, "key.asc", bytes.NewReader(armored))
	return planRPMKey(id, change.Absent, change.Present, staged, "--import", path), err
}

func (m *rpmKey) readKeys(ctx context.Context, task *modules.Task) (keys []pgpkey.Key, err error) {
	var data []byte
	if isURL(m.Key) {
		data, err = fetch(ctx, task.Host, m.Key, m.ValidateCerts)
	} else {
		data, err = readHostFile(ctx, task.Host, m.Key)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hostfile.Failf("Not a valid key %s", m.Key)
	}
	if err != nil {
		return nil, err
	}
	return pgpkey.Parse(data)
}

func (m *rpmKey) checkFingerprints(keys []pgpkey.Key) error {
	var have []string
	for _, key := range keys {
		have = append(have, key.Fingerprints...)
	}
	for _, wanted := range splitCommas(m.Fingerprints) {
		if !slices.Contains(have, normalKeyID(wanted)) {
			return hostfile.Failf("The specified fingerprint, '%s', does not match any key fingerprints in '%s'", wanted, strings.Join(have, ", "))
		}
	}
	return nil
}

func planRPMKey(id, observed, wanted string, staged *staging, args ...string) modules.Plan {
	steps := []modules.Step{{
		Subject: change.Subject{Kind: change.Setting, Name: "rpm's key " + id}, NoDiff: true,
		Observed: change.State{change.Presence: observed}, Wanted: change.State{change.Presence: wanted},
	}}
	tool := toolRun{argv: append([]string{"rpm"}, args...), changes: true, staged: staged}
	return modules.Plan{Steps: tool.attach(steps, func(_ context.Context, out hostcmd.Output, err error, _ *modules.Result) error {
		return cmp.Or(err, out.Err())
	})}
}

// findRPMKey returns the name of the package under which rpm keeps a key, or "".
func findRPMKey(ctx context.Context, task *modules.Task, id string) (string, error) {
	out, err := hostcmd.Ask(ctx, task.Host, "rpm", "-q", "gpg-pubkey", "--qf", `\n@@gpg-pubkey-%{VERSION}-%{RELEASE}\n%{DESCRIPTION}`)
	if strings.Contains(out.Stdout, "gpg-pubkey is not installed") {
		return "", nil
	}
	for entry := range strings.SplitSeq(out.Stdout, "\n@@") {
		name, text, _ := strings.Cut(entry, "\n")
		keys, _ := pgpkey.Parse([]byte(text))
		if slices.ContainsFunc(keys, func(k pgpkey.Key) bool { return k.Has(id) }) {
			return name, nil
		}
	}
	return "", cmp.Or(err, out.Err())
}
