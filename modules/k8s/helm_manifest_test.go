package k8s

import "testing"

func TestOnlySteadyDifferencesCount(t *testing.T) {
	object := func(name, spec string) string {
		return "---\n# Source: c/templates/a.yaml\n{kind: Pod, metadata: {name: " + name + "}, spec: " + spec + "}\n"
	}
	for name, test := range map[string]struct {
		stored, first, second string
		changes               int
	}{
		"random field":            {object("a", "{x: 1}"), object("a", "{x: 2}"), object("a", "{x: 3}"), 0},
		"edit beside it":          {object("a", "{x: 1, z: 1}"), object("a", "{x: 2, z: 2}"), object("a", "{x: 3, z: 2}"), 1},
		"new random field":        {object("a", "{}"), object("a", "{x: 2}"), object("a", "{x: 3}"), 1},
		"random name":             {object("a", "{}"), object("b", "{}"), object("c", "{}"), 0},
		"random entry":            {object("a", "[1, 5]"), object("a", "[2, 5]"), object("a", "[3, 5]"), 0},
		"entry added beside it":   {object("a", "[1]"), object("a", "[2, 5]"), object("a", "[3, 5]"), 1},
		"removed field":           {object("a", "{x: 1}"), object("a", "{}"), object("a", "{}"), 1},
		"field only for upgrades": {object("a", "{}"), object("a", "{x: 1}"), object("a", "{}"), 0},
		"field only for installs": {object("a", "{x: 1}"), object("a", "{}"), object("a", "{x: 1}"), 0},
		"only for upgrades":       {"", object("a", "{}"), "", 0},
		"only for installs":       {object("a", "{}"), "", object("a", "{}"), 0},
		"new object":              {"", object("a", "{x: 1}"), object("a", "{x: 2}"), 1},
		"removed object":          {object("a", "{}"), "", "", 1},
	} {
		stored := parseRendering(test.stored)
		if got := stored.changesTo(parseRendering(test.first).steadied(parseRendering(test.second), stored)); len(got) != test.changes {
			t.Errorf("%s: %d changes, wanted %d", name, len(got), test.changes)
		}
	}
}

func FuzzRendering(f *testing.F) {
	f.Add("Pulled: x\n---\n# Source: a\nkind: List\nitems: [{kind: Secret, data: {a: b}}]\n---\n: [")
	f.Fuzz(func(_ *testing.T, text string) {
		objects := parseRendering(text)
		for _, one := range (rendering{}).changesTo(objects.steadied(objects, nil)) {
			one.diff()
		}
	})
}
