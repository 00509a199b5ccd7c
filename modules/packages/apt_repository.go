package packages

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var aptRepositoryDefinition = modules.Definition{
	Name:         "ansible.builtin.apt_repository",
	Summary:      "Adds or removes a line in apt's .list files.",
	ObservesHost: true,
	New:          func() modules.Module { return &aptRepository{} },
}

type aptRepository struct {
	Repo        string `arg:"repo,required" doc:"A deb or deb-src line, or ppa:owner/name."`
	State       string `arg:"state" default:"present" choices:"absent,present" doc:"Whether apt should have the source."`
	Filename    string `arg:"filename" doc:"File in sources.list.d for a new source, without .list. The default comes from the URL."`
	Mode        any    `arg:"mode" doc:"Permissions of the file that a source is added to. A new file's default is 0644."`
	Codename    string `arg:"codename" doc:"The Ubuntu release to take a PPA for. The default is the host's."`
	UpdateCache bool   `arg:"update_cache" alias:"update-cache" default:"true" doc:"Run apt-get update after a change, and undo the change if that fails."`
	updateRetries
	ValidateCerts   bool `arg:"validate_certs" default:"true" doc:"Verify certificates when fetching a PPA's key."`
	InstallBindings bool `arg:"install_python_apt" doc:"Has no effect: goplay needs no python3-apt."`
}

// sourceLine is a line of a .list file. Its source is empty unless it holds one, perhaps commented out.
type sourceLine struct {
	source, comment string
	enabled         bool
}

func parseSourceLine(line string) sourceLine {
	line, disabled := strings.CutPrefix(strings.TrimSpace(line), "#")
	line, comment, _ := strings.Cut(line, "#")
	words := strings.Fields(line)
	if len(words) < 2 || words[0] != "deb" && words[0] != "deb-src" {
		return sourceLine{}
	}
	return sourceLine{strings.Join(words, " "), strings.TrimSpace(comment), !disabled}
}

// editSources enables or deletes the lines that hold source, and leaves all others as they are.
func editSources(content, source string, keep bool) (edited string, found bool) {
	var out strings.Builder
	for text := range strings.Lines(content) {
		line := parseSourceLine(text)
		found = found || line.source == source
		switch {
		case line.source != source, line.enabled == keep:
			out.WriteString(text)
		case keep && line.comment != "":
			out.WriteString(source + " # " + line.comment + "\n")
		case keep:
			out.WriteString(source + "\n")
		}
	}
	return out.String(), found
}

var (
	sourceDecoration = lazy.Regexp(`^deb(-src)? |\[[^\]]+\]|\w+://`)
	alphanumerics    = lazy.Regexp(`[a-zA-Z0-9]+`)
)

// sourceFileName names a file after a source's URL.
func sourceFileName(source string) string {
	address, _, _ := strings.Cut(strings.TrimSpace(sourceDecoration().ReplaceAllString(source, "")), " ")
	address = address[strings.LastIndexByte(address, '@')+1:]
	return strings.Join(alphanumerics().FindAllString(address, -1), "_")
}

func (m *aptRepository) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	files, err := readAptFiles(ctx, task, aptFolder+"/sources.list", sourcesFolder+"/*.list")
	if err != nil {
		return modules.Plan{}, err
	}
	line := parseSourceLine(m.Repo)
	name := sourceFileName(line.source)
	archive, isPPA := parsePPA(m.Repo, cmp.Or(m.Codename, files.codename))
	if isPPA {
		if archive.codename == "" {
			return modules.Plan{}, errors.New("the host's release has no code name: set codename")
		}
		line, name = parseSourceLine(archive.source()), sourceFileName(m.Repo+"_"+archive.codename)
	}
	if !line.enabled {
		return modules.Plan{}, hostfile.Failf("Invalid repository string: %s", m.Repo)
	}
	edits := m.edits(files, line.source, cmp.Or(m.Filename, name)+".list")
	plan, err := m.planEdits(ctx, task, edits)
	if err == nil && isPPA && m.State == present && len(edits) > 0 {
		plan.Steps = append([]modules.Step{archive.keyStep(task, m.ValidateCerts)}, plan.Steps...)
	}
	return plan, err
}

// sourceEdit is a file's old and new content. A file that ends up empty is deleted.
type sourceEdit struct {
	path, before, after string
	// adds says that the source is new, and not one that is enabled or removed.
	adds bool
}

func (m *aptRepository) edits(files aptFiles, source, newFile string) (edits []sourceEdit) {
	listed := false
	for _, path := range files.paths() {
		before := string(files.content[path])
		after, found := editSources(before, source, m.State == present)
		if listed = listed || found; after != before {
			edits = append(edits, sourceEdit{path: path, before: before, after: after})
		}
	}
	if listed || m.State == absent {
		return edits
	}
	if !strings.Contains(newFile, "/") {
		newFile = sourcesFolder + "/" + newFile
	}
	before := string(files.content[newFile])
	if before != "" && !strings.HasSuffix(before, "\n") {
		source = "\n" + source
	}
	return []sourceEdit{{newFile, before, before + source + "\n", true}}
}

func (m *aptRepository) planEdits(ctx context.Context, task *modules.Task, edits []sourceEdit) (modules.Plan, error) {
	batch := hostfile.NewBatch(task)
	var added, removed []string
	var undo change.Files
	for _, edit := range edits {
		old, err := hostfile.Read(ctx, task, edit.path)
		if err != nil {
			return modules.Plan{}, err
		}
		diff := event.Diff{Before: edit.before, After: edit.after, BeforeHeader: edit.path, AfterHeader: edit.path}
		var attrs hostfile.Attrs
		if edit.adds {
			attrs.Mode = m.Mode
		}
		if old.Exists {
			undo = append(undo, writeFile(edit.path, old.Content, &old.Mode))
		} else {
			undo, added = append(undo, transport.Remove{Path: edit.path}), append(added, edit.path)
			attrs.Mode, diff.BeforeHeader = cmp.Or(m.Mode, any("0644")), "/dev/null"
			err = batch.MkdirAll(ctx, hostfile.Dir(edit.path), hostfile.Attrs{}, nil)
		}
		if edit.after == "" {
			removed, diff.AfterHeader = append(removed, edit.path), "/dev/null"
			batch.Add(old, edit.path+": holds only the source, wanted absent", transport.Remove{Path: edit.path})
		} else if err == nil {
			_, err = batch.Write(ctx, old, hostfile.Bytes(edit.path, []byte(edit.after)), attrs, hostfile.Safeguards{}, nil)
		}
		if err != nil {
			return modules.Plan{}, err
		}
		// Ansible shows only the files that come or go.
		if !old.Exists || edit.after == "" {
			batch.Show(diff)
		}
	}
	plan := batch.Plan("repo", m.Repo, "state", m.State, "sources_added", value.List(added), "sources_removed", value.List(removed))
	if !task.Diff || len(added)+len(removed) == 0 {
		plan.Result.Set("diff", []any{})
	}
	if len(edits) == 0 {
		plan.Reason = "the source " + userInfo().ReplaceAllString(m.Repo, "://") + " is " + m.State + " already"
	} else if m.UpdateCache {
		plan = then(plan, func(context.Context) (modules.Plan, error) { return m.planUpdate(undo), nil })
	}
	return plan, nil
}

// planUpdate updates the package lists. If that fails, it undoes the edits and then fails the task.
func (m *aptRepository) planUpdate(undo change.Files) modules.Plan {
	const lockTimeout = 60
	var failed error
	plan := m.update(maintenance(change.PackageLists.Name, "the sources changed"), lockTimeout, 1, func(_ context.Context, err error, _ *modules.Result) error {
		failed = err
		return nil
	})
	step := maintenance("apt's sources", "the package lists could not be updated, so the change is undone")
	step.Actions, step.Undoes = []change.Action{undo}, true
	step.Report = func(_ context.Context, done change.Done, result *modules.Result) error {
		result.Changed, result.Fields = done.Err != nil, nil
		return errors.Join(failed, done.Err)
	}
	return then(plan, func(context.Context) (next modules.Plan, _ error) {
		if failed != nil {
			next.Steps = []modules.Step{step}
		}
		return next, nil
	})
}

// userInfo matches the user and password of a URL.
var userInfo = lazy.Regexp(`://[^/\s]*@`)
