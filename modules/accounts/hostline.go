package accounts

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // the file format prescribes it
	"encoding/base64"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"
)

// hostLine is a line of a known_hosts file. One that holds no key has only its text.
type hostLine struct {
	text                     string
	marker, hosts, kind, key string
	// forHost says that the line applies to the task's host.
	forHost bool
}

const hashPrefix = "|1|"

func parseKnownHosts(text, host string) []hostLine {
	var all []hostLine
	for raw := range strings.Lines(text) {
		line, fields := hostLine{text: strings.TrimRight(raw, "\r\n")}, strings.Fields(raw)
		if len(fields) > 0 && strings.HasPrefix(fields[0], "@") {
			line.marker, fields = fields[0], fields[1:]
		}
		if len(fields) >= 3 && !strings.HasPrefix(fields[0], "#") {
			line.hosts, line.kind, line.key = fields[0], fields[1], fields[2]
			line.forHost = listsHost(line.hosts, strings.ToLower(host))
		}
		all = append(all, line)
	}
	return all
}

// listsHost reports whether the first field of a line covers a host: as a hash, or by one of its patterns.
func listsHost(field, host string) bool {
	if hashed, ok := strings.CutPrefix(field, hashPrefix); ok {
		salt, digest, _ := strings.Cut(hashed, "|")
		key, err := base64.StdEncoding.DecodeString(salt)
		mac := hmac.New(sha1.New, key)
		mac.Write([]byte(host))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == digest
	}
	listed := false
	for pattern := range strings.SplitSeq(strings.ToLower(field), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesWildcards(pattern, host) {
			if listed = true; negated {
				return false
			}
		}
	}
	return listed
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func matchesWildcards(pattern, host string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == host
	}
	matches, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", host) // bad UTF-8 matches nothing
	return matches
}

func (l hostLine) hashed(host string) hostLine {
	fields, at := strings.Fields(l.text), 0
	if l.marker != "" {
		at = 1
	}
	l.hosts = knownhosts.HashHostname(strings.ToLower(host))
	fields[at] = l.hosts
	l.text = strings.Join(fields, " ")
	return l
}

// same reports whether two lines give the same hosts the same key. Hashes of one name differ by their salt.
func (l hostLine) same(other hostLine) bool {
	bothHashed := l.forHost && other.forHost && strings.HasPrefix(l.hosts, hashPrefix) && strings.HasPrefix(other.hosts, hashPrefix)
	return l.key != "" && l.key == other.key && l.kind == other.kind && l.marker == other.marker && (l.hosts == other.hosts || bothHashed)
}

// replaces reports whether old holds the host's key of the same type. Authorities and revocations are never replaced.
func (l hostLine) replaces(old hostLine) bool {
	return l.forHost && old.forHost && old.marker == "" && l.kind == old.kind
}
