package selinux

import (
	"fmt"
	"strconv"
	"strings"
)

type portRange struct{ low, high uint64 }

func parsePortRange(text string) (portRange, error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
	high, highErr := strconv.ParseUint(strings.TrimSpace(last), 10, 16)
	if lowErr != nil || highErr != nil || low > high {
		return portRange{}, fmt.Errorf("%q is neither a port up to 65535 nor a range such as 8000-8100", text)
	}
	return portRange{low, high}, nil
}

func (r portRange) String() string {
	if r.low == r.high {
		return strconv.FormatUint(r.low, 10)
	}
	return fmt.Sprintf("%d-%d", r.low, r.high)
}

func (r portRange) contains(other portRange) bool { return r.low <= other.low && other.high <= r.high }

// parseLocalPorts returns the types of one protocol's records in ports.local, such as "portcon tcp 80 - 90 CONTEXT".
func parseLocalPorts(lines []string, protocol string) (map[portRange]string, error) {
	types := map[portRange]string{}
	for _, line := range lines {
		words := strings.Fields(line)
		if len(words) < 4 || words[0] != "portcon" || words[1] != protocol {
			continue
		}
		r, err := parsePortRange(strings.Join(words[2:len(words)-1], " "))
		if err != nil {
			return nil, fmt.Errorf("the policy store's ports.local is damaged: %w", err)
		}
		types[r] = parseLabel(words[len(words)-1]).setype
	}
	return types, nil
}

// listedPorts returns the types of one protocol's ranges in semanage's listing, whose lines read "TYPE tcp 80, 8000-8100".
func listedPorts(listing, protocol string) map[portRange][]string {
	types := map[portRange][]string{}
	for line := range strings.Lines(listing) {
		words := strings.Fields(strings.ReplaceAll(line, ",", " "))
		if len(words) < 3 || words[1] != protocol {
			continue
		}
		for _, word := range words[2:] {
			if r, err := parsePortRange(word); err == nil {
				types[r] = append(types[r], words[0])
			}
		}
	}
	return types
}
