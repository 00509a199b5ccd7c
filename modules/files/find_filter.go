package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/pycodec"
	"goplay/internal/pyglob"
	"goplay/internal/pyre"
	"goplay/internal/transport"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

// findFilter holds the conditions of find that a listing can answer.
type findFilter struct {
	Patterns  []string `arg:"patterns" alias:"pattern" doc:"Names to take, as wildcards or regular expressions."`
	Excludes  []string `arg:"excludes" alias:"exclude" doc:"Names to leave out."`
	UseRegex  bool     `arg:"use_regex" doc:"patterns and excludes are regular expressions."`
	Hidden    bool     `arg:"hidden" doc:"Take names that start with a dot."`
	FileType  string   `arg:"file_type" default:"file" choices:"any,directory,file,link" doc:"What to look for."`
	Age       string   `arg:"age" doc:"At least this old, such as 2d (s, m, h, d or w); if negative, at most."`
	AgeStamp  string   `arg:"age_stamp" default:"mtime" choices:"atime,ctime,mtime" doc:"The time that age goes by."`
	Size      string   `arg:"size" doc:"At least this large, such as 5m (b, k, m, g or t); if negative, at most."`
	Mode      any      `arg:"mode" doc:"Permissions to look for, in quotes."`
	ExactMode bool     `arg:"exact_mode" default:"true" doc:"If false, one of the bits of mode is enough."`
}

var (
	ageUnits  = map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
	sizeUnits = map[string]float64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
)

// parseBound returns a test for an option such as "2d" or "-5m". An empty one allows all.
func parseBound(option, text string, units map[string]float64) (func(float64) bool, error) {
	if text == "" {
		return func(float64) bool { return true }, nil
	}
	lower := strings.ToLower(text)
	digits := strings.TrimRight(lower, "abcdefghijklmnopqrstuvwxyz")
	count, err := strconv.Atoi(digits)
	unit, known := units[lower[len(digits):]]
	if err != nil || !known {
		return nil, fmt.Errorf("failed to process %s: %q", option, text)
	}
	bound := float64(count) * unit
	return func(n float64) bool { return bound >= 0 && n >= bound || bound < 0 && n <= -bound }, nil
}

func (f *findFilter) filter(ctx context.Context, host transport.Host, found []transport.File) ([]transport.File, error) {
	oldEnough, ageErr := parseBound("age", f.Age, ageUnits)
	largeEnough, sizeErr := parseBound("size", f.Size, sizeUnits)
	hasMode, modeErr := f.modeTest()
	if err := errors.Join(ageErr, sizeErr, modeErr); err != nil {
		return nil, err
	}
	now, err := f.hostTime(ctx, host)
	if err != nil {
		return nil, err
	}
	kind := map[string]fs.FileMode{"directory": fs.ModeDir, "link": fs.ModeSymlink}[f.FileType]
	var matches []transport.File
	for _, file := range found {
		if f.FileType != "any" && file.Type != kind || !hasMode(file.Mode) || !oldEnough(now-f.stamp(file)) ||
			file.IsRegular() && !largeEnough(float64(file.Size)) {
			continue
		}
		if named, err := f.takesName(hostfile.Base(file.Path)); err != nil {
			return nil, err
		} else if named {
			matches = append(matches, file)
		}
	}
	return matches, nil
}

func (f *findFilter) stamp(file transport.File) float64 {
	switch f.AgeStamp {
	case "atime":
		return seconds(file.Accessed)
	case "ctime":
		return seconds(file.Changed)
	}
	return seconds(file.Modified)
}

// hostTime returns the present by the clock that dated the files, if an age is asked for.
func (f *findFilter) hostTime(ctx context.Context, host transport.Host) (float64, error) {
	if f.Age == "" {
		return 0, nil
	}
	out, err := hostfile.Run(ctx, host, "date", "+%s.%N")
	if err != nil {
		return 0, err
	}
	if whole, fraction, _ := strings.Cut(out, "."); len(fraction) != 9 {
		// This date knows no %N. Rounding up keeps a new file from lying in the future.
		out = whole + ".999999"
	}
	return strconv.ParseFloat(out, 64)
}

func (f *findFilter) modeTest() (func(uint32) bool, error) {
	if f.Mode == nil {
		return func(uint32) bool { return true }, nil
	}
	if _, quoted := f.Mode.(string); !quoted {
		return nil, errors.New("argument 'mode' is not a string and conversion is not allowed: put it in quotes")
	}
	wanted, err := hostfile.ResolveMode(f.Mode, 0, false, 0)
	return func(mode uint32) bool { return mode == wanted || !f.ExactMode && mode&wanted != 0 }, err
}

func (f *findFilter) takesName(name string) (bool, error) {
	var err error
	matches := func(pattern string) bool {
		if !f.UseRegex {
			return pyglob.Match(pattern, name)
		}
		var re *pyre.Regexp
		var match *pyre.Match
		if re, err = compile(pattern, pattern, 0); err == nil {
			match, err = re.Match(name)
		}
		return match != nil || err != nil
	}
	if !f.Hidden && strings.HasPrefix(name, ".") || len(f.Patterns) > 0 && !slices.ContainsFunc(f.Patterns, matches) || err != nil {
		return false, err
	}
	excluded := slices.ContainsFunc(f.Excludes, matches)
	return !excluded, err
}

// contentFilter holds the condition of find that takes reading the files.
type contentFilter struct {
	Contains      string `arg:"contains" doc:"Pattern that the start of one of a file's lines must match."`
	ReadWholeFile bool   `arg:"read_whole_file" doc:"Search for contains anywhere in the file, also across lines."`
	Encoding      string `arg:"encoding" doc:"The files' encoding."`
}

// mostAtOnce is how many bytes of content are held in memory. A larger file is searched as it arrives.
const mostAtOnce = 16 << 20

func (f *contentFilter) containing(ctx context.Context, host transport.Host, files []transport.File) ([]transport.File, error) {
	if f.Contains == "" {
		return files, nil
	}
	re, err := compile("contains", f.Contains, 0)
	var matches []transport.File
	for err == nil && len(files) > 0 {
		var queries []transport.Query
		for size := int64(0); len(files) > 0 && size < mostAtOnce; files = files[1:] {
			queries = append(queries, transport.Query{Path: files[0].Path, Content: files[0].Size <= mostAtOnce})
			size += files[0].Size
		}
		var read []transport.File
		read, err = host.Inspect(ctx, queries...)
		for _, file := range read {
			if found, err := f.searchFile(ctx, host, re, file); err != nil {
				return nil, fmt.Errorf("cannot search %s: %w", file.Path, err)
			} else if found {
				matches = append(matches, file)
			}
		}
	}
	return matches, err
}

func (f *contentFilter) searchFile(ctx context.Context, host transport.Host, re *pyre.Regexp, file transport.File) (bool, error) {
	if !file.IsRegular() || !file.Readable {
		return false, nil
	}
	if file.Size <= mostAtOnce {
		return f.search(re, bytes.NewReader(file.Content))
	}
	content := hosthttp.Stream(ctx, host, file.Path)
	defer content.Close()
	found, err := f.search(re, content)
	if err == nil {
		// Breaking a transfer off costs more than finishing it.
		_, err = io.Copy(io.Discard, content)
	}
	return found, err
}

func (f *contentFilter) search(re *pyre.Regexp, content io.Reader) (bool, error) {
	content, err := pycodec.NewReader(content, f.Encoding)
	if err != nil {
		return false, err
	}
	if f.ReadWholeFile {
		text, err := io.ReadAll(content)
		if err != nil {
			return false, err
		}
		match, err := re.Search(anyNewline.Replace(string(text)))
		return match != nil, err
	}
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		if match, err := re.Match(lines.Text() + "\n"); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, lines.Err()
}
