package modulecases

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"goplay/internal/test/testenv"
)

// The machine's kernel has no SELinux, so these cases are about the configuration file and the policy store.
var selinux = Family{
	Name: "selinux", Place: InMachine, Share: 2,
	generators: []generator{{"selinux", 3, selinuxCase}, {"seboolean", 1, sebooleanCase}, {"seport", 3, seportCase}, {"sefcontext", 3, sefcontextCase}},
	reset:      testenv.FreshPolicyStore,
	prepare:    "echo '(type cases_t)' >$TOP/cases.cil; : >$TOP/records",
	finish:     "semodule --noreload --install $TOP/cases.cil; semanage import --noreload <$TOP/records",
	watched:    []string{"/etc/selinux", "/var/lib/selinux"},
	probe:      "records",
	// Each commit writes the whole store anew.
	bookkeeping: regexp.MustCompile(`/(etc|var/lib)/selinux/(tiny|final)`),
}

// Traits of these cases.
const (
	hiddenByLocal = "the policy's type is hidden"
	insideRange   = "inside a local range"
)

// inPolicy adds statements to the policy itself, and locally adds a record to that.
func (d *draft) inPolicy(statements string) { d.sh("echo %s >>$TOP/cases.cil", statements) }
func (d *draft) locally(command string)     { d.sh("echo %s >>$TOP/records", command) }

func selinuxCase(d *draft) {
	if d.chance(93) {
		d.write("config", d.text(some(d, 0, 4, pick(d, "SELINUX=enforcing", "SELINUX=disabled", "SELINUX= permissive "),
			pick(d, "SELINUXTYPE=tiny", "SELINUXTYPE=other"), "# SELINUX=permissive", "SETLOCALDEFS=0", "")...))
		d.sh("chmod " + pick(d, "644", "600") + " config")
	}
	d.Args["configfile"] = "$DIR/config"
	d.set("state", "enforcing", "permissive", "disabled")
	d.maybe(85, "policy", "tiny", "tiny", "tiny", "tiny", "other", "missing")
	d.maybe(5, "update_kernel_param", true)
}

func sebooleanCase(d *draft) {
	d.inPolicy("(boolean <id> " + pick(d, "true", "false") + ")")
	if d.chance(50) {
		d.locally("boolean -m " + pick(d, "--on", "--off") + " <id>")
	}
	d.set("name", "<id>", "<id>", "<id>", "<id>_missing")
	d.set("state", true, false, "on")
	d.maybe(85, "persistent", true)
	d.maybe(90, "ignore_selinux_state", true)
}

func seportCase(d *draft) {
	first := 2000 + int(d.Seed%3000)*20
	port, next, span := strconv.Itoa(first), strconv.Itoa(first+1), fmt.Sprintf("%d-%d", first+5, first+9)
	proto := pick(d, "tcp", "tcp", "udp")
	d.inPolicy("(type <id>_a) (type <id>_b) (typeattributeset port_type (<id>_a <id>_b))")
	policy, local := pick(d, "", "", "<id>_a", "<id>_b"), pick(d, "", "<id>_a", "<id>_b")
	verb := "-a"
	if policy != "" {
		d.inPolicy("(portcon tcp " + port + " (system_u object_r " + policy + " plain))")
		verb = "-m"
	}
	if local != "" {
		d.locally("port " + verb + " -p tcp -t " + local + " " + port)
	}
	if policy != "" && local != "" {
		d.mark(hiddenByLocal)
	}
	hasRange := d.chance(40)
	if hasRange {
		d.locally("port -a -p tcp -t <id>_a " + span)
	}
	d.Args["proto"] = proto
	d.set("ports", first, port, port+","+next, list{first, span}, list{span}, list{})
	if hasRange && d.chance(15) {
		d.Args["ports"] = first + 6
		d.mark(insideRange)
	}
	d.set("setype", "<id>_a", "<id>_a", "<id>_a", "<id>_b", "<id>_b", "<id>_missing")
	d.maybe(35, "state", "absent")
	d.flags(20, "local", "reload")
	d.maybe(95, "ignore_selinux_state", true)
}

func sefcontextCase(d *draft) {
	target := "/srv/<id>" + pick(d, "", "(/.*)?", `/a\.b`)
	d.Args["target"] = target
	verb := "-a"
	switch d.random.IntN(6) {
	case 0:
		d.inPolicy(`(filecon "` + target + `" any (system_u object_r web_t plain))`)
		if verb = "-m"; d.chance(50) {
			break
		}
		fallthrough
	case 1, 2:
		d.locally("fcontext " + verb + " -t " + pick(d, "web_t", "log_t") + pick(d, "", " -s staff_u", " -r s0:c1") + " " + target)
	case 3:
		d.locally("fcontext -a -f d -t web_t " + target)
	case 4:
		d.locally("fcontext -a -e /var/log " + target)
	}
	switch kind := d.random.IntN(10); {
	case kind < 6:
		d.set("setype", "web_t", "web_t", "log_t", "log_t", "missing_t")
		d.maybe(30, "ftype", "a", "d", "f")
		d.maybe(25, "seuser", "system_u", "staff_u")
		d.maybe(25, "selevel", "s0", "s0:c1")
	case kind < 9:
		d.set("substitute", "/var/log", "/srv/www")
	}
	d.maybe(35, "state", "absent")
	d.flags(20, "reload")
	d.maybe(95, "ignore_selinux_state", true)
}

var deliberateSELinuxDifferences = []exception{
	{
		"`selinux` with a `configfile` whose policy is not the host's", "selinux", outcomeRules,
		func(e evidence, f fault) bool {
			return f.rule == sameCheckFields || f.rule != sameState && !e.option("policy", "tiny") && (f.name == ".msg" || f.goes("changed", "ok"))
		},
	},
	{
		"`seport` for a port whose type in the policy is hidden by a local record", "seport", outcomeRules,
		func(e evidence, _ fault) bool { return e.is(hiddenByLocal) },
	},
	{
		"`seport` for a port inside a local range of the same type", "seport", outcomeRules,
		func(e evidence, _ fault) bool { return e.is(insideRange) && strings.HasSuffix(e.given("setype"), "_a") },
	},
	{
		"`--check` of removing a record, or changing a substitution, that is the policy's own", "seport sefcontext", []rule{sameCheckStatus},
		func(e evidence, f fault) bool { return e.option("state", "absent") && f.goes("changed", "failed") },
	},
}

var selinuxExceptions = []exception{
	{
		"Removing a local record uncovers the policy's own, which cannot be removed", "seport sefcontext", []rule{secondRunIsOK},
		func(e evidence, f fault) bool {
			return e.option("state", "absent") && e.startsBy(" -m ") && f.to == "failed"
		},
	},
}
