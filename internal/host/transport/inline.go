package transport

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"

	"goplay/internal/python/shellwords"
)

// inlineScript is shell code, and the arguments that it gets as $1 and on.
type inlineScript struct {
	code string
	args []string
}

// Inline returns a command for a Script that only reads, soon ends by itself, and leaves nothing running. Since nothing
// has to watch over such a script, the host's shell runs it in a subshell, which saves a dozen processes. It is not stopped
// when the context ends. If no shell is running yet, the script is sent with the shell's first request.
func Inline(code string, args ...string) Command {
	return Command{Argv: Script(code, args...), ReadOnly: true, inline: &inlineScript{code, args}}
}

// opening is a call's request, which a shell that is started for that call gets before it has described itself.
type opening struct {
	code string
	// sentTo is the shell that got it, and reply gives that shell's answer.
	sentTo *shell
	reply  chan inlineReply
}

type inlineReply struct {
	Output
	err error
}

// send does not wait for the reply. The opening may be nil.
func (o *opening) send(ctx context.Context, s *shell) {
	if o == nil {
		return
	}
	reply := make(chan inlineReply, 1)
	o.sentTo, o.reply = s, reply
	go func() { reply <- s.askInline(ctx, o.code, nil) }()
}

func (r remote) runInline(ctx context.Context, command Command, input []byte) (int, error) {
	environment, err := defineEnvironment(command.Env)
	if err != nil {
		return 0, err
	}
	first := &opening{code: environment}
	c := claim{how: querying, needsEnvironment: true, canCheckItself: true, opening: first}
	if len(input) > 0 {
		// The request has to wait until the shell has said whether printf is its own.
		c.opening = nil
		first.code += "printf " + shellwords.Quote(asFormat(input)) + " 2>/dev/null | "
	}
	first.code += "(gp_enter_inline\n" + call(append([]string{"set", "--"}, command.inline.args...)...) + command.inline.code + "\n)\ngp_leave_inline"
	var reply inlineReply
	err = r.use(ctx, c, func(t turn) error {
		code := first.code
		if command.sequel != nil {
			code += "\n" + command.sequel.code(t.shell) + "gp_say end"
		}
		switch {
		case int64(len(input)) > t.inlineLimit:
			command.Stdin = bytes.NewReader(input)
			reply.Code, reply.err = t.run(ctx, command, runOptions{checkBefore: t.checkFresh, temp: r.temp})
		case first.sentTo == t.shell:
			first.sentTo, reply = nil, <-first.reply
		case t.checkFresh:
			reply = t.askInline(ctx, "if gp_is_fresh; then\n"+code+"\nfi", command.sequel)
		default:
			reply = t.askInline(ctx, code, command.sequel)
		}
		return reply.err
	})
	if err != nil {
		return 0, err
	}
	_, outErr := command.Stdout.Write(reply.Stdout)
	_, errErr := command.Stderr.Write(reply.Stderr)
	return reply.Code, errors.Join(outErr, errErr)
}

func (s *shell) askInline(ctx context.Context, code string, after *sequel) inlineReply {
	var stdout, stderr boundedBuffer
	var label string
	err := s.ask(ctx, code, func(x *exchange) (err error) {
		if label, _, err = x.next(); err != nil || label != "begun" {
			return err
		}
		if label, err = x.bothRecords(&stdout, &stderr); err == nil && after != nil {
			after.follow(x)
		}
		return err
	})
	number, exited := strings.CutPrefix(label, "exit ")
	exitCode, numberErr := strconv.Atoi(number)
	switch {
	case err != nil:
	case label == "stale":
		s.saidStale, err = true, errStale
	case !exited || numberErr != nil:
		s.hangUp()
		err = errGarbled
	}
	return inlineReply{Output{Code: exitCode, Stdout: stdout.data, Stderr: stderr.data}, err}
}
