package files

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"goplay/internal/shellwords"
	"goplay/internal/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

//go:embed unarchive.sh
var unarchiveScript string

// scratchPath returns a new name in dir. Whatever is there is removed when the task ends.
func scratchPath(ctx context.Context, task *modules.Task, dir string) string {
	// Only root can empty a read-only folder as it is.
	const remove = `rm -rf "$1" 2>/dev/null || { find "$1" -type d -exec chmod u+rwx {} \; && rm -rf "$1"; }`
	name := hostfile.Join(dir, ".goplay.stage."+rand.Text())
	task.Defer(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		_, _ = hostfile.Run(ctx, task.Host, "sh", "-c", remove, "clean", name) // the task's outcome is already settled
	})
	return name
}

// stage unpacks the archive into a private folder on the host.
func (j *unpacking) stage(ctx context.Context) (*contents, error) {
	dest, err := j.checkPaths(ctx)
	if err != nil {
		return nil, err
	}
	// Inside the destination, files inherit its group and ACL, and moving them is a rename.
	dir := absolute(j.account, dest.Path)
	if !dest.Writable || j.task.Check && dest.Mode&0o2000 == 0 {
		dir = tempFolder(j.account)
	} else {
		j.task.Defer(func() {
			if !j.changes {
				// Only the stage has touched the folder. Whoever does not own it cannot undo that.
				_ = j.task.Host.Apply(ctx, transport.SetTimes{Path: dest.Path, Modified: dest.Modified})
			}
		})
	}
	stage := scratchPath(ctx, j.task, dir)
	listing, err := j.extract(ctx, stage)
	if err != nil {
		return nil, err
	}
	found, err := j.task.Host.Walk(ctx, transport.Walk{Root: stage, Checksum: "sha1"})
	if err != nil {
		return nil, err
	}
	content := &contents{}
	for _, file := range found {
		if name := below(stage, file.Path); name == "tree" || strings.HasPrefix(name, "tree/") {
			if file.Denied {
				return nil, fmt.Errorf("the archive makes %s unreadable to %s", strings.TrimPrefix(name, "tree/"), j.account.User)
			}
			content.members = append(content.members, member{File: file, name: path.Join(".", name[len("tree"):])})
		}
	}
	if content.readListing(listing, j.strip); len(content.members) == 0 || len(content.names) == 0 && len(j.ExtraOpts)+len(j.Exclude) == 0 {
		return nil, fmt.Errorf("found no files in %s: it is empty, or no tar or zip archive", j.archive.Name)
	}
	return content, nil
}

func (j *unpacking) checkPaths(ctx context.Context) (transport.File, error) {
	queries := []transport.Query{{Path: j.Dest, Follow: true}}
	if j.archive.From != "" {
		queries = append(queries, transport.Query{Path: j.archive.From, Follow: true})
	}
	found, err := j.task.Host.Inspect(ctx, queries...)
	if err != nil {
		return transport.File{}, err
	}
	switch dest, src := found[0], found[len(found)-1]; {
	case !dest.IsDir():
		err = fmt.Errorf("dest '%s' must be an existing dir", j.Dest)
	case j.archive.From == "":
	case !src.Exists:
		err = hostfile.Failf("Source '%s' does not exist", src.Path)
	case !src.IsRegular() || !src.Readable:
		err = hostfile.Failf("Source '%s' not readable", src.Path)
	}
	return found[0], err
}

func (j *unpacking) extract(ctx context.Context, stage string) (listing string, err error) {
	tar := slices.Clone(j.ExtraOpts)
	for _, pattern := range j.Exclude {
		tar = append(tar, "--exclude="+pattern)
	}
	if len(j.Include) > 0 {
		tar = append(append(tar, "--"), j.Include...)
	}
	unzip := slices.Concat([]string{"-q"}, j.ExtraOpts, []string{"archive"}, j.Include)
	if len(j.Exclude) > 0 {
		unzip = append(append(unzip, "-x"), j.Exclude...)
	}
	command, from := transport.Command{Env: map[string]string{"LC_ALL": "C"}}, absolute(j.account, j.archive.From)
	if j.archive.Open != nil {
		content, err := j.archive.Open()
		if err != nil {
			return "", err
		}
		defer content.Close()
		command.Stdin, from = content, "-"
	}
	command.Argv = []string{"sh", "-c", unarchiveScript, "unarchive", stage, from, shellwords.Join(tar), shellwords.Join(unzip)}
	out, err := j.task.Host.Run(ctx, command)
	if err == nil && out.Code != 0 {
		err = fmt.Errorf("failed to unpack %s to %s: %s", j.archive.Name, j.Dest, strings.TrimSpace(string(out.Stderr)))
	}
	return string(out.Stdout), err
}

// zipEntry matches a line of unzip -l: size, date, time and name.
var zipEntry = regexp.MustCompile(`^ *\d+ +[\d-]+ +[\d:]+   (.*)$`)

// readListing fills in what the unpacked tree does not show: the members' names, and which folders are implied.
func (c *contents) readListing(listing string, strip int) {
	magic, listing, _ := strings.Cut(listing, "\n")
	tool, listing, _ := strings.Cut(listing, "\n")
	c.handler = handlerFor(magic)
	listed := map[string]bool{}
	for _, member := range c.members {
		listed[member.name] = false
	}
	for line := range strings.Lines(listing) {
		name := strings.TrimSuffix(line, "\n")
		switch match := zipEntry.FindStringSubmatch(name); {
		case tool == "gnu":
			name = unescape(name)
		case tool == "tar":
			name = stripName(name, strip)
		case match == nil:
			continue
		default:
			name = match[1]
		}
		if _, unpacked := listed[memberName(name, 0)]; unpacked {
			listed[memberName(name, 0)], c.names = true, append(c.names, name)
		}
	}
	for i, member := range c.members {
		c.members[i].implied = member.IsDir() && !listed[member.name]
	}
	if len(c.names) == 0 && len(c.members) > 1 {
		// An option such as unzip's -j has renamed them all.
		for _, member := range c.members[1:] {
			c.names = append(c.names, member.name)
		}
	}
}

// stripName removes the first parts of a name, as tar --strip-components does.
func stripName(name string, strip int) string {
	for range strip {
		_, name, _ = strings.Cut(strings.TrimLeft(name, "/"), "/")
	}
	return name
}
