package all

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// actsThroughAFunction lists the files whose steps have an Apply function, and why those cannot be data.
var actsThroughAFunction = map[string]string{
	"commands/process.go":             "streams a command's output, or leaves it running",
	"commands/raw.go":                 "streams a command's output",
	"commands/script.go":              "streams a command's output",
	"control/control.go":              "changes the run, and no host",
	"control/pause.go":                "waits",
	"k8s/batch_steps.go":              "talks to an API server",
	"k8s/drain.go":                    "talks to an API server",
	"k8s/exec.go":                     "talks to an API server",
	"k8s/prune.go":                    "talks to an API server",
	"network/uri.go":                  "talks to a server",
	"network/wait_for.go":             "waits",
	"services/reboot.go":              "waits, and connects again",
	"services/wait_for_connection.go": "waits, and connects again",
	"windows/process.go":              "runs a command",
	"windows/service.go":              "works through PowerShell",
}

// testsCheckMode lists the files that ask whether the task is in check mode, and why they must. Any other module plans the
// same steps in both modes.
var testsCheckMode = map[string]string{
	"firewall/firewalld.go": "a real run leaves it to the command that changes a zone to find a broken file or rule",
	"k8s/helm_trial.go":     "a real run leaves it to the upgrade to find an object that the cluster cannot take",
	"k8s/batch.go":          "passes it on to the API server",
	"k8s/prune.go":          "passes it on to the API server, whose dry runs give the result",
	"network/get_url.go":    "as in Ansible, check mode asks the server with HEAD",
}

func readsCheck(node ast.Node) bool {
	field, ok := node.(*ast.SelectorExpr)
	return ok && field.Sel.Name == "Check"
}

func setsApply(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.KeyValueExpr:
		key, ok := node.Key.(*ast.Ident)
		return ok && key.Name == "Apply"
	case *ast.AssignStmt:
		for _, target := range node.Lhs {
			if field, ok := target.(*ast.SelectorExpr); ok && field.Sel.Name == "Apply" {
				return true
			}
		}
	}
	return false
}

func TestStepsAreDataUnlessListed(t *testing.T) {
	requireListed(t, actsThroughAFunction, setsApply, "a step with an Apply function", "give it Actions")
}

func TestModulesIgnoreCheckModeUnlessListed(t *testing.T) {
	requireListed(t, testsCheckMode, readsCheck, "a test of Task.Check", "use Step.DryRun, Step.Details, Plan.Predict, Plan.Finish or Task.Missing")
}

// requireListed requires that the modules' files with a matching node are exactly the listed ones.
func requireListed(t *testing.T, listed map[string]string, matches func(ast.Node) bool, what, remedy string) {
	families, _ := filepath.Glob("../*/*.go")
	shared, _ := filepath.Glob("../internal/*/*.go")
	found := map[string]bool{}
	for _, path := range append(families, shared...) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if matches(node) && !strings.HasSuffix(path, "_test.go") {
				found[strings.TrimPrefix(path, "../")] = true
			}
		}
	}
	for name := range found {
		if listed[name] == "" {
			t.Errorf("%s has %s; %s, or list it with the reason", name, what, remedy)
		}
	}
	for name := range listed {
		if !found[name] {
			t.Errorf("%s no longer has %s; take it off the list", name, what)
		}
	}
}
