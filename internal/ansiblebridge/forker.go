package ansiblebridge

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"goplay/internal/diag"
)

var (
	//go:embed forker.py
	forkerScript string
	//go:embed worker.py
	workerScript string
)

// These are the minor releases of ansible-core 2 whose executor worker.py can drive.
const oldestDriven, newestDriven = 14, 20

// forker is the Python process that imports Ansible once, and forks the workers. It reaps a worker only when asked, so a
// worker's process id is safe to signal until then.
type forker struct {
	mu      sync.Mutex
	control *net.UnixConn
	answers *bufio.Reader
	release string
	kill    context.CancelFunc
	// ended is closed once the process has exited, and err then says why.
	ended chan struct{}
	err   error
}

func (b *Bridge) startForker() (*forker, error) {
	python, err := findAnsiblePython(b.runCtx)
	if err != nil {
		return nil, err
	}
	program, _ := FindProgram(ansibleCommand) // findAnsiblePython has found it
	if target, err := filepath.EvalSymlinks(program); err == nil {
		program = target
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.WithoutCancel(b.runCtx))
	f := &forker{control: control, answers: bufio.NewReader(control), kill: kill, ended: make(chan struct{})}
	command := exec.CommandContext(ctx, python[0], append(python[1:], "-c", prelude+forkerScript, program, workerScript)...)
	command.Env = append(os.Environ(), "ANSIBLE_LIBRARY="+strings.Join(b.options.Config.ModulePath, ":"))
	var complaints tail
	command.Stderr, command.WaitDelay, command.ExtraFiles = &complaints, helperGrace, []*os.File{theirs}
	// Away from the terminal, no plugin can read from it, and goplay alone decides what Ctrl-C means.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = command.Start()
	theirs.Close()
	if err != nil {
		kill()
		control.Close()
		return nil, fmt.Errorf("could not start Ansible's Python: %w", err)
	}
	go func() {
		_ = command.Wait() // ProcessState holds the same information
		f.err = fmt.Errorf("%s, which runs Ansible's code, ended (%s): %s", python[0], command.ProcessState, lastLine(string(complaints)))
		close(f.ended)
	}()
	if f.release, err = f.answer(); err == nil {
		err = checkRelease(f.release)
	}
	if err != nil {
		f.stop()
		return nil, err
	}
	return f, nil
}

// errRelease is the cause of the error for an installed Ansible that goplay cannot hand tasks to.
var errRelease = errors.New("goplay cannot hand tasks to")

func checkRelease(release string) error {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err == nil && major == 2 && minor >= oldestDriven && minor <= newestDriven {
		return nil
	}
	return diag.Errorf(diag.Unsupported, diag.Pos{}, "%w ansible-core %s", errRelease, release).
		WithHint(fmt.Sprintf("put the command ansible of a release from 2.%d to 2.%d first on PATH", oldestDriven, newestDriven))
}

// socketPair returns goplay's end of a new socket, and the end to give to another process.
func socketPair() (*net.UnixConn, *os.File, error) {
	// Not every system can create the pair with close-on-exec already set.
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "socket"), os.NewFile(uintptr(ends[1]), "socket")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

func (f *forker) answer() (string, error) {
	line, err := f.answers.ReadString('\n')
	if err != nil {
		<-f.ended
		return "", f.err
	}
	return strings.TrimSpace(line), nil
}

func (f *forker) ask(message string, rights []byte) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, _, err := f.control.WriteMsgUnix([]byte(message), rights, nil); err != nil {
		f.stop()
		return "", f.err
	}
	return f.answer()
}

func (f *forker) fork() (*worker, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	answer, err := f.ask("fork", syscall.UnixRights(int(theirs.Fd())))
	pid, notANumber := strconv.Atoi(answer)
	if err != nil || notANumber != nil {
		ours.Close()
		return nil, cmp.Or(err, notANumber)
	}
	return newWorker(f, pid, ours), nil
}

// reap ends a worker, and says how it ended.
func (f *forker) reap(pid int) string {
	how, err := f.ask(strconv.Itoa(pid), nil)
	if err != nil {
		return err.Error()
	}
	return how
}

func (f *forker) hasEnded() bool {
	select {
	case <-f.ended:
		return true
	default:
		return false
	}
}

func (f *forker) stop() {
	f.control.Close()
	select {
	case <-f.ended:
	case <-time.After(closingTime):
	}
	f.kill()
	<-f.ended
}
