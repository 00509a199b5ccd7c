package firewall

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
)

// rule has the options that make up an iptables rule.
type rule struct {
	Protocol         *string   `arg:"protocol" doc:"The protocol, such as tcp."`
	Source           *string   `arg:"source" doc:"The source's address or network."`
	Destination      *string   `arg:"destination" doc:"The destination's address or network."`
	SourceRange      *string   `arg:"src_range" doc:"A range of source addresses, as FIRST-LAST."`
	DestinationRange *string   `arg:"dst_range" doc:"A range of destination addresses."`
	SourcePort       *string   `arg:"source_port" doc:"The source port, or a range as FIRST:LAST."`
	DestinationPort  *string   `arg:"destination_port" doc:"The destination port or range."`
	DestinationPorts []string  `arg:"destination_ports" doc:"Several destination ports or ranges."`
	InInterface      *string   `arg:"in_interface" doc:"The interface on which the packet came."`
	OutInterface     *string   `arg:"out_interface" doc:"The interface on which it leaves."`
	Fragment         *string   `arg:"fragment" doc:"True matches a packet's later fragments, and ! all others."`
	Match            []string  `arg:"match" doc:"Match extensions to load."`
	TCPFlags         *tcpFlags `arg:"tcp_flags" doc:"The TCP flags."`
	SYN              string    `arg:"syn" default:"ignore" choices:"ignore,match,negate" doc:"Whether the packet opens a TCP connection."`
	States           []string  `arg:"ctstate" doc:"States of the connection, such as ESTABLISHED."`
	Set              *string   `arg:"match_set" doc:"An ipset to match."`
	SetFlags         string    `arg:"match_set_flags" choices:"src|dst|src,dst|dst,src|src,src|dst,dst" doc:"What is looked up in that set."`
	Limit            *string   `arg:"limit" doc:"The highest average rate, such as 3/minute."`
	LimitBurst       *string   `arg:"limit_burst" doc:"How many packets match before that limit applies."`
	User             *string   `arg:"uid_owner" doc:"The user who sends the packet."`
	Group            *string   `arg:"gid_owner" doc:"The group that sends it."`
	ICMPType         *string   `arg:"icmp_type" doc:"The ICMP type."`
	Comment          *string   `arg:"comment" doc:"A comment, which is part of the rule."`

	Jump          *string `arg:"jump" doc:"The target: a chain, or one such as ACCEPT."`
	Goto          *string `arg:"goto" doc:"A chain to go on in, without coming back."`
	Gateway       *string `arg:"gateway" doc:"Where the target TEE sends its copy."`
	LogPrefix     *string `arg:"log_prefix" doc:"Text before each logged packet. It implies the target LOG."`
	LogLevel      *string `arg:"log_level" choices:"0,1,2,3,4,5,6,7,emerg,alert,crit,error,warning,notice,info,debug" doc:"The level to log at. It implies the target LOG."`
	RejectWith    *string `arg:"reject_with" doc:"The answer to a rejected packet. It implies the target REJECT."`
	ToDestination *string `arg:"to_destination" doc:"The new destination, for DNAT."`
	ToSource      *string `arg:"to_source" doc:"The new source, for SNAT."`
	ToPorts       *string `arg:"to_ports" doc:"The new port or range, for REDIRECT and MASQUERADE."`
	DSCPMark      *string `arg:"set_dscp_mark" excludes:"set_dscp_mark_class" requires:"jump" doc:"The value that the target DSCP sets."`
	DSCPClass     *string `arg:"set_dscp_mark_class" requires:"jump" doc:"The class that it sets."`
	Counters      *string `arg:"set_counters" doc:"The counters of a new rule, as PACKETS,BYTES."`
}

type tcpFlags struct {
	Examined []string `arg:"flags" doc:"The flags to look at."`
	Set      []string `arg:"flags_set" doc:"Those of them that must be set."`
}

func (r *rule) jumpsTo(target string) bool { return strings.EqualFold(orEmpty(r.Jump), target) }

func (r *rule) logs() bool { return r.LogPrefix != nil || r.LogLevel != nil }

func (r *rule) validate() error {
	switch {
	case r.jumpsTo("TEE") && r.Gateway == nil:
		return fmt.Errorf("jump is %s but all of the following are missing: gateway", *r.Jump)
	case r.logs() && r.Jump != nil && *r.Jump != "LOG":
		return errors.New("logging options can only be used with the LOG jump target")
	case (r.DSCPMark != nil || r.DSCPClass != nil) && !r.jumpsTo("DSCP"):
		return errors.New("set_dscp_mark and set_dscp_mark_class can only be used with the DSCP jump target")
	case r.TCPFlags != nil && (r.TCPFlags.Examined == nil || r.TCPFlags.Set == nil):
		return errors.New("tcp_flags needs both flags and flags_set")
	case orEmpty(r.Set) != "" && r.SetFlags == "":
		return errors.New("match_set needs match_set_flags")
	}
	// To leave out an empty source, say, would let the rule match every packet.
	if words := r.words("ipv4"); slices.Contains(words, "") {
		return fmt.Errorf("the value for %s is empty", words[slices.Index(words, "")-1])
	}
	return nil
}

// withImpliedJump returns the rule with the target LOG, if it has the options of that.
func (r rule) withImpliedJump() rule {
	if r.logs() {
		r.Jump = new("LOG")
	}
	return r
}

// arguments is a command line that is being built.
type arguments []string

// option adds an option if it has a value, and moves the value's ! in front of it.
func (a *arguments) option(name string, text *string) {
	if text == nil {
		return
	} else if rest, negated := strings.CutPrefix(*text, "!"); negated {
		*a = append(*a, "!", name, rest)
	} else {
		*a = append(*a, name, *text)
	}
}

func (a *arguments) list(name string, items []string) {
	if len(items) > 0 {
		*a = append(*a, name, strings.Join(items, ","))
	}
}

func (a *arguments) when(condition bool, words ...string) {
	if condition {
		*a = append(*a, words...)
	}
}

// words returns the rule as arguments. iptables compares a rule's extensions in their order, so this is Ansible's order:
// each must find the rules that the other made.
func (r *rule) words(version string) []string {
	var a arguments
	a.option("-p", r.Protocol)
	a.option("-s", r.Source)
	a.option("-d", r.Destination)
	for _, extension := range r.Match {
		a.option("-m", &extension)
	}
	if flags := r.TCPFlags; flags != nil {
		a = append(a, "--tcp-flags", strings.Join(flags.Examined, ","), strings.Join(flags.Set, ","))
	}
	a.option("-j", r.Jump)
	if r.jumpsTo("TEE") {
		a.option("--gateway", r.Gateway)
	}
	a.option("--log-prefix", r.LogPrefix)
	a.option("--log-level", r.LogLevel)
	a.option("--to-destination", r.ToDestination)
	a.when(len(r.DestinationPorts) > 0, "-m", "multiport")
	a.list("--dports", r.DestinationPorts)
	a.option("--to-source", r.ToSource)
	a.option("-g", r.Goto)
	a.option("-i", r.InInterface)
	a.option("-o", r.OutInterface)
	r.addFragment(&a)
	a.option("-c", r.Counters)
	a.option("--source-port", r.SourcePort)
	a.option("--destination-port", r.DestinationPort)
	a.option("--to-ports", r.ToPorts)
	a.option("--set-dscp", r.DSCPMark)
	a.option("--set-dscp-class", r.DSCPClass)
	a.when(r.SYN == "negate", "!")
	a.when(r.SYN != "ignore", "--syn")
	r.addExtensions(&a)
	a.when(r.Jump == nil && r.RejectWith != nil, "-j", "REJECT")
	a.option("--reject-with", r.RejectWith)
	a.option(map[string]string{"ipv4": "--icmp-type", "ipv6": "--icmpv6-type", "both": "--icmp-type --icmpv6-type"}[version], r.ICMPType)
	a.when(r.Comment != nil, "-m", "comment")
	a.option("--comment", r.Comment)
	return a
}

func (r *rule) addFragment(a *arguments) {
	text := orEmpty(r.Fragment)
	if on, _ := value.ParseBool(text); on || text == "!" {
		a.when(text == "!", "!")
		*a = append(*a, "-f")
	} else {
		a.option("-f", r.Fragment)
	}
}

// addExtensions adds the matches that need an extension, and loads each unless the option match does.
func (r *rule) addExtensions(a *arguments) {
	loaded := func(extension string) bool { return slices.Contains(r.Match, extension) }
	if loaded("state") && !loaded("conntrack") {
		a.list("--state", r.States)
	} else {
		a.when(len(r.States) > 0 && !loaded("conntrack"), "-m", "conntrack")
		a.list("--ctstate", r.States)
	}
	if orEmpty(r.SourceRange)+orEmpty(r.DestinationRange) != "" || loaded("iprange") {
		a.when(!loaded("iprange"), "-m", "iprange")
		a.option("--src-range", r.SourceRange)
		a.option("--dst-range", r.DestinationRange)
	}
	if orEmpty(r.Set) != "" {
		a.when(!loaded("set"), "-m", "set")
		a.option("--match-set", r.Set)
		*a = append(*a, r.SetFlags)
	}
	a.when(r.Limit != nil || r.LimitBurst != nil, "-m", "limit")
	a.option("--limit", r.Limit)
	a.option("--limit-burst", r.LimitBurst)
	a.when(r.User != nil, "-m", "owner")
	a.option("--uid-owner", r.User)
	a.when(r.Group != nil, "-m", "owner")
	a.option("--gid-owner", r.Group)
}
