package firewall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var firewalldDefinition = modules.Definition{
	Name:         "ansible.posix.firewalld",
	Summary:      "Manages firewalld's zones and what they allow, in the running firewall and in its permanent configuration.",
	Notes:        "A task sets one thing. Without any, the states present and absent are about the zone itself.",
	New:          func() modules.Module { return new(firewalld) },
	ObservesHost: true,
}

type firewalld struct {
	State     string `arg:"state,required" choices:"absent,disabled,enabled,present" doc:"enabled or disabled for a setting; present or absent for a zone."`
	Zone      string `arg:"zone" doc:"The zone. Without it, the host's default zone."`
	Permanent bool   `arg:"permanent" doc:"Change the permanent configuration."`
	Immediate bool   `arg:"immediate" doc:"Change the running firewall. It is implied without permanent."`
	Offline   bool   `arg:"offline" doc:"If firewalld is not running, go on without immediate."`
	Timeout   int    `arg:"timeout" doc:"Seconds after which the running firewall drops what the task adds."`

	Service     *string      `arg:"service" doc:"A service that firewalld knows."`
	Port        *string      `arg:"port" doc:"A port or range with its protocol, such as 8080-8090/tcp."`
	Protocol    *string      `arg:"protocol" doc:"An IP protocol."`
	PortForward []*value.Map `arg:"port_forward" doc:"One dict with port, proto, toport and perhaps toaddr."`
	RichRule    *string      `arg:"rich_rule" doc:"A rule in firewalld's rich language."`
	Source      *string      `arg:"source" doc:"An address, network, MAC address or ipset:NAME that belongs to the zone."`
	Interface   *string      `arg:"interface" requires:"zone" doc:"An interface that belongs to the zone. It leaves any other."`
	ICMPBlock   *string      `arg:"icmp_block" doc:"An ICMP type that is blocked."`
	Inversion   *bool        `arg:"icmp_block_inversion" doc:"Block all ICMP types but the listed ones. False reverses the state."`
	Masquerade  *bool        `arg:"masquerade" doc:"Masquerade what leaves through the zone. False reverses the state."`
	Forward     *bool        `arg:"forward" doc:"Forward within the zone. False reverses the state."`
	Target      *string      `arg:"target" choices:"default,ACCEPT,DROP,%%REJECT%%" requires:"zone" doc:"What becomes of packets that nothing matches."`

	// entry is the one thing that the task sets. Its kind is nil if there is none.
	entry    entry
	warnings []string
}

func (m *firewalld) Validate() error {
	entries, err := m.entries()
	ofZone := m.State == "present" || m.State == "absent"
	switch {
	case err != nil:
		return err
	case len(entries) > 1:
		return errors.New("parameters are mutually exclusive: " +
			"icmp_block|icmp_block_inversion|service|protocol|port|port_forward|rich_rule|interface|forward|masquerade|source|target")
	case m.Offline && !m.Permanent:
		return errors.New("offline cannot be enabled unless permanent changes are allowed")
	case len(entries) == 1:
		m.entry = entries[0]
	case ofZone:
		m.entry = entry{kind: zoneKind, wanted: m.State == "present"}
	}
	switch e := m.entry; {
	case e.kind == nil || e.kind == zoneKind || e.kind == targetKind:
	case ofZone && (e.value == "" || e.isSwitch && e.wanted):
		// Ansible takes a false or empty option for none, makes or removes the zone, and acts on the option too.
		return unsupported("a false or empty %s with the state %s", e.option, m.State)
	case ofZone:
		return errors.New("absent and present state can only be used in zone level operations")
	case e.value == "" && e.wanted:
		return fmt.Errorf("%s is empty", e.option)
	}
	if m.Timeout != 0 && m.entry.kind != nil && m.entry.wanted && (!m.entry.expires || m.Permanent && !m.Immediate) {
		m.warnings = append(m.warnings, "timeout has no effect here: the change stays")
	}
	return nil
}

// entries returns an entry for each option that names one.
func (m *firewalld) entries() (entries []entry, err error) {
	enabled := m.State == "enabled"
	add := func(k *kind, text *string) {
		if text != nil {
			entries = append(entries, entry{k, *text, enabled || m.State == "present"})
		}
	}
	addSwitch := func(k *kind, on *bool) {
		if on != nil {
			entries = append(entries, entry{k, switchedOn, *on == enabled})
		}
	}
	add(serviceKind, m.Service)
	add(protocolKind, m.Protocol)
	add(richRuleKind, m.RichRule)
	add(sourceKind, m.Source)
	add(interfaceKind, m.Interface)
	add(icmpBlockKind, m.ICMPBlock)
	add(targetKind, m.Target)
	addSwitch(inversionKind, m.Inversion)
	addSwitch(masqueradeKind, m.Masquerade)
	addSwitch(forwardKind, m.Forward)
	if m.Port != nil {
		port := strings.TrimSpace(*m.Port)
		if parts := strings.Split(port, "/"); len(parts) != 2 || parts[1] == "" {
			return nil, errors.New("improper port format (missing protocol?)")
		}
		add(portKind, &port)
	}
	if m.PortForward != nil {
		text, err := m.portForward()
		if err != nil {
			return nil, err
		}
		add(portForwardKind, &text)
	}
	return entries, nil
}

// portForward returns the option as firewall-cmd writes it.
func (m *firewalld) portForward() (string, error) {
	if len(m.PortForward) != 1 {
		return "", errors.New("port_forward takes exactly one port forward")
	}
	keys, fields := []string{"port", "proto", "toport", "toaddr"}, m.PortForward[0]
	for key := range fields.All() {
		if !slices.Contains(keys, value.Str(key)) {
			m.warnings = append(m.warnings, fmt.Sprintf("port_forward has no key %s, so it has no effect", value.Str(key)))
		}
	}
	var pairs []string
	for _, key := range keys {
		text := ""
		if v := fields.Value(key); v != nil {
			text = value.Str(v)
		} else if key != "toaddr" {
			return "", fmt.Errorf("%s must be specified for port forward", key)
		}
		if strings.Contains(text, "=") || key != "toaddr" && strings.Contains(text, ":") {
			return "", fmt.Errorf("%q is no valid %s for a port forward", text, key)
		}
		pairs = append(pairs, key+"="+text)
	}
	return strings.Join(pairs, ":"), nil
}

func (m *firewalld) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if err := task.Lock(ctx, firewalldFolder); err != nil {
		return plan, err
	}
	z, err := m.observe(ctx, task)
	if err != nil {
		return plan, err
	}
	plan.Result.Warnings = m.warnings
	if m.entry.kind == nil {
		plan.Reason = "the task names nothing to enable or disable"
		plan.Result.Set("msg", m.message(z, false))
		return plan, nil
	}
	for _, s := range z.scopes {
		if err := m.planScope(ctx, z, s, &plan); err != nil {
			return modules.Plan{}, err
		}
	}
	if plan.Steps == nil {
		plan.Reason = fmt.Sprintf("firewalld zone %s: %s is as wanted", z.name, m.entry.property())
		plan.Result.Set("msg", m.message(z, false))
		return plan, nil
	}
	plan.Finish = func(_ context.Context, result *modules.Result) error {
		result.Set("msg", m.message(z, true))
		return nil
	}
	return plan, nil
}

// observe reads the zone in the scopes that the task acts on.
func (m *firewalld) observe(ctx context.Context, task *modules.Task) (*zone, error) {
	z := &zone{host: task.Host, name: m.Zone, settings: map[scope]settings{}, settled: map[scope]bool{}}
	if m.Permanent {
		z.scopes = append(z.scopes, permanent)
	}
	if m.Immediate || !m.Permanent {
		z.scopes = append(z.scopes, running)
	}
	var toChange entry
	if !task.Check {
		toChange = m.entry
	}
	if err := z.read(ctx, toChange); isYetToBeInstalled(ctx, err) {
		z.name, z.guessed = cmp.Or(z.name, "(default)"), true
	} else if err != nil {
		return nil, err
	}
	doubtPlannedFirewalld(ctx)
	switch {
	case !slices.Contains(z.scopes, running):
	case z.offline && m.Offline:
		z.scopes = []scope{permanent}
	case m.entry.kind == zoneKind || m.entry.kind == targetKind:
		// A plan cannot tell whether a firewalld that is yet to be installed will be running.
		if !z.guessed || !m.Offline {
			return nil, errors.New("zone operations must be permanent: set permanent, and do not set immediate")
		}
		z.scopes = []scope{permanent}
	case z.offline && picture.DependOnLatest(ctx):
		z.settings[running], z.guessed = maps.Clone(z.settings[permanent]), true
	case z.offline:
		return nil, errors.New("firewall is not currently running, unable to perform immediate actions without a running firewall daemon")
	}
	return z, nil
}

// planScope adds the step that one scope needs, if any.
func (m *firewalld) planScope(ctx context.Context, z *zone, s scope, plan *modules.Plan) error {
	e := m.entry
	z.allowForPlan(ctx, s, e)
	if z.settings[s] == nil && e.kind != zoneKind && !z.guessed {
		if !picture.DependOnLatest(ctx) {
			return z.missing(s)
		}
		z.guessed = true
	}
	listed, has, err := z.find(ctx, s, e)
	if err != nil {
		return err
	}
	if e.kind == portKind && s == permanent && !e.wanted {
		if around, open := coveringPort(z.settings[s][e.label], e.value); open && around != e.value {
			plan.Result.Warnings = append(plan.Result.Warnings, fmt.Sprintf("%s stays open in the permanent configuration, as part of %s", e.value, around))
		}
	}
	if has == e.wanted || e.kind == targetKind && has && e.value == defaultTarget {
		return nil
	}
	if err := z.refusal(ctx, s, e); err != nil {
		return err
	}
	if has {
		e.value = listed
	}
	argv := z.command(s, e.operation(z)...)
	if m.Timeout != 0 && s == running && e.wanted && e.expires {
		argv = append(argv, "--timeout="+strconv.Itoa(m.Timeout))
	}
	observed, wanted := presence(has), presence(e.wanted)
	if e.kind == targetKind {
		observed, wanted = strings.Join(z.settings[s][e.label], ""), e.newTarget()
	}
	plan.Steps = append(plan.Steps, propertyStep(z.subject(s), m.entry.property(), observed, wanted, argv))
	z.notePlannedInterface(ctx, s, e)
	return nil
}

// refusal names a change to the permanent configuration that firewall-cmd would make otherwise than Ansible does.
func (z *zone) refusal(ctx context.Context, s scope, e entry) error {
	switch {
	case s == running || z.offline || z.guessed:
	case e.kind == portKind && !standsAlone(z.settings[s][e.label], e.value):
		// The question fails if the port is not valid at all.
		_, err := z.query(ctx, s, e)
		return cmp.Or(err, unsupported("a permanent change of the port %s, which firewall-cmd would rename or merge with another of the zone", e.value))
	case e.kind == interfaceKind:
		folder, err := hostfile.Inspect(ctx, z.host, transport.Query{Path: "/run/NetworkManager"})
		if folder.Exists {
			return unsupported("a permanent change of an interface's zone on a host with NetworkManager")
		}
		return err
	}
	return nil
}

// message returns the result's msg, in Ansible's words.
func (m *firewalld) message(z *zone, changed bool) string {
	var parts []string
	switch {
	case m.entry.kind == nil:
	case len(z.scopes) == 2:
		parts = append(parts, "Permanent and Non-Permanent(immediate) operation")
	case z.scopes[0] == permanent:
		parts = append(parts, "Permanent operation")
	default:
		parts = append(parts, "Non-permanent operation")
	}
	if changed {
		parts = append(parts, m.describeChange(z.name))
	}
	if z.offline {
		parts = append(parts, "(offline operation: only on-disk configs were altered)")
	}
	return strings.Join(parts, ", ")
}

func (m *firewalld) describeChange(zone string) string {
	e := m.entry
	what := e.value
	if e.isSwitch {
		what = e.word
	}
	switch k := e.kind; {
	case k == zoneKind && e.wanted:
		return fmt.Sprintf("Added zone %s, Changed zone %[1]s to %s", zone, change.Present)
	case k == zoneKind:
		return fmt.Sprintf("Removed zone %s, Changed zone %[1]s to %s", zone, change.Absent)
	case k == targetKind && e.wanted:
		return fmt.Sprintf("Set zone %s target to %s", zone, what)
	case k == targetKind:
		return fmt.Sprintf("Reset zone %s target to default", zone)
	case k == inversionKind:
		return fmt.Sprintf("Changed %s %s to %s", what, value.Str(*m.Inversion), m.State)
	case k == icmpBlockKind:
		return fmt.Sprintf("Changed %s %s to %s", e.word, what, m.State)
	case k.expires:
		return fmt.Sprintf("Changed %s %s to %s", e.option, what, m.State)
	case !e.wanted:
		return fmt.Sprintf("Removed %s from zone %s", what, zone)
	case k == interfaceKind:
		return fmt.Sprintf("Changed %s to zone %s", what, zone)
	}
	return fmt.Sprintf("Added %s to zone %s", what, zone)
}
