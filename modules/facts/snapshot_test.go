package facts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"goplay/internal/host/transport"
	"goplay/internal/value"
)

const testMark = "##"

func describe(output string) *value.Map {
	s := parseSnapshot("\n"+output, testMark)
	s.account, s.uname = &transport.Account{}, parseUname(s.sections["uname"])
	facts := value.NewMap()
	for _, g := range groups {
		g.collect(s, facts)
	}
	return facts
}

func lookUp(facts *value.Map, path string) any {
	var v any = facts
	for name := range strings.SplitSeq(path, ".") {
		if list, ok := v.([]any); ok && number(name) < len(list) {
			v = list[number(name)]
		} else if m, ok := v.(*value.Map); ok {
			v = m.Value(name)
		} else {
			return nil
		}
	}
	return v
}

func readServer(t testing.TB) string {
	data, err := os.ReadFile(filepath.Join("testdata", "server.txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// The snapshot is made up, to have the parts that a machine for tests lacks.
func TestAServerWithManyParts(t *testing.T) {
	facts := describe(readServer(t))
	for _, line := range lines(`
		hostname 'db1'
		fqdn 'db1.example.org'
		domain 'example.org'
		kernel_version '#1 SMP Mon Jan 1'
		date_time.iso8601_micro '2023-01-01T02:00:00.000012Z'
		date_time.iso8601_basic '20221231T223000000012'
		date_time.weeknumber '52'
		date_time.tz_dst 'NDT'
		python.version_info [3, 13, 0, 'candidate', 2]
		selinux {'status': 'enabled', 'policyvers': 33, 'config_mode': 'enforcing', 'mode': 'permissive', 'type': 'targeted'}
		pkg_mgr 'dnf5'
		service_mgr 'systemd'
		cmdline {'ro': True, 'console': 'ttyS0', 'note': 'a b'}
		proc_cmdline.console ['tty0', 'ttyS0']
		dns {'nameservers': ['10.0.0.53'], 'search': ['a', 'b'], 'options': {'ndots': '2', 'rotate': True}}
		virtualization_type 'VMware'
		form_factor 'Rack Mount Chassis'
		processor_count 2
		processor_cores 1
		processor_threads_per_core 2
		processor_vcpus 4
		processor_nproc 3
		devices.sda.size '20.00 GB'
		devices.sda.host 'SATA controller: Example'
		devices.sda.scheduler_mode 'bfq'
		devices.sda.partitions.sda1.holders ['vg-root']
		devices.sda.links.ids ['wwn-0x5000']
		device_links.masters {'sda1': ['dm-0']}
		lvm.vgs.vg {'size_g': '20.00', 'free_g': '1.00', 'num_lvs': '1', 'num_pvs': '1'}
		mounts.0.uuid '1111'
		mounts.0.size_available 163840
		mounts.1.mount '/mnt/a b'
		mounts.1.size_total None
		mounts.2 None
		interfaces ['br-lan', 'eth0', 'br-lan_1']
		br-lan.interfaces ['eth0']
		br-lan.ipv4_secondaries.0.address '10.0.0.3'
		br-lan_1.ipv4_secondaries.0.netmask '255.255.252.0'
		eth0.module 'e1000'
		eth0.promisc True
		default_ipv4.network '10.0.0.0'
		default_ipv4.type 'bridge'
		default_ipv6 {}
		all_ipv4_addresses ['10.0.0.2', '10.0.0.3']`) {
		path, want, _ := strings.Cut(line, " ")
		if got := value.Repr(lookUp(facts, path)); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func FuzzSnapshot(f *testing.F) {
	f.Add(readServer(f))
	f.Add("## local /a.fact\n[DEFAULT]\na=1\n[b]\n c: 2\n  3\n\n## end\n")
	f.Fuzz(func(t *testing.T, output string) {
		if facts := describe(output); value.Str(facts.Value("os_family")) == "None" && !strings.Contains(output, "None") {
			t.Error("no os_family")
		}
	})
}

func TestTheScriptGathersEveryGroup(t *testing.T) {
	for i, g := range groups {
		if g.name != "env" && !strings.Contains(snapshotScript, "\ngather_"+g.name+"() {") && !strings.Contains(snapshotScript, "wanted "+g.name) {
			t.Errorf("snapshot.sh has neither gather_%s nor a program for it", g.name)
		}
		for need := range strings.FieldsSeq(g.needs) {
			if !slices.ContainsFunc(groups[:i], func(earlier group) bool { return earlier.name == need }) {
				t.Errorf("%s comes before %s, which it needs", g.name, need)
			}
		}
	}
}
