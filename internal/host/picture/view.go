package picture

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net"
	"path"
	"slices"
	"strings"
	"sync"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
)

// Task is what a view must know of the task that uses it.
type Task struct {
	// Self names the task to the later ones that depend on it.
	Self *diag.Decider
	// Module and Arguments tell a repeated task from another one.
	Module, Arguments string
	// Doubt is the task that decides whether this one runs, if that is not known.
	Doubt *diag.Decider
	// Inert says that the playbook declares that the task's command changes nothing.
	Inert bool
	// Secret and Varies say whether the task has read a secret so far, or a value that differs each time.
	Secret, Varies func() bool
	Login          func() (Login, error)
	// Connect returns the real host. With asRoot, it becomes root in place of the task's own user.
	Connect func(asRoot bool) transport.Host
}

// View is one task's use of the picture.
type View struct {
	picture *Picture
	task    Task

	connecting sync.Once
	real       transport.Host
	account    *transport.Account
	machine    *machine
	connectErr error
	// standsIn says that root asks the host in place of a user who does not exist yet.
	standsIn bool

	// The machine's lock guards the rest while the module runs.
	doubts []doubt
	// planned is a task whose planned change this one has seen.
	planned *diag.Decider
	// stirred is a task that changes the entries of a folder that this one has seen, and unprobed is for Unprobed.
	stirred, unprobed *diag.Decider
	// asked says that the module ran a program, and dialled that it used the network. Neither sees the picture.
	asked, dialled bool
	// delivered says that the module has said what its packages bring.
	delivered bool
	// consulted has the kinds of subject for which the module has allowed for the picture itself.
	consulted map[change.Kind]bool
	// read lists the files whose content the module has compared or read.
	read []string
	seen Seen
}

// Seen is what a view has learnt of its task.
type Seen struct {
	Steps []change.Step
	// Doubt is the task that decides the result, if that is not certain.
	Doubt *diag.Decider
	// Planned is a task whose planned change the result rests on, if any.
	Planned *diag.Decider
	// Loose says that the task is sure to change the host, but that the old state is not known.
	Loose bool
	// Asked says that the step is a program which was asked in check mode, so that only its answer tells if it changes anything.
	Asked bool
	// Partial says that the task fails after some of its changes.
	Partial bool
	// MayBeOK says that the step is a request or the like, which usually reports no change.
	MayBeOK bool
	// Secret says that the task read a file which holds a secret.
	Secret bool
	// Fields are those of the result that follow from the steps.
	Fields map[string]string
}

type viewKey struct{}

// View returns a task's view, and a context in which its module finds it.
func (p *Picture) View(ctx context.Context, task Task) (context.Context, *View) {
	v := &View{picture: p, task: task, consulted: map[change.Kind]bool{}, seen: Seen{Fields: map[string]string{}}}
	return context.WithValue(ctx, viewKey{}, v), v
}

// From returns the view of the task that is being planned, or nil in any other run.
func From(ctx context.Context) *View {
	v, _ := ctx.Value(viewKey{}).(*View)
	return v
}

// Records reports whether the task's steps go into a picture. Those of a task with check_mode: true do not.
func Records(ctx context.Context) bool { return From(ctx) != nil && change.ReviewerOf(ctx) != nil }

// enter connects on first use, and locks the machine. The caller calls leave unless there is an error.
func (v *View) enter(ctx context.Context) error {
	if v.connecting.Do(func() { v.connectErr = v.connect(ctx) }); v.connectErr != nil {
		return v.connectErr
	}
	v.machine.mu.Lock()
	return nil
}

func (v *View) leave() { v.machine.mu.Unlock() }

func (v *View) connect(ctx context.Context) error {
	login, err := v.task.Login()
	if err != nil {
		return err
	}
	known, _ := v.picture.known(login)
	newUser := known.newUser(login.Become)
	v.real = v.task.Connect(newUser != nil)
	if v.account, err = v.real.Account(ctx); err != nil {
		return err
	}
	v.machine = v.picture.machine(v.account.Machine, login)
	if newUser != nil {
		v.account, v.standsIn, v.planned = newUser.as(v.account), true, newUser.by
		v.doubtIf(newUser.unknown, newUser.by)
	}
	return nil
}

// Account implements transport.Host, as do the other methods of that interface.
func (v *View) Account(ctx context.Context) (*transport.Account, error) {
	if err := v.enter(ctx); err != nil {
		return nil, err
	}
	defer v.leave()
	account := *v.account
	account.Env = maps.Clone(account.Env)
	return &account, nil
}

// Windows serves transport.WindowsOf. The picture has nothing of a Windows host but that something changes there.
func (v *View) Windows(ctx context.Context) (*transport.Windows, error) {
	if err := v.enter(ctx); err != nil {
		return nil, err
	}
	defer v.leave()
	if v.isWindows() {
		v.doubt(v.machine.latest)
	}
	return transport.WindowsOf(ctx, v.real)
}

func (v *View) isWindows() bool { return v.account.System == "Windows" }

// Apply reaches the real host. A module in check mode can use it only for its temporary files.
func (v *View) Apply(ctx context.Context, changes ...transport.Change) error {
	if _, err := v.Account(ctx); err != nil {
		return err
	}
	return v.real.Apply(ctx, changes...)
}

// Dial reaches the real network, except for a task that may not run at all.
func (v *View) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if v.task.Doubt != nil {
		return nil, v.task.Doubt.Err()
	} else if err := v.enter(ctx); err != nil {
		return nil, err
	}
	v.dialled = true
	v.leave()
	return v.real.Dial(ctx, network, address)
}

// Run answers the questions about accounts and crontabs from the picture. Any other program sees the real host, so its
// answer is in doubt if it is given a path that the plan changes.
func (v *View) Run(ctx context.Context, command transport.Command) (transport.Output, error) {
	if err := v.enter(ctx); err != nil {
		return transport.Output{}, err
	}
	out, answered, err := v.answerCommand(ctx, command)
	if answered {
		v.leave()
		return out, err
	}
	v.asked = true
	if v.standsIn {
		v.doubt(v.planned)
	}
	// A script names the files that it always reads, so only its arguments tell what it is asked about.
	words := slices.DeleteFunc(slices.Clone(command.Argv[1:]), func(word string) bool { return strings.Contains(word, "\n") })
	v.doubt(v.mentioned(append(words, command.Dir)...))
	bringing := cmp.Or(v.machine.bringsProgram(command.Argv[0]), v.machine.latest)
	v.leave()
	if out, err = v.real.Run(ctx, command); errors.Is(err, fs.ErrNotExist) {
		v.Doubt(bringing)
	}
	return out, err
}

func (v *View) answerCommand(ctx context.Context, command transport.Command) (out transport.Output, answered bool, err error) {
	if user, ok := transport.HomeAskedBy(command); ok {
		fields, err := v.entry(ctx, passwd, user)
		if fields != nil {
			out.Stdout = []byte(fields[homeField])
		}
		return out, true, err
	}
	switch argv := command.Argv; {
	case argv[0] == "getent":
		return v.getent(ctx, command)
	case argv[0] == "crontab" && argv[len(argv)-1] == "-l":
		v.consulted[change.Setting] = true
		table, planned := v.machine.crontabs[v.crontabUser(argv)]
		if !planned {
			table, planned = v.firstCrontab(ctx)
		}
		v.planned = cmp.Or(v.planned, table.by)
		v.doubtIf(table.unknown, table.by)
		return transport.Output{Stdout: []byte(table.text)}, planned, nil
	}
	return out, false, nil
}

var absolutePath = lazy.Regexp(`(?:^|[\s='"<>:])(/[^\s'"<>|;&:]+)`)

// mentioned returns a task that changes one of the absolute paths in the texts.
func (v *View) mentioned(texts ...string) *diag.Decider {
	for _, text := range texts {
		names := []string{text}
		for _, match := range absolutePath().FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
		for _, name := range names {
			if name = path.Clean(name); !path.IsAbs(name) || name == "/" || slices.Contains(v.account.TempDirs, name) {
				continue
			}
			if by := v.machine.touching(name); by != nil {
				return by
			}
		}
	}
	return nil
}

// Mentioned returns a task that is planned to change one of the absolute paths in a text, or something below it.
func (v *View) Mentioned(ctx context.Context, text string) *diag.Decider {
	if v.enter(ctx) != nil {
		return nil
	}
	defer v.leave()
	return v.mentioned(text)
}

// Keep returns a temporary folder on the host that lasts as long as the plan. It calls fill when it makes the folder.
func (v *View) Keep(ctx context.Context, purpose string, fill func(folder string) error) (string, error) {
	if err := v.enter(ctx); err != nil {
		return "", err
	}
	purpose += " of " + v.account.User
	folder := v.machine.kept[purpose]
	if v.leave(); folder != "" {
		return folder, nil
	}
	folder, err := transport.MakeTempDirOutsideHome(ctx, v.real)
	if err != nil {
		return "", err
	}
	v.picture.mu.Lock()
	// A host that is lost keeps the folder.
	v.picture.cleanUps = append(v.picture.cleanUps, func(ctx context.Context) { _ = v.real.Apply(ctx, transport.Remove{Path: folder}) })
	v.picture.mu.Unlock()
	if err := fill(folder); err != nil {
		return "", err
	}
	v.machine.mu.Lock()
	defer v.leave()
	v.machine.kept[purpose] = folder
	return folder, nil
}

// Keeps reports whether Keep has made the folder for a purpose.
func (v *View) Keeps(purpose string) (keeps bool) {
	v.locked(func() { keeps = v.machine.kept[purpose+" of "+v.account.User] != "" })
	return keeps
}

// Real returns the host as it is now, for a question whose answer the module itself corrects. Call Account first.
func (v *View) Real() transport.Host { return v.real }

// RanForReal notes that the task has acted on the real host.
func (v *View) RanForReal(ctx context.Context) {
	if v.enter(ctx) == nil {
		v.machine.forgetReal()
		v.leave()
	}
}
