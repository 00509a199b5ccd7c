package files

import (
	"context"
	"encoding/base64"

	"goplay/internal/host/transport"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var slurpDefinition = modules.Definition{
	Name:          "ansible.builtin.slurp",
	Summary:       "Returns the content of a host's file, in base64.",
	OnlyReads:     true,
	Platform:      modules.AnyPlatform,
	ObservesFiles: true,
	New:           func() modules.Module { return &slurp{} },
}

type slurp struct {
	Src string `arg:"src,required,path" alias:"path" doc:"File to read."`
}

func (m *slurp) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	file, err := hostfile.Inspect(ctx, task.Host, transport.Query{Path: m.Src, Follow: true, Content: true})
	switch {
	case err != nil:
		return modules.Plan{}, err
	case file.Denied:
		return modules.Plan{}, hostfile.Failf("File is not readable: %s", m.Src)
	case !file.Exists:
		return modules.Plan{}, hostfile.Failf("File not found: %s", m.Src)
	case file.IsDir():
		return modules.Plan{}, hostfile.Failf("Source is a directory and must be a file: %s", m.Src)
	case !file.IsRegular():
		return modules.Plan{}, hostfile.Failf("Source is not a regular file: %s", m.Src)
	}
	return fields("read "+m.Src, "content", base64.StdEncoding.EncodeToString(file.Content), "source", m.Src, "encoding", "base64"), nil
}
