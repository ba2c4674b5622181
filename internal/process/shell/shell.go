package shell

import (
	"errors"
	"time"
)

// ErrClosed is the error of a host or a machine after its Close.
var ErrClosed = errors.New("the machine is closed")

// A Config describes a machine.
type Config struct {
	// Root is a folder that holds a root file system with bash or sh. It is never written to.
	// If it is empty, the machine has the host's system folders, read-only, and may write everywhere else.
	Root string

	Dir   string   // where the shell starts, which is made if it is missing; "/" by default
	Files string   // a folder of the host whose contents are copied into Dir, if not empty
	Env   []string // NAME=value, where the last wins; PATH, HOME and a few more have defaults

	// Private lists the absolute paths that a [Job] may fill, such as /tests, /solution and /logs/verifier.
	// To the shell they are empty folders that it can't change, move or remove.
	Private []string

	// Network gives the machine the host's network, with the host's loopback, in place of a private loopback.
	Network bool

	Limits Limits
}

// Limits bound one machine. A zero stands for the default.
type Limits struct {
	DiskBytes   int64 // of new and changed files, which are kept in memory; 1 GiB
	Files       int   // new and changed; 200,000
	MemoryBytes int64 // of the shell's processes together, and again of a job's; 2 GiB
	Processes   int   // and threads, of the shell and again of a job; 512
	OutputBytes int   // kept of one command, half from its start and half from its end; 16 KiB
}

// An End says how a command ended.
type End int

// After any end but Finished, the next command gets a new shell with the folder and variables of the last.
const (
	Finished         End = iota // the command returned
	ShellExited                 // it ended the shell, or no shell could start
	TimedOut                    // it was killed, with what it had started; earlier background processes go on
	OutOfMemory                 // all processes were killed
	TooManyProcesses            // likewise
)

// A Result is what a command did.
type Result struct {
	// Output is stdout and stderr together, as valid UTF-8. It starts with what background processes have
	// printed since the last command. Past the limit, a line in its middle says how much is left out.
	Output string

	ExitCode int // 137 if it was killed
	End      End
	Took     time.Duration // what counted toward its timeout, so without the wait for a core

	// Notice is for the policy to read. It says in whole sentences what happened besides the
	// output: an end other than Finished, a full disk, or processes killed since the last command.
	Notice string
}

// A Job is a command that runs over the machine's files and on its network, out of the policy's reach.
// It has a new shell, with the folder and variables of the [Config], and sees only its own processes.
type Job struct {
	Command string
	Env     []string // added to the machine's
	Timeout time.Duration

	// Folders maps paths of [Config.Private] to folders of the host. The job gets a copy of each that it may
	// write to, or an empty folder for "". They take none of the machine's disk, so they work when that is full.
	Folders map[string]string

	// Collect names files in Folders to read once the job has ended, such as /logs/verifier/reward.txt.
	Collect []string

	// KeepRunning leaves the job's background processes until the machine closes, as a reference
	// solution that starts a service needs. Otherwise they are killed before Collect is read.
	KeepRunning bool
}

// A JobResult is what a job did.
type JobResult struct {
	Result

	// Files has those of [Job.Collect] that are regular files of at most 1 MiB.
	Files map[string][]byte

	// Planted lists the symbolic links that led from the machine's files into a private folder.
	// They were removed before the job started, and the policy's processes couldn't make more while it ran.
	Planted []string
}

// A Refusal is an error that the policy caused, such as a missing file, a full disk, or a
// background process that prevents a fork. It names no path of the host, so the policy may read it.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }
