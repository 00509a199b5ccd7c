package hostfile

import "testing"

func TestResolveMode(t *testing.T) {
	for _, test := range []struct {
		mode          any
		current, want uint32
		isDir         bool
	}{
		{0o644, 0, 0o644, false},
		{"644", 0, 0o644, false},
		{"0o2750", 0, 0o2750, true},
		{"u=rw,go=r", 0o7777, 0o644, false},
		{"a+X", 0o644, 0o644, false},
		{"a+X", 0o744, 0o755, false},
		{"a+X", 0o600, 0o711, true},
		{"+w", 0o444, 0o644, false},
		{"g=u,o=", 0o704, 0o770, false},
		{"u+s,g+s,o+t", 0o755, 0o7755, true},
		{"go-w+r", 0o622, 0o644, false},
	} {
		if got, err := ResolveMode(test.mode, test.current, test.isDir, 0o022); got != test.want || err != nil {
			t.Errorf("%v on %o: got %o, %v; want %o", test.mode, test.current, got, err, test.want)
		}
	}
	for _, mode := range []any{"rwx", "u=q", "z+x", "0888", "17777", "u+x,", -1, 1.5, true} {
		if _, err := ResolveMode(mode, 0, false, 0); err == nil {
			t.Errorf("%v was accepted", mode)
		}
	}
}

func FuzzResolveMode(f *testing.F) {
	f.Add("u=rwX,go-w+s", uint32(0o644))
	f.Fuzz(func(t *testing.T, mode string, current uint32) {
		if got, _ := ResolveMode(mode, current&allPermissions, false, 0o022); got > allPermissions {
			t.Errorf("%q gave %o", mode, got)
		}
	})
}

func TestFlagChanges(t *testing.T) {
	for _, test := range [][4]string{{"e", "+i", "i", ""}, {"ie", "+i", "", ""}, {"ie", "-ia", "", "i"}, {"ae", "=i", "i", "a"}, {"ie", "i", "", ""}} {
		if add, remove := flagChanges(test[0], test[1]); add != test[2] || remove != test[3] {
			t.Errorf("%s on %s: got +%s -%s", test[1], test[0], add, remove)
		}
	}
}

func TestDirKeepsDots(t *testing.T) {
	for path, want := range map[string]string{"a": ".", "/a": "/", "/": "/", "a/../b/": "a/..", "a//b": "a"} {
		if got := Dir(path); got != want {
			t.Errorf("Dir(%q) = %q, want %q", path, got, want)
		}
	}
}
