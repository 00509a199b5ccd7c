package network

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// revision is what the option version names in the remote repository: a branch, a tag, or else a commit.
type revision struct {
	branch, tag string
	annotated   bool
	commit      string
}

// currentBranch returns the branch that is checked out, or with a detached head the remote's main one.
func (c *checkout) currentBranch(ctx context.Context) string {
	if ref := c.query(ctx, "symbolic-ref", "-q", "HEAD"); ref != "" {
		return strings.TrimPrefix(ref, "refs/heads/")
	}
	remote := "refs/remotes/" + c.Remote + "/"
	return strings.TrimPrefix(c.query(ctx, "symbolic-ref", "-q", remote+"HEAD"), remote)
}

// source names the remote repository. The remote's own settings apply unless it is about to get another address.
func (c *checkout) source() string {
	if c.dir != "" && !c.urlChanged {
		return c.Remote
	}
	return c.address
}

func (c *checkout) findRevision(ctx context.Context) revision {
	name := c.Version
	if name == "HEAD" {
		name = cmp.Or(c.branch, name)
	}
	refs := map[string]string{}
	listing := c.read(ctx, "ls-remote", "--symref", "--", c.source(), "HEAD", "refs/heads/"+name, "refs/tags/"+name, "refs/tags/"+name+"^{}")
	if c.dir != "" {
		c.blameDownload()
	}
	for line := range strings.Lines(listing) {
		target, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if branch, ok := strings.CutPrefix(target, "ref: refs/heads/"); ok {
			ref, target = "branch of "+ref, branch
		}
		refs[ref] = target
	}
	switch peeled := refs["refs/tags/"+name+"^{}"]; {
	case refs["refs/heads/"+name] != "":
		return revision{branch: name, commit: refs["refs/heads/"+name]}
	case name == "HEAD":
		return revision{branch: refs["branch of HEAD"], commit: refs["HEAD"]}
	case c.Version == "HEAD":
		c.err = cmp.Or(c.err, fmt.Errorf("the branch %s is checked out, and %s has none of that name", name, c.Remote))
	case refs["refs/tags/"+name] != "":
		return revision{tag: name, annotated: peeled != "", commit: cmp.Or(peeled, refs["refs/tags/"+name])}
	case c.dir != "":
		return revision{commit: cmp.Or(c.query(ctx, "rev-parse", "-q", "--verify", name+"^{commit}"), name)}
	}
	return revision{commit: name}
}

func (c *checkout) depthOption() []string {
	if c.Depth < 1 {
		return nil
	}
	return []string{"--depth", strconv.Itoa(c.Depth)}
}

func (c *checkout) clone() []modules.Step {
	var warnings []string
	args := []string{"clone", "--origin", c.Remote}
	if c.Bare {
		args = []string{"clone", "--bare"}
	}
	name := cmp.Or(c.target.branch, c.target.tag)
	if name != "" && c.Version != "HEAD" && (c.Depth > 0 || c.SingleBranch) {
		args = append(args, "--branch", name)
	}
	if name != "" || c.Refspec != "" {
		args = append(args, c.depthOption()...)
	} else if c.Depth > 0 {
		warnings = append(warnings, "Ignoring depth argument: version is neither a branch nor a tag, and there is no refspec.")
	}
	if c.SingleBranch {
		args = append(args, "--single-branch")
	}
	if c.Reference != "" {
		args = append(args, "--reference", c.Reference)
	}
	if c.SeparateGitDir != "" {
		args = append(args, "--separate-git-dir="+c.SeparateGitDir)
	}
	enter := func(_ context.Context, result *modules.Result) {
		c.dir, result.Warnings = c.Dest, append(result.Warnings, warnings...)
	}
	return []modules.Step{c.gitStep(enter, append(args, "--", c.address, c.Dest)...)}
}

// fetchRefspec adds the task's refspec to a new clone.
func (c *checkout) fetchRefspec(context.Context) []modules.Step {
	if c.Refspec == "" {
		return nil
	}
	return []modules.Step{c.gitStep(nil, slices.Concat([]string{"fetch"}, c.depthOption(), []string{c.Remote, c.Refspec})...)}
}

// setURL stores the remote's address. For one with credentials, it stores a placeholder that storeLogin replaces.
func (c *checkout) setURL(ctx context.Context) (steps []modules.Step) {
	if c.query(ctx, "config", "--get", "remote."+c.Remote+".url") == "" {
		steps = append(steps, c.gitStep(nil, "remote", "add", "--", c.Remote, c.address))
	}
	if c.address != c.Repo {
		c.placeholder = rand.Text()
	}
	return append(steps, c.gitStep(nil, "config", "--", "remote."+c.Remote+".url", cmp.Or(c.placeholder, c.address)))
}

// storeLogin stores the whole address, as Ansible does. It edits the file, to keep credentials off a command line.
func (c *checkout) storeLogin(ctx context.Context) []modules.Step {
	if c.placeholder == "" {
		return nil
	}
	file := c.inspect(ctx, transport.Query{Path: c.read(ctx, "rev-parse", "--absolute-git-dir") + "/config", Content: true})
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(c.Repo) + `"`
	content := bytes.Replace(file.Content, []byte(c.placeholder), []byte(quoted), 1)
	return []modules.Step{c.step(nil, change.Files{transport.Bytes(file.Path, content)})}
}

func (c *checkout) trackingRef() string { return "refs/remotes/" + c.Remote + "/" + c.target.branch }

func (c *checkout) fetch(ctx context.Context) (steps []modules.Step) {
	args, refspecs := []string{"fetch"}, []string{}
	branch, tag := "refs/heads/"+c.target.branch, "refs/tags/"+c.target.tag
	if c.target.branch != "" {
		// A clone of one branch fetches no other until told to.
		if known := c.query(ctx, "config", "--get-all", "remote."+c.Remote+".fetch"); !strings.Contains(known, "refs/heads/*:") && !strings.Contains(known, branch+":") {
			steps = append(steps, c.gitStep(nil, "remote", "set-branches", "--add", c.Remote, c.target.branch))
		}
	}
	switch shallow := c.Depth > 0; {
	case c.target.branch != "" && (shallow || c.Refspec != ""):
		refspecs = []string{"+" + branch + ":" + c.trackingRef()}
	case c.target.tag != "" && shallow:
		refspecs = []string{"+" + tag + ":" + tag}
	}
	if c.Refspec != "" {
		refspecs = append(refspecs, c.Refspec)
	}
	if c.Depth > 0 && len(refspecs) > 0 {
		args = append(args, c.depthOption()...)
	} else {
		args = append(args, "--tags")
	}
	return append(steps, c.download(args, refspecs), c.refreshIndex())
}

func (c *checkout) download(fetch, refspecs []string) modules.Step {
	if c.Force {
		fetch = append(fetch, "--force")
	}
	blame := func(context.Context, *modules.Result) { c.blameDownload() }
	return c.gitStep(blame, slices.Concat(fetch, []string{c.Remote}, refspecs)...)
}

// blameDownload words a failure to reach the remote of a checkout as Ansible does.
func (c *checkout) blameDownload() {
	if c.failed != nil {
		c.err = hostfile.Failf("Failed to download remote objects and refs: %s %s", c.failed.Stdout, c.failed.Stderr)
		c.downloadFailed = true
	}
}

// refreshIndex lets git see which files are unchanged. A forced checkout would write again, as this user and with the
// default mode, each file whose owner, mode or time alone differs.
func (c *checkout) refreshIndex() modules.Step {
	return c.step(nil, c.commandFor([]string{"update-index", "-q", "--refresh"}))
}

// wantedRef names the wanted commit in the local repository.
func (c *checkout) wantedRef() string {
	switch {
	case c.target.tag != "":
		return "refs/tags/" + c.target.tag
	case c.target.branch != "" && !c.Bare:
		return c.trackingRef()
	case c.target.branch == "" && c.Version != "HEAD":
		return c.Version
	}
	return c.target.commit
}

func (c *checkout) switchVersion(context.Context) []modules.Step {
	ref := c.wantedRef()
	reword := func(context.Context, *modules.Result) {
		if c.failed != nil {
			c.err = hostfile.Failf("Failed to checkout %s", c.Version)
		}
	}
	switch {
	case c.Bare:
		return nil
	case ref == "":
		c.err = hostfile.Failf("Failed to checkout branch: %s has no commit", c.Remote)
		return nil
	case c.target.branch != "":
		return []modules.Step{c.gitStep(reword, "checkout", "--force", "-B", c.target.branch, ref, "--")}
	}
	return []modules.Step{c.gitStep(reword, "checkout", "--force", cmp.Or(c.target.tag, ref), "--")}
}

// validSignature finds the signing key's fingerprint, and that of its primary key, in GnuPG's status lines.
var validSignature = lazy.Regexp(`(?m)^\[GNUPG:\] VALIDSIG (\w+) .* (\w+)$`)

// verify checks the wanted commit's signature. That takes a step, since GnuPG may write to its own folder.
func (c *checkout) verify(context.Context) []modules.Step {
	if !c.VerifyCommit {
		return nil
	}
	command := "verify-commit"
	if c.target.annotated {
		command = "verify-tag"
	}
	return []modules.Step{c.judged(c.judgeSignature, c.commandFor([]string{command, "--raw", c.wantedRef()}))}
}

func (c *checkout) judgeSignature(_ context.Context, done change.Done, _ *modules.Result) {
	c.note(done.Err)
	output := done.Last()
	signer := validSignature().FindStringSubmatch(output.Stderr)
	if signer == nil {
		signer = []string{"", "None", "None"}
	}
	switch {
	case c.err != nil:
	case output.Code != 0:
		c.failed, c.err = &output, hostfile.Failf("Failed to verify GPG signature of commit/tag %q", c.Version)
	case len(c.GPGAllowlist) > 0 && !slices.Contains(c.GPGAllowlist, signer[1]) && !slices.Contains(c.GPGAllowlist, signer[2]):
		c.failed, c.err = &output, hostfile.Failf("The gpg_allowlist does not include the public key %q for this commit", signer[1])
	}
}

// submoduleStatus is empty when there are no submodules to look after.
func (c *checkout) submoduleStatus(ctx context.Context) string {
	if !c.Recursive || c.Bare || !c.exists(ctx, hostfile.Join(c.Dest, ".gitmodules")) {
		return ""
	}
	return c.read(ctx, "submodule", "status", "--recursive")
}

// submodulesLag reports whether updating would move a submodule, without fetching.
func (c *checkout) submodulesLag(ctx context.Context) bool {
	status := c.submoduleStatus(ctx)
	if lacking := strings.Contains("\n"+status, "\n-"); lacking || status == "" || !c.TrackSubmodules {
		return lacking
	}
	return c.read(ctx, "submodule", "--quiet", "foreach", "--recursive", behindScript) != ""
}

//go:embed git_behind.sh
var behindScript string
