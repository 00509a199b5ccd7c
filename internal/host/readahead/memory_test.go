package readahead

import (
	"testing"
	"time"
)

func TestASlowHostGetsNarrowerSurveys(t *testing.T) {
	var m Memory
	for _, step := range []struct {
		what   string
		asking int
		took   time.Duration
		want   int
	}{
		{"a few questions over a slow network", 3, life / 2, widest},
		{"a full survey that expired on its way", widest, 2 * life, 42},
		{"one that is just in time", 42, life * 2 / 3, 42},
		{"one that takes very long", 42, 100 * life, narrowest},
		{"a quick one", narrowest, life / 100, widest},
	} {
		m.noteSurvey(step.asking, step.took)
		m.noteUse(&reading{})
		if got := m.width(); got != step.want {
			t.Errorf("after %s, the width is %d, want %d", step.what, got, step.want)
		}
	}
}
