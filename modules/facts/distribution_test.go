package facts

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"goplay/internal/value"
)

// Each archive holds a system's release files, and what ansible-core 2.20.3 reported on a machine that had them.
func TestDistributions(t *testing.T) {
	paths, _ := filepath.Glob("testdata/distributions/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no archives")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := parseSnapshot("", "")
			s.uname.system = "Linux"
			for _, file := range archive.Files {
				s.files["/"+file.Name], s.paths["/"+file.Name] = string(file.Data), true
			}
			want, err := value.ParseJSON(s.files["/expected"])
			if err != nil {
				t.Fatal(err)
			}
			got := value.NewMap()
			distributionFacts(s, got)
			for name, fact := range want.(*value.Map).All() {
				name := strings.TrimPrefix(name.(string), "ansible_")
				if !value.Equal(got.Value(name), fact) {
					t.Errorf("%s is %s, want %s", name, value.Repr(got.Value(name)), value.Repr(fact))
				}
				got.Delete(name)
			}
			if got.Len() > 0 {
				t.Errorf("Ansible does not report %s", value.Repr(got))
			}
		})
	}
}
