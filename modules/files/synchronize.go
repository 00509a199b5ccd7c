package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var synchronizeDefinition = modules.Definition{
	Name:    "ansible.posix.synchronize",
	Summary: "Runs rsync between the controller, or the host of delegate_to, and the host.",
	Notes: "Both ends need rsync, and the one that runs it needs ssh (and sshpass for a password). With become, sudo must not ask " +
		"for a password. From the controller, ssh gets the connection's own arguments and host key checking.",
	New: func() modules.Module { return &synchronize{} },
}

type synchronize struct {
	Src  string `arg:"src,required" doc:"What to copy. A folder that ends in / gives its contents alone."`
	Dest string `arg:"dest,required" doc:"Where to copy it."`
	Mode string `arg:"mode" default:"push" choices:"pull,push" doc:"push copies to the host, pull from it."`
	rsyncOptions
	DestPort      int    `arg:"dest_port" doc:"The host's SSH port."`
	PrivateKey    string `arg:"private_key" doc:"Key file for ssh."`
	RsyncPath     string `arg:"rsync_path" doc:"The command that starts rsync on the host."`
	SetRemoteUser bool   `arg:"set_remote_user" default:"true" doc:"Log in as the connection's user, not as ssh's configuration says."`
	UseSSHArgs    bool   `arg:"use_ssh_args" doc:"Give the connection's arguments to the ssh of a delegate too."`
	VerifyHost    bool   `arg:"verify_host" doc:"Check the host's key from a delegate too, and though host_key_checking is off."`
	Multiplexing  bool   `arg:"ssh_connection_multiplexing" doc:"Let ssh share connections as its configuration says."`

	// Ansible's manual lists these as internal.
	SSHArgs       string `arg:"_ssh_args" doc:"More arguments for ssh."`
	LocalPath     string `arg:"_local_rsync_path" doc:"Has no effect. The variable ansible_rsync_path names the rsync to run."`
	LocalPassword string `arg:"_local_rsync_password,secret" doc:"Has no effect. The connection's password is used."`
	Substitute    bool   `arg:"_substitute_controller,unsupported" doc:"Replace localhost with the controller's address."`
}

type rsyncOptions struct {
	Archive      bool     `arg:"archive" default:"true" doc:"Turn on recursive, links, perms, times, owner, group and devices."`
	Recursive    *bool    `arg:"recursive" doc:"Copy folders with their contents."`
	Links        *bool    `arg:"links" doc:"Copy links as links."`
	Perms        *bool    `arg:"perms" doc:"Keep permissions."`
	Times        *bool    `arg:"times" doc:"Keep modification times."`
	Owner        *bool    `arg:"owner" doc:"Keep owners."`
	Group        *bool    `arg:"group" doc:"Keep groups."`
	Checksum     bool     `arg:"checksum" doc:"Compare content, not size and time."`
	Compress     bool     `arg:"compress" default:"true" doc:"Compress on the way."`
	CopyLinks    bool     `arg:"copy_links" doc:"Copy what links point to."`
	DelayUpdates bool     `arg:"delay_updates" default:"true" doc:"Put all files in place at the end."`
	Delete       bool     `arg:"delete" doc:"Remove what the source lacks."`
	Dirs         bool     `arg:"dirs" doc:"Copy folders without their contents."`
	ExistingOnly bool     `arg:"existing_only" doc:"Make no new files."`
	Partial      bool     `arg:"partial" doc:"Keep a file whose transfer was cut."`
	LinkDest     []string `arg:"link_dest,path" doc:"Folders whose equal files become hard links."`
	Timeout      int      `arg:"rsync_timeout" doc:"Seconds of silence after which rsync gives up."`
	Extra        []string `arg:"rsync_opts" doc:"More arguments for rsync."`
}

func (o *rsyncOptions) flags() []string {
	var flags []string
	add := func(wanted bool, flag string) {
		if wanted {
			flags = append(flags, flag)
		}
	}
	add(o.DelayUpdates, "--delay-updates")
	// As in Ansible, .rsync-filter files count only with delay_updates.
	add(o.DelayUpdates, "-F")
	add(o.Compress, "--compress")
	add(o.Timeout > 0, "--timeout="+strconv.Itoa(o.Timeout))
	add(o.Delete, "--delete-after")
	add(o.ExistingOnly, "--existing")
	add(o.Checksum, "--checksum")
	add(o.CopyLinks, "--copy-links")
	add(o.Archive, "--archive")
	add(o.Dirs, "--dirs")
	add(o.Partial, "--partial")
	add(len(o.LinkDest) > 0, "-H")
	names := []string{"recursive", "links", "perms", "times", "owner", "group"}
	for i, choice := range []*bool{o.Recursive, o.Links, o.Perms, o.Times, o.Owner, o.Group} {
		add(choice != nil && *choice && !o.Archive, "--"+names[i])
		add(choice != nil && !*choice && o.Archive, "--no-"+names[i])
	}
	for _, dir := range o.LinkDest {
		flags = append(flags, "--link-dest="+dir)
	}
	return append(flags, o.Extra...)
}

// route says where rsync runs, and how it reaches the other end.
type route struct {
	runner transport.Host
	// onController is set when the runner is the machine that goplay runs on.
	onController bool
	// peer is nil when both ends are the runner.
	peer   *transport.Settings
	become transport.Become
}

func findRoute(ctx context.Context, task *modules.Task) (route, error) {
	settings, become, err := task.State.Connection()
	r := route{runner: task.Host, onController: settings.Kind == "local"}
	peer := settings
	switch {
	case err != nil:
	case task.Origin != nil:
		peer, err = task.Origin()
		byAddress := !r.onController && peer.Address == settings.Name && peer.Port == settings.Port
		if peer.Name == settings.Name || byAddress {
			return r, err
		}
		peer.Address = cmp.Or(peer.Address, task.HostName)
	case r.onController:
		return r, nil
	default:
		// Connecting first has the host's key checked, and stored if it is new, before ssh needs it.
		_, err = task.Host.Account(ctx)
		r = route{runner: task.Controller(), onController: true, become: become}
	}
	if r.peer = &peer; err == nil && peer.Kind != "ssh" && peer.Kind != "local" {
		err = fmt.Errorf("synchronize reaches a host over SSH, not by the %s connection; use copy or fetch", peer.Kind)
	}
	return r, err
}

const (
	changeMarker = "<<CHANGED>>"
	outFormat    = "--out-format=" + changeMarker + "%i %n%L"
)

func (m *synchronize) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	route, err := findRoute(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	command, err := m.command(ctx, task, route)
	if err != nil {
		return modules.Plan{}, err
	}
	read := func(_ context.Context, done change.Done, result *modules.Result) error {
		if done.Err != nil {
			return done.Err
		}
		out, links := done.Last(), strings.Contains(done.Outputs[0].Stdout, changeMarker)
		if result.Set("rc", out.Code, "cmd", shellwords.Join(out.Argv)); out.Code != 0 {
			return errors.New(out.Stderr)
		}
		report := strings.ReplaceAll(out.Stdout, changeMarker, "")
		result.Set("msg", report, "stdout_lines", value.List(strings.FieldsFunc(report, func(r rune) bool { return r == '\n' })))
		if result.Changed = links || len(report) < len(out.Stdout); result.Changed {
			result.Diffs = []event.Diff{{Prepared: report}}
		}
		if task.Diff {
			result.Set("diff", value.NewMap("prepared", report))
		}
		return nil
	}
	dryRun := command
	dryRun.Argv = slices.Insert(slices.Clone(command.Argv), slices.Index(command.Argv, outFormat)+1, "--dry-run")
	plan := modules.Plan{Steps: []modules.Step{{
		Subject: change.Subject{Kind: change.Opaque, Name: "rsync"}, Reason: "rsync compares the two ends", Effect: modules.SelfChecking,
		Actions: append(linkTrial(command), command), DryRun: append(linkTrial(dryRun), dryRun),
		OnController: route.runner != task.Host, Report: read,
	}}}
	if slices.Contains(m.Extra, "") {
		plan.Result.Warnings = []string{`An empty string in rsync_opts makes rsync copy the working folder too. If that is meant, write ".".`}
	}
	if m.LocalPath != "" || m.LocalPassword != "" {
		plan.Result.Warnings = append(plan.Result.Warnings, "_local_rsync_path and _local_rsync_password have no effect.")
	}
	return plan, nil
}

// linkTrial returns a dry run that tells whether the destination lacks something under link_dest. It leaves that option
// out, since rsync is silent about the files that it links from there.
func linkTrial(command change.Command) []change.Action {
	linksFrom := func(word string) bool { return strings.HasPrefix(word, "--link-dest") }
	i := slices.IndexFunc(command.Argv, linksFrom)
	if i < 0 || slices.Contains(command.Argv, "--link-dest") {
		return nil
	}
	command.Argv = slices.DeleteFunc(slices.Insert(slices.Clone(command.Argv), i, "--dry-run"), linksFrom)
	return []change.Action{command}
}

func (m *synchronize) command(ctx context.Context, task *modules.Task, r route) (change.Command, error) {
	near, far := &m.Src, &m.Dest
	if m.Mode == "pull" {
		near, far = far, near
	}
	var err error
	if *near, err = nearPath(ctx, task, r, *near); err != nil {
		return change.Command{}, err
	}
	program, _, err := task.Templates.Var("ansible_rsync_path")
	if err != nil {
		return change.Command{}, err
	}
	if program == nil || program == "" {
		program = "rsync"
	}
	command := change.Command{Argv: []string{value.Str(program), outFormat}, AsIs: true, MayFail: true}
	if m.PrivateKey, err = transport.ExpandPath(ctx, r.runner, m.PrivateKey); err != nil {
		return command, err
	}
	switch {
	case strings.HasPrefix(*far, "rsync://") || strings.HasPrefix(*near, "rsync://"):
	case r.peer != nil:
		*far = m.remotePath(r.peer, *far)
		err = m.addRemoteShell(&command, r)
	default:
		if *far, err = nearPath(ctx, task, r, *far); err == nil && (namesHost(*near) || namesHost(*far)) {
			err = m.addRemoteShell(&command, route{peer: &transport.Settings{HostKeyChecking: true}, onController: r.onController})
		}
	}
	for _, dir := range m.LinkDest {
		if within(filepath.Clean(dir), filepath.Dir(m.Dest)) {
			return command, hostfile.Failf("Hardlinking into a subdirectory of the source would cause recursion. %s and %s", filepath.Dir(m.Dest), m.Dest)
		}
	}
	command.Argv = append(append(command.Argv, m.flags()...), hostfile.Operand(m.Src), hostfile.Operand(m.Dest))
	return command, err
}

// nearPath completes a path on the machine that runs rsync. On the controller, a relative one starts from a
// files folder that has it, or else from the playbook.
func nearPath(ctx context.Context, task *modules.Task, r route, path string) (string, error) {
	path, err := transport.ExpandPath(ctx, r.runner, path)
	if err != nil || !r.onController || filepath.IsAbs(path) || strings.Contains(path, ":") {
		return path, err
	}
	full := filepath.Join(task.Files.PlaybookDir(), path)
	if found, err := task.Files.Find("files", path); err == nil {
		full = found
	}
	if strings.HasSuffix(path, "/") {
		full = hostfile.Join(full, "")
	}
	return full, nil
}

// namesHost reports whether rsync reads a path as one on another machine.
func namesHost(path string) bool {
	start, _, _ := strings.Cut(path, "/")
	return strings.Contains(start, ":")
}

// remotePath completes a path with the host and the user, unless it names its own.
func (m *synchronize) remotePath(peer *transport.Settings, path string) string {
	if !namesHost(path) && strings.Contains(peer.Address, ":") {
		path = "[" + peer.Address + "]:" + path
	} else if !namesHost(path) {
		path = peer.Address + ":" + path
	}
	if host, _, _ := strings.Cut(path, ":"); m.SetRemoteUser && peer.User != "" && !strings.Contains(host, "@") {
		return peer.User + "@" + path
	}
	return path
}

func (m *synchronize) addRemoteShell(command *change.Command, r route) error {
	ssh := []string{"ssh"}
	if r.onController {
		ssh[0] = cmp.Or(r.peer.SSHProgram, "ssh")
	}
	if card := r.peer.PKCS11Provider; card != "" && (r.peer.Password != "" || !r.onController) {
		return errors.New("synchronize can use pkcs11_provider only from the controller, and without a PIN: add the card to an agent")
	} else if card != "" {
		ssh = append(ssh, "-I", card)
	}
	if !m.Multiplexing {
		ssh = append(ssh, "-S", "none")
	}
	if key := cmp.Or(m.PrivateKey, r.peer.KeyFile); key != "" {
		ssh = append(ssh, "-i", key)
	}
	if port := cmp.Or(m.DestPort, r.peer.Port); port != 0 {
		ssh = append(ssh, "-o", "Port="+strconv.Itoa(port))
	}
	if !m.VerifyHost && (!r.onController || !r.peer.HostKeyChecking) {
		ssh = append(ssh, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null")
	}
	more := m.SSHArgs
	if m.UseSSHArgs || r.onController {
		more += " " + r.peer.SSHArgs
	}
	args, err := shellwords.Split(more)
	if err != nil {
		return fmt.Errorf("ssh_args: %w", err)
	}
	ssh = append(ssh, args...)
	command.Argv = append(command.Argv, "--rsh="+shellwords.Join(ssh))
	if m.RsyncPath == "" && r.become.Method != "" {
		if r.become.Method == "su" {
			return errors.New("synchronize cannot become a user by su: set rsync_path")
		}
		m.RsyncPath = shellwords.Join([]string{cmp.Or(r.become.Exe, r.become.Method), "-u", r.become.User, "rsync"})
	}
	if m.RsyncPath != "" {
		command.Argv = append(command.Argv, "--rsync-path="+m.RsyncPath)
	}
	if r.peer.Password != "" {
		command.Argv, command.Env = append([]string{"sshpass", "-e"}, command.Argv...), map[string]string{"SSHPASS": r.peer.Password}
	}
	return nil
}
