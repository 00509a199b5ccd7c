package network

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"goplay/internal/host/change"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/host/webclient"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var getURLDefinition = modules.Definition{
	Name:    "ansible.builtin.get_url",
	Summary: "Downloads a file to the host.",
	Notes:   "The request leaves from the host, which [downloads with its own curl, Python or wget](performance.md#downloads) where it can. FTP is not supported.",
	New:     func() modules.Module { return new(getURL) },
}

type getURL struct {
	requestOptions
	Dest     string `arg:"dest,required,path" doc:"File to write, or an existing folder to write it in."`
	Checksum string `arg:"checksum" doc:"ALGORITHM:DIGEST, or ALGORITHM:URL of a list of digests. A file that matches is not fetched again."`
	Backup   bool   `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	Username string `arg:"url_username" alias:"username" doc:"User name for Basic or Digest authentication."`
	Timeout  int    `arg:"timeout" default:"10" doc:"Seconds of silence from the server after which to give up."`
	TmpDest  string `arg:"tmp_dest,path" doc:"Must be a folder. Nothing is put there or in the remote temporary folder: the content passes through the controller, and is staged beside dest."`
	hostfile.Attrs
}

// fetch is one use of get_url.
type fetch struct {
	*getURL
	task   *modules.Task
	client webclient.Client
	wanted checksum
	// unlisted is set when the list of digests lacks the file. That failure has no fields.
	unlisted bool
	// old is what is at the destination.
	old transport.File
	// result holds the fields that are known so far, which a failure reports too.
	result modules.Result
}

func (m *getURL) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	f, start := fetch{getURL: m, task: task}, time.Now()
	f.result.Set("url", webclient.Redact(m.URL), "dest", m.Dest, "checksum_src", nil, "checksum_dest", nil)
	plan, err := f.plan(ctx)
	if f.unlisted {
		return modules.Plan{}, err
	}
	if hostfile.IsBadAttribute(err) {
		plan = modules.Plan{}
		plan.Result.Set("path", f.Dest)
		f.describeDest(ctx, &plan.Result)
		return plan, hostfile.Detail(&plan.Result, err)
	}
	f.result.Set("elapsed", elapsedSince(start))
	f.result.Fields.Update(plan.Result.Fields)
	if err != nil || f.result.Fields.Has("mode") {
		f.describeDest(ctx, &f.result)
	}
	downloads, describes := f.result.Fields.Has("src") && !f.result.Fields.Has("response"), plan.Predict != nil
	if plan.Result.Fields = f.result.Fields; err != nil && downloads {
		dropFinalFields(&plan.Result)
	}
	plan.Predict = func(ctx context.Context, result *modules.Result) error {
		if describes {
			f.describeDest(ctx, result)
		}
		if downloads {
			dropFinalFields(result)
		}
		return nil
	}
	plan.OnFailure = func(result *modules.Result, earlier *value.Map, err error) error {
		if hostfile.IsBadAttribute(err) {
			result.Fields = value.NewMap("path", f.Dest)
			f.describeDest(ctx, result)
			return err
		}
		earlier.Update(result.Fields)
		result.Fields = earlier
		dropFinalFields(result)
		return err
	}
	return plan, err
}

// describeDest describes the destination as it was found. As in Ansible, a link stands for itself.
func (f *fetch) describeDest(ctx context.Context, result *modules.Result) {
	file := f.old
	if file.Exists && file.LinkTarget != "" {
		if link, err := hostfile.Inspect(ctx, f.task.Host, transport.Query{Path: file.Path}); err == nil {
			file = link
		}
	}
	hostfile.Describe(result, file)
}

// dropFinalFields takes out the fields that Ansible adds last, once the file is in place.
func dropFinalFields(result *modules.Result) {
	result.Fields.Delete("status_code")
	result.Fields.Delete("md5sum")
}

func (f *fetch) plan(ctx context.Context) (plan modules.Plan, err error) {
	if f.client, err = f.requestOptions.client(ctx, f.task, f.Username, f.Timeout); err != nil {
		return plan, err
	}
	var badChecksum error
	f.wanted, badChecksum = f.wantedChecksum(ctx)
	if f.old, err = f.wanted.inspect(ctx, f.task, f.Dest); err != nil || badChecksum != nil {
		return plan, cmp.Or(badChecksum, err)
	}
	if f.wanted.digest != "" && f.old.IsRegular() {
		if f.old.Checksum == f.wanted.digest && !f.Force {
			return f.planAttributes(ctx, f.old)
		}
		f.Force = true
	}
	if f.TmpDest != "" {
		if dir, err := hostfile.Inspect(ctx, f.task.Host, transport.Query{Path: f.TmpDest, Follow: true}); err != nil {
			return plan, err
		} else if dir.Exists && !dir.IsDir() {
			return plan, hostfile.Failf("%s is a file but should be a directory.", f.TmpDest)
		} else if !dir.IsDir() {
			return plan, hostfile.Failf("%s directory does not exist.", f.TmpDest)
		}
	}
	// A task names tmp_dest to spare the usual temporary folder, which the host's download would fill.
	if f.wanted.isKnownToHosts() && f.TmpDest == "" {
		f.client.Delegate = hosthttp.OnHost(ctx, f.task)
	}
	return f.planDownload(ctx)
}

func (f *fetch) planAttributes(ctx context.Context, old transport.File) (modules.Plan, error) {
	batch := hostfile.NewBatch(f.task)
	err := batch.Adjust(ctx, old, f.Attrs, true, nil)
	if batch.Len() > 0 {
		return batch.PlanFor(old, "msg", "file already exists but file attributes changed"), err
	}
	plan := batch.PlanFor(old, "msg", "file already exists")
	plan.Reason = old.Path + " has the wanted " + f.wanted.algorithm + " checksum and attributes"
	return plan, err
}

// request fails unless the answer is the content, or says that have is up to date.
func (f *fetch) request(ctx context.Context, method, url string, have transport.File) (*webclient.Response, error) {
	response, err := f.client.Do(ctx, webclient.Request{Method: method, URL: url, Header: f.header(have)})
	if err != nil || response.StatusCode != http.StatusOK {
		// As in Ansible, a result without content has no checksums.
		f.result.Fields.Delete("checksum_src")
		f.result.Fields.Delete("checksum_dest")
	}
	switch {
	case err != nil && isFinal(ctx, err):
		return nil, err
	case err != nil:
		return nil, hostfile.Failf("%s", requestFailure(err))
	case response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotModified:
		return response, nil
	}
	_ = response.Body.Close()
	f.result.Set("url", webclient.Redact(url), "status_code", response.StatusCode, "response", response.Summary())
	return nil, hostfile.Failf("Request failed")
}

func (f *fetch) planDownload(ctx context.Context) (plan modules.Plan, err error) {
	method := http.MethodGet
	// A plan of the whole run needs the content, for later tasks and for the run that is held to it.
	if f.task.Check && picture.From(ctx) == nil {
		method = http.MethodHead
	}
	response, err := f.request(ctx, method, f.URL, f.old)
	if err != nil {
		return plan, err
	}
	defer response.Body.Close()
	if f.result.Set("status_code", response.StatusCode, "msg", response.Summary()); response.URL.Scheme == "file" {
		f.result.Set("status_code", nil)
	}
	if response.StatusCode == http.StatusNotModified {
		return f.planUnmodified(ctx, f.old)
	}
	if f.old.IsDir() {
		// Unlike uri, get_url leaves the escapes in the name.
		f.Dest = hostfile.Join(f.Dest, hosthttp.FileName(response, response.URL.EscapedPath()))
	}
	// Ansible has the name of a temporary file in src, which is gone by the time it is reported.
	f.result.Set("dest", f.Dest, "src", webclient.Redact(f.URL))
	if f.old, err = inspectDest(ctx, f.task, f.Dest, "sha1"); err != nil {
		return plan, err
	}
	f.result.Set("checksum_dest", value.OrNull(f.old.Checksum))
	if err := f.checkFolder(ctx); err != nil {
		return plan, err
	}
	if method == http.MethodGet {
		return f.planWrite(ctx, f.old, response)
	}
	if !f.old.Exists {
		step := hostfile.Step(f.old, f.Dest+": the file is missing")
		step.Wanted = change.State{change.Presence: change.Present, change.Type: "file"}
		return modules.Plan{Steps: []modules.Step{step}}, nil
	}
	// Only the content can tell whether the file would change.
	content, err := f.request(ctx, http.MethodGet, f.URL, transport.File{})
	if err != nil {
		return plan, err
	}
	defer content.Body.Close()
	return f.planWrite(ctx, f.old, content)
}

// checkFolder fails, before anything is downloaded, if a new file cannot be made.
func (f *fetch) checkFolder(ctx context.Context) error {
	if f.old.Exists {
		return nil
	}
	// The folder of "name/" is name.
	folder, err := hostfile.Inspect(ctx, f.task.Host, transport.Query{Path: hostfile.Dir(f.Dest + "."), Follow: true})
	switch {
	case err != nil:
		return err
	case !folder.Exists:
		return hostfile.Failf("Destination %s does not exist", folder.Path)
	case !folder.Writable:
		return hostfile.Failf("Destination %s is not writable", folder.Path)
	}
	return nil
}

// planUnmodified leaves attributes alone, as Ansible does: roles rely on it when a later task sets others.
func (f *fetch) planUnmodified(ctx context.Context, old transport.File) (modules.Plan, error) {
	plan := modules.Plan{Reason: "the server has nothing newer than " + f.Dest}
	hostfile.Describe(&plan.Result, old)
	batch := hostfile.NewBatch(f.task)
	if !old.Exists {
		return plan, hostfile.Failf("the server answered Not Modified, but %s does not exist", f.Dest)
	}
	err := batch.Adjust(ctx, old, f.Attrs, true, nil)
	for _, step := range batch.Steps() {
		plan.Result.Warnings = append(plan.Result.Warnings,
			step.Why()+". get_url sets attributes only when it downloads, or when checksum is given.")
	}
	return plan, err
}

func (f *fetch) planWrite(ctx context.Context, old transport.File, response *webclient.Response) (modules.Plan, error) {
	if saved := hosthttp.SavedAt(response); saved != "" {
		return f.planCopy(ctx, old, saved)
	}
	download, err := hosthttp.Save(response)
	if err != nil {
		return modules.Plan{}, err
	}
	f.task.Defer(download.Close)
	f.result.Set("checksum_src", download.SHA1)
	batch := hostfile.NewBatch(f.task)
	if err = f.wanted.verify(download, f.Dest); err == nil {
		err = planSave(ctx, batch, old, download.Source, f.Attrs, f.Backup)
	}
	return batch.PlanFor(old, "md5sum", download.MD5()), err
}

// planCopy is planWrite for content that the host has downloaded itself.
func (f *fetch) planCopy(ctx context.Context, old transport.File, saved string) (modules.Plan, error) {
	found, err := f.task.Host.Inspect(ctx,
		transport.Query{Path: saved, Checksum: "sha1", Probe: hostfile.MD5Probe}, transport.Query{Path: saved, Checksum: f.wanted.algorithm})
	if err != nil {
		return modules.Plan{}, err
	}
	if found[0].Checksum == "" {
		return modules.Plan{}, hostfile.Failf("the download of %s has gone from %s", webclient.Redact(f.URL), saved)
	}
	f.result.Set("checksum_src", found[0].Checksum)
	batch := hostfile.NewBatch(f.task)
	if err = f.wanted.compare(found[1].Checksum, f.Dest); err == nil {
		err = planSave(ctx, batch, old, hostfile.Remote(found[0]), f.Attrs, f.Backup)
	}
	md5, _, _ := strings.Cut(strings.TrimSpace(found[0].Probed), " ")
	return batch.PlanFor(old, "md5sum", value.OrNull(md5)), err
}
