package network

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/ianaindex"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/lazy"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var uriDefinition = modules.Definition{
	Name:    "ansible.builtin.uri",
	Summary: "Sends an HTTP request from the host.",
	Notes:   "It reports a change only when it changes dest. Check mode skips it.",
	New:     func() modules.Module { return new(uri) },
}

type uri struct {
	requestOptions
	Method        string `arg:"method" default:"GET" doc:"The HTTP method."`
	Body          any    `arg:"body" excludes:"src" doc:"What to send: text, or data that body_format encodes."`
	BodyFormat    string `arg:"body_format" default:"raw" choices:"raw,json,form-urlencoded,form-multipart" doc:"How to encode body."`
	Src           string `arg:"src,path" doc:"File to send as the body."`
	RemoteSrc     bool   `arg:"remote_src" doc:"The files to send are on the host, not the controller."`
	StatusCodes   []int  `arg:"status_code" default:"200" doc:"The statuses that count as success."`
	ReturnContent bool   `arg:"return_content" doc:"Put the response's body in the result, as content. JSON is always there, as json."`
	Redirects     string `arg:"follow_redirects" default:"safe" choices:"all,no,none,safe,urllib2,yes" doc:"Which redirects to follow; safe is those of GET and HEAD."`
	Dest          string `arg:"dest,path" doc:"File to save the response's body in, or an existing folder."`
	Creates       string `arg:"creates,path" doc:"Send nothing if this path exists."`
	Removes       string `arg:"removes,path" doc:"Send nothing unless this path exists."`
	Username      string `arg:"url_username" alias:"user" doc:"User name for Basic or Digest authentication."`
	Timeout       int    `arg:"timeout" default:"30" doc:"Seconds of silence from the server after which to give up."`
	CAPath        string `arg:"ca_path,path" doc:"PEM file on the host with the authorities to trust instead of the usual ones."`
	UnixSocket    string `arg:"unix_socket,path" doc:"Socket on the host to connect to instead of the URL's address."`
	hostfile.Attrs

	// saving is the plan that puts the response in dest, once there is one.
	saving modules.Plan
}

var methodName = lazy.Regexp(`^[A-Z]+$`)

func (m *uri) Validate() error {
	if m.Method = strings.ToUpper(m.Method); !methodName().MatchString(m.Method) {
		return hostfile.Failf("Parameter 'method' needs to be a single word in uppercase, like GET or POST.")
	}
	return nil
}

func (m *uri) DeclineCheck(task *modules.Task) modules.Plan {
	plan := modules.Plan{Reason: modules.SkippedInCheckMode, Result: modules.Result{Warnings: m.warnings()}}
	plan.Result.Set("msg", "This action ("+task.Action+") does not support check mode.")
	return plan
}

func (m *uri) warnings() []string {
	if m.Dest == "" && (m.Mode != nil || m.Owner != "" || m.Group != "") {
		return []string{"mode, owner and group have no effect without dest."}
	}
	return nil
}

func (m *uri) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if plan.Reason, err = m.needless(ctx, task.Host); err != nil || plan.Reason != "" {
		plan.Result.Set("stdout", "skipped, since "+plan.Reason)
		return plan, err
	}
	plan.Result.Warnings = m.warnings()
	plan.Steps = []modules.Step{{
		Subject: change.Subject{Kind: change.Opaque, Name: m.Method + " request"},
		Reason:  m.Method + " " + webclient.Redact(m.URL) + ": only sending a request tells its answer",
		Effect:  modules.Unpredictable,
		Apply:   func(ctx context.Context, result *modules.Result) error { return m.exchange(ctx, task, result) },
	}}
	plan.Next = func(context.Context) (modules.Plan, error) { return m.saving, nil }
	return plan, nil
}

// needless says why creates or removes rules the request out, if one does.
func (m *uri) needless(ctx context.Context, host transport.Host) (string, error) {
	if m.Creates != "" {
		if file, err := hostfile.Inspect(ctx, host, transport.Query{Path: m.Creates, Follow: true}); err != nil || file.Exists {
			return "'" + m.Creates + "' exists", err
		}
	}
	if m.Removes != "" {
		if file, err := hostfile.Inspect(ctx, host, transport.Query{Path: m.Removes, Follow: true}); err != nil || !file.Exists {
			return "'" + m.Removes + "' does not exist", err
		}
	}
	return "", nil
}

func (m *uri) exchange(ctx context.Context, task *modules.Task, result *modules.Result) error {
	client, err := m.client(ctx, task, m.Username, m.Timeout)
	if err != nil {
		return err
	}
	client.Redirects, client.CAPath, client.UnixSocket = m.Redirects, m.CAPath, m.UnixSocket
	var dest transport.File
	if m.Dest != "" {
		if dest, err = inspectDest(ctx, task, m.Dest, "sha1"); err != nil {
			return err
		}
		// Only a plain download may be repeated if the host's program fails.
		if m.Method == http.MethodGet && !m.ReturnContent && slices.Equal(m.StatusCodes, []int{http.StatusOK}) {
			client.Delegate = hosthttp.OnHost(ctx, task)
		}
	}
	request := webclient.Request{Method: m.Method, URL: m.URL, Header: m.header(dest)}
	if err := m.addBody(ctx, task, &request); err != nil {
		result.Set("url", webclient.Redact(m.URL), "status", -1, "redirected", false, "elapsed", 0)
		return err
	}
	start := time.Now()
	response, err := client.Do(ctx, request)
	if err != nil && isFinal(ctx, err) {
		return err
	}
	if err != nil {
		result.Set("url", webclient.Redact(m.URL), "redirected", false, "elapsed", elapsedSince(start))
		m.addContent(result, "", nil)
		return m.judge(result, -1, requestFailure(err))
	}
	defer response.Body.Close()
	describeResponse(result, response)
	if result.Set("elapsed", elapsedSince(start)); isHTTPError(response) {
		// Ansible's result says nothing of the way to such an answer.
		result.Set("url", webclient.Redact(m.URL), "redirected", false)
	}
	rejection := m.judge(result, response.StatusCode, response.Summary())
	if m.Dest != "" && rejection == nil && response.StatusCode != http.StatusNotModified {
		return m.saveFailure(result, dest, m.planSaving(ctx, task, dest, response, result))
	}
	if dest.IsDir() {
		result.Set("path", hostfile.Join(m.Dest, hosthttp.FileName(response, response.URL.Path)))
	} else if m.Dest != "" {
		result.Set("path", m.Dest)
		hostfile.Describe(result, dest)
	}
	if rejection == nil && isHTTPError(response) && !m.ReturnContent && !jsonType().MatchString(response.Header.Get("Content-Type")) {
		body, _ := response.ReadAll() // nobody asked for it, so what has arrived will do
		result.Set("body", string(body))
	}
	return cmp.Or(m.readContent(result, response.Header, response.ReadAll), rejection)
}

func isHTTPError(response *webclient.Response) bool { return response.StatusCode/100 != 2 }

func (m *uri) judge(result *modules.Result, status int, summary string) error {
	result.Set("status", status)
	if !slices.Contains(m.StatusCodes, status) {
		return hostfile.Failf("Status code was %d and not %s: %s", status, value.Repr(value.List(m.StatusCodes)), summary)
	}
	result.Set("msg", summary)
	return nil
}

// reservedField matches the result fields that steer a run, which a server's headers must not set.
var reservedField = lazy.Regexp(`^(_|ansible_|(failed|changed|skipped|unreachable|rc|msg|results|warnings|diff|json|content)$)`)

func describeResponse(result *modules.Result, response *webclient.Response) {
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		if field := strings.ReplaceAll(strings.ToLower(name), "-", "_"); !reservedField().MatchString(field) {
			values := response.Header[name]
			if isHTTPError(response) {
				values = values[len(values)-1:]
			}
			result.Set(field, strings.Join(values, ", "))
		}
	}
	// net/http takes these two out of the headers.
	if len(response.TransferEncoding) > 0 {
		result.Set("transfer_encoding", strings.Join(response.TransferEncoding, ", "))
	}
	if response.Close && response.ProtoAtLeast(1, 1) {
		result.Set("connection", "close")
	}
	if location, err := response.Location(); err == nil {
		result.Set("location", location.String())
	}
	if isHTTPError(response) {
		return
	}
	cookies := value.NewMap()
	for _, line := range response.SetCookies {
		// net/http would drop the quotes around a value, and a whole cookie that has one inside.
		pair, attributes, _ := strings.Cut(line, ";")
		name, text, _ := strings.Cut(pair, "=")
		cookies.Set(strings.TrimSpace(name), strings.TrimSpace(text))
		if cookie, err := http.ParseSetCookie("n=v;" + attributes); err == nil && hasExpired(cookie) {
			cookies.Delete(strings.TrimSpace(name))
		}
	}
	var pairs []string
	for name, v := range cookies.All() {
		pairs = append(pairs, fmt.Sprint(name, "=", v))
	}
	result.Set("url", response.URL.String(), "redirected", response.Redirected, "cookies", cookies, "cookies_string", strings.Join(pairs, "; "))
}

func hasExpired(cookie *http.Cookie) bool {
	return cookie.MaxAge < 0 || cookie.MaxAge == 0 && !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now())
}

var jsonType = lazy.Regexp(`(?i)^[^;]*[/+](json|javascript)\s*(;|,|$)`)

// readContent reads the body only if the result needs it, since it may be a stream without an end.
func (m *uri) readContent(result *modules.Result, header http.Header, read func() ([]byte, error)) error {
	contentType := header.Get("Content-Type")
	if !m.ReturnContent && !jsonType().MatchString(contentType) {
		return nil
	}
	content, err := read()
	if err != nil {
		return fmt.Errorf("reading the response: %w", err)
	}
	m.addContent(result, contentType, content)
	return nil
}

func (m *uri) addContent(result *modules.Result, contentType string, content []byte) {
	_, parameters, _ := mime.ParseMediaType(contentType)
	if charset := parameters["charset"]; charset != "" && !strings.EqualFold(charset, "utf-8") {
		if codec, _ := ianaindex.IANA.Encoding(charset); codec != nil {
			content, _ = codec.NewDecoder().Bytes(content) // decoders replace what they cannot read
		}
	}
	if m.ReturnContent {
		result.Set("content", string(content))
	}
	if jsonType().MatchString(contentType) {
		if data, err := value.ParseJSON(strings.TrimPrefix(string(content), "\ufeff")); err == nil {
			result.Set("json", m.withoutPassword(data))
		}
	}
}

// withoutPassword hides the password in the keys of data that a server has echoed. The runner hides it in values.
func (m *uri) withoutPassword(data any) any {
	if m.Password == "" {
		return data
	}
	switch data := data.(type) {
	case []any:
		for i, item := range data {
			data[i] = m.withoutPassword(item)
		}
	case *value.Map:
		clean := value.NewMap()
		for key, item := range data.All() {
			clean.Set(strings.ReplaceAll(value.Str(key), m.Password, "********"), m.withoutPassword(item))
		}
		return clean
	}
	return data
}

// saveFailure reshapes the result if the task's mode, owner or group is what kept the response from being saved.
func (m *uri) saveFailure(result *modules.Result, dest transport.File, err error) error {
	if hostfile.IsBadAttribute(err) {
		result.Fields = value.NewMap("path", m.Dest)
		hostfile.Describe(result, dest)
	}
	return hostfile.Detail(result, err)
}

// keepBody returns the response's body as the source of a file, and leaves it ready to be read.
func keepBody(ctx context.Context, task *modules.Task, response *webclient.Response) (hostfile.Source, error) {
	if saved := hosthttp.SavedAt(response); saved != "" {
		file, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: saved, Checksum: "sha1"})
		if err == nil && file.Checksum == "" {
			err = hostfile.Failf("the download has gone from %s", saved)
		}
		return hostfile.Remote(file), err
	}
	download, err := hosthttp.Save(response)
	if err != nil {
		return hostfile.Source{}, err
	}
	task.Defer(download.Close)
	response.Body, _ = download.Open()
	return download.Source, nil
}

// planSaving sets m.saving.
func (m *uri) planSaving(ctx context.Context, task *modules.Task, dest transport.File, response *webclient.Response, result *modules.Result) error {
	body, err := keepBody(ctx, task, response)
	if err != nil {
		return err
	}
	found := dest
	if dest.IsDir() {
		if dest, err = inspectDest(ctx, task, hostfile.Join(m.Dest, hosthttp.FileName(response, response.URL.Path)), "sha1"); err != nil {
			return err
		}
	}
	batch := hostfile.NewBatch(task)
	if err := cmp.Or(m.readContent(result, response.Header, response.ReadAll), planSave(ctx, batch, dest, body, m.Attrs, false)); err != nil {
		return err
	}
	result.Set("path", dest.Path)
	m.saving.Steps = batch.Steps()
	m.saving.Finish = func(ctx context.Context, result *modules.Result) error {
		saved, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: dest.Path, Follow: true})
		hostfile.Describe(result, saved)
		return err
	}
	m.saving.OnFailure = func(result *modules.Result, earlier *value.Map, err error) error {
		result.Fields, result.Changed = earlier, false
		return m.saveFailure(result, found, err)
	}
	return nil
}
