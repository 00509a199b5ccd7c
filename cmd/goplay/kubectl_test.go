package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// standIn takes kubectl's place: it notes how it was called, and starts the shell on this machine.
const standIn = `#!/bin/sh
{ echo "$MARK $*"; grep -o the-token "${KUBECONFIG%%:*}"; } >>calls
while [ "$1" != -- ]; do shift; done
shift
exec "$@"
`

func TestKubectlConnection(t *testing.T) {
	t.Parallel()
	cmd := command(t, "{command: touch made}, {copy: {content: hello, dest: copied}}", "-e", "@pod.yml")
	write(t, cmd, "pod.yml", `{ansible_connection: kubernetes.core.kubectl, ansible_kubectl_pod: web-0, ansible_kubectl_namespace: shop,
 ansible_kubectl_container: app, ansible_kubectl_context: live, ansible_kubectl_token: the-token, ansible_kubectl_verify_ssl: false,
 ansible_kubectl_extra_args: --v=0, ansible_kubectl_local_env_vars: {MARK: marked}}`)
	if err := os.WriteFile(filepath.Join(cmd.Dir, "kubectl"), []byte(standIn), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Env, "PATH="+cmd.Dir+":"+os.Getenv("PATH"))
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "changed=2") {
		t.Fatalf("%v\n%s", err, out)
	}
	// One shell serves both tasks, and the token travels in a file.
	const wanted = "marked --context=live --namespace=shop --insecure-skip-tls-verify=true --user=goplay --v=0 " +
		"exec -i web-0 --container=app -- /bin/sh\nthe-token\n"
	if calls, _ := os.ReadFile(filepath.Join(cmd.Dir, "calls")); string(calls) != wanted {
		t.Errorf("kubectl was called as\n%s\nwanted\n%s", calls, wanted)
	}
}
