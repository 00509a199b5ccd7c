package filters

import (
	"net/netip"
	"strings"

	"goplay/internal/lazy"
	"goplay/jinja"
)

var fullMAC = lazy.Regexp(`(?i)^(?:[0-9a-f]{2}(?::[0-9a-f]{2}){5}|[0-9a-f]{2}(?:-[0-9a-f]{2}){5}|` +
	`[0-9a-f]{4}(?:\.[0-9a-f]{4}){2}|[0-9a-f]{12})$`)

// addressTests are those of ansible.utils. Unlike its filters, they refuse a network whose host bits are set.
func addressTests() table {
	return table{
		"ip":               networkTest(func(network) bool { return true }),
		"ipv4":             networkTest(func(n network) bool { return n.Addr().Is4() }),
		"ipv6":             networkTest(func(n network) bool { return n.Addr().Is6() }),
		"ip_address":       addressTest(netip.Addr.IsValid),
		"ipv4_address":     addressTest(netip.Addr.Is4),
		"ipv6_address":     addressTest(netip.Addr.Is6),
		"ipv4_netmask":     addressTest(func(ip netip.Addr) bool { return ip.Is4() && netmaskBits(ip) > 0 }),
		"ipv4_hostmask":    addressTest(func(ip netip.Addr) bool { return ip.Is4() && hostmaskBits(ip) > 0 && !ip.IsUnspecified() }),
		"ipv6_ipv4_mapped": addressTest(netip.Addr.Is4In6),
		"ipv6_sixtofour":   addressTest(sixToFourRange.contain),
		"ipv6_teredo":      addressTest(teredoRange.contain),
		"loopback":         addressTest(netip.Addr.IsLoopback),
		"multicast":        addressTest(netip.Addr.IsMulticast),
		"unspecified":      addressTest(netip.Addr.IsUnspecified),
		"reserved":         addressTest(func(ip netip.Addr) bool { return reservedRanges.contain(ip.Unmap()) }),
		"public":           addressTest(func(ip netip.Addr) bool { return !isPrivate(ip.Unmap()) }),
		"private":          addressTest(func(ip netip.Addr) bool { return isPrivate(ip.Unmap()) && !sharedRange.contain(ip.Unmap()) }),
		"mac":              ofText(fullMAC().MatchString),
		"in_network":       define("network", func(a *args) (bool, error) { return isSubnet(a.Input, a.get("network")), nil }),
		"subnet_of":        define("network_b", func(a *args) (bool, error) { return isSubnet(a.Input, a.get("network_b")), nil }),
		"supernet_of":      define("network_b", func(a *args) (bool, error) { return isSubnet(a.get("network_b"), a.Input), nil }),
		"in_any_network":   define("networks", func(a *args) (bool, error) { return countEnclosing(a) > 0, nil }),
		"in_one_network":   define("networks", func(a *args) (bool, error) { return countEnclosing(a) == 1, nil }),
	}
}

// networkSyntax is what Python's ipaddress reads: no bare number, an optional IPv6 zone, and a netmask for IPv4 alone.
var networkSyntax = lazy.Regexp(`^(?:(\d+\.[\d.]+)(/[\d.]+)?|([[:xdigit:]]*:[[:xdigit:]:.]+)(?:%[^%/]+)?(/\d+)?)$`)

func strictNetwork(v any) (network, bool) {
	text, _ := v.(string)
	parts := networkSyntax().FindStringSubmatch(text)
	if parts == nil {
		return network{}, false
	}
	n, ok := parseNetwork(strings.Join(parts[1:], ""))
	return n, ok && n.Addr() == n.first()
}

func networkTest(holds func(network) bool) jinja.Func {
	return define("", func(a *args) (bool, error) {
		n, ok := strictNetwork(a.Input)
		return ok && holds(n), nil
	})
}

func addressTest(holds func(netip.Addr) bool) jinja.Func {
	return networkTest(func(n network) bool { return n.bare && holds(n.Addr()) })
}

func isSubnet(inner, outer any) bool {
	small, smallOK := strictNetwork(inner)
	large, largeOK := strictNetwork(outer)
	return smallOK && largeOK && small.within(large.Prefix)
}

func countEnclosing(a *args) (count int) {
	for _, outer := range a.asList("networks", a.get("networks")) {
		count += boolToInt(isSubnet(a.Input, outer))
	}
	return count
}
