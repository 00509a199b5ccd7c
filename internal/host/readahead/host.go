package readahead

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"goplay/internal/host/transport"
)

// Task is what reading ahead needs from a running task.
type Task struct {
	Run    *Run
	Memory *Memory
	// Open returns the real host, and how it is reached.
	Open func() (transport.Host, Login, error)
	// Guess goes through the tasks that come after this one.
	Guess func(*Guesses)
	// EndsWithCommand says that the task's only act is its last command, so a survey may follow that in the same request.
	EndsWithCommand bool
}

// Host is a running task's host. It answers from memory where it can, and otherwise adds the questions of coming tasks
// to the task's own. Close it when the task ends.
type Host struct {
	task Task
	// The memory's lock guards the rest.
	// direct is set once every question has to reach the host.
	direct bool
	// recalled is set once the task has had an answer that is older than the task.
	asked, recalled bool
	// planned is set by Planned. cutShort says that a call was refused before that.
	planned, cutShort bool
	// endAct is set once the task acts, and sequel is what was asked after its command.
	endAct func()
	sequel *reading
	ran    bool
}

// NewHost returns the host of one attempt at a task.
func NewHost(task Task) *Host { return &Host{task: task} }

func (h *Host) lock() (unlock func()) {
	h.task.Memory.mu.Lock()
	return h.task.Memory.mu.Unlock
}

// Afresh has all further questions reach the host.
func (h *Host) Afresh() {
	defer h.lock()()
	h.direct = true
}

// Planned is called when the module has planned. It reports whether it must plan again, which it then does on the real
// host. Only a harmless plan may rest on answers that are older than the task.
func (h *Host) Planned(harmless bool) (again bool) {
	defer h.lock()()
	h.planned = true
	h.direct = h.direct || !harmless || h.cutShort
	return h.cutShort || h.recalled && !harmless
}

var errPlanAgain = errors.New("the module has to plan again")

// openOnce is for a call that must not be made twice, such as a download. If the module may have to plan again, it does so
// before that call.
func (h *Host) openOnce() (transport.Host, error) {
	host, _, err := h.task.Open()
	defer h.lock()()
	if h.direct = true; h.recalled && !h.planned {
		h.cutShort = true
		return nil, errPlanAgain
	}
	return host, err
}

// Act says that the task may change a host, from now until Close.
func (h *Host) Act() {
	defer h.lock()()
	h.act()
}

func (h *Host) act() {
	if h.direct = true; h.endAct == nil {
		h.endAct = h.task.Run.Act()
	}
}

// Close ends the task. Its module must not act afterwards, as it could through AfterLoop.
func (h *Host) Close() {
	defer h.lock()()
	m, acted := h.task.Memory, h.endAct != nil
	if h.direct = true; acted {
		h.endAct()
	}
	if h.sequel != nil {
		m.readings = append(m.readings, h.sequel)
	}
	if h.asked {
		m.noteTask(acted)
	}
}

func (h *Host) Account(ctx context.Context) (*transport.Account, error) {
	host, _, err := h.task.Open()
	if err != nil {
		return nil, err
	}
	return host.Account(ctx)
}

func (h *Host) Inspect(ctx context.Context, queries ...transport.Query) ([]transport.File, error) {
	host, login, err := h.task.Open()
	if err != nil {
		return nil, err
	}
	if questions, ok := queryQuestions(queries); ok && len(questions) > 0 {
		if answers, err := h.recall(ctx, host, login, questions, transport.Command{}); answers != nil || err != nil {
			return filesOf(answers), err
		}
	}
	return host.Inspect(ctx, queries...)
}

func (h *Host) Run(ctx context.Context, command transport.Command) (transport.Output, error) {
	host, login, err := h.task.Open()
	if err != nil {
		return transport.Output{}, err
	}
	if command.Surveyable() {
		if answers, err := h.recall(ctx, host, login, []question{commandQuestion(command)}, command); err != nil {
			return transport.Output{}, err
		} else if answers != nil {
			return answers[0].output, nil
		}
	} else if _, err := h.openOnce(); err != nil {
		return transport.Output{}, err
	}
	guesses, epoch, err := h.beforeCommand(ctx, host, login, command)
	if err != nil {
		return transport.Output{}, err
	} else if guesses == nil {
		return host.Run(ctx, command)
	}
	survey, distribute := guesses.survey()
	out, await, err := transport.RunAndAsk(ctx, host, command, survey)
	defer h.lock()()
	if err == nil {
		// The answers hold only if the end of this task's act is the next thing that happens in the run.
		h.sequel = &reading{login: login, epoch: epoch + 1, made: time.Now(), collect: func(ctx context.Context) map[question]answer {
			return distribute(await(ctx))
		}}
	}
	return out, err
}

// beforeCommand notes what the command may do. It returns the guesses whose questions should follow it, if any.
func (h *Host) beforeCommand(ctx context.Context, host transport.Host, login Login, command transport.Command) (_ *Guesses, epoch int, err error) {
	defer h.lock()()
	if !command.ReadOnly {
		h.act()
	}
	isFirst := !h.ran && h.endAct != nil
	h.ran, h.sequel = h.ran || isFirst, nil
	m := h.task.Memory
	m.dropStale(h.task.Run)
	epoch, acting := h.task.Run.state()
	if !h.task.EndsWithCommand || !isFirst || acting > 1 || !login.isDistant() || !m.wantsGuesses() {
		return nil, 0, nil
	}
	guesses, err := h.guess(ctx, host, login)
	if err != nil || guesses.asking == 0 {
		return nil, 0, err
	}
	return guesses, epoch, nil
}

// recall returns the answers to all the questions, from memory or from a new survey. Otherwise it returns none.
func (h *Host) recall(ctx context.Context, host transport.Host, login Login, questions []question, command transport.Command) ([]answer, error) {
	defer h.lock()()
	m, run := h.task.Memory, h.task.Run
	if h.direct || !login.isDistant() {
		return nil, nil
	}
	if h.asked = true; !m.refresh(ctx, run) {
		return nil, nil
	}
	if answers := h.fromMemory(login, questions); answers != nil || !m.wantsGuesses() {
		return answers, nil
	}
	guesses, err := h.guess(ctx, host, login)
	if err != nil || guesses.asking == 0 {
		return nil, err
	}
	for _, q := range questions {
		guesses.add(q, command)
	}
	survey, distribute := guesses.survey()
	epoch, _ := run.state()
	r := &reading{login: login, epoch: epoch, made: time.Now(), by: h}
	r.answers = distribute(transport.Ask(ctx, host, survey))
	m.readings = append(m.readings, r)
	m.noteSurvey(guesses.asking, time.Since(r.made))
	// The task's own answers are as fresh as any that it could get, however long the survey took.
	if slices.ContainsFunc(questions, func(q question) bool { _, ok := r.answers[q]; return !ok }) {
		return nil, nil
	}
	return h.fromMemory(login, questions), nil
}

func (h *Host) fromMemory(login Login, questions []question) []answer {
	m := h.task.Memory
	answers, sources := make([]answer, len(questions)), make([]*reading, len(questions))
	for i, q := range questions {
		if answers[i], sources[i] = m.find(login, q); sources[i] == nil {
			return nil
		}
	}
	for _, r := range sources {
		if r.by != h {
			h.recalled = true
			m.noteUse(r)
		}
	}
	return answers
}

// guess logs in first, so that a failure to do so is the task's own, and is not repeated.
func (h *Host) guess(ctx context.Context, host transport.Host, login Login) (*Guesses, error) {
	account, err := host.Account(ctx)
	if err != nil {
		return nil, err
	}
	guesses := &Guesses{login: login, account: account, memory: h.task.Memory, started: time.Now(), open: map[question]bool{}}
	h.task.Guess(guesses)
	h.task.Memory.noteGuesses(guesses)
	return guesses, nil
}

func (h *Host) Walk(ctx context.Context, walk transport.Walk) ([]transport.File, error) {
	host, err := h.openOnce()
	if err != nil {
		return nil, err
	}
	return host.Walk(ctx, walk)
}

func (h *Host) Read(ctx context.Context, path string, to io.Writer) error {
	host, err := h.openOnce()
	if err != nil {
		return err
	}
	return host.Read(ctx, path, to)
}

func (h *Host) Apply(ctx context.Context, changes ...transport.Change) error {
	host, err := h.openToAct()
	if err != nil {
		return err
	}
	return host.Apply(ctx, changes...)
}

func (h *Host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, err := h.openToAct()
	if err != nil {
		return nil, err
	}
	return host.Dial(ctx, network, address)
}

func (h *Host) openToAct() (transport.Host, error) {
	host, err := h.openOnce()
	if err == nil {
		defer h.lock()()
		h.act()
		h.sequel = nil
	}
	return host, err
}

// Windows serves transport.WindowsOf.
func (h *Host) Windows(ctx context.Context) (*transport.Windows, error) {
	host, _, err := h.task.Open()
	if err != nil {
		return nil, err
	}
	return transport.WindowsOf(ctx, host)
}
