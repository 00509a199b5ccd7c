package files

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/transport"
	"goplay/internal/value"
	"goplay/internal/webclient"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var unarchiveDefinition = modules.Definition{
	Name:    "ansible.builtin.unarchive",
	Summary: "Unpacks a tar or zip archive into a folder on the host.",
	Notes: "The host needs tar or unzip, and room for a second copy of the content: the archive is unpacked in a private folder, " +
		"and what differs is moved into place. A file whose time alone differs is left as it is. " +
		"exclude needs a tar that has --exclude, which some builds of BusyBox lack.",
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

	// What extra_opts says about the destination, which the host's tool never sees.
	keepExisting, keepLinks bool
	strip                   int
}

// escapingOptions would make the tool act outside the folder that it is given.
var escapingOptions = []string{"-P", "--absolute-names", "-C", "--directory", "-d", "-:", "--backup", "--to-command", "--recursive-unlink"}

func (m *unarchive) Validate() error {
	var kept []string
	for i, option := range m.ExtraOpts {
		name, argument, _ := strings.Cut(option, "=")
		switch {
		case slices.Contains(escapingOptions, name):
			return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support %s in extra_opts of unarchive", name)
		case name == "-v" || name == "--verbose":
			continue
		case name == "--keep-newer-files":
			m.KeepNewer = true
		case name == "--keep-directory-symlink":
			m.keepLinks = true
		case name == "-k" || name == "-n" || name == "--keep-old-files" || name == "--skip-old-files":
			m.keepExisting = true
			continue
		case strings.HasPrefix(name, "--strip"): // tar takes any start of --strip-components
			if argument == "" && i+1 < len(m.ExtraOpts) {
				argument = m.ExtraOpts[i+1]
			}
			m.strip, _ = strconv.Atoi(argument) // tar itself refuses what is no number
		}
		kept = append(kept, option)
	}
	m.ExtraOpts = kept
	return nil
}

func (m *unarchive) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := task.Lock(ctx, m.Dest); err != nil {
		return modules.Plan{}, err
	}
	if m.Creates != "" {
		if made, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: m.Creates, Follow: true}); err != nil || made.Exists {
			plan := fields(m.Creates+" exists", "msg", fmt.Sprintf("skipped, since %s exists", m.Creates))
			plan.Result.Skipped = made.Exists
			return plan, err
		}
	}
	account, err := task.Host.Account(ctx)
	if err != nil {
		return modules.Plan{}, err
	}
	j := &unpacking{unarchive: m, task: task, account: account}
	if j.archive, err = m.source(ctx, task); err != nil {
		return modules.Plan{}, err
	}
	// Reading the archive here can show that nothing is to do, without sending it.
	if content := j.index(); content != nil {
		if merge, err := j.compare(ctx, content); err == nil && merge.Len() == 0 {
			return j.plan(merge), nil
		}
	}
	content, err := j.stage(ctx)
	if err != nil {
		return modules.Plan{}, err
	}
	merge, err := j.compare(ctx, content)
	if err != nil {
		return modules.Plan{}, err
	}
	return j.plan(merge), nil
}

func (m *unarchive) source(ctx context.Context, task *modules.Task) (hostfile.Source, error) {
	remote := m.RemoteSrc != nil && *m.RemoteSrc || m.Copy != nil && !*m.Copy
	if !remote {
		path, err := task.Files.Find("files", m.Src)
		if err != nil {
			return hostfile.Source{}, err
		}
		return hostfile.Local(task.Files, path, m.Decrypt)
	}
	if !strings.Contains(m.Src, "://") {
		path, err := transport.ExpandPath(ctx, task.Host, m.Src)
		return hostfile.Source{Name: path, From: path}, err
	}
	download, err := hosthttp.Get(ctx, task.Host, m.Src, m.ValidateCerts)
	if err != nil {
		return hostfile.Source{}, err
	}
	task.Defer(download.Close)
	download.Name = webclient.Redact(m.Src)
	return download.Source, nil
}

// unpacking is one run of unarchive.
type unpacking struct {
	*unarchive
	task    *modules.Task
	account *transport.Account
	archive hostfile.Source
	// changes is set once the destination is about to be changed.
	changes bool
}

// contents is what an archive holds.
type contents struct {
	// handler is Ansible's name for the kind of archive.
	handler string
	// names are as the archive has them.
	names []string
	// members has each folder before what it holds. The first is the top.
	members []member
}

// member is a file as the archive wants it. Its Path is where it is staged, if it is.
type member struct {
	transport.File
	// name is its path below the destination, which itself is ".".
	name string
	// implied marks a folder that the archive only has files in, and says nothing about.
	implied bool
}

// memberName returns where a name in the archive ends up, or "" if stripping leaves nothing of it.
func memberName(name string, strip int) string {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if len(parts) <= strip {
		return ""
	}
	return path.Join(parts[strip:]...)
}

// handlerFor names the kind of an archive whose first bytes are magic, in hexadecimal.
func handlerFor(magic string) string {
	switch {
	case strings.HasPrefix(magic, "504b0"):
		return "ZipArchive"
	case strings.HasPrefix(magic, "1f8b"):
		return "TgzArchive"
	}
	return "TarArchive"
}

func absolute(account *transport.Account, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return hostfile.Join(account.Dir, name)
}

func (j *unpacking) plan(merge *merge) modules.Plan {
	merge.ShowReasons()
	plan := merge.PlanFor(merge.dest, "dest", j.Dest, "src", j.archive.Name, "handler", merge.handler)
	if j.ListFiles {
		plan.Result.Set("files", value.List(merge.names))
	}
	if len(plan.Steps) == 0 {
		plan.Reason = fmt.Sprintf("the archive's %d members are there, with their content and attributes", len(merge.names))
		return plan
	}
	plan.Steps = slices.Insert(plan.Steps, 0, modules.Step{Apply: merge.prepare})
	return plan
}
