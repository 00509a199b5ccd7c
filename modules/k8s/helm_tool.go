package k8s

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/python/shellwords"
	"goplay/internal/value"
	"goplay/modules"
)

// helmAccess says which helm to run, and how that reaches the cluster.
type helmAccess struct {
	BinaryPath    string `arg:"binary_path,path" doc:"The helm to run, in place of the one on the PATH."`
	Kubeconfig    any    `arg:"kubeconfig" alias:"kubeconfig_path" doc:"Path of a kubeconfig on the host, or its content as a dict."`
	Context       string `arg:"context" alias:"kube_context" excludes:"ca_cert" doc:"Context of the kubeconfig to use."`
	Host          string `arg:"host" doc:"URL of the API server."`
	APIKey        string `arg:"api_key,secret" doc:"Bearer token."`
	CACert        string `arg:"ca_cert,path" alias:"ssl_ca_cert" doc:"File of the authorities to trust."`
	ValidateCerts *bool  `arg:"validate_certs" alias:"verify_ssl" doc:"Verify the server's certificate, as is done unless this is false."`
}

// oldestHelm is the first whose dry run can consult the server.
const oldestHelm = "v3.13.0"

// helmTool is the host's helm as one task runs it.
type helmTool struct {
	task    *modules.Task
	program string
	// env carries the credentials, which must stay off the command line.
	env    map[string]string
	access access
}

func (a helmAccess) tool(task *modules.Task) *helmTool {
	return &helmTool{task: task, program: cmp.Or(a.BinaryPath, "helm"), env: map[string]string{}}
}

// toolIn returns a helm that works in one namespace of the task's cluster.
func (a helmAccess) toolIn(ctx context.Context, task *modules.Task, namespace string) (*helmTool, error) {
	s, err := siteOf(ctx, task)
	if err != nil {
		return nil, err
	}
	h := a.tool(task)
	given := access{Kubeconfig: a.Kubeconfig, Context: a.Context, Host: a.Host, APIKey: a.APIKey, CACert: a.CACert, ValidateCerts: a.ValidateCerts}
	if h.access, err = given.withEnvironment(s.account.Env); err != nil {
		return nil, err
	}
	kubeconfig, err := h.kubeconfigPaths(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("cannot load the kubeconfig: %w", err)
	}
	for name, text := range map[string]string{
		"HELM_NAMESPACE": namespace, "KUBECONFIG": kubeconfig, "HELM_KUBECONTEXT": h.access.Context,
		"HELM_KUBEAPISERVER": h.access.Host, "HELM_KUBETOKEN": h.access.APIKey, "HELM_KUBECAFILE": h.access.CACert,
	} {
		if text != "" {
			h.env[name] = text
		}
	}
	if verify := h.access.ValidateCerts; verify != nil && !*verify {
		h.env["HELM_KUBEINSECURE_SKIP_TLS_VERIFY"] = "true"
	}
	return h, nil
}

// kubeconfigPaths returns the value for KUBECONFIG. It reads each file, since helm would take a missing one for empty.
func (h *helmTool) kubeconfigPaths(ctx context.Context, s *site) (string, error) {
	if content := mapAt(h.access.Kubeconfig); content != nil {
		return h.privateFile(ctx, []byte(compactJSON(content)))
	}
	names := textAt(h.access.Kubeconfig)
	if strings.ContainsAny(names, "\n{") {
		return "", errKubeconfigText
	}
	paths := strings.FieldsFunc(names, func(r rune) bool { return r == ':' })
	for i, name := range paths {
		data, found, err := s.readNamed(ctx, name)
		if err != nil {
			return "", err
		}
		if view := picture.From(ctx); s.local && isVaulted(found) || view != nil && view.Mentioned(ctx, found) != nil {
			paths[i], err = h.privateFile(ctx, data)
		} else {
			paths[i], err = transport.ExpandPath(ctx, s.Host, found)
		}
		if err != nil {
			return "", err
		}
	}
	return strings.Join(paths, ":"), nil
}

func isVaulted(path string) bool {
	stored, err := os.ReadFile(path)
	return err == nil && bytes.HasPrefix(stored, []byte("$ANSIBLE_VAULT"))
}

func (h *helmTool) privateFile(ctx context.Context, data []byte) (string, error) {
	folder, err := h.task.Scratch(ctx, transport.ForData)
	if err != nil {
		return "", err
	}
	write := transport.Bytes(folder+"/kubeconfig", data)
	write.Attrs.Mode = new(uint32(0o600))
	return write.Path, h.task.Host.Apply(ctx, write)
}

func (h *helmTool) command(stdin string, args ...string) change.Command {
	return change.Command{Argv: slices.Concat([]string{h.program}, args), Env: h.env, Stdin: stdin}
}

// briefQuestions spend a sixth of their time on collecting the garbage of helm's start, unless GOGC is raised. The commands
// that render a chart are left as they are, since they may need much memory.
var briefQuestions = []string{"list", "status", "repo"}

// ask runs a command that only reads, and returns what it printed.
func (h *helmTool) ask(ctx context.Context, stdin string, args ...string) (string, error) {
	command := h.command(stdin, args...)
	if slices.Contains(briefQuestions, args[0]) {
		command.Env = maps.Clone(command.Env)
		command.Env["GOGC"] = "400"
	}
	out, err := command.Ask(ctx, h.task.Host)
	if _, missing := errors.AsType[*hostcmd.MissingError](err); missing && strings.Contains(h.program, "/") {
		return "", fmt.Errorf("Error executing command %s: No such file or directory", h.program) //nolint:staticcheck,revive // Ansible's words
	} else if err != nil || out.Code == 0 {
		return out.Stdout, err
	}
	if strings.Contains(out.Stderr, "unknown flag") || strings.Contains(out.Stderr, `for "--dry-run" flag`) {
		if err := h.checkVersion(ctx); err != nil {
			return "", err
		}
	}
	return "", &helmFailure{out}
}

func (h *helmTool) askJSON(ctx context.Context, stdin string, args ...string) (any, error) {
	text, err := h.ask(ctx, stdin, slices.Concat(args, []string{"--output=json"})...)
	if err != nil {
		return nil, err
	}
	// Notes on pulled charts and updated repositories come before the answer, which is one line.
	text = strings.TrimSpace(text)
	parsed, err := value.ParseJSON(text[strings.LastIndexByte(text, '\n')+1:])
	if err != nil {
		return nil, fmt.Errorf("%s %s did not answer in JSON", h.program, args[0])
	}
	return parsed, nil
}

// checkVersion usually runs only after helm has refused a flag, which saves the other tasks a process.
func (h *helmTool) checkVersion(ctx context.Context) error {
	out, err := h.command("", "version", "--template={{.Version}}").Ask(ctx, h.task.Host)
	if version := strings.TrimSpace(out.Stdout); err == nil && (semver.Major(version) != "v3" || semver.Compare(version, oldestHelm) < 0) {
		return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support helm %s: it needs Helm 3, from %s on", version, oldestHelm)
	}
	return err
}

// helmFailure is a helm that exited with an error.
type helmFailure struct{ hostcmd.Output }

func (f *helmFailure) Error() string {
	return fmt.Sprintf("Failure when executing Helm command. Exited %d.\nstdout: %s\nstderr: %s", f.Code, f.Stdout, f.Stderr)
}

func describeRun(result *modules.Result, out hostcmd.Output) {
	result.Set("stdout", out.Stdout, "stderr", out.Stderr, "command", shellwords.Join(out.Argv))
}

// failedPlan is the outcome of a task that cannot be planned.
func failedPlan(err error) (plan modules.Plan, _ error) {
	if failure, ok := errors.AsType[*helmFailure](err); ok {
		describeRun(&plan.Result, failure.Output)
	}
	return plan, err
}

// reportHelm is the Report of a step whose last command is the task's own.
func reportHelm(_ context.Context, done change.Done, result *modules.Result) error {
	if len(done.Outputs) > 0 {
		describeRun(result, done.Last())
	}
	if done.Last().Code != 0 {
		return &helmFailure{done.Last()}
	}
	return done.Err
}

// flags are options for helm.
type flags []string

func (f *flags) when(holds bool, words ...string) {
	if holds {
		*f = append(*f, words...)
	}
}

// given adds a flag if it has a value.
func (f *flags) given(name, text string) { f.when(text != "", name+"="+text) }

// refuseFlags keeps helm from taking a name for a flag. Options and values alternate.
func refuseFlags(pairs ...string) error {
	for i := 0; i < len(pairs); i += 2 {
		if strings.HasPrefix(pairs[i+1], "-") {
			return fmt.Errorf("%s may not start with a dash", pairs[i])
		}
	}
	return nil
}
