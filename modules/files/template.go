package files

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"goplay/internal/pycodec"
	"goplay/internal/value"
	"goplay/jinja"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var templateDefinition = modules.Definition{
	Name:          "ansible.builtin.template",
	ObservesFiles: true,
	Summary:       "Renders a Jinja template into a file on the host.",
	New:           func() modules.Module { return &template{} },
}

type template struct {
	Src string `arg:"src,required" doc:"Template on the controller, looked for in templates folders."`
	destination
	BlockStart    string `arg:"block_start_string" default:"{%" doc:"What opens a statement."`
	BlockEnd      string `arg:"block_end_string" default:"%}" doc:"What closes a statement."`
	VariableStart string `arg:"variable_start_string" default:"{{" doc:"What opens an expression."`
	VariableEnd   string `arg:"variable_end_string" default:"}}" doc:"What closes an expression."`
	CommentStart  string `arg:"comment_start_string" default:"{#" doc:"What opens a comment."`
	CommentEnd    string `arg:"comment_end_string" default:"#}" doc:"What closes a comment."`
	TrimBlocks    bool   `arg:"trim_blocks" default:"true" doc:"Drop the newline that follows a statement."`
	LstripBlocks  bool   `arg:"lstrip_blocks" doc:"Drop the indentation before a statement."`
	Newline       string `arg:"newline_sequence" default:"\\n" doc:"Line ending of the result: \\n, \\r or \\r\\n."`
	Encoding      string `arg:"output_encoding" default:"utf-8" doc:"Encoding of the result."`
}

var newlineEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r")

func (m *template) Validate() error {
	if m.Newline = newlineEscapes.Replace(m.Newline); m.Newline != "\n" && m.Newline != "\r" && m.Newline != "\r\n" {
		return fmt.Errorf(`newline_sequence needs to be one of: \n, \r or \r\n, got: %q`, m.Newline)
	}
	return nil
}

func (m *template) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	path, info, err := findLocal(task, "templates", m.Src)
	if err != nil {
		return modules.Plan{}, err
	}
	text, err := task.Templates.RenderFile(path, jinja.Syntax{
		BlockStart: m.BlockStart, BlockEnd: m.BlockEnd,
		VariableStart: m.VariableStart, VariableEnd: m.VariableEnd,
		CommentStart: m.CommentStart, CommentEnd: m.CommentEnd,
		TrimBlocks: m.TrimBlocks, LstripBlocks: m.LstripBlocks, Newline: m.Newline,
	}, value.NewMap("template_path", m.Src, "template_destpath", m.Dest))
	if err != nil {
		return modules.Plan{}, err
	}
	if text, err = pycodec.Encode(text, m.Encoding); err != nil {
		return modules.Plan{}, fmt.Errorf("output_encoding: %w", err)
	}
	return m.deliver(ctx, task, parcel{
		Source: hostfile.Bytes(path, []byte(text)), base: filepath.Base(path), mode: localMode(info),
		folders: m.WithMode(nil),
	})
}
