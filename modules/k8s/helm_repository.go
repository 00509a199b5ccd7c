package k8s

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/python/pyyaml"
	"goplay/internal/value"
	"goplay/modules"
)

type helmRepository struct {
	Name            string `arg:"repo_name,required" alias:"name" doc:"Name of the repository."`
	URL             string `arg:"repo_url" alias:"url" doc:"Its address."`
	State           string `arg:"repo_state" alias:"state" default:"present" choices:"present,absent" doc:"Whether helm knows it."`
	Username        string `arg:"repo_username" alias:"username" requires:"repo_password" doc:"User to log in as."`
	Password        string `arg:"repo_password,secret" alias:"password" requires:"repo_username" doc:"That user's password."`
	PassCredentials bool   `arg:"pass_credentials" doc:"Log in to other servers that the repository refers to."`
	ForceUpdate     bool   `arg:"force_update" alias:"force" doc:"Replace a repository of that name, and fetch its index again."`
	Insecure        bool   `arg:"insecure_skip_tls_verify" alias:"skip_tls_certs_check" doc:"Do not verify the server's certificate."`
	helmAccess

	// storedURL is the address that helm has, with its password. It is empty if a plan has changed the repository.
	storedURL string
}

func (m *helmRepository) Validate() error {
	if m.State == "present" && m.URL == "" {
		return errors.New("repo_state is present but all of the following are missing: repo_url")
	}
	return refuseFlags("repo_name", m.Name, "repo_url", m.URL)
}

func (m *helmRepository) subject() change.Subject {
	return change.Subject{Kind: change.Setting, Name: "helm repository " + m.Name}
}

// repositoryState describes a repository. The address may hold a password.
func repositoryState(url string) change.State {
	return change.State{change.Presence: change.Present, "url": webclient.Redact(url)}
}

func (m *helmRepository) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	h := m.tool(task)
	observed, err := m.observe(ctx, h)
	if err != nil {
		return failedPlan(err)
	}
	step := modules.Step{Subject: m.subject(), Observed: observed, Wanted: change.State{change.Presence: change.Absent}, Report: reportHelm, NoDiff: true}
	exists := observed[change.Presence] == change.Present
	if m.State == "absent" {
		if step.Actions = []change.Action{h.command("", "repo", "rm", m.Name)}; !exists {
			return m.idlePlan("is absent"), nil
		}
		return modules.Plan{Steps: []modules.Step{step}}, nil
	}
	step.Wanted, step.Actions = repositoryState(m.URL), []change.Action{m.addition(h)}
	switch moved := observed["url"] != step.Wanted["url"] || m.storedURL != "" && m.storedURL != m.URL; {
	case !exists:
		return modules.Plan{Steps: []modules.Step{step}}, nil
	case moved && m.ForceUpdate:
		if observed["url"] == step.Wanted["url"] {
			step.Reason = m.subject().Name + " has another password in its address"
		}
		return modules.Plan{Steps: []modules.Step{step}}, nil
	case moved:
		return modules.Plan{}, errors.New("Repository already have a repository named " + m.Name) //nolint:staticcheck,revive // Ansible's words
	case !m.ForceUpdate && m.Username == "":
		return m.idlePlan("has that address"), nil
	}
	differs, err := m.loginDiffers(ctx, h)
	if !m.ForceUpdate {
		plan := m.idlePlan("has that address")
		(*ignored)(&plan.Result.Warnings).when(differs, "a new login for "+m.Name, "without force_update")
		return plan, err
	}
	if step.Reason = m.subject().Name + " has another login or other settings"; !differs {
		step.Effect, step.Reason = modules.Silent, m.subject().Name+" is as wanted, and its index is fetched again"
	}
	return modules.Plan{Steps: []modules.Step{step}}, err
}

func (m *helmRepository) idlePlan(reason string) modules.Plan {
	return modules.Plan{Reason: m.subject().Name + " " + reason, Finish: func(_ context.Context, result *modules.Result) error {
		result.Set("repo_name", m.Name, "repo_url", value.OrNull(m.URL))
		return nil
	}}
}

func (m *helmRepository) observe(ctx context.Context, h *helmTool) (change.State, error) {
	listed, err := h.askJSON(ctx, "", "repo", "list")
	if failure, ok := errors.AsType[*helmFailure](err); ok && strings.Contains(failure.Stderr, "no repositories to show") {
		err = nil
	}
	if view := picture.From(ctx); view != nil {
		if planned, _ := view.State(m.subject()); planned != nil {
			return planned, nil
		}
	}
	if found := m.among(listAt(listed)); found != nil {
		m.storedURL = textAt(found, "url")
		return repositoryState(m.storedURL), nil
	}
	return change.State{change.Presence: change.Absent}, err
}

func (m *helmRepository) among(repositories []any) any {
	if i := slices.IndexFunc(repositories, func(one any) bool { return textAt(one, "name") == m.Name }); i >= 0 {
		return repositories[i]
	}
	return nil
}

// loginDiffers reads helm's own file, since no command of helm prints a repository's settings.
func (m *helmRepository) loginDiffers(ctx context.Context, h *helmTool) (bool, error) {
	if view := picture.From(ctx); view != nil {
		if _, by := view.State(m.subject()); by != nil && m.ForceUpdate {
			view.Doubt(by)
		} else if by != nil {
			return false, nil
		}
	}
	path, err := h.ask(ctx, "", "env", "HELM_REPOSITORY_CONFIG")
	if err != nil {
		return false, err
	}
	files, err := h.task.Host.Inspect(ctx, transport.Query{Path: strings.TrimSpace(path), Follow: true, Content: true})
	if err != nil {
		return false, err
	}
	config, _ := pyyaml.DecodeData(string(files[0].Content)) // what cannot be read counts as different
	stored := m.among(listAt(config, "repositories"))
	return !same(
		[]any{textAt(stored, "url"), textAt(stored, "username"), textAt(stored, "password"), field(stored, "pass_credentials_all") == true,
			field(stored, "insecure_skip_tls_verify") == true, cmp.Or(textAt(stored, "caFile"), textAt(stored, "certFile"))},
		[]any{m.URL, m.Username, m.Password, m.PassCredentials, m.Insecure, ""}), nil
}

func (m *helmRepository) addition(h *helmTool) change.Command {
	args := flags{"repo", "add", m.Name, m.URL}
	args.when(m.Username != "", "--username="+m.Username, "--password-stdin")
	args.when(m.PassCredentials, "--pass-credentials")
	args.when(m.ForceUpdate, "--force-update")
	args.when(m.Insecure, "--insecure-skip-tls-verify")
	return h.command(m.Password, args...)
}
