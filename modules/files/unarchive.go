package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var unarchiveDefinition = modules.Definition{
	Name:    "ansible.builtin.unarchive",
	Summary: "Unpacks a tar or zip archive into a folder on the host.",
	Notes: "The host needs tar or unzip. Finding out whether anything differs writes nothing. When something does, the archive is " +
		"unpacked in a private folder and what differs is moved into place, which takes room for a second copy, in dest or in the " +
		"temporary folder. What is unpacked inherits the default ACL of the private folder, not that of a folder below dest. " +
		"A file whose time alone differs is left as it is. Check mode skips the task if only unpacking can tell: " +
		"with options of unzip that rename files, or with a tar that is not GNU's and more than --strip-components.",
	New: func() modules.Module { return &unarchive{} },
}

type unarchive struct {
	Src           string   `arg:"src,required" doc:"Archive on the controller; with remote_src, on the host or at a URL."`
	Dest          string   `arg:"dest,required,path" doc:"Folder to unpack into, which must exist."`
	RemoteSrc     *bool    `arg:"remote_src" doc:"src is on the host, or is a URL."`
	Copy          *bool    `arg:"copy" excludes:"remote_src" doc:"The opposite of remote_src."`
	Creates       string   `arg:"creates,path" doc:"Skip the task if this path exists."`
	Include       []string `arg:"include" excludes:"exclude" doc:"Only unpack these members."`
	Exclude       []string `arg:"exclude" doc:"Members to leave out."`
	ExtraOpts     []string `arg:"extra_opts" doc:"More arguments for tar or unzip."`
	KeepNewer     bool     `arg:"keep_newer" doc:"Leave files that are newer than the archive's."`
	ListFiles     bool     `arg:"list_files" doc:"Report the members' names."`
	Decrypt       bool     `arg:"decrypt" default:"true" doc:"Decrypt a vaulted archive."`
	ValidateCerts bool     `arg:"validate_certs" default:"true" doc:"Verify the server's certificate."`
	BufferSize    int      `arg:"io_buffer_size" doc:"Tunes Ansible's own reading, and has no effect."`
	hostfile.Attrs
}

// unpacking is one run of unarchive.
type unpacking struct {
	*unarchive
	task    *modules.Task
	account *transport.Account
	// destItself differs from dest where that is reached through a link.
	dest, destItself transport.File
	archive          hostfile.Source
	kind             archiveKind
	extra            extraOptions
	// tar is the host's program, once it has been looked for.
	tar tarProgram
	// surveyed is what the archive holds. It is nil if only unpacking can tell.
	surveyed *contents
	// seen has the regular files that a comparison has found in the destination.
	seen map[transport.Query]transport.File
	// leftover is the stage in the destination, for as long as it may exist. touched is set once files move there.
	leftover string
	touched  bool
	// wasOnHost says that a plan has copied the archive from its picture of the host.
	wasOnHost bool
}

func (m *unarchive) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := task.Lock(ctx, m.Dest); err != nil {
		return modules.Plan{}, err
	}
	if m.Creates != "" {
		if made, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: m.Creates, Follow: true}); err != nil || made.Exists {
			plan := fields(m.Creates+" exists", "msg", fmt.Sprintf("skipped, since %s exists", m.Creates))
			plan.Result.Skipped, plan.Result.Declined = made.Exists, true
			return plan, err
		}
	}
	j := &unpacking{unarchive: m, task: task}
	if err := j.open(ctx); err != nil {
		return modules.Plan{}, err
	}
	plan, err := j.plan(ctx)
	if hostfile.IsBadAttribute(err) {
		plan, err = failedAt(j.dest, err)
	}
	if m.UnsafeOption != nil && *m.UnsafeOption {
		plan.Result.Warnings = append(plan.Result.Warnings, "the option unsafe_writes has no effect on unarchive")
	}
	if !path.IsAbs(m.Dest) {
		plan.Result.Warnings = append(plan.Result.Warnings,
			fmt.Sprintf("Relative destination path '%s' was resolved to absolute path '%s'.", m.Dest, path.Clean(absolute(j.account, m.Dest))))
	}
	return plan, err
}

// open finds the archive.
func (j *unpacking) open(ctx context.Context) (err error) {
	if j.account, err = j.task.Host.Account(ctx); err != nil {
		return err
	}
	if j.archive, err = j.source(ctx, j.task); err != nil {
		return err
	}
	j.dest.Path = absolute(j.account, j.Dest)
	if j.Attrs, err = j.WithDefaultsOf(ctx, j.task, j.dest.Path); err != nil {
		return err
	}
	if j.archive.From != "" {
		found, err := j.inspect(ctx, transport.Query{Path: j.archive.From, Follow: true})
		if err != nil {
			return err
		}
		src := found[0]
		switch {
		case !src.Exists:
			return hostfile.Failf("Source '%s' does not exist", src.Path)
		case !src.IsRegular() || !src.Readable:
			return hostfile.Failf("Source '%s' not readable", src.Path)
		}
		j.archive.Size, j.archive.From = src.Size, absolute(j.account, src.Path)
		if !strings.Contains(j.Src, "://") {
			j.archive.Name = path.Clean(j.archive.From)
		}
		if view := picture.From(ctx); view != nil {
			if err := j.allowForPlan(ctx, view); err != nil {
				return err
			}
		}
	}
	if j.archive.Size == 0 {
		return hostfile.Failf("Invalid archive '%s', the file is 0 bytes", j.archive.Name)
	}
	return nil
}

// inspect answers queries. The first call also finds the destination, which so needs no round trip of its own.
func (j *unpacking) inspect(ctx context.Context, queries ...transport.Query) ([]transport.File, error) {
	if j.dest.Exists && len(queries) == 0 {
		return nil, nil
	} else if j.dest.Exists {
		return j.task.Host.Inspect(ctx, queries...)
	}
	own := []transport.Query{{Path: j.dest.Path, Follow: true, RealPath: true}, {Path: j.dest.Path}}
	found, err := j.task.Host.Inspect(ctx, append(own, queries...)...)
	if err != nil {
		return nil, err
	}
	if !found[0].IsDir() {
		return nil, fmt.Errorf("dest '%s' must be an existing dir", j.Dest)
	}
	j.dest, j.destItself = found[0], found[1]
	return found[len(own):], nil
}

// inspectMembers spares the comparison after unpacking the regular files that the one before it has read. Unpacking
// changes none of those, while it may add or alter a folder.
func (j *unpacking) inspectMembers(ctx context.Context, queries []transport.Query) ([]transport.File, error) {
	unseen := slices.DeleteFunc(slices.Clone(queries), func(query transport.Query) bool { return j.seen[query].Exists })
	answers, err := j.inspect(ctx, unseen...)
	if err != nil {
		return nil, err
	}
	found, seen := make([]transport.File, len(queries)), map[transport.Query]transport.File{}
	for i, query := range queries {
		if found[i] = j.seen[query]; !found[i].Exists {
			found[i], answers = answers[0], answers[1:]
		}
		if found[i].IsRegular() {
			seen[query] = found[i]
		}
	}
	j.seen = seen
	return found, nil
}

func (m *unarchive) source(ctx context.Context, task *modules.Task) (hostfile.Source, error) {
	remote := m.RemoteSrc != nil && *m.RemoteSrc || m.Copy != nil && !*m.Copy
	if !remote {
		path, err := task.Files.Find("files", m.Src)
		if err != nil {
			return hostfile.Source{}, err
		}
		return hostfile.Local(task, path, m.Decrypt)
	}
	if !strings.Contains(m.Src, "://") {
		path, err := transport.ExpandPath(ctx, task.Host, m.Src)
		return hostfile.Source{Name: path, From: path}, err
	}
	saved, download, err := hosthttp.Fetch(ctx, task, m.Src, m.ValidateCerts)
	if download == nil {
		return hostfile.Source{Name: webclient.Redact(m.Src), From: saved}, err
	}
	download.Name = webclient.Redact(m.Src)
	return download.Source, nil
}

// plan compares the destination with the archive, without unpacking it.
func (j *unpacking) plan(ctx context.Context) (plan modules.Plan, err error) {
	content, err := j.survey(ctx)
	if err != nil && !errors.Is(err, errMustUnpack) {
		return plan, err
	}
	var predicted *merge
	if content != nil {
		predicted, err = j.compare(ctx, content)
	} else {
		_, err = j.inspect(ctx)
	}
	if j.dest.Exists {
		plan.Result.Set("dest", j.Dest, "src", j.archive.Name, "handler", j.kind.handler)
		hostfile.Describe(&plan.Result, j.destItself)
	}
	if err != nil {
		return plan, err
	}
	plan.Steps = []modules.Step{{Subject: change.Subject{Kind: change.File, Name: j.dest.Path}, Reason: errMustUnpack.Error(), Effect: modules.Unpredictable}}
	if predicted != nil {
		j.report(&plan.Result, predicted)
		found := predicted.Plan()
		plan.Steps, plan.Result.Warnings = outline(predicted.withArrivals(found.Steps)), found.Result.Warnings
	}
	if len(plan.Steps) == 0 {
		plan.Reason = fmt.Sprintf("the archive's %d members are in %s, with their content and attributes", len(content.names), j.dest.Path)
		return plan, nil
	}
	// The real run has tar compare what a plan has compared here, and tar words a difference otherwise.
	if j.wasOnHost && slices.ContainsFunc(plan.Steps, func(s modules.Step) bool { return s.Observed[change.Presence] != change.Absent }) {
		picture.From(ctx).Loose()
	}
	// Check mode must write nothing in the destination, which may hold the temporary folder too.
	j.surveyed, plan.NextNeedsSteps = content, true
	plan.Next = func(ctx context.Context) (modules.Plan, error) { return j.planStage(ctx, j.dest.Writable) }
	// An unknown owner or group is found out before anything is unpacked.
	return plan, hostfile.NewBatch(j.task).Adjust(ctx, j.dest, hostfile.Attrs{Owner: j.Owner, Group: j.Group}, true, nil)
}

// withArrivals gives the steps of the members that move into place their wanted state. The archive's checksum stands
// for their content, so that a run which is held to a plan refuses another archive.
func (m *merge) withArrivals(steps []modules.Step) []modules.Step {
	for i, step := range steps {
		if member, arrives := m.arriving[step.Subject.Name]; arrives && step.Actions == nil {
			steps[i].Wanted = hostfile.ByCommand(step.Subject.Name, typeOf(member)).Wanted
			if m.archive.SHA1 != "" && !m.wasOnHost {
				steps[i].Wanted[change.Content] = m.archive.SHA1
			}
		}
	}
	return steps
}

// outline returns steps that only name the differences. Those of a later plan remove them.
func outline(steps []modules.Step) (named []modules.Step) {
	for _, step := range steps {
		named = append(named, modules.Step{
			Subject: step.Subject, Observed: step.Observed, Wanted: step.Wanted, Reason: step.Reason, Effect: modules.MayChange,
		})
	}
	return named
}

func typeOf(m member) string {
	switch {
	case m.IsDir():
		return "directory"
	case m.IsLink():
		return "link"
	}
	return "file"
}

// report sets the result fields that come from a comparison.
func (j *unpacking) report(result *modules.Result, m *merge) {
	if j.ListFiles {
		result.Set("files", value.List(m.names))
	}
	result.Fields.Delete("diff")
	// As in Ansible, only a zip archive has a diff, and it has one without --diff too.
	result.Diffs = nil
	if text := m.diff(); j.kind.isZip() && text != "" {
		result.Set("diff", value.NewMap("prepared", text))
		result.Diffs = []event.Diff{{Prepared: text}}
	}
}

func absolute(account *transport.Account, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return hostfile.Join(account.Dir, name)
}
