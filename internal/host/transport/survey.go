package transport

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// largestSurveyed is the size of the largest file that a survey opens, in bytes.
const largestSurveyed = 1 << 20

// errSurveyStalled takes the place of errLost, after which the survey would be tried again.
var errSurveyStalled = errors.New("the survey took too long")

// Survey is questions that share one request. They are asked on behalf of tasks that may never run, so a survey opens
// only small, regular files, and leaves out the answers that it is not sure of.
type Survey struct {
	Queries  []Query
	Commands []Command
}

// Answers has an entry for each question of a survey, which is nil if there is no answer. If the survey failed, it is empty.
type Answers struct {
	Files   []*File
	Outputs []*Output
}

// Surveyable reports whether a survey may ask the query.
func (q Query) Surveyable() bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(q.Path), "/"), "/")
	return !q.InTurn && q.Path != "" && len(q.Path) < longestPath && !strings.ContainsAny(q.Path, "\x00\n") && checkDigest(q.Checksum) == nil &&
		!slices.Contains([]string{"proc", "sys", "dev"}, top)
}

// Surveyable reports whether a survey may run the command.
func (c Command) Surveyable() bool {
	return c.Passive && c.ReadOnly && c.Dir == "" && c.Stdin == nil && c.Stdout == nil && c.Stderr == nil && !c.UTF8 && !c.Scratch &&
		checkCommand(c) == nil
}

func (q Query) opens() bool { return q.Content || q.Checksum != "" || q.Probe != "" }

// Ask answers a survey in one round trip. Only a host of a Pool that is reached through a POSIX shell gives answers.
func Ask(ctx context.Context, h Host, survey Survey) Answers {
	r, env, ok := surveyor(ctx, h)
	if !ok {
		return Answers{}
	}
	var c claim
	if len(survey.Commands) > 0 {
		c = claim{how: querying, needsEnvironment: true, canCheckItself: true}
	}
	var answers Answers
	// Whatever went wrong happens again to the task that really asks, which reports it.
	_ = r.use(ctx, c, func(t turn) error {
		asked := &surveying{Survey: survey, env: env, connection: r.connection}
		code := asked.code(t.shell)
		if t.checkFresh {
			code = "gp_is_fresh && {\n" + code + "}\n"
		}
		if err := t.ask(ctx, code+"gp_say end", asked.read); err != nil && r.surveyStalled.Load() {
			return errSurveyStalled
		} else if err != nil {
			return err
		} else if asked.stale {
			t.saidStale = true
			return errStale
		}
		answers = asked.answers(t.shell)
		return nil
	})
	return answers
}

// surveyor returns the backend that answers a host's surveys, if it has one, and the task's environment.
func surveyor(ctx context.Context, h Host) (_ remote, env map[string]string, ok bool) {
	own, isOwn := h.(*host)
	if !isOwn {
		return remote{}, nil, false
	}
	b, _ := own.backend(ctx)
	r, isRemote := b.(remote)
	return r, own.env, isRemote && !r.surveyStalled.Load()
}

// RunAndAsk runs a command, and has the shell answer a survey as soon as the command has ended, which saves the survey
// its round trip. It returns without waiting for the answers. There are none if the command has made the shell stale.
func RunAndAsk(ctx context.Context, h Host, command Command, survey Survey) (Output, func(context.Context) Answers, error) {
	after := &sequel{surveying: surveying{Survey: survey}}
	if r, env, ok := surveyor(ctx, h); ok {
		after.env, after.connection, command.sequel = env, r.connection, after
	}
	out, err := h.Run(ctx, command)
	return out, after.await, err
}

// surveying is a survey on its way through a shell.
type surveying struct {
	Survey
	env        map[string]string
	connection *connection

	found           *findings
	avoided         []string
	stdout, stderr  map[string][]byte
	stale, complete bool
}

func (v *surveying) code(s *shell) string {
	// An environment that a shell cannot set leaves the survey incomplete.
	environment, err := defineEnvironment(v.env)
	if err != nil || checkEnvironment(v.env) != nil {
		return ":\n"
	}
	var inTurn, pooled []string
	if len(v.Queries) > 0 {
		inTurn = append(inTurn, environment+v.inspection(s))
	}
	for i, command := range v.Commands {
		environment, err := defineEnvironment(merged(v.env, command.Env))
		ask := environment + call(slices.Concat([]string{"gp_ask", strconv.Itoa(i)}, v.starting(command.Argv))...)
		switch {
		case err != nil:
		case command.Pools:
			pooled = append(pooled, ask)
		default:
			inTurn = append(inTurn, ask)
		}
	}
	return sideBySide(strings.Join(inTurn, ""), pooled) + "gp_say complete\n"
}

// starting returns how gp_ask starts a command. A script needs no shell of its own, unless the host's is an unusual one,
// or the task has an environment, which a running shell heeds otherwise than a new one.
func (v *surveying) starting(argv []string) []string {
	if code, args, ok := scriptOf(argv); ok && len(v.env) == 0 && v.connection.settings.hasUsualShell() {
		return slices.Concat([]string{"gp_script", code}, args)
	}
	return slices.Concat([]string{"exec"}, argv)
}

// sideBySide returns code that runs some of the others beside the first, and prints the records of each in one piece.
// It is for the commands that pool, which are the slow ones, and take no lock that another question could need.
func sideBySide(first string, others []string) string {
	const most = 3
	if first == "" && len(others) > 0 {
		first, others = others[0], others[1:]
	}
	beside := others[:min(len(others), most-1)]
	code := first + strings.Join(others[len(beside):], "")
	for _, other := range beside {
		code = "{\n" + other + "} 8>&1 | {\n{\n" + code + "} </dev/null\ncat\n}\n"
	}
	return code
}

func (v *surveying) inspection(s *shell) string {
	var opened []string
	for _, query := range v.Queries {
		if query.opens() {
			opened = append(opened, s.abs(query.Path))
		}
	}
	if len(opened) == 0 {
		return s.inspection(v.Queries)
	}
	slices.Sort(opened)
	return "gp_largest=" + strconv.Itoa(largestSurveyed) + "\n" + s.describing(v.Queries) +
		call(slices.Concat([]string{"gp_avoid"}, slices.Compact(opened))...) + s.examining(v.Queries) + "gp_avoided='' gp_largest=''\n"
}

// read gives the shell up if the answers take too long. A task that would never have run may have asked about a dead mount.
func (v *surveying) read(x *exchange) error {
	defer time.AfterFunc(v.connection.settings.timeout(), func() {
		v.connection.surveyStalled.Store(true)
		x.hangUp()
	}).Stop()
	v.found, v.stdout, v.stderr = newFindings(), map[string][]byte{}, map[string][]byte{}
	return x.each(func(kind, detail string, body []byte) error {
		switch kind {
		case "stale":
			v.stale = true
		case "complete":
			v.complete = true
		case "avoided":
			v.avoided = strings.Split(string(body), "\n")
		case "stdout":
			v.stdout[detail] = body
		case "stderr":
			v.stderr[detail] = body
		default:
			return v.found.take(kind, detail, body)
		}
		return nil
	})
}

func (v *surveying) answers(s *shell) Answers {
	if !v.complete {
		return Answers{}
	}
	answers := Answers{make([]*File, len(v.Queries)), make([]*Output, len(v.Commands))}
	for i, query := range v.Queries {
		path := s.abs(query.Path)
		file, err := v.found.answer(query, path, strconv.Itoa(i))
		// A file of /sys, reached through a link, has a size but no blocks.
		unsure := query.opens() && (slices.Contains(v.avoided, path) || file.IsRegular() && file.Blocks == 0)
		if err == nil && !unsure {
			answers.Files[i] = &file
		}
	}
	for i := range v.Commands {
		stderr := v.stderr[strconv.Itoa(i)]
		space := bytes.LastIndexByte(stderr, ' ')
		// A higher code may be the shell's own, for a program that is missing or was killed.
		const highestOwnCode = 125
		if code, err := strconv.Atoi(string(stderr[space+1:])); err == nil && space >= 0 && code <= highestOwnCode {
			answers.Outputs[i] = &Output{Code: code, Stdout: v.stdout[strconv.Itoa(i)], Stderr: stderr[:space]}
		}
	}
	return answers
}

// sequel is a survey that follows a command in the same request.
type sequel struct {
	surveying
	// done is nil until the command has ended. It is closed once got is set.
	done chan struct{}
	got  Answers
}

// follow reads the survey's records in the background. Those of later requests wait for them.
func (q *sequel) follow(x *exchange) {
	q.done = make(chan struct{})
	x.lastSequel = q
	x.continueReply(func(x *exchange) error {
		defer close(q.done)
		err := q.read(x)
		if err == nil {
			q.got = q.answers(x.shell)
		}
		return err
	})
}

func (q *sequel) await(ctx context.Context) Answers {
	if q.done != nil {
		select {
		case <-q.done:
			return q.got
		case <-ctx.Done():
		}
	}
	return Answers{}
}

// outlivesSequel waits for the survey that followed the shell's last command, and reports whether the shell is still of use.
func (s *shell) outlivesSequel(ctx context.Context) bool {
	if s.lastSequel == nil {
		return true
	}
	s.lastSequel.await(ctx)
	s.lastSequel = nil
	return !isClosed(s.hungUp)
}

// continueReply has read take the rest of the reply in the background. The caller has the shell to itself, and reads no more.
func (x *exchange) continueReply(read func(*exchange) error) {
	rest, done := &exchange{shell: x.shell, ctx: context.WithoutCancel(x.ctx), marker: x.marker}, make(chan struct{})
	x.queue <- struct{}{}
	x.lastReply = done
	<-x.queue
	go func() {
		defer close(done)
		if read(rest) != nil {
			rest.hangUp()
		}
	}()
}
