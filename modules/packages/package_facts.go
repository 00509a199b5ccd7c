package packages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var packageFactsDefinition = modules.Definition{
	Name:      "ansible.builtin.package_facts",
	Traits:    event.GivesFacts,
	Summary:   "Lists the installed packages in ansible_facts.packages.",
	Notes:     "It reads apt, rpm and apk.",
	OnlyReads: true,
	Inert:     true,
	New:       func() modules.Module { return &packageFacts{} },
}

type packageFacts struct {
	Managers []string `arg:"manager" default:"auto" doc:"Package managers to ask: auto, apt, apk, or rpm (also called dnf, dnf5, yum and zypper)."`
	Strategy string   `arg:"strategy" default:"first" choices:"first,all" doc:"Whether to stop at the first manager that has packages."`
}

var packageListers = map[string]func(found map[string]string) []*value.Map{"apt": listDebs, "rpm": listRPMs, "apk": listAPKs}

func (m *packageFacts) managers() (names []string, err error) {
	for _, name := range m.Managers {
		switch name = strings.ToLower(name); name {
		case "auto":
			names = append(names, "apk", "apt", "rpm")
		case "dnf", "dnf5", "yum", "zypper":
			names = append(names, "rpm")
		case "apk", "apt", "rpm":
			names = append(names, name)
		default:
			return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "Unsupported package managers requested: %s", name)
		}
	}
	return names, nil
}

func (m *packageFacts) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	managers, err := m.managers()
	if err != nil {
		return modules.Plan{}, err
	}
	found, err := survey(ctx, task.Host, "installed", append([]string{m.Strategy}, managers...)...)
	if err != nil {
		return modules.Plan{}, err
	}
	if view := picture.From(ctx); view != nil {
		view.Doubt(cmp.Or(view.Changing(change.Package, ""), view.BringsPackages()))
	}
	packages := value.NewMap()
	for i, manager := range managers {
		if slices.Index(managers, manager) < i {
			continue
		}
		for _, p := range packageListers[manager](found) {
			p.Set("source", manager)
			others, _ := packages.Value(p.Value("name")).([]any)
			packages.Set(p.Value("name"), append(others, p))
		}
	}
	if packages.Len() == 0 {
		return modules.Plan{}, hostfile.Failf("Could not detect a supported package manager from the following list: %s", strings.Join(managers, ", "))
	}
	return modules.Plan{Reason: fmt.Sprintf("%d packages are installed", packages.Len()), Result: modules.Result{Facts: value.NewMap("packages", packages)}}, nil
}

// releaseOrigin finds a package list and its origin in the output of a bare apt-cache policy.
var releaseOrigin = lazy.Regexp(`(?m)^ *-?\d+ (.+)\n +release (?:.*,)?o=([^,\n]*)`)

func listDebs(found map[string]string) (list []*value.Map) {
	origins := map[string]string{}
	for _, match := range releaseOrigin().FindAllStringSubmatch(found["releases"], -1) {
		origins[strings.Join(strings.Fields(match[1]), " ")] = match[2]
	}
	offers, state := parsePolicy(found["policy"]), dpkgState{architecture: found["architecture"]}
	for row := range rows(found["apt"], 5) {
		if p := (dpkgPackage{status: row[3][strings.LastIndexByte(row[3], ' ')+1:]}); !p.hasFiles(false) {
			continue
		}
		name, origin := state.key(row[0]+":"+row[1]), ""
		if offer := offers[name]; offer != nil {
			origin = origins[offer.installedFrom]
		}
		list = append(list, value.NewMap("name", name, "version", row[2], "arch", row[1], "category", value.OrNull(row[4]), "origin", origin))
	}
	return list
}

func listRPMs(found map[string]string) (list []*value.Map) {
	// Ansible gives each field as text, also one that is missing.
	text := strings.NewReplacer("(none)", "None").Replace
	for row := range rows(found["rpm"], 5) {
		list = append(list, value.NewMap("name", row[0], "version", row[1], "release", row[2], "epoch", text(row[3]), "arch", text(row[4])))
	}
	return list
}

var apkPackage = lazy.Regexp(`(?m)^(\S+)-([^-\s]+)-([^-\s]+)$`)

func listAPKs(found map[string]string) (list []*value.Map) {
	for _, match := range apkPackage().FindAllStringSubmatch(found["apk"], -1) {
		list = append(list, value.NewMap("name", match[1], "version", match[2], "release", match[3]))
	}
	return list
}
