package facts

import (
	"os/exec"
	"strings"
	"testing"

	"goplay/internal/test/testenv"
	"goplay/internal/value"
)

func TestBusyBoxSeesTheSameHost(t *testing.T) {
	busybox, tools := testenv.Need(t, "busybox", "busybox"), t.TempDir()
	testenv.Need(t, "ip", "iproute2")
	if out, err := exec.Command(busybox, "--install", "-s", tools).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	gather := func(shell, path string) *value.Map {
		cmd := exec.Command(shell, "-c", compactScript(), "setup", testMark, "platform distribution date_time user hardware network", "", "10", "", "", "")
		cmd.Env = []string{"PATH=" + path, "TZ=EST5EDT"}
		var answers strings.Builder
		cmd.Stderr = &answers
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return describe(string(out) + answers.String())
	}
	want, got := gather("/bin/sh", "/usr/bin:/bin"), gather(tools+"/sh", tools)
	for path := range strings.FieldsSeq(`system kernel_version distribution_version date_time.tz_dst user_dir memtotal_mb processor
		lo.ipv4 locally_reachable_ips.ipv4.0`) {
		if want, got := lookUp(want, path), lookUp(got, path); want == nil || !value.Equal(got, want) {
			t.Errorf("%s is %s, want %s", path, value.Repr(got), value.Repr(want))
		}
	}
	for _, path := range []string{"default_ipv4", "all_ipv4_addresses", "devices", "mounts.0.size_total"} {
		if want, got := lookUp(want, path), lookUp(got, path); !value.Equal(got, want) {
			t.Errorf("%s is %s, want %s", path, value.Repr(got), value.Repr(want))
		}
	}
	if zone := lookUp(got, "date_time.tz_dst"); zone != "EDT" {
		t.Errorf("summer time is %v", zone)
	}
}
