package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"goplay/internal/diag"
	"goplay/internal/value"
)

// loadLogin reads a context of a kubeconfig, which is a dict or a list of paths as in KUBECONFIG.
func loadLogin(ctx context.Context, s *site, source any, contextName string) (login, error) {
	config, err := loadKubeconfig(ctx, s, source)
	if err != nil {
		return login{}, fmt.Errorf("cannot load the kubeconfig: %w", err)
	}
	contextName = cmp.Or(contextName, config.CurrentContext)
	chosen := config.Contexts[contextName]
	if chosen == nil {
		return login{}, fmt.Errorf("the kubeconfig has no context %q; it has: %s",
			contextName, strings.Join(slices.Sorted(maps.Keys(config.Contexts)), ", "))
	}
	server := config.Clusters[chosen.Cluster]
	if server == nil {
		return login{}, fmt.Errorf("the kubeconfig has no cluster %q, which its context %q names", chosen.Cluster, contextName)
	}
	return login{*server, *cmp.Or(config.AuthInfos[chosen.AuthInfo], &api.AuthInfo{})}, nil
}

var errKubeconfigText = errors.New("kubeconfig takes a path or a dict, not a file's text: add | from_yaml")

func loadKubeconfig(ctx context.Context, s *site, source any) (*api.Config, error) {
	if _, isDict := source.(*value.Map); isDict {
		return clientcmd.Load([]byte(compactJSON(source)))
	}
	paths := value.Str(source)
	if strings.ContainsAny(paths, "\n{") {
		return nil, errKubeconfigText
	}
	merged, found, missing := api.NewConfig(), false, fs.ErrNotExist
	// The first file to define a name wins, so it is laid on last.
	for _, name := range slices.Backward(strings.FieldsFunc(paths, func(r rune) bool { return r == ':' })) {
		config, err := readKubeconfig(ctx, s, name)
		if errors.Is(err, fs.ErrNotExist) {
			missing = err
			continue
		} else if err != nil {
			return nil, err
		}
		found, merged.CurrentContext = true, cmp.Or(config.CurrentContext, merged.CurrentContext)
		maps.Copy(merged.Contexts, config.Contexts)
		maps.Copy(merged.Clusters, config.Clusters)
		maps.Copy(merged.AuthInfos, config.AuthInfos)
	}
	if !found {
		return nil, missing
	}
	return merged, nil
}

func readKubeconfig(ctx context.Context, s *site, name string) (*api.Config, error) {
	data, found, err := s.readNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(data)
	if err != nil {
		// The parser may go on to quote the file, with its tokens.
		cause, _, _ := strings.Cut(err.Error(), " in ")
		return nil, fmt.Errorf("%s: %s", found, cause)
	}
	for _, reference := range clientcmd.GetConfigFileReferences(config) {
		if *reference != "" && !path.IsAbs(*reference) {
			*reference = path.Join(path.Dir(found), *reference)
		}
	}
	return config, nil
}

// readFiles takes in the host's files that the login names, since client-go would look for them on the controller.
func (l *login) readFiles(ctx context.Context, s *site) error {
	server, user := &l.server, &l.user
	if server.InsecureSkipTLSVerify {
		server.CertificateAuthority, server.CertificateAuthorityData = "", nil
	}
	token := []byte(user.Token)
	if provider := user.AuthProvider; provider != nil && len(token) == 0 {
		if token = []byte(cmp.Or(provider.Config["id-token"], provider.Config["access-token"])); len(token) == 0 {
			return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support the kubeconfig's auth-provider %s", provider.Name).
				WithHint("use an exec plugin, as kubectl now does")
		}
	}
	for _, file := range []struct {
		path string
		data *[]byte
	}{
		{server.CertificateAuthority, &server.CertificateAuthorityData}, {user.TokenFile, &token},
		{user.ClientCertificate, &user.ClientCertificateData}, {user.ClientKey, &user.ClientKeyData},
	} {
		if file.path == "" || len(*file.data) > 0 {
			continue
		}
		var err error
		if *file.data, _, err = s.readNamed(ctx, file.path); err != nil {
			return err
		}
	}
	user.Token = strings.TrimSpace(string(token))
	return nil
}
