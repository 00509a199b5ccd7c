package filters

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

func urlFilters() table {
	return table{
		"urlsplit":  define("query?", urlSplit),
		"urldecode": ofText(urlDecode),
	}
}

func urlTests() table {
	return table{
		"uri": define("schemes?", func(a *args) (bool, error) { _, ok := inputURI(a); return ok, nil }),
		"url": define("schemes?", func(a *args) (bool, error) {
			u, ok := inputURI(a)
			return ok && (u.netloc != "" || u.scheme == "file"), nil
		}),
		"urn": define("", func(a *args) (bool, error) { u, ok := inputURI(a); return ok && u.scheme == "urn", nil }),
	}
}

// splitURL is a URL cut as Python's urlsplit cuts it. net/url refuses and decodes too much.
type splitURL struct{ scheme, netloc, path, query, fragment string }

var (
	urlSyntax         = lazy.Regexp(`^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$`)
	urlControlRemover = strings.NewReplacer("\t", "", "\r", "", "\n", "")
	escapedBytes      = lazy.Regexp(`(%[0-9A-Fa-f]{2})+`)
)

func parseURL(text string) (splitURL, error) {
	text = strings.TrimLeftFunc(urlControlRemover.Replace(text), func(r rune) bool { return r <= ' ' })
	parts := urlSyntax().FindStringSubmatch(text)
	u := splitURL{strings.ToLower(parts[1]), parts[2], parts[3], parts[4], parts[5]}
	if strings.ContainsAny(u.netloc, "[]") {
		host, _ := u.hostAndPort()
		if address, err := netip.ParseAddr(host); err != nil || !address.Is6() {
			return u, errors.New("the brackets of a URL must hold an IPv6 address")
		}
	}
	return u, nil
}

func (u splitURL) hostAndPort() (host, port string) {
	address := u.netloc[strings.LastIndex(u.netloc, "@")+1:]
	if bracketed, ok := strings.CutPrefix(address, "["); ok && strings.Contains(bracketed, "]") {
		host, port, _ = strings.Cut(bracketed, "]")
		return host, strings.TrimPrefix(port, ":")
	}
	host, port, _ = strings.Cut(address, ":")
	return host, port
}

func (u splitURL) credentials() (username, password any) {
	at := strings.LastIndex(u.netloc, "@")
	if at < 0 {
		return nil, nil
	}
	name, secret, hasPassword := strings.Cut(u.netloc[:at], ":")
	if !hasPassword {
		return name, nil
	}
	return name, secret
}

func urlSplit(a *args) (any, error) {
	u, err := parseURL(a.inputText())
	if err != nil {
		return nil, err
	}
	host, portText := u.hostAndPort()
	var port any
	if portText != "" {
		number, err := strconv.ParseUint(portText, 10, 16)
		if err != nil {
			return nil, errors.New("the port of a URL must be a number from 0 to 65535")
		}
		port = int(number)
	}
	username, password := u.credentials()
	parts := value.NewMap("fragment", u.fragment, "hostname", orNone(strings.ToLower(host)), "netloc", u.netloc,
		"password", password, "path", u.path, "port", port, "query", u.query, "scheme", u.scheme, "username", username)
	query := a.text("query", "")
	if query == "" {
		return parts, nil
	}
	if !parts.Has(query) {
		return nil, fmt.Errorf("a URL has no part called '%s'", query)
	}
	return parts.Value(query), nil
}

func urlDecode(text string) string {
	return escapedBytes().ReplaceAllStringFunc(strings.ReplaceAll(text, "+", " "), func(escaped string) string {
		raw, _ := hex.DecodeString(strings.ReplaceAll(escaped, "%", "")) // the pattern admits only hex
		return string([]rune(string(raw)))                               // each stray byte becomes U+FFFD
	})
}

func inputURI(a *args) (splitURL, bool) {
	text, isText := a.Input.(string)
	u, err := parseURL(text)
	allowed := !a.flag("schemes", false) || a.holds("schemes", a.get("schemes"), u.scheme)
	return u, isText && err == nil && allowed
}
