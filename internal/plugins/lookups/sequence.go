package lookups

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

type sequenceOptions struct {
	undeclared
	Start  int    `arg:"start" default:"1"`
	End    *int   `arg:"end" excludes:"count"`
	Count  *int   `arg:"count"`
	Stride int    `arg:"stride" default:"1"`
	Format string `arg:"format" default:"%d"`
}

// sequenceShorthand is [start-]end[/stride][:format].
var sequenceShorthand = lazy.Regexp(`(?i)^(?:(0?x?[0-9a-f]+)-)?(0?x?[0-9a-f]+)(?:/(0?x?[0-9a-f]+))?(?::(.+))?$`)

func sequence(_ context.Context, c call) ([]any, error) {
	if len(c.terms) == 0 && c.options.Len() > 0 {
		c.terms = []any{""}
	}
	return c.eachText(func(term string) ([]any, error) {
		inline, err := sequenceTerm(term)
		if err != nil {
			return nil, err
		}
		var options sequenceOptions
		if err := c.decodeWith(&options, inline); err != nil {
			return nil, err
		}
		return options.generate()
	})
}

func sequenceTerm(term string) (*value.Map, error) {
	rest, options, err := splitTerm(term)
	if parts := sequenceShorthand().FindStringSubmatch(term); parts != nil {
		options = value.NewMap()
		for i, name := range []string{"start", "end", "stride", "format"} {
			if parts[i+1] != "" {
				options.Set(name, parts[i+1])
			}
		}
	} else if err != nil || rest != "" {
		return nil, fmt.Errorf("cannot read %q: write start=1 end=5, or 1-5", term)
	}
	for _, name := range []string{"start", "end", "count", "stride"} {
		text := value.Str(options.Value(name))
		if n, err := strconv.ParseInt(text, 0, 0); err == nil && strings.ContainsAny(text, "xXoObB") {
			options.Set(name, int(n))
		}
	}
	return options, nil
}

func (o sequenceOptions) generate() ([]any, error) {
	var end int
	switch {
	case o.End != nil:
		end = *o.End
	case o.Count == nil:
		return nil, errors.New("must specify count or end")
	case *o.Count == 0:
		return nil, nil
	default:
		end = o.Start + *o.Count*o.Stride - 1
	}
	switch {
	case o.Stride == 0:
		return nil, nil
	case o.Stride > 0 && end < o.Start:
		return nil, errors.New("to count backwards make stride negative")
	case o.Stride < 0 && end > o.Start:
		return nil, errors.New("to count forward don't make stride negative")
	}
	format, err := numberFormat(o.Format)
	if err != nil {
		return nil, err
	}
	steps := (end - o.Start) / o.Stride
	if steps < 0 || steps >= maxItems {
		return nil, errTooMany
	}
	if (steps+1)*max(len(format(o.Start)), len(format(end))) > value.MaxTextBytes {
		return nil, value.ErrTextTooLong
	}
	numbers := make([]any, steps+1)
	for i := range numbers {
		numbers[i] = format(o.Start + i*o.Stride)
	}
	return numbers, nil
}

var numberDirective = lazy.Regexp(`^([^%]*%[-+ #0]*\d{0,4}(?:\.\d{1,4})?)[hlL]?([diuxXocsrfFeE])([^%]*)$`)

// numberFormat returns what Python's format % n does, for a format with one directive.
func numberFormat(format string) (func(n int) string, error) {
	parts := numberDirective().FindStringSubmatch(format)
	if parts == nil {
		return nil, fmt.Errorf("bad formatting string: %s", format)
	}
	verb := strings.NewReplacer("i", "d", "u", "d", "s", "d", "r", "d").Replace(parts[2])
	format = parts[1] + verb + parts[3]
	if strings.ContainsAny(verb, "fFeE") {
		return func(n int) string { return fmt.Sprintf(format, float64(n)) }, nil
	}
	return func(n int) string { return fmt.Sprintf(format, n) }, nil
}
