// Package hosthttp makes HTTP requests from a task's host: through its network and proxies, trusting its
// certificate authorities, and with its .netrc.
package hosthttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
)

// Client returns a client that acts from host, with Ansible's usual timeout. Set its other fields as needed.
func Client(ctx context.Context, host transport.Host) (webclient.Client, error) {
	account, err := host.Account(ctx)
	return webclient.Client{Machine: machine{host, account}, Timeout: 10 * time.Second}, err
}

// Get downloads a URL as the host would, and fails unless the status is 200. Close the result.
func Get(ctx context.Context, host transport.Host, url string, validateCerts bool) (*Download, error) {
	response, err := get(ctx, host, url, validateCerts, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return Save(response)
}

func get(ctx context.Context, host transport.Host, url string, validateCerts bool, delegate webclient.Delegate) (*webclient.Response, error) {
	client, err := Client(ctx, host)
	if err != nil {
		return nil, err
	}
	client.Insecure, client.Delegate = !validateCerts, delegate
	response, err := client.Do(ctx, webclient.Request{URL: url})
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", webclient.Redact(url), err)
	}
	if response.StatusCode != 200 {
		_ = response.Body.Close()
		return nil, fmt.Errorf("cannot download %s: %s", webclient.Redact(url), response.Summary())
	}
	return response, nil
}

type machine struct {
	host    transport.Host
	account *transport.Account
}

func (m machine) Getenv(name string) string { return m.account.Env[name] }

func (m machine) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := m.host.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return answerFirst{conn}, nil
}

// answerFirst lets a server answer and hang up before it has read the request's body. net/http would report the
// failed write in place of the answer. If there is no answer, reading fails.
type answerFirst struct{ net.Conn }

func (c answerFirst) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, io.ErrClosedPipe) {
		return len(p), nil
	}
	return n, err
}

func (m machine) ReadFiles(ctx context.Context, paths ...string) ([][]byte, error) {
	queries := make([]transport.Query, len(paths))
	for i, path := range paths {
		queries[i] = transport.Query{Path: path, Follow: true, Content: true}
	}
	files, err := m.host.Inspect(ctx, queries...)
	contents := make([][]byte, len(files))
	for i, file := range files {
		contents[i] = file.Content
	}
	return contents, err
}

func (m machine) List(ctx context.Context, dir string) []string {
	files, _ := m.host.Walk(ctx, transport.Walk{Root: dir + "/", Depth: 1})
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}

func (m machine) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	files, err := m.host.Inspect(ctx, transport.Query{Path: path, Follow: true})
	if err != nil {
		return nil, err
	}
	if !files[0].IsRegular() {
		return nil, fmt.Errorf("%s: No such file or directory", path)
	}
	return Stream(ctx, m.host, path), nil
}

// Stream reads a host's file as it is consumed.
func Stream(ctx context.Context, host transport.Host, path string) io.ReadCloser {
	reader, writer := io.Pipe()
	read := func() (err error) {
		defer diag.Recover(&err)
		return host.Read(ctx, path, writer)
	}
	go func() { writer.CloseWithError(read()) }()
	return reader
}
