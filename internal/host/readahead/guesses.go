package readahead

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"goplay/internal/host/transport"
)

const (
	// mostVisited bounds the tasks and items that are looked at for one survey, and mostQuestions what they may ask.
	mostVisited, mostQuestions = 512, 512
	// longestGuessing keeps tasks that are slow to evaluate from being evaluated twice.
	longestGuessing = life / 4
)

var errNotNow = errors.New("the task is only being read ahead")

// Guesses collects the questions of coming tasks. Its host answers from memory, and never reaches the real one.
type Guesses struct {
	login   Login
	account *transport.Account
	memory  *Memory
	started time.Time
	// visited counts the guesses, and asking those that had a question without an answer.
	visited, asking int

	mu       sync.Mutex
	open     map[question]bool
	queries  []transport.Query
	commands []transport.Command
}

// Visit is called before each guess. It returns false once there have been enough.
func (g *Guesses) Visit() bool {
	g.visited++
	return g.visited <= mostVisited && g.asking < g.memory.width() && len(g.open) < mostQuestions && time.Since(g.started) < longestGuessing
}

// Serves reports whether the login is that of the running task. No other is read ahead, since the run might never use it.
func (g *Guesses) Serves(login Login) bool { return login == g.login }

// Try calls observe with a host for one guess. It reports whether observe had an answer to all that it asked.
func (g *Guesses) Try(ctx context.Context, observe func(context.Context, transport.Host)) (answered bool) {
	h := &guessHost{Guesses: g}
	observe(context.WithValue(ctx, guessKey{}, true), h)
	return !h.stopped
}

type guessKey struct{}

// IsGuess reports whether a module is planning only so that its questions can be asked early.
func IsGuess(ctx context.Context) bool { return ctx.Value(guessKey{}) != nil }

// add notes a question for the survey. The command is that of a question that is no query.
func (g *Guesses) add(q question, command transport.Command) {
	switch {
	case g.open[q]:
	case q.command != "":
		g.commands = append(g.commands, command)
	default:
		g.queries = append(g.queries, q.query)
	}
	g.open[q] = true
}

// survey returns what to ask, and the function that gives each question its answer.
func (g *Guesses) survey() (transport.Survey, func(transport.Answers) map[question]answer) {
	pools := pooled(g.commands)
	survey := transport.Survey{Queries: g.queries}
	for _, members := range pools {
		survey.Commands = append(survey.Commands, joined(members))
	}
	return survey, func(got transport.Answers) map[question]answer {
		answers := map[question]answer{}
		for i, file := range got.Files {
			if file != nil {
				answers[question{query: g.queries[i]}] = answer{file: *file}
			}
		}
		for i, out := range got.Outputs {
			// A failure could come from any member's operands.
			if out != nil && (len(pools[i]) == 1 || out.Code == 0) {
				for _, command := range pools[i] {
					answers[commandQuestion(command)] = answer{output: *out}
				}
			}
		}
		return answers
	}
}

// pooled groups the commands that differ only in their operands.
func pooled(commands []transport.Command) (pools [][]transport.Command) {
	positions := map[string]int{}
	for _, c := range commands {
		key := strconv.FormatBool(c.Pools) + commandKey(c.Argv[:len(c.Argv)-c.Operands], c.Env)
		if i, known := positions[key]; known && c.Pools {
			pools[i] = append(pools[i], c)
		} else {
			positions[key], pools = len(pools), append(pools, []transport.Command{c})
		}
	}
	return pools
}

// joined returns the first command, with the operands of the others added.
func joined(pool []transport.Command) transport.Command {
	all := pool[0]
	first := len(all.Argv) - all.Operands
	all.Argv = slices.Clone(all.Argv)
	for _, c := range pool[1:] {
		for _, operand := range c.Argv[first:] {
			if !slices.Contains(all.Argv[first:], operand) {
				all.Argv = append(all.Argv, operand)
			}
		}
	}
	return all
}

// guessHost is the host of one guess.
type guessHost struct {
	*Guesses
	// stopped is set by the first call without an answer. A module may hide that error, so what it asks later means nothing.
	stopped bool
}

func (h *guessHost) Account(context.Context) (*transport.Account, error) { return h.account, nil }

func (h *guessHost) Inspect(_ context.Context, queries ...transport.Query) ([]transport.File, error) {
	questions, ok := queryQuestions(queries)
	if !ok {
		return nil, h.refuse()
	}
	answers, err := h.ask(questions, transport.Command{})
	return filesOf(answers), err
}

func (h *guessHost) Run(_ context.Context, command transport.Command) (transport.Output, error) {
	if !command.Surveyable() {
		return transport.Output{}, h.refuse()
	}
	answers, err := h.ask([]question{commandQuestion(command)}, command)
	if err != nil {
		return transport.Output{}, err
	}
	return answers[0].output, nil
}

func (h *guessHost) ask(questions []question, command transport.Command) (answers []answer, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopped {
		return nil, errNotNow
	}
	for _, q := range questions {
		a, from := h.memory.find(h.login, q)
		if answers = append(answers, a); from == nil {
			h.add(q, command)
			h.stopped = true
		}
	}
	if h.stopped {
		h.asking++
		return nil, errNotNow
	}
	return answers, nil
}

func (h *guessHost) refuse() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopped = true
	return errNotNow
}

func (h *guessHost) Walk(context.Context, transport.Walk) ([]transport.File, error) {
	return nil, h.refuse()
}

func (h *guessHost) Read(context.Context, string, io.Writer) error { return h.refuse() }

func (h *guessHost) Apply(context.Context, ...transport.Change) error { return h.refuse() }

func (h *guessHost) Dial(context.Context, string, string) (net.Conn, error) { return nil, h.refuse() }

// queryQuestions returns false if a survey cannot ask all the queries.
func queryQuestions(queries []transport.Query) (questions []question, ok bool) {
	if len(queries) > widest {
		return nil, false
	}
	for _, query := range queries {
		if !query.Surveyable() {
			return nil, false
		}
		questions = append(questions, question{query: query})
	}
	return questions, true
}

func filesOf(answers []answer) (files []transport.File) {
	for _, a := range answers {
		files = append(files, a.file)
	}
	return files
}
