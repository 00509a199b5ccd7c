package hosthttp

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// OnHost returns a delegate that has one of the host's own programs save each answer in a private folder there, so
// that no content crosses the link to the controller. It returns nil if there is no such link. It also does so in a
// plan and in a run that is held to one, since both need the content itself.
func OnHost(ctx context.Context, task *modules.Task) webclient.Delegate {
	if task.State == nil || change.ReviewerOf(ctx) != nil {
		return nil
	}
	if settings, _, err := task.State.Connection(); err != nil || settings.Kind == "local" {
		return nil
	}
	return (&downloader{task: task}).send
}

// downloader sends one task's hops.
type downloader struct {
	task *modules.Task
	// folder is empty until the first hop, and stays so if the host has no tool or no room.
	folder string
	tool   tool
	hops   int
}

func (d *downloader) prepare(ctx context.Context) {
	// Whatever stops this also stops the client, or else does not matter to it.
	out, _ := d.task.Host.Run(ctx, transport.Command{Argv: transport.Script(findToolScript), ReadOnly: true})
	var found bool
	if d.tool, found = tools[strings.TrimSpace(string(out.Stdout))]; found {
		d.folder, _ = d.task.Scratch(ctx, transport.ForData)
	}
}

func (d *downloader) send(ctx context.Context, hop webclient.Hop) (*http.Response, error) {
	if d.hops++; d.hops == 1 {
		d.prepare(ctx)
	}
	if d.folder == "" || !isPlain(hop) || d.tool.rewrites != nil && d.tool.rewrites().MatchString(hop.URL.RequestURI()) {
		return nil, webclient.ErrDeclined
	}
	file := hostfile.Join(d.folder, strconv.Itoa(d.hops))
	argv, input := d.tool.command(hop, file)
	out, err := d.task.Host.Run(ctx, transport.Command{Argv: argv, Env: toolEnvironment, Stdin: strings.NewReader(input), ReadOnly: true})
	if err != nil {
		return nil, err
	}
	head := string(out.Stdout)
	if d.tool.head != nil {
		head = d.tool.head(head)
	}
	response, err := parseHead(head)
	switch {
	case err == nil && d.tool.hasSaved(response, out.Code):
		response.Body = &savedBody{ctx: ctx, host: d.task.Host, path: file}
		return response, nil
	case silence().Match(out.Stderr):
		return nil, webclient.ErrSilence
	}
	// The client may do better, as with a certificate that only Ansible's folders vouch for, or else words the failure.
	// What has arrived goes first, since it may have filled the disk.
	if err := d.task.Host.Apply(ctx, transport.Remove{Path: file}); err != nil {
		return nil, err
	}
	return nil, webclient.ErrDeclined
}

// savedBody is a response's body in a file on the host. It travels to the controller only if it is read.
type savedBody struct {
	ctx    context.Context
	host   transport.Host
	path   string
	stream io.ReadCloser
}

func (b *savedBody) Read(p []byte) (int, error) {
	if b.stream == nil {
		b.stream = Stream(b.ctx, b.host, b.path)
	}
	return b.stream.Read(p)
}

func (b *savedBody) Close() error {
	if b.stream == nil {
		return nil
	}
	return b.stream.Close()
}

// SavedAt returns the file on the host that holds a response's body, or "" if the body must be read.
func SavedAt(response *webclient.Response) string {
	if body, saved := response.Body.(*savedBody); saved {
		return body.path
	}
	return ""
}

// Fetch is Get for content that is needed on the host. It returns the path of a file there, if the host could download
// it, and otherwise a download. Both last until the task ends.
func Fetch(ctx context.Context, task *modules.Task, url string, validateCerts bool) (path string, download *Download, err error) {
	response, err := get(ctx, task.Host, url, validateCerts, OnHost(ctx, task))
	if err != nil {
		return "", nil, err
	}
	defer response.Body.Close()
	if path = SavedAt(response); path != "" {
		return path, nil, nil
	}
	if download, err = Save(response); err == nil {
		task.Defer(download.Close)
	}
	return "", download, err
}
