package transport

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"goplay/internal/python/shellwords"
)

const (
	// maxInlineInput fits a pipe on every system, so that printf ends even if the command never reads.
	maxInlineInput = 16 << 10
	spoolChunk     = 4 << 20
)

// runOptions say what to do around a command.
type runOptions struct {
	// checkBefore runs the command only if the fingerprint still matches. checkAfter checks it once the command has ended.
	checkBefore, checkAfter bool
	temp                    TempDirs
}

func (s *shell) run(ctx context.Context, command Command, options runOptions) (int, error) {
	environment, err := defineEnvironment(command.Env)
	if err != nil {
		return 0, err
	}
	input, err := s.prepareInput(ctx, command.Stdin, options.temp)
	if err != nil {
		return 0, err
	}
	code := environment + fmt.Sprintf("gp_dir=%s gp_input=%s gp_wants_utf8=%s gp_finishes=%s gp_look_before=%s gp_look_after=%s\n",
		shellwords.Quote(s.abs(command.Dir)), shellwords.Quote(input), flag(command.UTF8), flag(command.Finishes),
		flag(options.checkBefore), flag(options.checkAfter))
	// Any change makes a scripted shell stale.
	if s.scripted && options.checkAfter {
		command.sequel = nil
	}
	if code += "gp_has_sequel=" + flag(command.sequel != nil) + "\n"; command.sequel != nil {
		code += "gp_sequel() {\n" + command.sequel.code(s) + "}\n"
	}
	run := "gp_run " + shellwords.Join(command.Argv)
	if command.Scratch && command.Dir == "" && s.displaced {
		name := tempPath("", s.tempPrefix, s.self.Process)
		run = call(append([]string{"gp_use_scratch", name}, options.temp.candidates(&s.self)...)...) + run + "\ngp_clean"
	}
	r := running{command: command}
	if err := s.ask(ctx, code+run, r.follow); err != nil {
		return 0, err
	}
	return r.code, r.refusal
}

// defineEnvironment returns the definition of gp_environment, which exports env.
func defineEnvironment(env map[string]string) (string, error) {
	const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", "0123456789"
	if len(env) == 0 {
		return "gp_environment() { :; }\n", nil
	}
	words := []string{"export"}
	for _, name := range sortedKeys(env) {
		if strings.Trim(name, letters+digits) != "" || strings.Contains(digits, name[:1]) {
			return "", fmt.Errorf("a shell cannot set the environment variable %q: use letters, digits and underscores", name)
		}
		words = append(words, name+"="+env[name])
	}
	return "gp_environment() { " + shellwords.Join(words) + "; }\n", nil
}

// prepareInput returns a short input as a format for printf. It puts a long one in an unlinked file, and returns "-".
func (s *shell) prepareInput(ctx context.Context, stdin io.Reader, temp TempDirs) (string, error) {
	if stdin == nil {
		return "", nil
	}
	limit := min(maxInlineInput, s.inlineLimit)
	start, err := io.ReadAll(io.LimitReader(stdin, limit+1))
	if err != nil || int64(len(start)) <= limit {
		return asFormat(start), err
	}
	return "-", s.edit(ctx, nil, temp, []Change{Write{Path: "a file for the command's input in remote_tmp"}}, func(e *editor) error {
		e.step(e.withTempDirs("gp_spool")...)
		for rest := io.MultiReader(bytes.NewReader(start), stdin); e.failure == nil; {
			var chunk bytes.Buffer
			size, err := chunk.ReadFrom(io.LimitReader(rest, spoolChunk))
			if err == nil && size > 0 {
				err = e.stream(&chunk, size)
			}
			if err != nil {
				return err
			}
			if size < spoolChunk {
				break
			}
		}
		e.step("gp_rewind")
		return nil
	})
}

// running follows a command's two outputs. Each says "exit" when the command has ended, and "drained" when
// no process is left that could write to it.
type running struct {
	command         Command
	code            int
	refusal         error
	exited, drained int
}

func (r *running) follow(x *exchange) error {
	switch label, _, err := x.next(); {
	case err != nil:
		return err
	case label == "stale":
		x.saidStale, r.refusal = true, errStale
		return nil
	case label != "begun":
		return errGarbled
	}
	if err := r.relay(x); err != nil {
		return err
	}
	if err := x.each(x.noteStale); err != nil {
		return err
	}
	after := r.command.sequel
	if r.code <= 128 {
		err := x.send(context.WithoutCancel(x.ctx), []byte("done\n"))
		if err == nil && after != nil {
			after.follow(x)
		}
		return err
	}
	if after != nil {
		if err := after.read(x); err != nil && after.connection.surveyStalled.Load() {
			// The command has ended. Only whether its code stands for a signal stays unknown.
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := x.send(x.ctx, []byte("explain\n")); err != nil {
		return err
	}
	_, complaint, err := x.next()
	if len(complaint) > 0 {
		r.code = -(r.code % 128)
	}
	return err
}

func (x *exchange) noteStale(kind, _ string, _ []byte) error {
	if kind != "stale" {
		return errGarbled
	}
	x.saidStale = true
	return nil
}

func (r *running) relay(x *exchange) error {
	var grace <-chan time.Time
	stdout, stderr := x.stdout.chunks, x.stderr.chunks
	// Some of the output may have arrived together with the record that says that the command has begun.
	if drained, err := r.take(x, &x.stdout, nil, true, r.command.Stdout); err != nil {
		return err
	} else if drained {
		stdout = nil
	}
	detached := false
	for r.drained < 2 {
		var (
			drained bool
			err     error
		)
		select {
		case chunk, open := <-stdout:
			if drained, err = r.take(x, &x.stdout, chunk, open, r.command.Stdout); drained {
				stdout = nil
			}
		case chunk, open := <-stderr:
			if drained, err = r.take(x, &x.stderr, chunk, open, r.command.Stderr); drained {
				stderr = nil
			}
		case <-grace:
			detached, err = true, x.send(x.ctx, []byte("detach\n"))
		case <-x.hungUp:
			err = errLost
		case <-x.ctx.Done():
			err = x.ctx.Err()
		}
		if err != nil {
			return err
		}
		if r.exited == 2 && !detached {
			grace = time.After(outputGrace)
		}
	}
	if r.exited != 2 {
		return fmt.Errorf("the command's exit code is unknown, because the shell that ran it was killed: %w", errLost)
	}
	return nil
}

func (r *running) take(x *exchange, from *output, chunk []byte, open bool, to io.Writer) (drained bool, err error) {
	if err := x.accept(from, chunk, open); err != nil {
		return false, err
	}
	for {
		p, ok, err := from.next(x.marker)
		if !ok {
			return false, err
		}
		switch kind, detail, _ := strings.Cut(p.label, " "); kind {
		case "":
			_, err = to.Write(p.data)
		case "chdir":
			r.refusal = &fs.PathError{Op: kind, Path: r.command.Dir, Err: causeOf(detail)}
		case "exec":
			r.refusal = &fs.PathError{Op: kind, Path: r.command.Argv[0], Err: causeOf(detail)}
		case "exit":
			if r.exited++; detail != "" {
				r.code, err = strconv.Atoi(detail)
			}
		case "drained":
			r.drained++
			return true, nil
		default:
			err = errGarbled
		}
		if err != nil {
			return false, err
		}
	}
}
