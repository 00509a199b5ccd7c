package modulecases

import (
	"fmt"
	"regexp"
)

var packetFilter = Family{
	Name: "iptables", Place: InNamespace, Share: 3,
	generators: []generator{{"iptables", 16, iptablesRuleCase}, {"iptables_chain", 4, iptablesChainCase}, {"iptables_policy", 1, iptablesPolicyCase}},
	reset:      "isolated\n" + `for tool in iptables ip6tables; do printf '*%s\n:INPUT ACCEPT\nCOMMIT\n' filter nat mangle | $tool-restore; done`,
	probe:      `for tool in iptables ip6tables; do for table in filter nat mangle; do $tool -t $table -S | sed "s/^/$tool $table /"; done; done`,
}

var firewalld = Family{
	Name: "firewalld", Place: InNamespace, Share: 2,
	generators: []generator{{"firewalld", 1, firewalldCase}},
	reset:      resetFirewalld, finish: "start-firewalld",
	watched: []string{"/etc/firewalld"}, bookkeeping: zoneBackups,
	probe: "firewall-cmd --list-all-zones | " + zoneOnEachLine,
}

var firewalldOffline = Family{
	Name: "firewalld-offline", Place: InNamespace, Share: 1,
	generators: []generator{{"firewalld_offline", 1, firewalldOfflineCase}},
	reset:      resetFirewalld,
	watched:    []string{"/etc/firewalld"}, bookkeeping: zoneBackups,
}

const (
	resetFirewalld = "isolated\n[ ! -e /run/firewalld.pid ] || stop-firewalld\nrm -f /etc/firewalld/zones/*"
	zoneOnEachLine = `awk '/^[a-z]/ { zone = $1; next } { print zone, $0 }'`
)

var zoneBackups = regexp.MustCompile(`\.xml\.old$`)

// iptablesRules pairs a task's options with the same rule as an administrator might write it.
var iptablesRules = []struct {
	table, written string
	options        object
}{
	{"filter", "-p tcp --dport ssh -j ACCEPT", object{"protocol": "tcp", "destination_port": 22, "jump": "ACCEPT"}},
	{"filter", "-p udp ! --sport 1:1023 -j DROP", object{"protocol": "udp", "source_port": "!1:1023", "jump": "DROP"}},
	{"filter", "-p tcp -m multiport --dports 80,8000:8080 -j ACCEPT", object{"protocol": "tcp", "destination_ports": list{80, "8000:8080"}, "jump": "ACCEPT"}},
	{"filter", "-s 192.0.2.1/32 ! -d 10.1.2.3/8 -j DROP", object{"source": "192.0.2.1", "destination": "!10.0.0.0/8", "jump": "DROP"}},
	{"filter", "-m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT", object{"ctstate": "ESTABLISHED,RELATED", "jump": "ACCEPT"}},
	{"filter", "-m state --state NEW", object{"match": "state", "ctstate": list{"NEW"}}},
	{"filter", "-p tcp --syn -j REJECT --reject-with tcp-reset", object{"protocol": "tcp", "syn": "match", "reject_with": "tcp-reset"}},
	{"filter", "-p tcp ! --syn -j DROP", object{"protocol": "tcp", "syn": "negate", "jump": "DROP"}},
	{"filter", "-p tcp --tcp-flags ALL ACK,RST -j DROP", object{"protocol": "tcp", "tcp_flags": object{"flags": "ALL", "flags_set": list{"ACK", "RST"}}, "jump": "DROP"}},
	{"filter", "-m limit --limit 2/s --limit-burst 9 -j LOG --log-prefix 'a b: ' --log-level 6", object{"limit": "2/second", "limit_burst": 9, "log_prefix": "a b: ", "log_level": "info"}},
	{"filter", "-m iprange --src-range 10.0.0.1-10.0.0.9 -j RETURN", object{"src_range": "10.0.0.1-10.0.0.9", "jump": "RETURN"}},
	{"filter", "-m owner --uid-owner 0 -m owner ! --gid-owner 7 -j ACCEPT", object{"uid_owner": "root", "gid_owner": "!7", "jump": "ACCEPT"}},
	{"filter", "-p icmp --icmp-type 8 -j ACCEPT", object{"protocol": "icmp", "icmp_type": "echo-request", "jump": "ACCEPT"}},
	{"filter", "-i eth+ ! -o lo -g <id>_next", object{"in_interface": "eth+", "out_interface": "!lo", "goto": "<id>_next"}},
	{"filter", "-j ACCEPT", object{"jump": "NOWHERE"}},
	{"filter", "-j ACCEPT", object{"destination_port": 22, "jump": "ACCEPT"}},
	{"nat", "-p tcp -j DNAT --to 192.0.2.1:80", object{"protocol": "tcp", "jump": "DNAT", "to_destination": "192.0.2.1:80"}},
	{"nat", "-j SNAT --to 192.0.2.1", object{"jump": "SNAT", "to_source": "192.0.2.1"}},
	{"nat", "-p tcp -j REDIRECT --to-ports 8600", object{"protocol": "tcp", "jump": "REDIRECT", "to_ports": 8600}},
	{"mangle", "-j DSCP --set-dscp 8", object{"jump": "DSCP", "set_dscp_mark_class": "CS1"}},
	{"mangle", "-j DSCP --set-dscp 0x08", object{"jump": "DSCP", "set_dscp_mark": 8}},
}

// forBothVersions adds a command to the setup for iptables and for ip6tables. A rule may suit only one of them.
func (d *draft) forBothVersions(percent int, arguments string) {
	for _, tool := range []string{"iptables", "ip6tables"} {
		if d.chance(percent) {
			d.sh(tool + " " + arguments + " 2>/dev/null || :")
		}
	}
}

func iptablesRuleCase(d *draft) {
	rule := pick(d, iptablesRules...)
	table := "-t " + rule.table
	for _, arguments := range []string{"-N <id>", "-N <id>_next", "-A <id> -i first", "-A <id> -i second"} {
		d.forBothVersions(100, table+" "+arguments)
	}
	d.forBothVersions(50, table+" -A <id> "+rule.written)
	d.Args["table"], d.Args["chain"] = rule.table, "<id>"
	for option, v := range rule.options {
		d.Args[option] = v
	}
	d.maybe(35, "state", "absent")
	d.maybe(15, "comment", `it's "$so"`, "é")
	if !d.has("icmp_type") {
		d.maybe(35, "ip_version", "ipv6", "both")
	}
	d.maybe(15, "wait", 5)
	if d.maybe(35, "action", "insert"); d.has("action") {
		d.maybe(60, "rule_num", 2, "1", 9)
	}
}

func iptablesChainCase(d *draft) {
	d.Module, d.Args["chain"] = "iptables", "<id>"
	d.forBothVersions(65, "-N <id>")
	d.forBothVersions(35, "-A <id> -j ACCEPT")
	d.maybe(35, "ip_version", "ipv6", "both")
	d.maybe(50, "state", "absent")
	d.set(pick(d, "chain_management", "chain_management", "flush"), true, true, true, false)
	d.flags(15, "numeric")
}

func iptablesPolicyCase(d *draft) {
	d.Module, d.Alone, d.Args["chain"] = "iptables", true, "INPUT"
	d.forBothVersions(50, "-P INPUT DROP")
	d.set("policy", "ACCEPT", "DROP")
	d.maybe(50, "ip_version", "ipv6", "both")
}

// zoneEntry is an option with a value, and the same in a zone's file and among the options of firewall-cmd.
type zoneEntry struct {
	option        string
	value         any
	xml, addition string
}

func (d *draft) zoneEntries() []zoneEntry {
	source := fmt.Sprintf("10.%d.%d.0/24", d.Seed/256%256, d.Seed%256)
	const limited = `<rule family="ipv4"><source address="10.0.0.0/8" invert="True"/><service name="ftp"/><accept><limit value="1/m"/></accept></rule>`
	return []zoneEntry{
		{"service", "https", `<service name="https"/>`, "--add-service=https"},
		{"service", "no-such-service", "", ""},
		{"port", "8081/tcp", `<port port="8081" protocol="tcp"/>`, "--add-port=8080-8090/tcp"},
		{"port", " 161-162/udp", `<port port="161-162" protocol="udp"/>`, "--add-port=161/udp"},
		{"port", "99999/tcp", "", ""},
		{"protocol", "ospf", `<protocol value="ospf"/>`, "--add-protocol=ospf"},
		{
			"port_forward", list{object{"port": 80, "proto": "tcp", "toport": 8080}},
			`<forward-port port="80" protocol="tcp" to-port="8080"/>`, "--add-forward-port=port=80:proto=tcp:toport=8080",
		},
		{
			"port_forward", list{object{"port": "53", "proto": "udp", "toport": 53, "toaddr": "2001:db8::1"}},
			`<forward-port port="53" protocol="udp" to-port="53" to-addr="2001:db8::1"/>`, "--add-forward-port=port=53:proto=udp:toport=53:toaddr=2001:db8::1",
		},
		{"rich_rule", "rule family=ipv4 source not address=10.0.0.0/8 service name='ftp' accept limit value=1/minute", limited, ""},
		{"rich_rule", "rule service name=ftp family=ipv4 source address=10.0.0.0/8 not accept limit value=1/m", limited, ""},
		{"rich_rule", "rule protocol value=gre drop", "", "--add-rich-rule=rule protocol value=gre drop"},
		{"rich_rule", "rule nonsense", "", ""},
		{"source", source, `<source address="` + source + `"/>`, "--add-source=" + source},
		{"interface", "<id>", `<interface name="<id>"/>`, "--change-interface=<id>"},
		{"icmp_block", "echo-request", `<icmp-block name="echo-request"/>`, "--add-icmp-block=echo-request"},
		{"icmp_block_inversion", d.chance(70), "<icmp-block-inversion/>", "--add-icmp-block-inversion"},
		{"masquerade", d.chance(70), "<masquerade/>", "--add-masquerade"},
		{"forward", d.chance(70), "<forward/>", "--add-forward"},
		{"target", pick(d, "DROP", "ACCEPT", "%%REJECT%%", "default"), "", ""},
		{"zone", "<id>", "", ""},
	}
}

// zoneTask makes the case's zone, and a task about one thing in it.
func (d *draft) zoneTask() zoneEntry {
	entry := pick(d, d.zoneEntries()...)
	d.Module, d.Args["zone"], d.Args[entry.option] = "ansible.posix.firewalld", "<id>", entry.value
	if d.set("state", "enabled", "enabled", "disabled"); entry.option == "zone" {
		d.set("state", "present", "absent")
	}
	if entry.option != "zone" || d.chance(50) {
		zone := pick(d, "<zone>", `<zone target="DROP">`) + `<service name="ssh"/>` + d.perhaps(50, entry.xml) + "</zone>\n"
		d.write("/etc/firewalld/zones/<id>.xml", zone)
	}
	return entry
}

func firewalldCase(d *draft) {
	entry := d.zoneTask()
	if entry.addition != "" && d.chance(35) {
		d.later("firewall-cmd -q --zone=<id> %s", entry.addition)
	}
	d.maybe(75, "permanent", true)
	d.flags(50, "immediate")
	d.flags(10, "offline")
	d.maybe(15, "timeout", 3600)
}

func firewalldOfflineCase(d *draft) {
	d.zoneTask()
	d.maybe(90, "permanent", true)
	d.flags(30, "immediate", "offline")
}

var deliberateFirewallDifferences = []exception{
	{
		"`iptables` flushing a chain or table that has no rules", "iptables", outcomeRules,
		func(e evidence, f fault) bool { return e.option("flush", true) && f.goes("changed", "ok") },
	},
	{
		"`iptables` with a chain to make or delete, but without `chain_management`", "iptables", outcomeRules,
		func(e evidence, f fault) bool {
			return e.Generator == "iptables_chain" && !e.option("chain_management", true) && !e.option("flush", true) && f.goes("changed", "ok")
		},
	},
	{
		"`firewalld` changing a zone while firewalld is stopped", "ansible.posix.firewalld", outcomeRules,
		func(e evidence, _ fault) bool { return e.Generator == "firewalld_offline" && e.has("forward") },
	},
	{
		"`firewalld` resetting a target that is `default`", "ansible.posix.firewalld", outcomeRules,
		func(e evidence, _ fault) bool {
			return e.option("target", "default") && e.option("state", "disabled")
		},
	},
}
