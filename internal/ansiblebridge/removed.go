package ansiblebridge

import (
	_ "embed"
	"errors"
	"strings"

	"goplay/internal/diag"
)

// removedModules has a line for each module that Ansible or one of its collections has removed: the collection, the module,
// and what to use instead, if that is known.
//
//go:embed removed_modules.txt
var removedModules string

var (
	errRemoved  = errors.New("has been removed")
	errUnusable = errors.New("cannot be used")
)

// NamesCause reports whether an error's message says more than that something is missing.
func NamesCause(err error) bool {
	return errors.Is(err, errRelease) || errors.Is(err, errRemoved) || errors.Is(err, errUnusable)
}

// Removed returns the error for the name of a module that Ansible has removed, and nil for any other name.
func Removed(name string) *diag.Error {
	short := strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
	for line := range strings.Lines(removedModules) {
		words := strings.Fields(line)
		if words[0] == "#" || short != words[1] && name != words[0]+"."+words[1] {
			continue
		}
		if words[0] == "ansible.builtin" {
			words[0] = "Ansible"
		}
		err := diag.Errorf(diag.Unsupported, diag.Pos{}, "the module %s %w from %s", name, errRemoved, words[0])
		if err.Hint = "replace the task, or install an older release of " + words[0]; len(words) > 2 {
			err.Hint = "use " + words[2] + " instead"
		}
		return err
	}
	return nil
}

// notSupplied words the helper's error about a module or plugin. One that was removed, or cannot be imported, is not just missing.
func notSupplied(kind, name string, err error) *diag.Error {
	const unimportable = "cannot be imported: "
	switch text := err.Error(); {
	case strings.Contains(text, "has been removed"):
		return diag.Errorf(diag.Unsupported, diag.Pos{}, "the %s %s has been removed", kind, name).WithHint("Ansible says: " + text)
	case strings.Contains(text, unimportable):
		failure := diag.Errorf(diag.Unsupported, diag.Pos{}, "the %s %s %w, since %s", kind, name, errUnusable, text)
		if strings.Contains(text, "No module named") {
			failure.Hint = "install that library for the Python that runs Ansible on this machine; ansible --version names it"
		}
		return failure
	}
	return cannotAsk(kind+" "+name, supplyError(err))
}
