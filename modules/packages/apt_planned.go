package packages

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// largestPreview is how many bytes of packages a plan downloads for one task, to see which files they bring.
const largestPreview = 128 << 20

// purged is a property of a package whose removal leaves no configuration files.
const purged = "purged"

// allowForPlan changes the state to what the planned steps leave of the named packages.
func (s *dpkgState) allowForPlan(view *picture.View, names []string) {
	if _, by := view.State(change.PackageLists); by != nil {
		s.updated, s.updatePlanned = s.now, true
	}
	for _, name := range names {
		key := s.key(name)
		planned, _ := view.State(change.Subject{Kind: change.Package, Name: key})
		switch p := s.packages[key]; {
		case isPattern(name):
			view.Doubt(cmp.Or(view.Changing(change.Package, ""), view.BringsPackages()))
		case planned[change.Presence] == change.Present:
			s.packages[key] = dpkgPackage{version: cmp.Or(planned[change.Version], p.version, "0"), selection: "install", status: "installed"}
		case planned[purged] != "":
			delete(s.packages, key)
		case planned[change.Presence] == change.Absent:
			s.packages[key] = dpkgPackage{version: p.version, status: "config-files"}
		case !p.isInstalled():
			view.Doubt(view.BringsPackages())
		}
		if mark := planned[change.Mark]; mark != "" {
			s.automatic[key] = mark == "auto"
		}
	}
}

// preview is how a plan asks apt.
type preview struct {
	*picture.View
	// options make apt's tools read the lists that the plan has fetched, if it has.
	options []string
	// folder holds those lists.
	folder, architecture string
	// updating is a task that updates the lists, as long as the plan has none of its own. changing is one that changes
	// the repositories.
	updating, changing *diag.Decider
}

// awaits returns a task after which apt may offer other packages than it knows of now, or nil.
func (p *preview) awaits() *diag.Decider { return cmp.Or(p.changing, p.updating) }

const ownLists = "apt's lists"

// fetchLists gets lists for the plan itself, in place of a planned update. It reports whether that has succeeded.
func (p *preview) fetchLists(ctx context.Context) bool {
	if p.updating == nil {
		return false
	}
	folder, err := p.Keep(ctx, ownLists, func(folder string) error {
		_, err := survey(ctx, p.Real(), "apt-preview", "update", folder)
		return err
	})
	if err == nil {
		p.folder, p.updating = folder, nil
		p.options = []string{"-o", "Dir::State::Lists=" + folder + "/lists", "-o", "Dir::Cache=" + folder + "/cache"}
	}
	return err == nil
}

// startPreview allows for a planned update of the lists or the repositories. To install something, it fetches lists of
// its own. A task that only looks for newer versions depends on the update, which keeps the plan of a converged host quick.
func (m *apt) startPreview(ctx context.Context, view *picture.View, state *dpkgState) {
	m.preview = &preview{View: view, architecture: state.architecture}
	if m.State == absent && m.Upgrade == "no" {
		return
	}
	_, m.preview.updating = view.State(change.PackageLists)
	m.preview.changing = view.Mentioned(ctx, "/etc/apt/sources.list /etc/apt/sources.list.d /etc/apt/preferences /etc/apt/preferences.d")
	installs := slices.ContainsFunc(m.specs, func(spec debSpec) bool {
		p := state.packages[state.key(spec.name)]
		return !p.isInstalled() || !spec.allows(p.version)
	})
	isOpen := func(spec debSpec) bool { return isPattern(spec.name) || isPattern(spec.version) }
	wantsNewest := m.Upgrade != "no" || m.State == latest || m.State == "build-dep" || slices.ContainsFunc(m.specs, isOpen)
	if installs || view.Keeps(ownLists) || !state.hasLists && (wantsNewest || m.Deb != "") {
		m.preview.fetchLists(ctx)
	}
	if wantsNewest {
		view.Doubt(m.preview.awaits())
	}
}

// withLists returns an apt command that reads the plan's own lists, if there are any.
func (m *apt) withLists(argv ...string) []string {
	if m.preview == nil {
		return argv
	}
	return slices.Concat(argv[:1], m.preview.options, argv[1:])
}

var simulated = lazy.Regexp(`(?m)^(Inst|Remv|Purg) (\S+)(?: \[[^\]]*\])?(?: \((\S+))?`)

// previewRun adds the steps of one run of apt-get to the plan, and tells the picture what else comes or goes with them.
func (m *apt) previewRun(ctx context.Context, plan *modules.Plan, steps []modules.Step, argv arguments) error {
	view := m.preview
	earlier := view.Changing(change.Package, "")
	out, err := m.simulation(argv).ask(ctx, m.task.Host)
	// An upgrade that has work to do is worth fresh lists, since with old ones it may bring anything.
	if err == nil && m.Upgrade != "no" && aptActed().MatchString(out.Stdout) && view.fetchLists(ctx) {
		out, err = m.simulation(argv).ask(ctx, m.task.Host)
	}
	if err = reportApt(out, err, new(modules.Result)); err != nil {
		view.Doubt(earlier)
		return err
	}
	if steps[0].Subject.Kind != change.Package {
		if view.Doubt(earlier); !aptActed().MatchString(out.Stdout) {
			plan.Reason = "a dry run finds nothing to do"
			return nil
		}
	}
	if view.awaits() != nil {
		view.Loose()
	}
	plan.Steps = append(plan.Steps, steps...)
	if view.IsLast() {
		return nil
	}
	var coming, going, others []string
	for _, match := range simulated().FindAllStringSubmatch(out.Stdout, -1) {
		subject := change.Subject{Kind: change.Package, Name: match[2]}
		planned := change.State{change.Presence: change.Present, change.Version: match[3], purged: ""}
		sign := "+"
		switch {
		case match[1] != "Inst":
			sign, going, planned = "-", append(going, subject.Name), change.State{change.Presence: change.Absent, purged: ""}
			if match[1] == "Purg" {
				planned[purged] = "true"
			}
		case view.HasPlanned(subject):
			continue
		default:
			coming = append(coming, subject.Name+"="+match[3])
		}
		if !slices.ContainsFunc(steps, func(s modules.Step) bool { return s.Subject == subject }) {
			others = append(others, sign+subject.Name)
		}
		view.Also(subject, planned)
	}
	if others != nil {
		plan.Steps[len(plan.Steps)-1].Diffs = []event.Diff{{Prepared: "and with it: " + strings.Join(others, " ") + "\n"}}
	}
	view.Deliver(m.delivery(ctx, coming, going, argv[0] == "aptitude" || view.awaits() != nil))
	return nil
}

// delivery lists the files of the packages that come and go. If that cannot be done, they may bring anything.
func (m *apt) delivery(ctx context.Context, coming, going []string, unlisted bool) *picture.Delivery {
	view := m.preview
	folder, err := view.folder, error(nil)
	if folder == "" && !unlisted {
		folder, err = view.Keep(ctx, "apt's packages", func(string) error { return nil })
	}
	if unlisted || err != nil {
		return new(picture.Delivery)
	}
	sizes, scripts := map[string]int64{}, strings.NewReplacer("=", " ", ":", " ").Replace(strings.Join(coming, " "))
	if going != nil {
		found, failed := survey(ctx, view.Real(), "apt-preview", append([]string{"installed", folder}, going...)...)
		sizes, err = parseContents(found["files"]), failed
	}
	if coming != nil {
		// A package's name and version say what it holds, so all hosts share one download.
		list := sync.OnceValues(func() (map[string]string, error) {
			return survey(ctx, view.Real(), "apt-preview", append([]string{"contents", folder, strconv.Itoa(largestPreview)}, coming...)...)
		})
		shared, _ := hostfile.Cache(m.task, "package contents").LoadOrStore(view.architecture+" "+strings.Join(coming, " "), list)
		found, failed := shared.(func() (map[string]string, error))()
		maps.Copy(sizes, parseContents(found["files"]))
		scripts, err = scripts+"\n"+found["scripts"], cmp.Or(err, failed)
	}
	if err != nil {
		return new(picture.Delivery)
	}
	delivery := picture.Shipping(sizes, scripts)
	delivery.Removes = going != nil
	return delivery
}

// deliverFiles tells the picture what package files bring. One that is not on the host may bring anything.
func (p *preview) deliverFiles(ctx context.Context, files []debFile) {
	args, names := []string{"files", "."}, ""
	for _, file := range files {
		args, names = append(args, file.path), names+file.fields["Package"]+" "
	}
	delivery := new(picture.Delivery)
	if files[0].download == nil && !p.IsLast() {
		if found, err := survey(ctx, p.Real(), "apt-preview", args...); err == nil {
			delivery = picture.Shipping(parseContents(found["files"]), names+found["scripts"])
		}
	}
	p.Deliver(delivery)
}

// contentsLine matches a line of tar's long listing.
var contentsLine = lazy.Regexp(`(?m)^(\S)\S* +\S+ +(\d+) +\S+ +\S+ +\.(/.*?)(?: -> .*| link to .*)?$`)

func parseContents(listing string) map[string]int64 {
	sizes := map[string]int64{}
	for _, match := range contentsLine().FindAllStringSubmatch(listing, -1) {
		size, _ := strconv.ParseInt(match[2], 10, 64) // the pattern has matched digits
		if match[1] != "-" {
			size = picture.Folder
		}
		sizes[path.Clean(match[3])] = size
	}
	return sizes
}

// plannedSelection changes dpkg's listing of a package's selection to what the planned steps leave.
func plannedSelection(view *picture.View, name string, listed *hostcmd.Output) {
	planned, by := view.State(change.Subject{Kind: change.Package, Name: name})
	switch selection := planned[change.Selection]; {
	case isPattern(name):
		view.Doubt(cmp.Or(view.Changing(change.Package, ""), view.BringsPackages()))
	case planned[change.Presence] == change.Absent:
		view.Doubt(by)
	case selection != "" || planned[change.Presence] == change.Present && !strings.HasSuffix(strings.TrimSpace(listed.Stdout), "hold"):
		listed.Stdout, listed.Stderr = name+" "+cmp.Or(selection, "install"), ""
	case listed.Stdout == "":
		view.Doubt(view.BringsPackages())
	}
}
