package system

import (
	"testing"

	"goplay/internal/host/transport"
)

func TestOnlyACleanZoneNameIsSettledByFiles(t *testing.T) {
	// timedatectl reports the clean name, so only it can tell what another spelling comes to.
	for name, want := range map[string]bool{"Europe/Oslo": true, "Europe//Oslo": false, "./Europe/Oslo": false} {
		file := transport.File{Exists: true, Content: []byte(name + "\n")}
		m := timezone{Name: name}
		if got := m.isSetInFiles(file, transport.File{}, "same=yes\nlink="+zoneFolder+name+"\n"); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
