package accounts

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var authorizedKeyDefinition = modules.Definition{
	Name:         "ansible.posix.authorized_key",
	Summary:      "Adds or removes the SSH keys that may log in as a user.",
	ObservesHost: true,
	New:          func() modules.Module { return &authorizedKey{} },
}

type authorizedKey struct {
	User          string  `arg:"user,required" doc:"User whose keys these are."`
	Key           string  `arg:"key,required" doc:"Public keys, one a line; or an http, https or file URL that the host reads them from."`
	State         string  `arg:"state" default:"present" choices:"present,absent" doc:"Whether the keys should be listed."`
	Exclusive     bool    `arg:"exclusive" doc:"Remove everything else from the file."`
	KeyOptions    *string `arg:"key_options" doc:"Options to put before each key, such as no-pty."`
	Comment       *string `arg:"comment" doc:"Comment to put after each key, in place of its own."`
	Path          *string `arg:"path,path" doc:"File to edit, in place of ~/.ssh/authorized_keys."`
	ManageDir     bool    `arg:"manage_dir" default:"true" doc:"When writing, make the file's folder the user's own, with mode 0700."`
	Follow        bool    `arg:"follow" doc:"Write through a link instead of replacing it."`
	ValidateCerts bool    `arg:"validate_certs" default:"true" doc:"Verify the certificate of an https URL."`
}

func (m *authorizedKey) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	wanted, err := m.wantedKeys(ctx, task.Host)
	if err != nil {
		return modules.Plan{}, err
	}
	owner, path, err := m.locate(ctx, task)
	if err != nil {
		return modules.Plan{}, err
	}
	file, err := hostfile.Read(ctx, task, path)
	if err != nil {
		return modules.Plan{}, err
	}
	itself := file
	if m.Follow || file.LinkTarget != "" {
		if itself, err = hostfile.Inspect(ctx, task.Host, transport.Query{Path: path, RealPath: true}); err != nil {
			return modules.Plan{}, err
		}
	}
	if m.Follow && itself.RealPath != "" {
		file.Path = itself.RealPath
	}
	keys, batch := parseKeyFile(string(file.Content)), hostfile.NewBatch(task)
	fields := []any{
		"user", m.User, "key", m.Key, "state", m.State, "exclusive", m.Exclusive, "key_options", value.Optional(m.KeyOptions),
		"comment", value.Optional(m.Comment), "path", value.Optional(m.Path), "manage_dir", m.ManageDir, "follow", m.Follow,
		"validate_certs", m.ValidateCerts, "keyfile", path,
	}
	if reasons := keys.edit(wanted, m.State == absent, m.Exclusive); len(reasons) > 0 {
		text := keys.String()
		diff := event.Diff{Before: string(file.Content), After: text, BeforeHeader: path, AfterHeader: file.Path}
		if batch.Show(diff); task.Diff {
			fields = append(fields, "diff", hostfile.DiffField(diff))
		}
		attrs, err := m.prepareFolder(ctx, task, batch, owner, hostfile.Dir(path), file)
		if err != nil {
			return modules.Plan{}, err
		}
		source := hostfile.Bytes(file.Path, []byte(text))
		write := transport.Write{Path: file.Path, Open: source.Open, Size: source.Size, Attrs: attrs}
		batch.Add(file, file.Path+": "+strings.Join(reasons, "; "), write)
		if !file.Exists || file.LinkTarget != "" && !m.Follow {
			if err := batch.NoteCreated(ctx, file.Path); err != nil {
				return modules.Plan{}, err
			}
		}
	}
	if m.Path == nil {
		return failure.Bare(batch.PlanAt(itself.Path, fields...), nil)
	}
	return failure.Bare(batch.PlanFor(itself, fields...), nil)
}

// locate returns the user and the file to edit. In check mode, the user of a given path need not exist yet.
func (m *authorizedKey) locate(ctx context.Context, task *modules.Task) (*passwdEntry, string, error) {
	q := question{"passwd", m.User}
	found, err := ask(ctx, task.Host, q)
	owner := found.user(q)
	if err == nil && owner == nil {
		err = missing(ctx, task, hostfile.Failf("Failed to lookup user %s: there is no such user", m.User))
	}
	switch {
	case err != nil:
		return nil, "", err
	case m.Path != nil:
		return cmp.Or(owner, &passwdEntry{}), *m.Path, nil
	case owner == nil:
		return nil, "", hostfile.Failf("Either user must exist or you must provide full path to key file in check mode")
	}
	return owner, hostfile.Join(owner.home, ".ssh/authorized_keys"), nil
}

// prepareFolder plans the folder that the file is written to, and returns the attributes for the file.
func (m *authorizedKey) prepareFolder(
	ctx context.Context, task *modules.Task, batch *hostfile.Batch, owner *passwdEntry, dir string, file transport.File,
) (transport.Attrs, error) {
	account, err := task.Host.Account(ctx)
	if err != nil {
		return transport.Attrs{}, err
	}
	attrs := owner.attrs
	if account.UID != 0 {
		// Only root can give files away.
		attrs = func(mode uint32) transport.Attrs { return transport.Attrs{Mode: &mode} }
	}
	if m.ManageDir {
		var folder transport.File
		folder, err = hostfile.Inspect(ctx, task.Host, transport.Query{Path: dir})
		if mkdir := (transport.Mkdir{Path: dir, Attrs: attrs(0o700)}); folder.Exists {
			batch.Then(mkdir)
		} else {
			batch.Add(folder, "", mkdir)
			err = cmp.Or(err, batch.NoteCreated(ctx, dir))
		}
	} else if !file.Exists {
		err = batch.MkdirAll(ctx, hostfile.Dir(file.Path), hostfile.Attrs{}, nil)
	}
	return attrs(0o600), err
}

func (m *authorizedKey) wantedKeys(ctx context.Context, host transport.Host) ([]keyLine, error) {
	text, err := m.keyText(ctx, host)
	if err != nil {
		return nil, err
	}
	var keys []keyLine
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key := parseKeyLine(line)
		if key.kind == "" {
			return nil, fmt.Errorf("invalid key specified: %s", line)
		}
		if m.KeyOptions != nil {
			key.options = splitKeyOptions(strings.TrimSpace(*m.KeyOptions))
		}
		if m.Comment != nil {
			key.comment = strings.Join(strings.Fields(*m.Comment), " ")
		}
		if strings.ContainsAny(strings.Join(key.options, ""), "\r\n") {
			return nil, fmt.Errorf("key_options cannot hold a line break: %q", strings.Join(key.options, ","))
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (m *authorizedKey) keyText(ctx context.Context, host transport.Host) (string, error) {
	if path, isFile := strings.CutPrefix(m.Key, "file://"); isFile {
		file, err := hostfile.Inspect(ctx, host, transport.Query{Path: path, Follow: true, Content: true})
		if err == nil && (!file.IsRegular() || file.Denied) {
			err = hostfile.Failf("Path to a key file not found or not readable: %s", path)
		}
		return string(file.Content), err
	}
	if !strings.HasPrefix(m.Key, "http://") && !strings.HasPrefix(m.Key, "https://") {
		return m.Key, nil
	}
	download, err := hosthttp.Get(ctx, host, m.Key, m.ValidateCerts)
	if err != nil {
		return "", err
	}
	defer download.Close()
	const largest = 16 << 20
	source := download.Source
	if source.Size > largest {
		return "", fmt.Errorf("the list of keys has %d bytes, and the limit is %d", source.Size, largest)
	}
	text, err := source.ReadAll()
	return string(text), err
}
