package selinux

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
)

type ports struct {
	Ports    []string `arg:"ports,required" doc:"Ports, or ranges such as 8000-8100."`
	Protocol string   `arg:"proto,required" choices:"tcp,udp,dccp,sctp" doc:"Their protocol."`
	Type     string   `arg:"setype,required" doc:"Their type."`
	State    string   `arg:"state" default:"present" choices:"absent,present" doc:"Whether they have that type."`
	Reload   bool     `arg:"reload" default:"true" doc:"Load the policy into the kernel after a change."`
	Local    bool     `arg:"local" doc:"Look only at the records that were added on the host, and not at the policy's own."`
	policyOptions

	wanted   []portRange
	warnings []string
}

// typeProperty is not change.Type, which a plan shows as the kind of a file.
const typeProperty = "setype"

func (m *ports) Validate() error {
	for _, text := range m.Ports {
		switch r, err := parsePortRange(text); {
		case err != nil && m.State == "present":
			return err
		case err != nil:
			m.warnings = append(m.warnings, err.Error())
		case !slices.Contains(m.wanted, r):
			m.wanted = append(m.wanted, r)
		}
	}
	if m.State == "present" && !identifier().MatchString(m.Type) {
		return fmt.Errorf("%q cannot be the name of an SELinux type", m.Type)
	}
	return nil
}

func (m *ports) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	s, err := m.open(ctx, task, "port", "portcon")
	if err == nil {
		err = s.needStore(ctx)
	}
	if err != nil {
		return modules.Plan{}, err
	}
	local, err := parseLocalPorts(s.findings["ports.local"], m.Protocol)
	if err != nil {
		return modules.Plan{}, err
	}
	p := portPlan{ports: m, store: s, stored: local, local: maps.Clone(local), warnings: slices.Clone(m.warnings)}
	p.allowForPlan(ctx)
	decide := p.add
	if m.State == "absent" {
		decide = p.remove
	}
	for _, r := range m.wanted {
		if err := decide(ctx, r); err != nil {
			return modules.Plan{}, err
		}
	}
	p.addToPlan(ctx)
	// One import is one transaction, and rebuilds the policy once.
	command := semanage(m.Reload, "import")
	command.Stdin = p.script
	err = s.commit(ctx, p.steps, command)
	result := plan(p.steps, fmt.Sprintf("%s is %s on %s %s", m.Type, m.State, m.Protocol, strings.Join(m.Ports, ", ")),
		"ports", value.List(m.Ports), "proto", m.Protocol, "setype", m.Type, "state", m.State)
	result.Result.Warnings = p.warnings
	return failure.Bare(result, err)
}

func (m *ports) subject(r portRange) change.Subject {
	return setting("port " + m.Protocol + "/" + r.String())
}

// portPlan collects a task's steps, and the lines for semanage that carry them out.
type portPlan struct {
	*ports
	store *store
	// stored has the types of the records that were added on the host. Each hides what the policy has for its ports.
	stored map[portRange]string
	// local is stored as the steps so far leave it. A record that they remove has no type.
	local    map[portRange]string
	steps    []modules.Step
	script   string
	warnings []string
}

// allowForPlan adds what earlier tasks of a plan change. Ranges bear on each other, so one subject holds all of a protocol.
func (p *portPlan) allowForPlan(ctx context.Context) {
	for text, setype := range planned(ctx, p.allRanges()) {
		if r, err := parsePortRange(text); err == nil {
			p.local[r] = setype
		}
	}
}

func (p *portPlan) addToPlan(ctx context.Context) {
	if len(p.steps) == 0 || !picture.Records(ctx) {
		return
	}
	types := change.State{}
	for r, setype := range p.local {
		types[r.String()] = setype
	}
	picture.From(ctx).Also(p.allRanges(), types)
}

func (p *portPlan) allRanges() change.Subject { return setting("ports of " + p.Protocol) }

func (p *portPlan) add(ctx context.Context, r portRange) (err error) {
	own := p.local[r]
	other, otherType := p.overlapping(r)
	if own == p.Type || otherType == p.Type && other.contains(r) {
		return nil
	}
	current := own
	if own == "" {
		if current, err = p.policyType(ctx, r); err != nil {
			return err
		}
	}
	if current == p.Type && !p.Local {
		if otherType != "" && otherType != p.Type {
			const format = "The policy gives %s/%s the type %s, but a local record gives %s the type %s, and that one counts"
			p.warnings = append(p.warnings, fmt.Sprintf(format, p.Protocol, r, p.Type, other, otherType))
		}
		return nil
	}
	verb := "--modify"
	if current == "" {
		verb = "--add"
	}
	p.plan(r, current, p.Type, verb+" --range s0 --type "+p.Type)
	if current == p.Type {
		p.steps[len(p.steps)-1].Reason = p.subject(r).Name + " has no local record"
	}
	return nil
}

func (p *portPlan) remove(ctx context.Context, r portRange) error {
	own := p.local[r]
	if own != "" && own == p.Type {
		p.plan(r, own, "", "--delete")
	}
	if own != "" || p.Local {
		return nil
	}
	current, err := p.policyType(ctx, r)
	if current != "" && current == p.Type {
		return partOfPolicy(p.subject(r))
	}
	return err
}

func (p *portPlan) plan(r portRange, from, to, options string) {
	p.steps = append(p.steps, modules.Step{Subject: p.subject(r), Observed: record(typeProperty, from), Wanted: record(typeProperty, to)})
	p.local[r] = to
	p.script += fmt.Sprintf("port %s --proto %s %s\n", options, p.Protocol, r)
}

// overlapping returns the lowest other local record that shares a port with r, and its type. The type is empty if there is none.
func (p *portPlan) overlapping(r portRange) (portRange, string) {
	for _, other := range slices.SortedFunc(maps.Keys(p.local), func(a, b portRange) int { return cmp.Compare(a.low, b.low) }) {
		if other != r && other.low <= r.high && r.low <= other.high && p.local[other] != "" {
			return other, p.local[other]
		}
	}
	return portRange{}, ""
}

// policyType returns the type that the policy itself gives exactly that range, if any.
func (p *portPlan) policyType(ctx context.Context, r portRange) (string, error) {
	listing, err := p.store.listing(ctx)
	types := listedPorts(listing, p.Protocol)[r]
	// The listing has the local record too, which an earlier task of a plan may remove.
	if i := slices.Index(types, p.stored[r]); i >= 0 {
		types = slices.Delete(types, i, i+1)
	}
	return cmp.Or(types...), err
}
