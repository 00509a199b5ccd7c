package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/modules/internal/hostfile"
)

type tarProgram struct {
	path string
	gnu  bool
}

func (j *unpacking) findTar(ctx context.Context) error {
	if j.tar.path != "" {
		return nil
	}
	const script = `tar=$(command -v gtar || command -v tar) && echo "$tar" && "$tar" --version 2>/dev/null`
	out, err := j.task.Host.Run(ctx, transport.Command{Argv: []string{"/bin/sh", "-c", script}, ReadOnly: true})
	path, version, _ := strings.Cut(string(out.Stdout), "\n")
	if j.tar = (tarProgram{path, strings.Contains(version, "GNU tar")}); err == nil && path == "" {
		err = j.noHandler("Unable to find required 'gtar' or 'tar' binary in the path")
	}
	return err
}

// tarCommand returns the command line that applies an action to the chosen members. An archive from the
// controller is its standard input.
func (j *unpacking) tarCommand(dir string, action ...string) []string {
	argv := slices.Concat([]string{j.tar.path}, action, []string{"-C", dir})
	if j.kind.flag != "" && !j.extra.namesCompressor {
		argv = append(argv, j.kind.flag)
	}
	argv = append(argv, j.extra.words...)
	for _, pattern := range j.Exclude {
		argv = append(argv, "--exclude="+strings.TrimRight(pattern, "/"))
	}
	if argv = append(argv, "-f", j.archive.From); j.archive.From == "" {
		argv[len(argv)-1] = "-"
	}
	if len(j.Include) > 0 {
		argv = append(append(argv, "--"), j.Include...)
	}
	return argv
}

// withArchive returns a command that runs tar in the destination, where a relative path in extra_opts starts.
func (j *unpacking) withArchive(argv []string) change.Command {
	return change.Command{Argv: argv, Dir: j.dest.Path, Env: map[string]string{"LC_ALL": "C"}, Open: j.archive.Open, AsIs: true}
}

func (j *unpacking) surveyTar(ctx context.Context) (content *contents, err error) {
	words := j.ExtraOpts
	if j.KeepNewer {
		words = append([]string{"--keep-newer-files"}, words...)
	}
	if j.extra, err = readTarOptions(words, j.account.UID == 0); err != nil {
		return nil, err
	}
	plain := !j.extra.opaque && len(j.Include)+len(j.Exclude) == 0
	if plain && j.archive.Open != nil {
		// Reading the archive here can show that nothing is to do, without sending it.
		if content, err := j.indexedTar(j.archive); err == nil {
			return content, nil
		}
	}
	switch err := j.findTar(ctx); {
	case err != nil:
		return nil, err
	case j.tar.gnu:
		return j.comparedTar(ctx)
	case !plain || j.archive.Open != nil:
		return nil, errMustUnpack
	}
	// Only GNU's tar can compare, so the archive is read here.
	fetched, err := hostfile.Spool(j.archive.Name, func(to io.Writer) error { return j.task.Host.Read(ctx, j.archive.From, to) })
	if err != nil {
		return nil, err
	}
	defer fetched.Close()
	return j.indexedTar(fetched.Source)
}

func (j *unpacking) indexedTar(archive hostfile.Source) (*contents, error) {
	members, err := j.index(archive, func() ([]member, error) { return indexTar(archive, j.kind) })
	if err != nil {
		return nil, err
	}
	members = slices.Clone(members)
	for i := range members {
		for range j.extra.strip {
			_, members[i].name, _ = strings.Cut(strings.TrimLeft(members[i].name, "/"), "/")
		}
	}
	return newContents(members, byChecksum)
}

// comparedTar has tar list the members, and compare each with the file in its place.
func (j *unpacking) comparedTar(ctx context.Context) (*contents, error) {
	const foundDifferences = 1
	if _, err := j.inspect(ctx); err != nil {
		return nil, err
	}
	list := func(action string) (hostcmd.Output, error) {
		return j.withArchive(j.tarCommand(j.dest.Path, action, "-vv", "--show-transformed-names", "--quoting-style=c", "--utc", "--full-time")).Ask(ctx, j.task.Host)
	}
	out, err := list("--diff")
	compared := out.Code == 0 || out.Code == foundDifferences
	if err == nil && !compared {
		// Either the archive is bad, or a file in the destination cannot be read.
		if out, err = list("--list"); err == nil && out.Code != 0 {
			err = j.noHandler(fmt.Sprintf(`Command "%s" could not handle archive: Unable to list files in the archive: %s`, j.tar.path, out.Stderr))
		}
	}
	if err != nil {
		return nil, err
	}
	members, err := parseTarListing(out.Stdout)
	if err != nil {
		return nil, errMustUnpack
	}
	for i := range members {
		members[i].differs.content = members[i].differs.content || !compared
	}
	return newContents(members, byTar)
}

// tarEntry matches a line of GNU tar's long listing: type, permissions, time, name and a link's target.
var tarEntry = lazy.Regexp(`^(.)([-rwxsStT]{9})\S? +[^"]+? +[\d,]+ +(-?\d+-\d+-\d+ [\d:.]+|-?[\d.]+) +("(?:[^"\\]|\\.)*")(/?)(?: (?:->|link to) (".*"))?$`)

var tarTypes = map[string]fs.FileMode{
	"-": 0, "h": 0, "C": 0, "d": fs.ModeDir, "l": fs.ModeSymlink, "p": fs.ModeNamedPipe, "b": fs.ModeDevice, "c": fs.ModeDevice | fs.ModeCharDevice,
}

// parseTarListing reads what tar --diff -vv prints: each member, and then how the file in its place differs.
func parseTarListing(listing string) ([]member, error) {
	var members []member
	for line := range strings.Lines(listing) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasPrefix(line, `"`) && len(members) > 0 {
			switch differs := &members[len(members)-1].differs; {
			case strings.HasSuffix(line, ": Uid differs"):
				differs.owner = true
			case strings.HasSuffix(line, ": Gid differs"):
				differs.group = true
			case !strings.HasSuffix(line, ": Mode differs") && !strings.HasSuffix(line, ": Mod time differs"):
				differs.content = true
			}
			continue
		}
		m, err := parseTarEntry(line)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
		members = append(members, m)
	}
	return members, nil
}

func parseTarEntry(line string) (m member, err error) {
	parts := tarEntry().FindStringSubmatch(line)
	if parts == nil {
		return m, errors.New("not a member")
	}
	var known bool
	if m.Type, known = tarTypes[parts[1]]; !known {
		return m, errors.New("an unknown type")
	}
	m.Exists, m.Mode = true, parsePermissions(parts[2])
	// A time that no calendar has is printed as a number. Such a member counts as old.
	m.Modified, _ = time.Parse(time.DateTime, parts[3])
	if m.name, err = unquoteC(parts[4]); err == nil && m.IsLink() {
		m.LinkTarget, err = unquoteC(parts[6])
	}
	m.name += parts[5]
	return m, err
}

var cEscape = lazy.Regexp(`\\.`)

// unquoteC reads a C string, in which a question mark may be escaped too.
func unquoteC(quoted string) (string, error) {
	return strconv.Unquote(cEscape().ReplaceAllStringFunc(quoted, func(escape string) string {
		if escape == `\?` {
			return "?"
		}
		return escape
	}))
}

// parsePermissions reads nine letters such as rwsr-xr-x.
func parsePermissions(letters string) (mode uint32) {
	for i, letter := range letters {
		if !strings.ContainsRune("-ST", letter) {
			mode |= 0o400 >> i
		}
		if strings.ContainsRune("sStT", letter) {
			mode |= 0o4000 >> (i / 3)
		}
	}
	return mode
}
