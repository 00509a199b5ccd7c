// Package transport puts a host behind one interface, whether it is reached over SSH or is this machine.
package transport

import (
	"context"
	"io"
	"io/fs"
	"net"
	"time"
)

// Host is one machine, as one user, with one task's environment.
//
// Each method costs one round trip, or a few for a large tree. Calls from several goroutines are safe, and those of Inspect and Walk
// are pipelined, so that they share a round trip. An error of kind diag.Unreachable means that the
// connection failed or was lost. When ctx ends, what the call started on the host is stopped and cleaned up.
type Host interface {
	// Account describes the user and the system. It is learnt while connecting, and costs nothing more.
	Account(ctx context.Context) (*Account, error)
	// Run runs a command. One that exits non-zero is not an error; one that cannot start is a *fs.PathError.
	Run(ctx context.Context, command Command) (Output, error)
	// Inspect answers each query, in order. A missing file is not an error.
	Inspect(ctx context.Context, queries ...Query) ([]File, error)
	// Walk lists what is below a folder, each folder before its contents.
	Walk(ctx context.Context, walk Walk) ([]File, error)
	// Read streams a file of any size.
	Read(ctx context.Context, path string, to io.Writer) error
	// Apply makes changes in order, and stops at the first that fails.
	Apply(ctx context.Context, changes ...Change) error
	// Dial opens a "tcp" or "unix" connection from the host, resolving names there.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// Account is what a host says about the user whom tasks run as.
type Account struct {
	User     string
	UID, GID int
	Groups   []int
	Home     string
	// Dir is the folder that relative paths start from.
	Dir   string
	Umask fs.FileMode
	// Env is the environment that commands get, the task's own included.
	Env map[string]string
	// System is what uname -s prints.
	System string
	// Machine is equal for all inventory hosts that reach the same files. Path locks are keyed by it.
	Machine string
	// Process is the ID of the shell that starts the user's commands, or of goplay where it does so itself.
	Process int
	// Guest is set when the task has become a user other than root. No process of that user's may outlast the task.
	Guest bool
	// TempDirs are the folders that MakeTempDir tries, in order.
	TempDirs []string
	asyncDir string
}

// Command is a program and its arguments. Nothing in it is read by a shell unless Argv names one.
type Command struct {
	Argv []string
	// RawArguments ends the command line as it is, on a Windows host, where each program splits its own.
	RawArguments string
	// Dir is the working folder; empty means the account's.
	Dir string
	// Env adds to the environment. It travels on input, never as arguments.
	Env   map[string]string
	Stdin io.Reader
	// Stdout and Stderr, when set, receive the output as it comes, and Output then lacks it.
	Stdout, Stderr io.Writer
	// UTF8 gives the command a locale that exists and uses UTF-8, where its environment names none, as Python does.
	UTF8 bool
	// ReadOnly declares that the command changes nothing on the host, outside the temporary folders of goplay's own.
	ReadOnly bool
	// Scratch applies to a command without a Dir. If the become user may not enter the login user's folder, the command
	// runs in a new temporary folder, as it does in Ansible.
	Scratch bool
	// Finishes leaves the command running when ctx ends or the connection is lost, because stopping it halfway would
	// do harm, as it does to a package manager.
	Finishes bool
	// Passive declares that a ReadOnly command looks only at the host's own state, ends soon, prints little and leaves
	// nothing running. It may then be run before its task's turn, and for a task that never runs.
	Passive bool
	// Pools says that a passive command may be given other commands' operands after its own, which are its last Operands
	// arguments. Whoever reads its output then skips what is about the others. It may run beside other questions.
	Pools    bool
	Operands int

	// inline is what Argv runs, if Inline made the command.
	inline *inlineScript
	// sequel is set by RunAndAsk.
	sequel *sequel
}

// Output is how a command ended. Code is the negated signal number where the host reports a signal.
type Output struct {
	Code           int
	Stdout, Stderr []byte
}

// Query asks about one path.
type Query struct {
	Path string
	// Follow describes what a symbolic link points to, not the link.
	Follow bool
	// Checksum names a digest of a regular file: md5, sha1, sha224, sha256, sha384 or sha512.
	Checksum string
	// Content asks for a regular file's bytes.
	Content bool
	// RealPath asks for the path with every link resolved.
	RealPath bool
	// Probe is shell code that only reads. If the path exists, it runs with the path as $1 and the task's environment.
	Probe string
	// InTurn keeps the query from being read ahead, for a probe that could be noticed.
	InTurn bool
}

// Walk asks about everything below Root.
type Walk struct {
	Root string
	// Depth limits how far down to go; 1 is Root's own entries, and 0 is no limit.
	Depth    int
	Follow   bool
	Checksum string
}

// File is what was found at a path.
type File struct {
	Path   string
	Exists bool
	// Denied is set when the user may not look at the path, or read what was asked for.
	Denied bool
	// Type holds the fs.ModeType bits; zero is a regular file.
	Type fs.FileMode
	// Mode holds the twelve permission bits, numbered as chmod numbers them.
	Mode     uint32
	UID, GID int
	// Owner and Group are empty where the host has no name for the number.
	Owner, Group                   string
	Size, Blocks, BlockSize        int64
	Inode, Device, DeviceType      uint64
	Links                          int
	Accessed, Modified, Changed    time.Time
	Readable, Writable, Executable bool
	// Context is the SELinux context. It is empty where SELinux is off.
	Context string
	// LinkTarget is the text of the link, when Path itself is a symbolic link.
	LinkTarget string
	RealPath   string
	Checksum   string
	Content    []byte
	// Probed is what the query's Probe printed.
	Probed string
}

// IsRegular reports whether a regular file was found.
func (f File) IsRegular() bool { return f.Exists && f.Type == 0 }

// IsDir reports whether a folder was found.
func (f File) IsDir() bool { return f.Exists && f.Type&fs.ModeDir != 0 }

// IsLink reports whether a symbolic link was found.
func (f File) IsLink() bool { return f.Exists && f.Type&fs.ModeSymlink != 0 }
