package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

const (
	maxHosts = 1_000_000
	// maxNameLength bounds a name with ranges, so that their expansion stays small. DNS allows 253.
	maxNameLength = 1000
	letters       = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	errTooManyHosts = fmt.Errorf("an inventory can have at most %d hosts", maxHosts)

	bracketedWithPort = lazy.Regexp(`^\[(.+)\]:([0-9]+)$`)
	nameWithPort      = lazy.Regexp(`^((?:[^:\[\]]|\[[^\]]*\])*):([0-9]+)$`)
	nameRange         = lazy.Regexp(`(?i)\[([a-z]:[a-z]|[0-9]+:[0-9]+)(:[0-9]+)?\]`)
	hexRange          = lazy.Regexp(`(?i)\[[0-9a-f]+:[0-9a-f]+(:[0-9]+)?\]`)
)

// splitAddress takes the port off a host name or an IP address, either of which may hold ranges.
// Any other text comes back whole, with ok false.
func splitAddress(text string) (name string, port int, ok bool) {
	name = text
	if strings.Contains(text, ":") {
		for _, form := range []*regexp.Regexp{bracketedWithPort(), nameWithPort()} {
			if parts := form.FindStringSubmatch(name); parts != nil {
				name = parts[1]
				port, _ = strconv.Atoi(parts[2]) // too many digits give an invalid port, which fails when connecting
			}
		}
	}
	if isHostName(name) || isIPv6(name) {
		return name, port, true
	}
	return text, 0, false
}

func isHostName(name string) bool {
	if strings.Contains(name, "[") {
		name = nameRange().ReplaceAllString(name, "0")
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || label[0] == '-' || strings.IndexByte("_-", label[len(label)-1]) >= 0 ||
			strings.ContainsFunc(label, func(r rune) bool { return r != '-' && !isWord(r) }) {
			return false
		}
	}
	return true
}

func isIPv6(name string) bool {
	address, err := netip.ParseAddr(hexRange().ReplaceAllString(name, "0"))
	return err == nil && address.Is6() && address.Zone() == ""
}

// addHosts adds the hosts that one entry of a file names, such as web[01:20]:2222.
func (g *graph) addHosts(entry string, grp *group, vars *value.Map, pos diag.Pos) error {
	pattern, port, _ := splitAddress(entry)
	names, err := expandRanges(pattern)
	if err != nil {
		return err
	}
	for _, name := range names {
		m, err := g.addHost(name, port, pos)
		if err != nil {
			return err
		}
		g.join(grp, m)
		g.setVars(m.vars, vars)
	}
	return nil
}

// expandRanges lists the names that a pattern stands for. The last range varies fastest.
func expandRanges(pattern string) ([]string, error) {
	if len(pattern) > maxNameLength {
		return nil, fmt.Errorf("a host's name can be at most %d bytes long", maxNameLength)
	}
	head, rest, hasRange := strings.Cut(pattern, "[")
	if !hasRange {
		return []string{pattern}, nil
	}
	bounds, tail, closed := strings.Cut(rest, "]")
	if !closed {
		return nil, errors.New("a host range has no closing ]")
	}
	items, err := rangeItems(strings.Split(bounds, ":"))
	if err != nil || len(items) == 0 {
		return nil, err
	}
	tails, err := expandRanges(tail)
	if err != nil {
		return nil, err
	}
	if len(items)*len(tails) > maxHosts {
		return nil, errTooManyHosts
	}
	names := make([]string, 0, len(items)*len(tails))
	for _, item := range items {
		for _, tail := range tails {
			names = append(names, head+item+tail)
		}
	}
	return names, nil
}

func rangeItems(bounds []string) ([]string, error) {
	if len(bounds) == 2 {
		bounds = append(bounds, "1")
	}
	if len(bounds) != 3 || bounds[1] == "" {
		return nil, errors.New("a host range must be [begin:end] or [begin:end:step]")
	}
	begin, end, width := bounds[0], bounds[1], 0
	if begin == "" {
		begin = "0"
	} else if len(begin) > 1 && begin[0] == '0' {
		if width = len(begin); width != len(end) {
			return nil, errors.New("a host range with leading zeros must have a begin and an end of equal length")
		}
	}
	step, err := strconv.ParseUint(bounds[2], 10, 62)
	if err != nil || step == 0 {
		return nil, errors.New("the step of a host range must be a number above 0")
	}
	var items []string
	if first, last := strings.Index(letters, begin), strings.Index(letters, end); first >= 0 && last >= 0 {
		if first > last {
			return nil, errors.New("a host range cannot end before it begins")
		}
		for i := first; i <= last; i += int(step) {
			items = append(items, letters[i:i+1])
		}
		return items, nil
	}
	first, beginErr := strconv.ParseUint(begin, 10, 62)
	last, endErr := strconv.ParseUint(end, 10, 62)
	if beginErr != nil || endErr != nil {
		return nil, errors.New("a host range must go from a number to a number, or from a letter to a letter")
	}
	if last > first && (last-first)/step >= maxHosts {
		return nil, errTooManyHosts
	}
	for i := first; i <= last; i += step {
		items = append(items, fmt.Sprintf("%0*d", width, i))
	}
	return items, nil
}
