package k8s

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/net/http/httpproxy"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
)

const (
	connectTimeout = 30 * time.Second
	// answerTimeout outlasts the minute that an API server allows a request.
	answerTimeout = 90 * time.Second
)

// cluster is an API server as one task sees it.
type cluster struct {
	site   *site
	login  login
	client *rest.RESTClient
	// config and connections serve a request that the client cannot make.
	config      *rest.Config
	connections *http.Transport
	*knowledge
	// dialFrom is the host that makes the connections.
	dialFrom transport.Host
	// forecast is nil outside a plan.
	forecast *forecast
}

// knowledge is what a run has learnt of a cluster.
type knowledge struct {
	// served maps the path of a discovery document to its *discovered.
	served sync.Map
	// predicted maps the identity of each object that check mode would have made to its definition.
	predicted sync.Map
	// claims maps a claimKey to its *claim.
	claims sync.Map
	// planKey is what a plan knows the cluster by.
	planKey atomic.Pointer[string]
}

// setUpLibrary keeps client-go from printing, and returns the codecs that it insists on.
var setUpLibrary = sync.OnceValue(func() runtime.NegotiatedSerializer {
	klog.SetLogger(logr.Discard())
	return serializer.NewCodecFactory(runtime.NewScheme()).WithoutConversion()
})

func connect(ctx context.Context, s *site, l login, a access) (*cluster, error) {
	if l.server.Server = strings.TrimRight(strings.TrimSpace(l.server.Server), "/"); !strings.Contains(l.server.Server, "://") {
		l.server.Server = "https://" + l.server.Server
	}
	address, err := url.Parse(l.server.Server)
	if err != nil || address.Host == "" {
		return nil, fmt.Errorf("the API server's address %q is not a URL", webclient.Redact(l.server.Server))
	}
	config, err := restConfig(ctx, s, l)
	if err != nil {
		return nil, err
	}
	proxy, err := chooseProxy(address, l.server.ProxyURL, a.NoProxy, s.account.Env)
	if err != nil {
		return nil, err
	}
	connections, err := sharedTransport(s, config, proxy, a.ProxyHeaders)
	if err != nil {
		return nil, fmt.Errorf("cannot use the certificates for %s: %w", address.Redacted(), err)
	}
	authorized, err := rest.HTTPWrappersForConfig(config, connections)
	if err != nil {
		return nil, err
	}
	// A redirect would carry the token to another server.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: authorized, CheckRedirect: stay})
	c := &cluster{site: s, login: l, client: client, config: config, connections: connections, dialFrom: s.Host}
	c.knowledge = shared(s, "cluster "+l.server.Server, func() *knowledge { return &knowledge{} })
	if view := picture.From(ctx); view != nil && err == nil {
		err = c.allowForPlan(ctx, view)
	}
	return c, err
}

func restConfig(ctx context.Context, s *site, l login) (*rest.Config, error) {
	server, user := l.server, l.user
	config := &rest.Config{
		Host: server.Server, UserAgent: "goplay", QPS: -1, WarningHandler: rest.NoWarnings{},
		ContentConfig: rest.ContentConfig{NegotiatedSerializer: setUpLibrary(), ContentType: jsonType},
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: server.InsecureSkipTLSVerify, ServerName: server.TLSServerName, CAData: server.CertificateAuthorityData,
			CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		},
		Impersonate: rest.ImpersonationConfig{
			UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra,
		},
	}
	switch {
	case user.Token != "":
		config.BearerToken = user.Token
	case user.Exec != nil:
		p := newPlugin(s, l)
		first, err := p.credential(ctx)
		if err != nil {
			return nil, err
		}
		if config.WrapTransport = p.authorize; first.ClientKeyData != "" {
			config.CertData, config.KeyData = []byte(first.ClientCertificateData), []byte(first.ClientKeyData)
		}
	default:
		config.Username, config.Password = user.Username, user.Password
	}
	return config, nil
}

// chooseProxy returns the proxy that was named, else that of the host's environment, or nil.
func chooseProxy(server *url.URL, named, noProxy string, env map[string]string) (*url.URL, error) {
	variable := func(name string) string { return cmp.Or(env[strings.ToUpper(name)], env[name]) }
	address := cmp.Or(named, variable(server.Scheme+"_proxy"))
	if named != "" && noProxy == "" && strings.Contains(named, "://") {
		// httpproxy would make an exception for loopback, which a proxy on a jump host is often meant for.
		proxy, err := url.Parse(named)
		if err != nil {
			return nil, errors.New("the proxy's address is not a URL")
		}
		return proxy, nil
	}
	rules := httpproxy.Config{HTTPProxy: address, HTTPSProxy: address, NoProxy: cmp.Or(noProxy, variable("no_proxy"))}
	return rules.ProxyFunc()(server)
}

// hostKey holds, in a request's context, the transport.Host to dial from. Connections outlive the task that made them.
type hostKey struct{}

// sharedTransport returns the run's pool of connections with these settings.
func sharedTransport(s *site, config *rest.Config, proxy *url.URL, headers proxyHeaders) (*http.Transport, error) {
	key := fmt.Sprintf("transport %q %t %q %q %q %q %v %q", config.Host, config.Insecure, config.ServerName,
		config.CAData, config.CertData, config.KeyData, proxy, headers)
	return shared(s, key, func() func() (*http.Transport, error) {
		tlsConfig, err := rest.TLSConfigFor(config)
		pool := &http.Transport{
			TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: sideBySide, DialContext: dialFromHost,
			Proxy: http.ProxyURL(proxy), ProxyConnectHeader: headers.header(),
			TLSHandshakeTimeout: connectTimeout, ResponseHeaderTimeout: answerTimeout, IdleConnTimeout: answerTimeout,
		}
		return func() (*http.Transport, error) { return pool, err }
	})()
}

func dialFromHost(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return ctx.Value(hostKey{}).(transport.Host).Dial(ctx, network, address)
}

func (h proxyHeaders) header() http.Header {
	header := http.Header{}
	for name, pair := range map[string]string{"Proxy-Authorization": h.ProxyBasicAuth, "Authorization": h.BasicAuth} {
		if pair != "" {
			header.Set(name, "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
		}
	}
	if h.UserAgent != "" {
		header.Set("User-Agent", h.UserAgent)
	}
	return header
}
