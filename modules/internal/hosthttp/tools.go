package hosthttp

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/lazy"
)

var (
	//go:embed find_tool.sh
	findToolScript string
	//go:embed wget.sh
	wgetScript string
	//go:embed download.py
	pythonScript string
)

// tool is a program of the host that sends a hop, prints the answer's head and saves its body in a file. It reads
// none of the user's own settings. The URL and the headers may hold secrets, so they travel on its input.
type tool struct {
	command func(hop webclient.Hop, file string) (argv []string, input string)
	// head, if set, takes the answer's head out of what the tool has printed.
	head func(output string) string
	// codes are the exit codes with which the tool reports a status other than 200.
	codes []int
	// rewrites, if set, matches the paths and queries that the tool would not send as they are.
	rewrites func() *regexp.Regexp
	// missesCutChunks says that the tool reports success for a chunked body that stops in the middle of a chunk.
	missesCutChunks bool
}

var tools = map[string]tool{
	"curl":    {command: curlCommand},
	"python3": {command: pythonCommand},
	"wget":    {command: wgetCommand, head: wgetHead, codes: []int{6, 8}, rewrites: wgetRewrites, missesCutChunks: true},
}

// hasSaved reports whether the tool, which ended with code, has surely saved all of the response that matters.
func (t tool) hasSaved(response *http.Response, code int) bool {
	if response.StatusCode != http.StatusOK {
		return code == 0 || slices.Contains(t.codes, code)
	}
	return code == 0 && (!t.missesCutChunks || len(response.TransferEncoding) == 0)
}

// wgetRewrites matches what wget would escape, and the dots that it would resolve. Either breaks a URL's signature.
var wgetRewrites = lazy.Regexp(`["<>\\^\x60{|}]|%[[:xdigit:]]?([[:^xdigit:]]|$)|/\.\.?([/?]|$)`)

// toolEnvironment keeps the tools from choosing a proxy, which the client has done, or authorities that it would not trust.
var toolEnvironment = map[string]string{"LC_ALL": "C", "no_proxy": "", "NO_PROXY": "", "CURL_CA_BUNDLE": ""}

// silence matches what the tools say when a server that has taken the request does not go on.
var silence = lazy.Regexp(`Operation too slow`)

// address returns the URL as it is requested.
func address(hop webclient.Hop) string {
	return hop.URL.Scheme + "://" + hop.URL.Host + hop.URL.RequestURI()
}

func proxyOf(hop webclient.Hop) string {
	if hop.Proxy == nil {
		return ""
	}
	return hop.Proxy.String()
}

var (
	plainURL   = lazy.Regexp(`^[!-~]*$`)
	headerName = lazy.Regexp("^[-\\w!#$%&'*+.^`|~]+$")
	plainValue = lazy.Regexp(`^[!-~]([ -~]*[!-~])?$`)
)

// isPlain reports whether every tool sends the hop as it is, so that nothing in it can be read as one of the tool's settings.
func isPlain(hop webclient.Hop) bool {
	for name, values := range hop.Header {
		if !headerName().MatchString(name) || len(values) != 1 || !plainValue().MatchString(values[0]) {
			return false
		}
	}
	return plainURL().MatchString(address(hop)+proxyOf(hop)) && hop.URL.Host != "" && (hop.Proxy == nil || hop.Proxy.Scheme == "http")
}

func headerLines(hop webclient.Hop) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(hop.Header)) {
		lines = append(lines, name+": "+hop.Header[name][0])
	}
	if hop.Header.Get("Connection") == "" {
		lines = append(lines, "Connection: close") // as Python sends it
	}
	return lines
}

func curlCommand(hop webclient.Hop, file string) ([]string, string) {
	var config strings.Builder
	set := func(option, text string) {
		fmt.Fprintf(&config, "%s = \"%s\"\n", option, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text))
	}
	set("url", address(hop))
	set("proxy", proxyOf(hop))
	if hop.Header.Get("Accept") == "" {
		set("header", "Accept:")
	}
	for _, line := range headerLines(hop) {
		set("header", line)
	}
	argv := []string{"curl", "-q", "-sS", "--globoff", "--path-as-is", "--http1.1", "--tlsv1.2", "--config", "-", "--dump-header", "-", "--output", file}
	if seconds := fmt.Sprint(int(hop.Timeout.Seconds())); hop.Timeout > 0 {
		argv = append(argv, "--connect-timeout", seconds, "--speed-limit", "1", "--speed-time", seconds)
	}
	if hop.Insecure {
		argv = append(argv, "--insecure")
	}
	return argv, config.String()
}

func pythonCommand(hop webclient.Hop, file string) ([]string, string) {
	header := map[string]string{}
	for name, values := range hop.Header {
		header[name] = values[0]
	}
	input, _ := json.Marshal(struct { // text and numbers always have a form
		URL      string            `json:"url"`
		Header   map[string]string `json:"header"`
		Proxy    string            `json:"proxy"`
		Insecure bool              `json:"insecure"`
		Timeout  float64           `json:"timeout"`
		File     string            `json:"file"`
	}{address(hop), header, proxyOf(hop), hop.Insecure, hop.Timeout.Seconds(), file})
	return []string{"python3", "-I", "-c", pythonScript}, string(input)
}

func wgetCommand(hop webclient.Hop, file string) ([]string, string) {
	lines := []string{
		address(hop), "max_redirect = 0", "tries = 1", "netrc = off", "cookies = off", "iri = off", "content_on_error = on",
		"secure_protocol = TLSv1_2", fmt.Sprint("timeout = ", int(hop.Timeout.Seconds())),
	}
	if hop.Insecure {
		lines = append(lines, "check_certificate = off")
	}
	if hop.Proxy == nil {
		lines = append(lines, "use_proxy = off")
	} else {
		lines = append(lines, hop.URL.Scheme+"_proxy = "+proxyOf(hop))
	}
	for _, line := range headerLines(hop) {
		lines = append(lines, "header = "+line)
	}
	return transport.Script(wgetScript, file), strings.Join(lines, "\n") + "\n"
}

// wgetHead returns nothing for a head with a backslash, which may be wget's way to write a byte that is not ASCII.
func wgetHead(output string) string {
	if strings.Contains(output, `\`) {
		return ""
	}
	return strings.ReplaceAll("\n"+output, "\n  ", "\n")
}

// parseHead reads the last of the heads in text. Those before it are a proxy's, or hints of the server's.
func parseHead(text string) (*http.Response, error) {
	text = "\n" + text
	text = text[max(strings.LastIndex(text, "\nHTTP/"), 0)+1:]
	return http.ReadResponse(bufio.NewReader(strings.NewReader(text+"\n\n")), nil)
}
