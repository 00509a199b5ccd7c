package filters

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"goplay/internal/lazy"
)

var macSyntax = lazy.Regexp(`(?i)^(?:[0-9a-f]{1,2}(?:[:-][0-9a-f]{1,2}){5}|[0-9a-f]{1,4}(?:[:.-][0-9a-f]{1,4}){2}|` +
	`[0-9a-f]{5,6}[:-][0-9a-f]{5,6}|[0-9a-f]{11,12})$`)

// parseMAC returns the 48 bits of an address in any of its usual spellings.
func parseMAC(v any) (mac uint64, ok bool) {
	if number, isNumber := v.(int); isNumber {
		return uint64(number), number >= 0 && number < 1<<48
	}
	text, _ := v.(string)
	if !macSyntax().MatchString(text) {
		return 0, false
	}
	groups := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(":.-", r) })
	for _, group := range groups {
		number, _ := strconv.ParseUint(group, 16, 48) // the pattern admits only hex
		mac = mac<<(48/len(groups)) | number
	}
	return mac, true
}

var macFormats = map[string]struct {
	groups            int
	format, separator string
}{
	"bare": {1, "%012X", ""}, "cisco": {3, "%04x", "."}, "linux": {6, "%02x", ":"}, "unix": {6, "%x", ":"},
	"eui48": {6, "%02X", "-"}, "win": {6, "%02X", "-"},
	"pgsql": {2, "%06x", ":"}, "postgresql": {2, "%06x", ":"}, "psql": {2, "%06x", ":"},
}

func hardwareAddress(a *args) (any, error) {
	mac, ok := parseMAC(a.Input)
	query := a.text("query", "")
	switch {
	case query == "bool":
		return onlyIf(ok, true), nil
	case query == "":
		return onlyIf(ok, a.Input), nil
	case !ok:
		return nil, fmt.Errorf("'%s' is not a hardware address", textOf(a.Input))
	case query == "int":
		return int(mac), nil
	}
	style, known := macFormats[query]
	if !known {
		return nil, fmt.Errorf("'%s' is not a format: use linux, unix, cisco, eui48, win, pgsql, bare, int or bool", query)
	}
	groups, width := make([]string, style.groups), 48/style.groups
	for i := range groups {
		groups[i] = fmt.Sprintf(style.format, mac>>(48-width*(i+1))&(1<<width-1))
	}
	return strings.Join(groups, style.separator), nil
}

// slaac adds a MAC address's modified EUI-64 form (RFC 4291) to a network.
func slaac(a *args, n network) (any, error) {
	mac, ok := parseMAC(a.get("query"))
	if !ok || !n.Addr().Is6() {
		return false, nil
	}
	identifier := (mac>>24<<40 | 0xfffe<<24 | mac&0xffffff) ^ 1<<57
	address, ok := shifted(n.first(), new(big.Int).SetUint64(identifier))
	return either[any](ok, addressText(address), false), nil
}

var macPrefix = lazy.Regexp(`^([0-9a-f]{2})?(:([0-9a-f]{2})?){0,4}$`)

func randomMAC(a *args) (string, error) {
	mac := strings.ToLower(a.inputText())
	if !macPrefix().MatchString(mac) {
		return "", errors.New("the input must be the first one to five bytes of an address, such as 52:54:00")
	}
	source, err := a.randomSource(a.get("seed"))
	if err != nil {
		return "", err
	}
	const smallest, end = 1 << 36, 1 << 40 // the numbers that have ten hex digits
	digits := fmt.Sprintf("%x", smallest+source.Below(end-smallest))
	for i := range 5 - strings.Count(mac, ":") {
		mac += ":" + digits[2*i:2*i+2]
	}
	return mac, nil
}
