// Package webclient makes HTTP requests as Ansible's modules do, from the point of view of a given machine.
package webclient

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"goplay/internal/diag"
	"goplay/internal/lazy"
)

// Machine is where requests come from: its network, its environment, and its files for certificates,
// .netrc and file: URLs.
type Machine interface {
	Getenv(name string) string
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	// ReadFiles returns the content of each path, and nil for those that cannot be read.
	ReadFiles(ctx context.Context, paths ...string) ([][]byte, error)
	// List returns the paths in a folder, and none if it cannot be read.
	List(ctx context.Context, dir string) []string
	Open(ctx context.Context, path string) (io.ReadCloser, error)
}

// Client holds the settings of requests. With only Machine set, it verifies certificates, uses the
// machine's proxies and .netrc, follows redirects as urllib does, and decompresses.
type Client struct {
	Machine            Machine
	Username, Password string
	// ForceBasicAuth sends the password without waiting for a challenge.
	ForceBasicAuth                          bool
	Insecure, NoProxy, NoNetrc, KeepEncoded bool
	CAPath, ClientCert, ClientKey           string
	UnixSocket                              string
	// Redirects is all, safe, none or urllib2.
	Redirects           string
	UnredirectedHeaders []string
	// Timeout limits each period without any data, not the whole exchange.
	Timeout time.Duration
	// Delegate, when set, is offered each GET.
	Delegate Delegate
}

// Request is one request. An empty Method is GET.
type Request struct {
	Method, URL string
	Header      http.Header
	// Body opens BodySize bytes. It is called again after a challenge or a redirect.
	Body     func() (io.ReadCloser, error)
	BodySize int64
}

// Response is the last answer to a request, whatever its status. Its Body must be closed.
type Response struct {
	*http.Response
	// URL is where the answer came from. It holds no credentials.
	URL        *url.URL
	Redirected bool
	// SetCookies holds the Set-Cookie headers of every response, including redirects.
	SetCookies []string
}

// Summary formats the status as Ansible's results do.
func (r *Response) Summary() string {
	if r.StatusCode/100 == 2 {
		return "OK (" + cmp.Or(r.Header.Get("Content-Length"), "unknown") + " bytes)"
	}
	return fmt.Sprintf("HTTP Error %d: %s", r.StatusCode, strings.TrimPrefix(r.Status, fmt.Sprint(r.StatusCode, " ")))
}

// Redact returns a URL that is safe to show. It masks the password or, if there is none, the user name, which may be a
// token.
func Redact(rawURL string) string {
	scheme, rest, _ := strings.Cut(rawURL, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return rawURL
	}
	if user, _, hasPassword := strings.Cut(rest[:at], ":"); hasPassword {
		return scheme + "://" + user + ":********" + rest[at:]
	}
	return scheme + "://********" + rest[at:]
}

// unfitForPath matches what Go does not send as it is in a path, and a % that starts no escape.
var unfitForPath = lazy.Regexp(`%[0-9a-fA-F]{2}|[^-\w./~!$&'()*+,;=:@\[\]]`)

// parseURL parses a URL and keeps the escapes in its path. If one character needs escaping, Go would otherwise encode
// the whole path again, and turn %2F into a slash.
func parseURL(text string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	end := strings.IndexAny(rest+"?", "?#")
	start := strings.IndexByte(rest[:end], '/')
	if start < 0 {
		return url.Parse(strings.TrimSpace(text))
	}
	path := unfitForPath().ReplaceAllStringFunc(rest[start:end], func(found string) string {
		if len(found) > 1 && found[0] == '%' {
			return found
		}
		return url.PathEscape(found)
	})
	return url.Parse(scheme + "://" + rest[:start] + path + rest[end:])
}

// Do sends a request, answering a password challenge and following redirects.
func (c Client) Do(ctx context.Context, request Request) (*Response, error) {
	target, err := parseURL(request.URL)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid URL", Redact(request.URL))
	}
	switch target.Scheme {
	case "http", "https":
	case "file":
		body, err := c.Machine.Open(ctx, target.Path)
		return &Response{URL: target, Response: &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: body}}, err
	case "ftp":
		return nil, diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support ftp URLs")
	default:
		return nil, fmt.Errorf("unknown url type: '%s'", Redact(request.URL))
	}
	e := exchange{Client: c, request: request, target: target}
	e.jar, _ = cookiejar.New(nil) // it fails only for options
	e.request.Method = cmp.Or(request.Method, http.MethodGet)
	e.request.Header = http.Header{"Accept-Encoding": {"identity"}, "User-Agent": {"ansible-httpget"}}
	for name, values := range request.Header {
		e.request.Header[http.CanonicalHeaderKey(name)] = values
	}
	if err := e.prepareLogin(ctx); err != nil {
		return nil, err
	}
	return e.run(ctx)
}

// exchange is a request on its way through challenges and redirects.
type exchange struct {
	Client
	request Request
	target  *url.URL
	jar     http.CookieJar
	cookies []string
}

func (e *exchange) run(ctx context.Context) (*Response, error) {
	const mostRedirects = 10
	for redirects := 0; ; redirects++ {
		response, err := e.sendWithLogin(ctx)
		if err != nil {
			return nil, err
		}
		if redirects < mostRedirects && e.follow(response) {
			_ = response.Body.Close()
			continue
		}
		if !e.KeepEncoded && strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
			response.Body = &gunzipper{ReadCloser: response.Body}
		}
		return &Response{response, e.target, redirects > 0, e.cookies}, nil
	}
}

func (e *exchange) send(ctx context.Context, authorization string) (*http.Response, error) {
	request := &http.Request{Method: e.request.Method, URL: e.target, Header: e.request.Header.Clone(), Host: e.request.Header.Get("Host")}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	if request.Header.Get("Cookie") == "" {
		for _, cookie := range e.jar.Cookies(e.target) {
			request.AddCookie(cookie)
		}
	}
	if e.request.Body != nil {
		request.Header.Set("Content-Type", cmp.Or(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded"))
	}
	if request.ContentLength = e.request.BodySize; request.ContentLength > 0 {
		var err error
		if request.Body, err = e.request.Body(); err != nil {
			return nil, err
		}
	}
	response, err := e.deliver(ctx, request)
	if err == nil {
		e.jar.SetCookies(e.target, response.Cookies())
		e.cookies = append(e.cookies, response.Header.Values("Set-Cookie")...)
	}
	return response, err
}

// gunzipper starts decompressing at the first read, because the response to a HEAD names an encoding but has no body.
type gunzipper struct {
	io.ReadCloser
	plain *gzip.Reader
}

func (g *gunzipper) Read(p []byte) (n int, err error) {
	if g.plain == nil {
		if g.plain, err = gzip.NewReader(g.ReadCloser); err != nil {
			return 0, err
		}
	}
	return g.plain.Read(p)
}

var errTimedOut = errors.New("timed out")

// ReadAll returns the body, unless it is too large to be a playbook value.
func (r *Response) ReadAll() ([]byte, error) {
	const largest = 256 << 20
	content, err := io.ReadAll(io.LimitReader(r.Body, largest+1))
	if len(content) > largest {
		return nil, fmt.Errorf("the response is larger than %d MiB", largest>>20)
	}
	return content, err
}
