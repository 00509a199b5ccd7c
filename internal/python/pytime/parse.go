package pytime

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

const (
	monthNames = "january|february|march|april|may|june|july|august|september|october|november|december"
	dayNames   = "sunday|monday|tuesday|wednesday|thursday|friday|saturday"
	dayOfMonth = `3[01]|[12]\d|0?[1-9]| [1-9]`
	hour24     = `2[0-3]|[01]\d| ?\d`
	hour12     = `1[0-2]|[0 ]?[1-9]`
)

var fieldSyntax = map[byte]string{
	'Y': `\d{4}`, 'y': `\d\d`, 'm': `1[0-2]|0?[1-9]`, 'd': dayOfMonth, 'j': `36[0-6]|3[0-5]\d|[012]?\d?\d`,
	'B': monthNames, 'b': `jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`,
	'A': dayNames, 'a': `sun|mon|tue|wed|thu|fri|sat`, 'w': `[0-6]`, 'u': `[1-7]`,
	'U': `5[0-3]|[0-4]?\d`, 'W': `5[0-3]|[0-4]?\d`, 'G': `\d{4}`, 'V': `5[0-3]|[0-4]?\d`,
	'H': hour24, 'I': hour12, 'p': `am|pm`, 'M': `[0-5]?\d`, 'S': `[0-5]?\d`, 'f': `\d{1,6}`,
	'z': `[+-]\d\d:?[0-5]\d(?::?[0-5]\d)?|(?-i:Z)`, 'Z': `[a-z]{3,5}`,
}

var shorthands = strings.NewReplacer("%%", "%%", "%c", "%a %b %d %H:%M:%S %Y", "%x", "%m/%d/%y", "%X", "%H:%M:%S",
	"%T", "%H:%M:%S", "%R", "%H:%M", "%r", "%I:%M:%S %p", "%e", "%d", "%h", "%b", "%k", "%H", "%l", "%I", "%P", "%p")

var formatPart = lazy.Regexp(`%.?|\s+|[^%\s]+`)

// fields holds the text that each directive matched.
type fields map[byte]string

// Parse is datetime.strptime.
func Parse(text, format string) (value.DateTime, error) {
	pattern, letters, err := compile(format)
	if err != nil {
		return value.DateTime{}, err
	}
	groups := pattern.FindStringSubmatch(text)
	if groups == nil || len(groups[0]) != len(text) {
		return value.DateTime{}, fmt.Errorf("time data '%s' does not match format '%s'", text, format)
	}
	found := fields{}
	for i, letter := range letters {
		found[letter] = strings.ToLower(strings.TrimSpace(groups[i+1]))
	}
	day, err := found.date()
	if err != nil {
		return value.DateTime{}, err
	}
	return found.at(day), nil
}

func compile(format string) (_ *regexp.Regexp, letters []byte, _ error) {
	var source strings.Builder
	for _, part := range formatPart().FindAllString(shorthands.Replace(format), -1) {
		switch letter := part[len(part)-1]; {
		case strings.TrimSpace(part) == "":
			source.WriteString(`\s+`)
		case part == "%%" || part[0] != '%':
			source.WriteString(regexp.QuoteMeta(strings.TrimPrefix(part, "%")))
		case fieldSyntax[letter] == "" || slices.Contains(letters, letter):
			return nil, nil, fmt.Errorf("the format '%s' has an unknown or repeated directive, %s", format, part)
		default:
			source.WriteString("(" + fieldSyntax[letter] + ")")
			letters = append(letters, letter)
		}
	}
	pattern, err := regexp.Compile("(?i)^" + source.String())
	return pattern, letters, err
}

func (f fields) number(letter byte, fallback int) int {
	if n, err := strconv.Atoi(f[letter]); err == nil {
		return n
	}
	return fallback
}

// position returns the place among names of the one that begins with prefix, or -1.
func position(names, prefix string) int {
	return slices.IndexFunc(strings.Split(names, "|"), func(name string) bool {
		return prefix != "" && strings.HasPrefix(name, prefix)
	})
}

func (f fields) date() (time.Time, error) {
	year := f.number('Y', 1900)
	if short := f.number('y', -1); short >= 0 {
		const firstYear = 1969 // POSIX's rule for two digits
		year = firstYear + (short+100-firstYear%100)%100
	}
	if day, found := f.dateByWeek(year); found {
		return day, nil
	}
	if f['j'] != "" {
		return time.Date(year, 1, f.number('j', 1), 0, 0, 0, 0, time.UTC), nil
	}
	month := f.number('m', max(position(monthNames, cmp.Or(f['B'], f['b'])), 0)+1)
	day := time.Date(year, time.Month(month), f.number('d', 1), 0, 0, 0, 0, time.UTC)
	if day.Month() != time.Month(month) || year == 0 {
		return day, errors.New("the calendar has no such day")
	}
	return day, nil
}

func (f fields) dateByWeek(year int) (time.Time, bool) {
	weekday := f.number('w', f.number('u', position(dayNames, cmp.Or(f['A'], f['a']))))
	// Week 1 is the first that holds the given day of January.
	week, weekStart, anchor := f.number('U', -1), 0, 7
	if f['W'] != "" {
		week, weekStart = f.number('W', -1), 1
	} else if f['V'] != "" {
		year, week, weekStart, anchor = f.number('G', year), f.number('V', -1), 1, 4
	}
	day := time.Date(year, 1, anchor, 0, 0, 0, 0, time.UTC)
	intoWeek := func(weekday int) int { return (weekday - weekStart + 7) % 7 }
	return day.AddDate(0, 0, 7*(week-1)+intoWeek(weekday)-intoWeek(int(day.Weekday()))), week >= 0 && weekday >= 0
}

func (f fields) at(day time.Time) value.DateTime {
	hour := f.number('H', f.number('I', 0)%12)
	if f['I'] != "" && f['p'] == "pm" {
		hour += 12
	}
	nanoseconds, _ := strconv.Atoi((f['f'] + "000000000")[:9])
	zone := time.UTC
	if offset := strings.ReplaceAll(f['z'], ":", "") + "00"; len(f['z']) > 1 {
		gap, _ := time.ParseDuration(offset[:3] + "h" + offset[3:5] + "m" + offset[5:7] + "s") // the pattern admits only digits
		zone = time.FixedZone("", int(gap.Seconds()))
	}
	return value.DateTime{
		Time:    time.Date(day.Year(), day.Month(), day.Day(), hour, f.number('M', 0), f.number('S', 0), nanoseconds, zone),
		HasZone: f['z'] != "",
	}
}
