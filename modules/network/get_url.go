package network

import (
	"context"
	"net/http"
	"time"

	"goplay/internal/transport"
	"goplay/internal/webclient"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
	"goplay/modules/internal/hosthttp"
)

var getURLDefinition = modules.Definition{
	Name:    "ansible.builtin.get_url",
	Summary: "Downloads a file to the host.",
	Notes:   "The request leaves from the host, and the content passes through the controller. FTP is not supported.",
	New:     func() modules.Module { return new(getURL) },
}

type getURL struct {
	requestOptions
	Dest     string `arg:"dest,required,path" doc:"File to write, or an existing folder to write it in."`
	Checksum string `arg:"checksum" doc:"ALGORITHM:DIGEST, or ALGORITHM:URL of a list of digests. A file that matches is not fetched again."`
	Backup   bool   `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	Username string `arg:"url_username" alias:"username" doc:"User name for Basic or Digest authentication."`
	Timeout  int    `arg:"timeout" default:"10" doc:"Seconds of silence from the server after which to give up."`
	TmpDest  string `arg:"tmp_dest,path" doc:"Must be a folder. Nothing is put there, since the file is staged beside dest."`
	hostfile.Attrs
}

// fetch is one use of get_url.
type fetch struct {
	*getURL
	task   *modules.Task
	client webclient.Client
	wanted checksum
	// result holds the fields that are known so far, which a failure reports too.
	result modules.Result
}

func (m *getURL) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	f, start := fetch{getURL: m, task: task}, time.Now()
	f.result.Set("url", webclient.Redact(m.URL), "dest", m.Dest, "checksum_src", nil, "checksum_dest", nil)
	plan, err := f.plan(ctx)
	f.result.Set("elapsed", elapsedSince(start))
	f.result.Fields.Update(plan.Result.Fields)
	plan.Result.Fields = f.result.Fields
	return plan, err
}

func (f *fetch) plan(ctx context.Context) (plan modules.Plan, err error) {
	if f.client, err = f.requestOptions.client(ctx, f.task.Host, f.Username, f.Timeout); err != nil {
		return plan, err
	}
	if f.wanted, err = f.wantedChecksum(ctx); err != nil {
		return plan, err
	}
	old, err := inspectDest(ctx, f.task, f.Dest, f.wanted.algorithm)
	if err != nil {
		return plan, err
	}
	if f.wanted.digest != "" && old.IsRegular() {
		if old.Checksum == f.wanted.digest && !f.Force {
			return f.planAttributes(ctx, old)
		}
		f.Force = true
	}
	if f.TmpDest != "" {
		if dir, err := hostfile.Inspect(ctx, f.task.Host, transport.Query{Path: f.TmpDest, Follow: true}); err != nil {
			return plan, err
		} else if !dir.IsDir() {
			return plan, hostfile.Failf("%s directory does not exist.", f.TmpDest)
		}
	}
	return f.planDownload(ctx, old)
}

func (f *fetch) planAttributes(ctx context.Context, old transport.File) (modules.Plan, error) {
	batch := hostfile.NewBatch(f.task)
	var delta hostfile.Delta
	err := batch.Adjust(ctx, old, f.Attrs, true, &delta)
	batch.ShowDelta(old.Path, &delta)
	if batch.Len() > 0 {
		return batch.PlanFor(old, "msg", "file already exists but file attributes changed"), err
	}
	plan := batch.PlanFor(old, "msg", "file already exists")
	plan.Reason = "the file has the wanted " + f.wanted.algorithm + " checksum and attributes"
	return plan, err
}

// request fails unless the answer is the content, or says that have is up to date.
func (f *fetch) request(ctx context.Context, method, url string, have transport.File) (*webclient.Response, error) {
	response, err := f.client.Do(ctx, webclient.Request{Method: method, URL: url, Header: f.header(have)})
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

func (f *fetch) planDownload(ctx context.Context, old transport.File) (plan modules.Plan, err error) {
	method := http.MethodGet
	if f.task.Check {
		method = http.MethodHead
	}
	response, err := f.request(ctx, method, f.URL, old)
	if err != nil {
		return plan, err
	}
	defer response.Body.Close()
	f.result.Set("status_code", response.StatusCode, "msg", response.Summary())
	if response.StatusCode == http.StatusNotModified {
		return f.planUnmodified(ctx, old)
	}
	if old.IsDir() {
		f.Dest = hostfile.Join(f.Dest, hosthttp.FileName(response))
		f.result.Set("dest", f.Dest)
	}
	if old, err = inspectDest(ctx, f.task, f.Dest, "sha1"); err != nil {
		return plan, err
	}
	f.result.Set("checksum_dest", orNull(old.Checksum))
	if !f.task.Check {
		return f.planWrite(ctx, old, response)
	}
	if !old.Exists {
		return modules.Plan{Steps: []modules.Step{{Reason: f.Dest + ": the file is missing"}}}, nil
	}
	// Only the content can tell whether the file would change.
	content, err := f.request(ctx, http.MethodGet, f.URL, transport.File{})
	if err != nil {
		return plan, err
	}
	defer content.Body.Close()
	return f.planWrite(ctx, old, content)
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
			step.Reason+". get_url sets attributes only when it downloads, or when checksum is given.")
	}
	return plan, err
}

func (f *fetch) planWrite(ctx context.Context, old transport.File, response *webclient.Response) (modules.Plan, error) {
	download, err := hosthttp.Save(response)
	if err != nil {
		return modules.Plan{}, err
	}
	f.result.Set("checksum_src", download.SHA1)
	batch := hostfile.NewBatch(f.task)
	if err = f.wanted.verify(download, f.Dest); err == nil {
		err = planSave(ctx, batch, old, download.Source, f.Attrs, f.Backup)
	}
	plan := batch.PlanFor(old, "md5sum", download.MD5())
	if describe := plan.Finish; describe != nil && err == nil {
		plan.Finish = func(ctx context.Context, result *modules.Result) error {
			download.Close()
			return describe(ctx, result)
		}
	} else {
		download.Close()
	}
	return plan, err
}
