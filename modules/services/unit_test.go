package services

import (
	"fmt"
	"testing"

	"goplay/internal/host/hostcmd"
)

func TestOneUnitIsPickedFromSeveral(t *testing.T) {
	const described = ":a\x00name=a\n\n\n\x00any:b\x00name=b\n\n\n\x00off:alias\x00name=c\n\nId=c\n\x00"
	for _, test := range []struct{ name, stdout, stderr, wanted, id string }{
		{"alone", ":a\x00name=a\n\nId=a\n\x00", "a complaint", ":a", "a"},
		{"first", described + "Id=a\n\nId=b\n\nId=alias", "", ":a", "a"},
		{"second", described + "Id=a\n\nId=b\n\nId=alias", "", "any:b", "b"},
		{"with properties of its own", described + "Id=a\n\nId=b\n\nId=alias", "", "off:alias", "c"},
		{"after a value with an empty line", described + "Id=a\nExecStart={ x\n\ny }\n\nId=b\n\nId=alias", "", "any:b", ""},
		{"with somebody's complaint", described + "Id=a\n\nId=b\n\nId=alias", "a complaint", ":a", ""},
		{"without output", "", "", ":a", ""},
	} {
		own, ok := pickUnit(hostcmd.Output{Stdout: test.stdout, Stderr: test.stderr}, test.wanted)
		if got := readUnit(hostcmd.Output{Stdout: own}, true).property("Id"); got != test.id || ok != (test.id != "") {
			t.Errorf("%s: got the unit %q, %t", test.name, got, ok)
		}
	}
}

func TestRestartsDoNotCrowdOutTheCause(t *testing.T) {
	journal := "bad directive in line 7\n"
	for attempt := range 20 {
		journal += fmt.Sprintf("Failed to start a.service.\na.service: Scheduled restart job, restart counter is at %d.\n", attempt)
	}
	const want = "bad directive in line 7\nFailed to start a.service.\na.service: Scheduled restart job, restart counter is at 19.\n"
	if got := withoutRepeats(journal); got != want {
		t.Errorf("got:\n%s", got)
	}
}
