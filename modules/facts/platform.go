package facts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

var intel32 = lazy.Regexp(`^i[3-6]86`)

func platformFacts(s *snapshot, facts *value.Map) {
	u := s.uname
	hostname, _, _ := strings.Cut(u.node, ".")
	fqdn := s.fqdn()
	_, domain, _ := strings.Cut(fqdn, ".")
	architecture, bits := u.machine, s.userspaceBits()
	if intel32().MatchString(u.machine) {
		architecture = "i386"
	}
	add(facts, "system", u.system, "kernel", u.release, "kernel_version", u.version, "machine", u.machine,
		"fqdn", fqdn, "hostname", hostname, "nodename", u.node, "domain", domain,
		"userspace_bits", bits, "architecture", architecture)
	if architecture == "x86_64" || architecture == "i386" {
		facts.Set("userspace_architecture", map[string]string{"64": "x86_64", "32": "i386"}[bits])
	}
	if m := pythonVersion().FindStringSubmatch(s.sections["python"]); m != nil {
		facts.Set("python_version", m[1])
	}
	addText(facts, "machine_id", field(cmp.Or(s.file("/var/lib/dbus/machine-id"), s.file("/etc/machine-id")), 0))
}

// fqdn returns the first name of the host's own address that contains a dot.
func (s *snapshot) fqdn() string {
	first, _, _ := strings.Cut(s.sections["names"], "\n")
	names := strings.Fields(first)
	if len(names) < 2 {
		return s.uname.node
	}
	return names[1+max(0, slices.IndexFunc(names[1:], func(name string) bool { return strings.Contains(name, ".") }))]
}

// userspaceBits detects 32-bit programs on a 64-bit kernel, as on a Raspberry Pi, by looking for their loader.
func (s *snapshot) userspaceBits() string {
	only32 := (s.paths["/lib/ld-linux.so.2"] || s.paths["/lib/ld-linux-armhf.so.3"]) &&
		!s.paths["/lib64/ld-linux-x86-64.so.2"] && !s.paths["/lib/ld-linux-aarch64.so.1"]
	if only32 || !strings.Contains(s.uname.machine, "64") && s.uname.machine != "s390x" {
		return "32"
	}
	return "64"
}

var pythonVersion = lazy.Regexp(`Python ((\d+)\.(\d+)\.(\d+)(a|b|rc)?(\d*)\S*)`)

func pythonFacts(s *snapshot, facts *value.Map) {
	executable, said, _ := strings.Cut(s.sections["python"], "\n")
	m := pythonVersion().FindStringSubmatch(said)
	if m == nil {
		return
	}
	major, minor, micro, serial := number(m[2]), number(m[3]), number(m[4]), number(m[6])
	level := map[string]string{"": "final", "a": "alpha", "b": "beta", "rc": "candidate"}[m[5]]
	kind := "cpython"
	if strings.Contains(said, "PyPy") {
		kind = "pypy"
	}
	facts.Set("python", value.NewMap(
		"version", value.NewMap("major", major, "minor", minor, "micro", micro, "releaselevel", level, "serial", serial),
		"version_info", []any{major, minor, micro, level, serial},
		"executable", executable, "has_sslcontext", true, "type", kind))
	if !s.pythonChosen {
		facts.Set("discovered_interpreter_python", executable)
	}
}

func loginName(account *transport.Account) string {
	return cmp.Or(account.Env["LOGNAME"], account.Env["USER"], account.User)
}

func userFacts(s *snapshot, facts *value.Map) {
	a := s.account
	first, _, _ := strings.Cut(s.sections["passwd"], "\n")
	uid, gid, gecos, home, shell := a.UID, a.GID, "", a.Home, a.Env["SHELL"]
	if entry := strings.Split(first, ":"); len(entry) == 7 {
		uid, gid, gecos, home, shell = number(entry[2]), number(entry[3]), entry[4], entry[5], entry[6]
	}
	add(facts, "user_id", loginName(a), "user_uid", uid, "user_gid", gid, "user_gecos", gecos, "user_dir", home,
		"user_shell", shell, "real_user_id", a.UID, "effective_user_id", a.UID, "real_group_id", a.GID, "effective_group_id", a.GID)
}

func envFacts(s *snapshot, facts *value.Map) {
	env := value.NewMap()
	for _, name := range slices.Sorted(maps.Keys(s.account.Env)) {
		env.Set(name, s.account.Env[name])
	}
	facts.Set("env", env)
}

func dateFacts(s *snapshot, facts *value.Map) {
	first, seasons, _ := strings.Cut(s.sections["date"], "\n")
	epoch, offset, zone := field(first, 0), field(first, 3), field(first, 4)
	now := time.Unix(int64(number(epoch)), int64(number(field(first, 1)))).In(time.FixedZone(zone, offsetSeconds(offset)))
	summerZone := zone
	if january, july := field(seasons, 0), field(seasons, 2); offsetSeconds(january) > offsetSeconds(july) {
		summerZone = field(seasons, 1)
	} else if july != "" {
		summerZone = field(seasons, 3)
	}
	facts.Set("date_time", dateTime(now, zone, summerZone))
}

func dateTime(now time.Time, zone, summerZone string) *value.Map {
	epoch := fmt.Sprint(now.Unix())
	// Weeks start on Monday, and the days before the year's first Monday are week 0.
	week := (now.YearDay() + 6 - (int(now.Weekday())+6)%7) / 7
	return value.NewMap(
		"year", now.Format("2006"), "month", now.Format("01"), "weekday", now.Weekday().String(),
		"weekday_number", fmt.Sprint(int(now.Weekday())), "weeknumber", fmt.Sprintf("%02d", week), "day", now.Format("02"),
		"hour", now.Format("15"), "minute", now.Format("04"), "second", now.Format("05"), "epoch", epoch, "epoch_int", epoch,
		"date", now.Format(time.DateOnly), "time", now.Format(time.TimeOnly),
		"iso8601_micro", now.UTC().Format("2006-01-02T15:04:05.000000Z"), "iso8601", now.UTC().Format(time.RFC3339),
		"iso8601_basic", fmt.Sprintf("%s%06d", now.Format("20060102T150405"), now.Nanosecond()/1000),
		"iso8601_basic_short", now.Format("20060102T150405"), "tz", zone, "tz_dst", summerZone, "tz_offset", now.Format("-0700"))
}

// offsetSeconds reads a zone's offset, such as "-0330".
func offsetSeconds(offset string) int {
	n := number(offset)
	return n/100*3600 + n%100*60
}
