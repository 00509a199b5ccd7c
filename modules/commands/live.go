package commands

import (
	"bytes"
	"context"
	"strings"
	"unicode/utf8"

	"goplay/internal/diag"
	"goplay/internal/host/transport"
	"goplay/modules"
)

// longestLine is where output that has no line ends is cut, so that it still shows while the command runs.
const longestLine = 4096

// runWatched is Host.Run, but also hands each line to whoever watches the task.
func runWatched(ctx context.Context, task *modules.Task, command transport.Command) (transport.Output, error) {
	if task.Watch == nil {
		return withOutputSoFar(task.Host.Run(ctx, command))
	}
	stdout := &lineWriter{show: func(line string) { task.Watch(line, false) }}
	stderr := &lineWriter{show: func(line string) { task.Watch(line, true) }}
	command.Stdout, command.Stderr = stdout, stderr
	output, err := task.Host.Run(ctx, command)
	output.Stdout, output.Stderr = stdout.finish(), stderr.finish()
	return withOutputSoFar(output, err)
}

// withOutputSoFar attaches to the error of a command that was stopped what the command had printed.
func withOutputSoFar(output transport.Output, err error) (transport.Output, error) {
	if err == nil || len(output.Stdout)+len(output.Stderr) == 0 {
		return output, err
	}
	text := strings.TrimRight(string(output.Stdout), "\r\n") + "\n" + string(output.Stderr)
	return output, diag.WithOutput(err, diag.Output{Source: "output so far", Text: text})
}

// lineWriter keeps all that it is given. A carriage return ends a line too, since progress meters write no other.
type lineWriter struct {
	show func(line string)
	data []byte
	// shown is where the first line that has not been shown starts.
	shown int
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if len(w.data)+len(p) > transport.MaxOutput {
		return 0, transport.ErrTooMuchOutput
	}
	w.data = append(w.data, p...)
	for {
		rest := w.data[w.shown:]
		switch end := bytes.IndexAny(rest[:min(len(rest), longestLine)], "\r\n"); {
		case end == 0 && (rest[0] == '\r' || w.shown > 0 && w.data[w.shown-1] == '\r'):
			w.shown++
		case end >= 0:
			w.show(string(rest[:end]))
			w.shown += end + 1
		case len(rest) > longestLine:
			for end = longestLine; end > longestLine-utf8.UTFMax && !utf8.RuneStart(rest[end]); {
				end--
			}
			w.show(string(rest[:end]))
			w.shown += end
		default:
			return len(p), nil
		}
	}
}

func (w *lineWriter) finish() []byte {
	if w.shown < len(w.data) {
		w.show(string(w.data[w.shown:]))
	}
	return w.data
}
