package transport

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// findings are the records of sh/inspect.sh, by absolute path or by the number of the query.
type findings struct {
	access, targets map[string]string
	own, followed   map[string]File
	// sums is keyed by the algorithm followed by the path.
	sums                 map[string]string
	contents             map[string][]byte
	complaints, resolved map[string]string
	probed               map[string]string
	// batch lists the paths that the latest call was about.
	batch []string
	// aborted has the exit code of each path's stat, if that did not run to its end.
	aborted map[string]string
}

func newFindings() *findings {
	return &findings{
		access: map[string]string{}, targets: map[string]string{}, own: map[string]File{}, followed: map[string]File{},
		sums: map[string]string{}, contents: map[string][]byte{}, complaints: map[string]string{}, resolved: map[string]string{},
		probed: map[string]string{}, aborted: map[string]string{},
	}
}

func (f *findings) read(x *exchange) error { return x.each(f.take) }

func (f *findings) take(kind, detail string, body []byte) error {
	if kind == "content" {
		f.contents[detail] = body
		return nil
	}
	switch text := string(body); kind {
	case "access":
		return f.takeAccess(text)
	case "lstat":
		return f.takeStatuses(text, f.own)
	case "stat":
		return f.takeStatuses(text, f.followed)
	case "aborted":
		for _, path := range f.batch {
			f.aborted[path] = detail
		}
	case "link":
		path, target, _ := strings.Cut(text, "\x00")
		f.targets[path] = target
	case "links":
		words := strings.Split(text, "\x00")
		for i, path := range words[:len(words)/2] {
			f.targets[path] = words[len(words)/2+i]
		}
	case "sum":
		path, line, _ := strings.Cut(text, "\x00")
		if fields := strings.Fields(line); len(fields) > 0 {
			f.sums[detail+path] = fields[0]
		}
	case "sums":
		for line := range strings.SplitSeq(text, "\n") {
			sum, path, _ := strings.Cut(line, " ")
			f.sums[detail+strings.TrimLeft(path, " *")] = sum
		}
	case "unreadable":
		f.complaints[strings.TrimPrefix(detail, "content ")] = text
	case "real":
		f.resolved[detail] = text
	case "probe":
		f.probed[detail] = text
	case "partial":
	default:
		return errGarbled
	}
	return nil
}

// takeAccess reads the rights to a batch of paths, each of which ends in a comma, and then the paths.
func (f *findings) takeAccess(text string) error {
	words := strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
	rights := strings.Split(words[0], ",")
	if f.batch = words[1:]; len(rights) != len(words) {
		return errGarbled
	}
	for i, path := range f.batch {
		f.access[path] = rights[i]
	}
	return nil
}

// takeStatuses reads stat's output. A name may hold line feeds, so each is matched against the batch. The output has
// the batch's order, without the missing paths. A name that is only a prefix of a later one must not match.
func (f *findings) takeStatuses(text string, into map[string]File) error {
	for paths := f.batch; text != ""; {
		file, rest, ok := parseStatus(text)
		best := -1
		for i, path := range paths {
			if strings.HasPrefix(rest, path) && strings.HasPrefix(rest[len(path):], "\n") &&
				(best < 0 || len(path) > len(paths[best])) {
				best = i
			}
		}
		if !ok || best < 0 {
			return errGarbled
		}
		into[paths[best]] = file
		text, paths = rest[len(paths[best])+1:], paths[best+1:]
	}
	return nil
}

// parseStatus reads the fields of gp_format, and returns the rest of text, which starts with the name.
func parseStatus(text string) (file File, rest string, ok bool) {
	fields := strings.SplitN(text, "/", 16)
	if len(fields) < 16 {
		return file, "", false
	}
	ok = true
	number := func(text string, base int) uint64 {
		n, err := strconv.ParseUint(text, base, 64)
		ok = ok && err == nil
		return n
	}
	modeText, context, _ := strings.Cut(fields[0], " ")
	mode := uint32(number(modeText, 16))
	file = File{
		Exists: true, Type: fileType(mode), Mode: mode & 0o7777,
		UID: int(number(fields[1], 10)), GID: int(number(fields[2], 10)),
		Size: int64(number(fields[3], 10)), Blocks: int64(number(fields[4], 10)), BlockSize: int64(number(fields[5], 10)),
		Inode: number(fields[6], 10), Device: number(fields[7], 10), Links: int(number(fields[9], 10)),
		Accessed: parseTime(fields[10]), Modified: parseTime(fields[11]), Changed: parseTime(fields[12]),
		Owner: knownName(fields[13], fields[1]), Group: knownName(fields[14], fields[2]),
	}
	if strings.Contains(context, ":") {
		file.Context = context
	}
	if majorText, minorText, linux := strings.Cut(fields[8], ":"); linux {
		major, minor := number(majorText, 16), number(minorText, 16)
		file.DeviceType = major&0xfff<<8 | major&^0xfff<<32 | minor&0xff | minor&^0xff<<12
	} else {
		file.DeviceType, _ = strconv.ParseUint(fields[8], 10, 64)
	}
	return file, fields[15], ok
}

func parseTime(text string) time.Time {
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	nanoseconds, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	if strings.HasPrefix(whole, "-") {
		nanoseconds = -nanoseconds
	}
	return time.Unix(seconds, nanoseconds)
}

func knownName(name, id string) string {
	if name == "UNKNOWN" || strings.Trim(name, "()") == id {
		return ""
	}
	return name
}

func (f *findings) describe(name, path string, follow bool) File {
	file, access := f.own[path], f.access[path]
	if follow && file.IsLink() {
		file = f.followed[path]
	}
	file.Path, file.LinkTarget = name, f.targets[path]
	if !file.Exists {
		file.Denied = access == "d"
		return file
	}
	file.Readable, file.Writable = strings.Contains(access, "r"), strings.Contains(access, "w")
	file.Executable = strings.Contains(access, "x")
	return file
}

func (f *findings) answer(query Query, path, index string) (File, error) {
	file := f.describe(query.Path, path, query.Follow)
	if code, aborted := f.aborted[path]; aborted {
		return file, &fs.PathError{Op: "stat", Path: query.Path, Err: fmt.Errorf("the host's stat program ended with exit code %s", code)}
	}
	file.RealPath, file.Probed = f.resolved[index], f.probed[index]
	if !file.IsRegular() || query.Checksum == "" && !query.Content {
		return file, nil
	}
	if file.Denied = !file.Readable; file.Denied {
		return file, nil
	}
	if !query.Content {
		if file.Checksum = f.sums[query.Checksum+path]; file.Checksum == "" {
			return file, &fs.PathError{Op: "read", Path: query.Path,
				Err: fmt.Errorf("the host gave no checksum: the file cannot be read, or %ssum is missing", query.Checksum)}
		}
		return file, nil
	}
	content, ok := f.contents[index]
	if !ok {
		complaint, failed := f.complaints[index]
		cause := causeOf(complaint)
		if !failed || errors.Is(cause, fs.ErrNotExist) {
			return File{Path: query.Path}, nil
		}
		if file.Denied = errors.Is(cause, fs.ErrPermission); file.Denied {
			return file, nil
		}
		return file, &fs.PathError{Op: "read", Path: query.Path, Err: cause}
	}
	file.Content = content
	if digest := NewDigest(query.Checksum); digest != nil {
		digest.Write(content)
		file.Checksum = hex.EncodeToString(digest.Sum(nil))
	}
	return file, nil
}
