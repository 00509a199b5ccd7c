package files

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

// failedAt returns the result of a task that could not give file its content or attributes, with more fields.
func failedAt(file transport.File, err error, more ...any) (modules.Plan, error) {
	plan := fields("", more...)
	err = explainWrite(&plan.Result, file, err)
	return plan, err
}

// explainWrite adds the fields of a failed write. Ansible describes the file only if its attributes are the trouble.
func explainWrite(result *modules.Result, file transport.File, err error) error {
	_, refused := errors.AsType[*diag.Error](err)
	_, invalid := errors.AsType[*transport.ValidationError](err)
	_, ofSystem := errors.AsType[*fs.PathError](err)
	if (refused || invalid || ofSystem) && !hostfile.IsBadAttribute(err) {
		return err
	}
	return describeFailure(result, file, err)
}

func describeFailure(result *modules.Result, file transport.File, err error) error {
	result.Set("path", file.Path)
	hostfile.Describe(result, file)
	return hostfile.Detail(result, err)
}

// reachable returns a link that leads nowhere as missing, since Ansible does not describe one.
func reachable(ctx context.Context, host transport.Host, file transport.File) transport.File {
	if !file.IsLink() {
		return file
	}
	if target, err := hostfile.Inspect(ctx, host, transport.Query{Path: file.Path, Follow: true}); err == nil && !target.Exists {
		return transport.File{Path: file.Path}
	}
	return file
}

// onFailure has explain fill in the result when a batch's plan fails. The fields that were planned are dropped
// first, since they describe work that was not done, such as a backup that does not exist.
func onFailure(plan modules.Plan, explain func(*modules.Result, error) error) modules.Plan {
	plan.OnFailure = func(result *modules.Result, _ *value.Map, err error) error {
		result.Fields = nil
		return explain(result, err)
	}
	return plan
}

// bareOnFailure is onFailure for a module that reports a refusal by the validate command in msg alone.
func bareOnFailure(plan modules.Plan, file transport.File) modules.Plan {
	return onFailure(plan, func(result *modules.Result, err error) error { return explainWrite(result, file, err) })
}

// asCopyOnFailure is onFailure with the fields that copy gives, and the kept ones, whose names and values alternate.
func asCopyOnFailure(plan modules.Plan, file transport.File, kept ...any) modules.Plan {
	return onFailure(plan, func(result *modules.Result, err error) error {
		if invalid, ok := errors.AsType[*transport.ValidationError](err); ok {
			out := invalid.Output
			result.Set("exit_status", out.Code, "stdout", string(out.Stdout), "stderr", string(out.Stderr))
			err = &diag.Error{Msg: "failed to validate", Cause: invalid}
		}
		if !errors.Is(err, syscall.ENOTDIR) {
			result.Set(kept...)
		}
		return explainWrite(result, file, err)
	})
}
