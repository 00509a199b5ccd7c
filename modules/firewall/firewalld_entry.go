package firewall

import (
	"context"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
)

// kind is one sort of thing that a zone holds, with its names.
type kind struct {
	// option is the module's name for it, word that in firewall-cmd's options, label that in its listing, and key that on D-Bus.
	option, word, label, key string
	// isSwitch says that it is only on or off, and expires that it takes a timeout.
	isSwitch, expires bool
}

var (
	serviceKind     = &kind{option: "service", word: "service", label: "services", key: "services", expires: true}
	portKind        = &kind{option: "port", word: "port", label: "ports", key: "ports", expires: true}
	protocolKind    = &kind{option: "protocol", word: "protocol", label: "protocols", key: "protocols", expires: true}
	portForwardKind = &kind{option: "port_forward", word: "forward-port", label: "forward-ports", key: "forward_ports", expires: true}
	richRuleKind    = &kind{option: "rich_rule", word: "rich-rule", label: "rich rules", key: "rules_str", expires: true}
	icmpBlockKind   = &kind{option: "icmp_block", word: "icmp-block", label: "icmp-blocks", key: "icmp_blocks", expires: true}
	sourceKind      = &kind{option: "source", word: "source", label: "sources", key: "sources"}
	interfaceKind   = &kind{option: "interface", word: "interface", label: "interfaces", key: "interfaces"}
	targetKind      = &kind{option: "target", word: "target", label: "target", key: "target"}
	masqueradeKind  = &kind{option: "masquerade", word: "masquerade", label: "masquerade", key: "masquerade", isSwitch: true}
	forwardKind     = &kind{option: "forward", word: "forward", label: "forward", key: "forward", isSwitch: true}
	inversionKind   = &kind{
		option: "icmp_block_inversion", word: "icmp-block-inversion", label: "icmp-block-inversion", key: "icmp_block_inversion", isSwitch: true,
	}
	// zoneKind stands for the zone itself.
	zoneKind = &kind{option: "zone"}

	listedKinds = []*kind{
		serviceKind, portKind, protocolKind, portForwardKind, richRuleKind, icmpBlockKind, sourceKind, interfaceKind, targetKind,
		masqueradeKind, forwardKind, inversionKind,
	}
)

const (
	switchedOn    = "yes"
	defaultTarget = "default"
)

// entry is one thing in a zone, and whether it should be there. Its value is written as firewall-cmd lists it.
type entry struct {
	*kind
	value  string
	wanted bool
}

// property names the entry in a step.
func (e entry) property() string {
	switch {
	case e.kind == zoneKind:
		return change.Presence
	case e.isSwitch || e.kind == targetKind:
		return e.word
	}
	return e.word + " " + strings.TrimSpace(e.value)
}

func (e entry) newTarget() string {
	if e.wanted {
		return e.value
	}
	return defaultTarget
}

// operation returns the options of firewall-cmd that add or remove the entry.
func (e entry) operation(z *zone) []string {
	option := "--remove-" + e.word
	switch {
	case e.kind == zoneKind && e.wanted:
		return []string{"--new-zone=" + z.name}
	case e.kind == zoneKind:
		return []string{"--delete-zone=" + z.name}
	case e.kind == targetKind:
		option, e.value = "--set-target", e.newTarget()
	case e.kind == interfaceKind && e.wanted:
		option = "--change-interface"
	case e.wanted:
		option = "--add-" + e.word
	case e.kind == serviceKind && z.offline:
		// There, --remove-service is an old option that knows no zones.
		option = "--remove-service-from-zone"
	}
	if !e.isSwitch {
		option += "=" + e.value
	}
	return []string{"--zone=" + z.name, option}
}

// find reports whether a scope has the entry, and how to name it for removal. Where another spelling could hide it,
// firewalld is asked.
func (z *zone) find(ctx context.Context, s scope, e entry) (name string, has bool, err error) {
	if e.kind == zoneKind {
		return "", z.settings[s] != nil, nil
	}
	list := z.settings[s][e.label]
	if i := slices.IndexFunc(list, e.isSpelled); i >= 0 {
		return list[i], true, nil
	}
	sure := true
	switch {
	case e.kind == richRuleKind:
		sure = false
	case e.kind == portKind && s == running:
		// The permanent configuration keeps a port as it was given, while the running firewall knows only what is open.
		if _, has = coveringPort(list, e.value); !has {
			sure = isPlainPort(e.value) && !slices.ContainsFunc(list, func(port string) bool { return !isPlainPort(port) })
		}
	case e.kind == portForwardKind && s == running:
		sure = isPlainForward(e.value)
	}
	// firewalld knows nothing of what a plan has changed.
	if !sure && !z.guessed && !z.settled[s] {
		has, err = z.query(ctx, s, e)
	}
	return e.value, has, err
}

var macAddress = lazy.Regexp(`^[[:xdigit:]]{2}(:[[:xdigit:]]{2}){5}$`)

// isSpelled reports whether a listed value is sure to be the entry.
func (e entry) isSpelled(listed string) bool {
	switch {
	case listed == e.value:
		return true
	case e.kind == sourceKind:
		return macAddress().MatchString(listed) && strings.EqualFold(listed, e.value)
	case e.kind == richRuleKind:
		words := ruleWords(listed)
		return words != nil && slices.Equal(words, ruleWords(e.value))
	}
	return false
}

var longRate = lazy.Regexp(`^(value=\d+/)(?:(s)econd|(m)inute|(h)our|(d)ay)$`)

// ruleWords splits a rich rule as firewalld does, and respells the words that firewalld lists otherwise. It is nil for bad quotes.
func ruleWords(rule string) []string {
	words, err := shellwords.Split(rule)
	if err != nil {
		return nil
	}
	for i, word := range words {
		if word == "not" {
			words[i] = "NOT"
		} else if i > 0 && words[i-1] == "limit" {
			words[i] = longRate().ReplaceAllString(word, "$1$2$3$4$5")
		}
	}
	return words
}
