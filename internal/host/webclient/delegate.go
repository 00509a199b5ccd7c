package webclient

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// Hop is one GET. Whoever sends it follows no redirect and adds no login, since the client has done both.
type Hop struct {
	URL    *url.URL
	Header http.Header
	// Proxy is nil for a direct connection.
	Proxy    *url.URL
	Insecure bool
	Timeout  time.Duration
}

// Delegate sends a hop in the client's place. With ErrDeclined, it leaves that to the client.
type Delegate func(context.Context, Hop) (*http.Response, error)

var (
	// ErrDeclined is the error of a Delegate that cannot send a hop, or cannot tell why it failed.
	ErrDeclined = errors.New("declined")
	// ErrSilence is the error of a Delegate whose server has taken the request and then kept silent for too long.
	ErrSilence error = NoAnswerError{errTimedOut}
)

// deliver offers a request to the delegate, if a Hop can describe it, and otherwise sends it.
func (c Client) deliver(ctx context.Context, request *http.Request) (*http.Response, error) {
	proxy, err := c.proxy(request)
	if err != nil || c.Delegate == nil || request.Method != http.MethodGet || request.Body != nil || c.ClientCert+c.CAPath+c.UnixSocket != "" {
		return c.roundTrip(ctx, request)
	}
	response, err := c.Delegate(ctx, Hop{URL: request.URL, Header: request.Header, Proxy: proxy, Insecure: c.Insecure, Timeout: c.Timeout})
	if errors.Is(err, ErrDeclined) {
		return c.roundTrip(ctx, request)
	}
	if err == nil {
		response.Request = request
	}
	return response, err
}
