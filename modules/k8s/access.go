package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"goplay/internal/value"
	"goplay/modules"
)

// access says which cluster to use, and as whom.
type access struct {
	Kubeconfig        any          `arg:"kubeconfig" doc:"Path of a kubeconfig on the host, or its content as a dict."`
	Context           string       `arg:"context" doc:"Context of the kubeconfig to use."`
	Host              string       `arg:"host" doc:"URL of the API server."`
	APIKey            string       `arg:"api_key,secret" doc:"Bearer token."`
	Username          string       `arg:"username" doc:"User for basic authentication."`
	Password          string       `arg:"password,secret" doc:"Password for basic authentication."`
	ValidateCerts     *bool        `arg:"validate_certs" alias:"verify_ssl" doc:"Verify the server's certificate."`
	CACert            string       `arg:"ca_cert" alias:"ssl_ca_cert" doc:"File of the authorities to trust."`
	ClientCert        string       `arg:"client_cert" alias:"cert_file" doc:"File of the client certificate."`
	ClientKey         string       `arg:"client_key" alias:"key_file" doc:"File of the client certificate's key."`
	Proxy             string       `arg:"proxy" doc:"URL of an HTTP or SOCKS proxy."`
	NoProxy           string       `arg:"no_proxy" doc:"Hosts, domains and networks to reach without the proxy."`
	ProxyHeaders      proxyHeaders `arg:"proxy_headers" doc:"What to tell the proxy."`
	PersistConfig     bool         `arg:"persist_config" doc:"Has nothing to save, since goplay renews no token of a kubeconfig."`
	ImpersonateUser   string       `arg:"impersonate_user" doc:"User to act as."`
	ImpersonateGroups []string     `arg:"impersonate_groups" doc:"Groups to act as."`
}

type proxyHeaders struct {
	ProxyBasicAuth string `arg:"proxy_basic_auth,secret" doc:"user:password for Proxy-Authorization."`
	BasicAuth      string `arg:"basic_auth,secret" doc:"user:password for Authorization."`
	UserAgent      string `arg:"user_agent" doc:"User-Agent."`
}

// withEnvironment fills the options that were not given from the K8S_AUTH_* variables.
func (a access) withEnvironment(env map[string]string) (access, error) {
	var verify, groups, kubeconfig string
	for option, names := range map[*string][]string{
		&kubeconfig: {"KUBECONFIG"}, &a.Context: {"CONTEXT"}, &a.Host: {"HOST"}, &a.APIKey: {"API_KEY"},
		&a.Username: {"USERNAME"}, &a.Password: {"PASSWORD"}, &verify: {"VALIDATE_CERTS", "VERIFY_SSL"},
		&a.CACert: {"CA_CERT", "SSL_CA_CERT"}, &a.ClientCert: {"CLIENT_CERT", "CERT_FILE"}, &a.ClientKey: {"CLIENT_KEY", "KEY_FILE"},
		&a.Proxy: {"PROXY"}, &a.NoProxy: {"NO_PROXY"}, &a.ImpersonateUser: {"IMPERSONATE_USER"}, &groups: {"IMPERSONATE_GROUPS"},
		&a.ProxyHeaders.ProxyBasicAuth: {"PROXY_HEADERS_PROXY_BASIC_AUTH"},
		&a.ProxyHeaders.BasicAuth:      {"PROXY_HEADERS_BASIC_AUTH"},
		&a.ProxyHeaders.UserAgent:      {"PROXY_HEADERS_USER_AGENT"},
	} {
		for _, name := range names {
			*option = cmp.Or(*option, env["K8S_AUTH_"+name])
		}
	}
	if !value.Truth(a.Kubeconfig) {
		a.Kubeconfig = kubeconfig
	}
	if a.ImpersonateGroups == nil && groups != "" {
		a.ImpersonateGroups = strings.Split(groups, ",")
	}
	if a.ValidateCerts == nil && verify != "" {
		wanted, ok := value.ParseBool(verify)
		if !ok {
			return a, fmt.Errorf("K8S_AUTH_VERIFY_SSL or K8S_AUTH_VALIDATE_CERTS is %q, which is neither true nor false", verify)
		}
		a.ValidateCerts = &wanted
	}
	return a, nil
}

// login is a server and a user, as a kubeconfig's context pairs them.
type login struct {
	server api.Cluster
	user   api.AuthInfo
}

// reach returns the cluster as the task's host sees it.
func (a access) reach(ctx context.Context, task *modules.Task) (*cluster, error) {
	s, err := siteOf(ctx, task)
	if err != nil {
		return nil, err
	}
	return a.reachFrom(ctx, s)
}

func (a access) reachFrom(ctx context.Context, s *site) (*cluster, error) {
	a, err := a.withEnvironment(s.account.Env)
	if err != nil {
		return nil, err
	}
	l, err := a.storedLogin(ctx, s)
	if err != nil {
		return nil, err
	}
	a.override(&l)
	if err := l.readFiles(ctx, s); err != nil {
		return nil, err
	}
	return connect(ctx, s, l, a)
}

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"

// storedLogin is what the host has on file, before the options are laid over it.
func (a access) storedLogin(ctx context.Context, s *site) (login, error) {
	env := s.account.Env
	switch {
	case a.Host != "" && (a.APIKey != "" || a.Username != "" && a.Password != "" || a.ClientCert != "" && a.ClientKey != ""):
		return login{}, nil
	case value.Truth(a.Kubeconfig):
		return loadLogin(ctx, s, a.Kubeconfig, a.Context)
	case a.Context == "" && env["KUBERNETES_SERVICE_HOST"] != "":
		if token, err := s.read(ctx, serviceAccountDir+"token"); err == nil {
			address := net.JoinHostPort(env["KUBERNETES_SERVICE_HOST"], cmp.Or(env["KUBERNETES_SERVICE_PORT"], "443"))
			server := api.Cluster{Server: address, CertificateAuthority: serviceAccountDir + "ca.crt"}
			return login{server, api.AuthInfo{Token: string(token)}}, nil
		}
	}
	l, err := loadLogin(ctx, s, cmp.Or(env["KUBECONFIG"], "~/.kube/config"), a.Context)
	if errors.Is(err, fs.ErrNotExist) && a.Host != "" && a.Context == "" {
		return login{}, nil
	}
	return l, err
}

func (a access) override(l *login) {
	server, user := &l.server, &l.user
	server.Server, server.ProxyURL = cmp.Or(a.Host, server.Server), cmp.Or(a.Proxy, server.ProxyURL)
	if a.ValidateCerts != nil {
		server.InsecureSkipTLSVerify = !*a.ValidateCerts
	}
	if a.CACert != "" {
		server.CertificateAuthority, server.CertificateAuthorityData = a.CACert, nil
	}
	if a.ClientCert != "" {
		user.ClientCertificate, user.ClientCertificateData = a.ClientCert, nil
	}
	if a.ClientKey != "" {
		user.ClientKey, user.ClientKeyData = a.ClientKey, nil
	}
	if a.APIKey != "" || a.Username != "" && a.Password != "" {
		user.Token, user.Username, user.Password = a.APIKey, a.Username, a.Password
		user.TokenFile, user.Exec, user.AuthProvider = "", nil, nil
	}
	user.Impersonate = cmp.Or(a.ImpersonateUser, user.Impersonate)
	if len(a.ImpersonateGroups) > 0 {
		user.ImpersonateGroups = a.ImpersonateGroups
	}
}
