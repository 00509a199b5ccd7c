package webclient

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"goplay/internal/lazy"
)

// credentialHeader matches the headers that must not be sent to another server after a redirect.
var credentialHeader = lazy.Regexp(`(?i)auth|cookie|token|secret|passw|key|session`)

// follow points the request at the target of a redirect, and reports whether it did.
func (e *exchange) follow(response *http.Response) bool {
	next, err := response.Location()
	if err != nil || next.Scheme != "http" && next.Scheme != "https" || !e.mayFollow(response.StatusCode) {
		return false
	}
	header := e.request.Header
	if status := response.StatusCode; status < http.StatusTemporaryRedirect {
		if method := e.request.Method; method == http.MethodPost || method != http.MethodHead && status != http.StatusMovedPermanently {
			e.request.Method = http.MethodGet
		}
		e.request.Body, e.request.BodySize = nil, 0
		header.Del("Content-Type")
	}
	for _, name := range e.UnredirectedHeaders {
		header.Del(name)
	}
	if !sameServer(e.target, next) {
		e.Username, e.Password, e.ClientCert = "", "", ""
		maps.DeleteFunc(header, func(name string, _ []string) bool { return name == "Host" || credentialHeader().MatchString(name) })
	}
	next.User, e.target = nil, next
	return true
}

func (e *exchange) mayFollow(status int) bool {
	if !slices.Contains([]int{301, 302, 303, 307, 308}, status) {
		return false
	}
	safe := e.request.Method == http.MethodGet || e.request.Method == http.MethodHead
	switch e.Redirects {
	case "all", "yes":
		return true
	case "none", "no":
		return false
	case "safe":
		return safe
	}
	return safe || e.request.Method == http.MethodPost && status < http.StatusTemporaryRedirect
}

// sameServer reports whether two URLs are on one server. An upgrade from http to https on the default ports counts as
// the same server.
func sameServer(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		return u.Scheme + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (port(from) == port(to) || port(from) == "http80" && port(to) == "https443")
}
