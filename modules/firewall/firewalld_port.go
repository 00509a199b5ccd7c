package firewall

import (
	"slices"
	"strconv"
	"strings"

	"goplay/internal/lazy"
)

// portRange is the ports from first to last of one protocol.
type portRange struct {
	first, last int
	protocol    string
}

var plainPort = lazy.Regexp(`^(0|[1-9]\d{0,4})(?:-([1-9]\d{0,4}))?/(\w+)$`)

// parsePort reads only the form that firewalld itself writes: no name, no leading zero, and no range that is reversed or of one port.
func parsePort(text string) (ports portRange, ok bool) {
	match := plainPort().FindStringSubmatch(text)
	if match == nil {
		return ports, false
	}
	ports.first, _ = strconv.Atoi(match[1])
	ports.last, ports.protocol = ports.first, match[3]
	if match[2] != "" {
		if ports.last, _ = strconv.Atoi(match[2]); ports.last <= ports.first {
			return ports, false
		}
	}
	return ports, ports.last <= 65535
}

func isPlainPort(text string) bool {
	_, ok := parsePort(text)
	return ok
}

var forwardedPorts = lazy.Regexp(`^port=([^:]*):proto=(\w+):toport=([^:]*):`)

func listedForward(port, protocol, toPort, toAddress string) string {
	return "port=" + port + ":proto=" + protocol + ":toport=" + toPort + ":toaddr=" + toAddress
}

func isPlainForward(text string) bool {
	match := forwardedPorts().FindStringSubmatch(text)
	return match != nil && isPlainPort(match[1]+"/"+match[2]) && (match[3] == "" || isPlainPort(match[3]+"/"+match[2]))
}

// coveringPort returns a listed range that holds all of port, and if possible not port itself.
func coveringPort(list []string, port string) (around string, found bool) {
	inner, ok := parsePort(port)
	for _, listed := range list {
		outer, plain := parsePort(listed)
		if ok && plain && outer.protocol == inner.protocol && outer.first <= inner.first && inner.last <= outer.last && (!found || listed != port) {
			around, found = listed, true
		}
	}
	return around, found
}

// mayOverlap reports whether two ports may have a number in common. Only the host knows the number of a name.
func mayOverlap(a, b string) bool {
	_, protocolA, _ := strings.Cut(a, "/")
	_, protocolB, _ := strings.Cut(b, "/")
	rangeA, plainA := parsePort(a)
	rangeB, plainB := parsePort(b)
	return protocolA == protocolB && (!plainA || !plainB || rangeA.first <= rangeB.last && rangeB.first <= rangeA.last)
}

// standsAlone reports whether firewalld would add or remove a port as it is written, and leave the other listed ones alone.
func standsAlone(list []string, port string) bool {
	return isPlainPort(port) && !slices.ContainsFunc(list, func(other string) bool { return other != port && mayOverlap(other, port) })
}
