// Package change describes, as data, what a step of a module's plan acts on and how it gets there.
package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Kind is a kind of thing that a step can act on.
type Kind string

// The kinds of subject.
const (
	// File is anything at a path: a file, a folder or a link.
	File    Kind = "file"
	Package Kind = "package"
	// Unit is a service, or another unit of the host's service manager.
	Unit  Kind = "unit"
	User  Kind = "user"
	Group Kind = "group"
	// Mount is named by its mount point.
	Mount Kind = "mount"
	// Object is a Kubernetes object.
	Object Kind = "object"
	// Setting is a named piece of the system's state that is none of the above, such as the host name or a sysctl value.
	Setting Kind = "setting"
	// Opaque is a command or request whose effect goplay cannot know.
	Opaque Kind = "command"
)

// Subject is what a step acts on. The name holds no secret.
type Subject struct {
	Kind Kind
	Name string
}

// PackageLists are apt's. Their age decides whether they are updated, so no plan can hold a run to that.
var PackageLists = Subject{Kind: Setting, Name: "apt's package lists"}

// State holds the properties of a subject that a step cares about, such as "mode" or "version". Except for those of a
// command, values hold no secret.
type State map[string]string

// Presence is the property that says whether a subject exists. It is Present or Absent.
const (
	Presence = "state"
	Present  = "present"
	Absent   = "absent"
)

// The properties of a File. Its Type is "file", "directory" or "link", and its Mode is octal. Owner and OwningGroup are
// names or numbers. OwningGroup is also the primary group of a User.
const (
	Type        = "type"
	Mode        = "mode"
	Owner       = "owner"
	OwningGroup = "group"
	Target      = "target"
	Size        = "size"
)

// The properties of a Package.
const (
	// Version is left out if the tool chooses it. It is "latest" if only the tool knows the newest one.
	Version = "version"
	// Manager is "pip" for a Python package, whose Version may be a range. It is left out for the system's own packages.
	Manager = "manager"
	// Environment is the folder of a Python package's virtual environment, if it has one.
	Environment = "environment"
	// Selection is dpkg's, such as "hold". Mark is apt's "auto" or "manual".
	Selection = "selection"
	Mark      = "mark"
)

// The properties of a Unit.
const (
	// Enabled is wanted as "enabled" or "disabled", and Active as "active" or "inactive". Both are observed in systemd's words.
	Enabled = "enabled"
	Active  = "active"
	// Masked is "true" or "false".
	Masked = "masked"
	// Restarted and Reloaded are "true" in a step that restarts or reloads the unit.
	Restarted = "restarted"
	Reloaded  = "reloaded"
)

// The properties of a User and of a Group. A property that the host chooses for a new account is left out.
const (
	UID = "uid"
	GID = "gid"
	// Groups lists all of a user's other groups, sorted and with commas between them.
	Groups  = "groups"
	Home    = "home"
	Shell   = "shell"
	Comment = "comment"
	// System and CreateHome are "true" or "false". Only a step that creates the account has them.
	System     = "system"
	CreateHome = "create_home"
	// Skeleton and Umask are properties of a home folder that a step makes. It is a copy of the folder Skeleton.
	Skeleton = "skeleton"
	Umask    = "umask"
	// Password says only that the hash changes. It never holds the hash.
	Password = "password"
)

// The properties of a Mount. Its options are left out, since they may hold a password. A mount that shows a new, empty
// folder has that folder's Mode. A home folder that is moved has a Source too.
const (
	Source = "src"
	FSType = "fstype"
)

// The properties of a command, which is an Opaque subject.
const (
	// CommandLine may hold whatever secret the task's arguments hold, and so may Input.
	CommandLine = "command"
	Input       = "stdin"
	Folder      = "chdir"
	// Creates and Removes are the paths that the task says the command makes and removes.
	Creates = "creates"
	Removes = "removes"
)

// OfCommand returns the wanted state of a step that runs a user's command.
func OfCommand(line, folder, creates, removes string) State {
	state := State{CommandLine: line, Folder: folder, Creates: creates, Removes: removes}
	maps.DeleteFunc(state, func(_, text string) bool { return text == "" })
	return state
}

// Content is the property that a Reviewer gives the SHA-1 of a file's content, or of a tool's input. The step of an
// Object has its own digests there.
const Content = "content"

// Random is the wanted Content of a file that each run would fill differently, such as a new key. It gets no digest.
const Random = "random"

// Value is the property of a Setting that has a single value, such as a sysctl.
const Value = "value"

// Reason says how the observed state differs from the wanted one, as in "/etc/motd: mode 0644, wanted 0600". It is
// empty if no property of wanted differs, or if the subject was not observed.
func Reason(subject Subject, observed, wanted State) string {
	switch was, wants := observed[Presence], wanted[Presence]; {
	case observed == nil:
		return ""
	case was == Absent && wants != Absent && subject.Kind == Package:
		return subject.Name + " is not installed"
	case was == Absent && wants != Absent:
		return subject.Name + " does not exist"
	case was != Absent && wants == Absent:
		return subject.Name + " exists, wanted absent"
	}
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if observed[name] != wanted[name] {
			differences = append(differences, name+" "+cmp.Or(observed[name], "not set")+", wanted "+cmp.Or(wanted[name], "none"))
		}
	}
	if differences == nil {
		return ""
	}
	return subject.Name + ": " + strings.Join(differences, "; ")
}
