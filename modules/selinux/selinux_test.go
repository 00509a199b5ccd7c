package selinux

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// recorded returns lines that Debian 12's tools wrote for its own policy.
func recorded(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestListedPorts(t *testing.T) {
	listing := recorded(t, "ports.txt")
	for _, test := range []struct {
		protocol string
		ports    portRange
		want     []string
	}{
		{"tcp", portRange{22, 22}, []string{"ssh_port_t"}},
		{"udp", portRange{22, 22}, nil},
		{"tcp", portRange{443, 443}, []string{"http_port_t"}},
		{"tcp", portRange{1024, 65535}, []string{"unreserved_port_t"}},
		{"tcp", portRange{1024, 1024}, nil},
	} {
		if got := listedPorts(listing, test.protocol)[test.ports]; !slices.Equal(got, test.want) {
			t.Errorf("%s/%s has the types %q, want %q", test.protocol, test.ports, got, test.want)
		}
	}
}

func TestListedBooleans(t *testing.T) {
	listing := recorded(t, "booleans.txt")
	// The first is on only until a reboot, and the second only after one.
	for name, want := range map[string]string{"allow_execheap": "off", "authlogin_pam": "on", "allow_exec": ""} {
		if got := listedBoolean(listing, name); got != want {
			t.Errorf("%s is %q at boot, want %q", name, got, want)
		}
	}
}

func TestOutputThatEndsEarlyIsNoEmptyStore(t *testing.T) {
	for _, text := range []string{"", "mode:enforcing\nstore:/var/lib/selinux/a/active\n", "mode:enforcing\n/a/file_contexts:/end:"} {
		if found, err := parseFindings(text); err == nil {
			t.Errorf("%q was read as %v", text, found)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("# SELINUX=x\r\nSELINUX=enforcing\nSELINUXTYPE=a\n selinuxtype= b")
	f.Fuzz(func(t *testing.T, text string) {
		edited := assign(text, modeKey, disabled)
		if configuredMode(edited) != disabled || configuredPolicy(edited) != configuredPolicy(text) {
			t.Errorf("setting the mode in %q gives %q", text, edited)
		}
		edited = assign(text, policyKey, "mls")
		if configuredPolicy(edited) != "mls" || configuredMode(edited) != configuredMode(text) {
			t.Errorf("setting the policy in %q gives %q", text, edited)
		}
	})
}

func FuzzPortRange(f *testing.F) {
	for _, text := range []string{"80", "1 - 65535", "90-80", "65536", "-1", "80\nport -D"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parsePortRange(text)
		if again, _ := parsePortRange(r.String()); err == nil && (again != r || r.low > r.high || r.high > 65535) {
			t.Errorf("%q is read as %v, and that as %v", text, r, again)
		}
	})
}

func FuzzHostOutput(f *testing.F) {
	f.Add("portcon tcp 80 - 90 u:r:t:s0:c1\n/a -d <<none>>\na=1\nargs=\"ro selinux=0\"\na (on   ,  off)\nt tcp 1, 2-3\nend:")
	f.Fuzz(func(_ *testing.T, text string) {
		lines := strings.Split(text, "\n")
		_, _ = parseFindings(text)
		_, _ = parseLocalPorts(lines, "tcp")
		_ = parseLabel(lookUp(lines, "/a", "-d")).String()
		_, _, _, _ = listedPorts(text, "tcp"), listedBoolean(text, "a"), localBoolean(lines, "a"), kernelsState(text)
	})
}
