package all

import (
	"flag"
	"os"
	"testing"

	"goplay/modules"
	"goplay/modules/manual"
)

var update = flag.Bool("update", false, "rewrite docs/modules.md from the modules' declarations")

func TestManualIsCurrent(t *testing.T) {
	const path = "../../docs/modules.md"
	want := manual.Markdown(Registry())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if have, err := os.ReadFile(path); err != nil || string(have) != want {
		t.Errorf("docs/modules.md is out of date: run go test ./modules/all -update (read error: %v)", err)
	}
}

func TestEveryModuleAndOptionIsDescribed(t *testing.T) {
	var check func(module string, options []modules.Option)
	check = func(module string, options []modules.Option) {
		for _, option := range options {
			if option.Doc == "" && !option.Unsupported {
				t.Errorf("%s: the option %s has no doc tag", module, option.Name)
			}
			check(module, option.SubOptions)
		}
	}
	for _, definition := range Registry().All() {
		if definition.Summary == "" {
			t.Errorf("%s has no summary", definition.Name)
		}
		check(definition.Name, definition.Options())
	}
}
