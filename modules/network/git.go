package network

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var gitDefinition = modules.Definition{
	Name:    "ansible.builtin.git",
	Summary: "Keeps a checkout of a git repository at a branch, tag or commit.",
	Notes:   "The host needs git. A bare repository has changed when any of its branches or tags has.",
	New:     func() modules.Module { return new(git) },
}

type git struct {
	Repo             string   `arg:"repo,required" alias:"name" doc:"Address of the repository."`
	Dest             string   `arg:"dest,path" doc:"Folder of the checkout. Required unless clone is false."`
	Version          string   `arg:"version" default:"HEAD" doc:"Branch, tag or commit. HEAD follows the branch that is checked out."`
	Remote           string   `arg:"remote" default:"origin" doc:"Name of the remote."`
	Refspec          string   `arg:"refspec" doc:"A further refspec to fetch."`
	Force            bool     `arg:"force" doc:"Discard changes to tracked files, instead of failing."`
	Clone            bool     `arg:"clone" default:"true" doc:"Clone when there is no checkout."`
	Update           bool     `arg:"update" default:"true" doc:"Update a checkout that exists."`
	Depth            int      `arg:"depth" doc:"Fetch only so many commits of history."`
	SingleBranch     bool     `arg:"single_branch" doc:"Clone only the history of version."`
	Bare             bool     `arg:"bare" doc:"Keep a repository without a working tree."`
	Reference        string   `arg:"reference" doc:"Local repository to borrow objects from."`
	SeparateGitDir   string   `arg:"separate_git_dir,path" doc:"Where to keep the repository, apart from the working tree."`
	Recursive        bool     `arg:"recursive" default:"true" doc:"Check out submodules too."`
	TrackSubmodules  bool     `arg:"track_submodules" doc:"Move submodules to the tips of their branches."`
	Archive          string   `arg:"archive,path" doc:"A .zip, .tar, .tar.gz or .tgz file to keep the checked-out tree in."`
	ArchivePrefix    string   `arg:"archive_prefix" requires:"archive" doc:"Text to put before each path in the archive."`
	VerifyCommit     bool     `arg:"verify_commit" doc:"Require a valid GPG signature on the commit or annotated tag."`
	GPGAllowlist     []string `arg:"gpg_allowlist" alias:"gpg_whitelist" doc:"Fingerprints of the keys that may have signed."`
	KeyFile          string   `arg:"key_file,path" doc:"Private SSH key on the host."`
	SSHOptions       string   `arg:"ssh_opts" doc:"Further options for ssh."`
	AcceptHostKey    bool     `arg:"accept_hostkey" doc:"Accept any SSH host key."`
	AcceptNewHostKey bool     `arg:"accept_newhostkey" doc:"Accept an SSH host key unless another is known."`
	Executable       string   `arg:"executable,path" default:"git" doc:"The git program."`
	Umask            any      `arg:"umask" doc:"The umask to run git with, in octal."`
}

func (m *git) Validate() error {
	for _, name := range []string{m.Version, m.Remote, m.Refspec} {
		if strings.HasPrefix(name, "-") {
			return fmt.Errorf("version, remote and refspec cannot start with a dash: %s", name)
		}
	}
	switch {
	case m.Dest == "" && m.Clone:
		return errors.New("the destination directory must be specified unless clone=no")
	case m.SeparateGitDir != "" && m.Bare:
		return errors.New("parameters are mutually exclusive: separate_git_dir|bare")
	case m.AcceptHostKey && m.AcceptNewHostKey:
		return errors.New("parameters are mutually exclusive: accept_hostkey|accept_newhostkey")
	case m.Archive != "" && archiveFormat(m.Archive) == "":
		return hostfile.Failf("Unable to get file extension from archive file name : %s. It must be .zip, .tar, .tar.gz or .tgz", m.Archive)
	}
	return nil
}

// checkout is one use of the git module. Its methods do nothing once one has failed, and err says why.
type checkout struct {
	*git
	gitRunner
	task *modules.Task
	// before is the commit that was checked out, and branch its branch. Both are empty without a checkout.
	before, branch string
	target         revision
	urlChanged     bool
	// start is the folder that a relative path starts from.
	start string
	// phases are the work that follows the first plan, which only names the differences.
	phases []phase
	// placeholder stands for an address with credentials in the checkout's configuration, until storeLogin runs.
	placeholder string
}

func (m *git) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	account, err := task.Host.Account(ctx)
	if err != nil {
		return modules.Plan{}, err
	}
	c := &checkout{git: m, task: task, start: account.Dir}
	if err := c.configure(account); err != nil {
		return modules.Plan{}, err
	}
	exists := false
	if m.Dest != "" {
		if err := task.Lock(ctx, m.Dest); err != nil {
			return modules.Plan{}, err
		}
		exists = c.exists(ctx, hostfile.Join(m.Dest, map[bool]string{true: "config", false: ".git"}[m.Bare]))
	}
	var plan modules.Plan
	if exists {
		c.dir = m.Dest
		c.checkGitDir(ctx, &plan.Result)
		c.planUpdate(ctx, &plan)
	} else {
		c.planClone(ctx, &plan)
	}
	if m.Archive != "" && (exists || m.Clone) {
		c.planArchive(ctx, &plan)
	}
	// Each phase needs the repository that the one before it leaves, which check mode does not make.
	if len(c.phases) > 0 {
		plan.Next, plan.NextNeedsSteps = c.next, true
	}
	return plan, c.failure(&plan.Result)
}

// setDiffField gives the field Ansible's shape, which is one dict and not a list.
func setDiffField(result *modules.Result, diffs []event.Diff) {
	if len(diffs) > 0 {
		result.Set("diff", value.NewMap("prepared", diffs[0].Prepared))
	}
}

// checkGitDir refuses a checkout whose .git is a file that names no repository.
func (c *checkout) checkGitDir(ctx context.Context, result *modules.Result) {
	if c.Bare || !c.inspect(ctx, transport.Query{Path: hostfile.Join(c.Dest, ".git"), Follow: true}).IsRegular() {
		return
	}
	if out := c.ask(ctx, "rev-parse", "--resolve-git-dir", ".git"); out.Code != 0 {
		result.Set("details", strings.TrimSpace(out.Stderr))
		c.err = hostfile.Failf("Current repo does not have a valid reference to a separate Git dir or it refers to the invalid path")
	}
}

func (c *checkout) planClone(ctx context.Context, plan *modules.Plan) {
	c.target = c.findRevision(ctx)
	plan.Result.Set("before", nil, "after", c.target.commit)
	if !c.Clone {
		plan.Steps = []modules.Step{c.difference("commit", "", c.target.commit, "there is no checkout, and clone is false", modules.Changes)}
		return
	}
	if c.address != c.Repo || c.Bare && c.Remote != "origin" {
		c.then(c.setURL, c.storeLogin)
	}
	c.then(c.fetchRefspec, c.verify, c.switchVersion, c.finish)
	step := c.difference("commit", "", c.target.commit, c.Dest+" holds no checkout of "+webclient.Redact(c.Repo), modules.Changes)
	plan.Steps, plan.Predict = append([]modules.Step{step}, c.clone()...), c.predictDiff
}

func (c *checkout) planUpdate(ctx context.Context, plan *modules.Plan) {
	c.before = c.query(ctx, "rev-parse", "-q", "--verify", "HEAD")
	plan.Result.Set("before", value.OrNull(c.before), "after", value.OrNull(c.before))
	if c.SeparateGitDir != "" {
		c.planRelocation(ctx, plan)
	}
	if !c.Update {
		plan.Reason = "the checkout " + c.Dest + " exists, and update is false"
		return
	}
	if !c.Bare && c.read(ctx, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no") != "" {
		message := "Local modifications exist in the destination: " + c.Dest
		if !c.Force {
			c.err = errors.New(message + " (force=no).")
			return
		}
		plan.Steps = append(plan.Steps, c.difference("tracked files", "modified", "unmodified", "tracked files were modified", modules.Changes))
		c.then(func(context.Context) []modules.Step {
			warn := func(_ context.Context, result *modules.Result) { result.Set("msg", message) }
			return []modules.Step{c.refreshIndex(), c.gitStep(warn, "reset", "--hard", "HEAD")}
		})
	}
	url := c.query(ctx, "config", "--get", "remote."+c.Remote+".url")
	if c.err != nil {
		return
	}
	c.urlChanged = comparableURL(url, c.start) != comparableURL(c.Repo, c.start)
	if plan.Result.Set("remote_url_changed", c.urlChanged); c.urlChanged {
		reason := fmt.Sprintf("the remote %s is %q, wanted %q", c.Remote, webclient.Redact(url), webclient.Redact(c.Repo))
		plan.Steps = append(plan.Steps, c.difference("url", webclient.Redact(url), webclient.Redact(c.Repo), reason, modules.Changes))
		c.then(c.setURL, c.storeLogin)
	}
	c.branch = c.currentBranch(ctx)
	c.target = c.findRevision(ctx)
	plan.Result.Set("after", c.target.commit)
	if c.Bare {
		step := c.bareStep(ctx)
		if plan.Steps = append(plan.Steps, step); step.Effect != modules.Silent {
			plan.Predict = c.predictDiff
		}
	} else {
		plan.Steps, plan.Predict = append(plan.Steps, c.updateSteps(ctx)...), c.predictDiff
	}
}

// updateSteps fetches even when the commit is the wanted one, since that also brings new tags and branches.
func (c *checkout) updateSteps(ctx context.Context) []modules.Step {
	reason, effect := fmt.Sprintf("the checkout is at %s, %.12s", c.Version, c.before), modules.Silent
	if c.before != c.target.commit {
		reason, effect = fmt.Sprintf("the checkout is at %.12s, and %s is %.12s", c.before, c.Version, c.target.commit), modules.MayChange
	} else if c.submodulesLag(ctx) {
		reason, effect = "a submodule is missing, or behind its branch", modules.MayChange
	}
	steps := []modules.Step{c.difference("commit", c.before, c.target.commit, reason, effect)}
	if len(c.phases) == 0 && c.wantedRef() != "" {
		// Nothing comes before these, so their commands are known already.
		steps = slices.Concat(steps, c.fetch(ctx), c.verify(ctx), c.switchVersion(ctx))
	} else {
		c.then(c.fetch, c.verify, c.switchVersion)
	}
	c.then(c.finish)
	return steps
}

// finish updates the submodules, and reports what has changed.
func (c *checkout) finish(ctx context.Context) []modules.Step {
	before := c.submoduleStatus(ctx)
	if before == "" {
		return []modules.Step{c.step(c.reportCommit)}
	}
	update := []string{"submodule", "update", "--init", "--recursive"}
	if c.TrackSubmodules {
		update = append(update, "--remote")
	}
	if c.Force {
		update = append(update, "--force")
	}
	report := func(ctx context.Context, result *modules.Result) {
		if c.submoduleStatus(ctx) != before && c.err == nil {
			result.Changed = true
			result.Set("submodules_changed", true)
		}
		c.reportCommit(ctx, result)
	}
	return []modules.Step{c.gitStep(nil, "submodule", "sync"), c.gitStep(report, update...)}
}

func (c *checkout) reportCommit(ctx context.Context, result *modules.Result) {
	after := c.read(ctx, "rev-parse", "HEAD")
	if c.err != nil {
		return
	}
	if result.Set("after", after); after != c.before {
		result.Changed, result.Diffs = true, append(result.Diffs, c.diff(ctx, after)...)
		setDiffField(result, result.Diffs)
	}
}

func (c *checkout) predictDiff(ctx context.Context, result *modules.Result) error {
	result.Diffs = c.diff(ctx, c.target.commit)
	setDiffField(result, result.Diffs)
	return c.failure(result)
}

// diff shows what a commit changes. Check mode fetches nothing, so it may be able to name the commits only.
func (c *checkout) diff(ctx context.Context, after string) []event.Diff {
	switch {
	case !c.task.Diff || after == c.before:
		return nil
	case c.before == "":
		return []event.Diff{{Prepared: ">> Newly checked out " + after}}
	}
	switch out := c.ask(ctx, "diff", c.before, after, "--"); {
	case out.Code != 0:
		return []event.Diff{{Prepared: ">> From " + c.before + " to " + after + "\n"}}
	case out.Stdout == "":
		return []event.Diff{{Prepared: ">> No visual differences between " + c.before + " and " + after}}
	default:
		return []event.Diff{{Prepared: out.Stdout}}
	}
}

func (c *checkout) planRelocation(ctx context.Context, plan *modules.Plan) {
	now := c.read(ctx, "rev-parse", "--absolute-git-dir")
	wanted := c.inspect(ctx, transport.Query{Path: c.SeparateGitDir, RealPath: true})
	if c.err != nil || now == wanted.RealPath {
		return
	}
	if wanted.Exists {
		c.err = hostfile.Failf("Separate-git-dir path %s already exists.", c.SeparateGitDir)
	}
	plan.Result.Set("git_dir_before", now, "git_dir_now", c.SeparateGitDir)
	plan.Steps = append(plan.Steps, c.difference("git dir", now, c.SeparateGitDir, "the repository is in "+now, modules.Changes))
	c.then(func(context.Context) []modules.Step {
		return []modules.Step{c.gitStep(nil, "init", "-q", "--separate-git-dir="+c.SeparateGitDir)}
	})
}

// comparableURL drops the spelling that makes no difference to a local repository's address.
func comparableURL(url, start string) string {
	if url != "" && !strings.Contains(url, ":") && !path.IsAbs(url) {
		// git stores a relative path as an absolute one.
		url = hostfile.Join(start, url)
	}
	if strings.HasPrefix(strings.TrimPrefix(url, "file://"), "/") {
		return path.Clean(url)
	}
	return url
}
