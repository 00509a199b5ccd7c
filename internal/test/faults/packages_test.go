package faults

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"goplay/internal/test/testenv"
)

// slowPackage offers the package $name. Its configuration goes on printing until the file /srv/$name.go appears.
const slowPackage = `set -e; mkdir -p /srv/$name/DEBIAN; cd /srv
printf '%s\n' "Package: $name" 'Version: 1' 'Architecture: all' 'Maintainer: Nobody' 'Description: test' >$name/DEBIAN/control
printf '%s\n' '#!/bin/sh -e' ": >/srv/$name.began" "until [ -e /srv/$name.go ]; do echo working; sleep 0.1; done" 'echo done' >$name/DEBIAN/postinst
chmod 755 $name/DEBIAN/postinst
dpkg-deb -b $name
{ cat $name/DEBIAN/control; echo "Filename: ./$name.deb"; stat -c 'Size: %s' $name.deb; sha256sum <$name.deb | sed 's/^/SHA256: /; s/ *-$//'; } >Packages
echo 'deb [trusted=yes] file:/srv ./' >/etc/apt/sources.list
apt-get -qq update`

func TestStoppingAptLeavesDpkgConfigured(t *testing.T) {
	t.Parallel()
	box := testenv.Machine(t, testenv.MachineOptions{})
	inventory, err := os.ReadFile(box.Inventory)
	if err != nil {
		t.Fatal(err)
	}
	for _, stop := range []struct {
		name, keywords string
		signal         syscall.Signal
		code           int
	}{
		{"interrupted", "become: true", syscall.SIGINT, 99},
		{"interrupted-as-root", "vars: {ansible_user: root}", syscall.SIGINT, 99},
		{"killed", "become: true", syscall.SIGKILL, -1},
		// Before this time is up, a busy machine must log in and bring apt as far as the package's script.
		{"timed-out", "become: true, timeout: 20", 0, 2},
	} {
		t.Run(stop.name, func(t *testing.T) {
			if stop.name != "interrupted" {
				testenv.SkipIfQuick(t)
			}
			box.Run(t, "name="+stop.name+"; "+slowPackage)
			p := newProject(t, &testenv.Server{Config: box.SSHConfig}, fmt.Sprintf("\n- {apt: {name: %s}, %s}", stop.name, stop.keywords))
			p.write("hosts.ini", string(inventory))
			r, marker := p.start(), box.Root+"/srv/"+stop.name
			p.eventually("dpkg configures the package", func() bool {
				_, err := os.Stat(marker + ".began")
				return err == nil
			})
			if stop.signal != 0 {
				p.must(r.Process.Signal(stop.signal))
			}
			p.finish(r, stop.code)
			if stop.signal != syscall.SIGKILL && !strings.Contains(r.output.String(), "is left to finish") {
				t.Errorf("the output does not say that apt is still at work:\n%s", &r.output)
			}
			// Other commands get KILL after a grace period, which apt must outlast too.
			box.Run(t, "sleep 4; pgrep -x dpkg")
			p.must(os.WriteFile(marker+".go", nil, 0o600))
			p.eventually("apt has ended", func() bool { return box.Run(t, "pgrep -x 'apt-get|dpkg' || :") == "" })
			if got := box.Run(t, "dpkg --audit; dpkg-query -W -f '${Status}' "+stop.name); got != "install ok installed" {
				t.Errorf("dpkg says %q", got)
			}
		})
	}
}
