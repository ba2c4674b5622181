// Package sandbox runs a model's Python in real CPython, confined: one process for each
// episode, forked from a warm parent. It fails closed. docs/code.md says what each tier
// confines and what it doesn't.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process"
)

// A Tier is a means of confinement.
type Tier string

// The tiers. The zero value picks the best of the first two that passes a self-test.
const (
	// Namespaces needs Linux 5.14 with user namespaces.
	Namespaces Tier = "namespaces"
	// Landlock needs Linux 5.13 with Landlock, and works in default containers.
	Landlock Tier = "landlock"
	// Unconfined gives the code all the rights of the server. It is never picked unasked.
	Unconfined Tier = "none"
)

// The defaults of a [Config].
const (
	DefaultTimeout      = 10 * time.Second
	DefaultMemoryBytes  = 256 << 20
	DefaultOutputBytes  = 64 << 10
	DefaultScratchBytes = 16 << 20
)

// Limits that have no setting.
const (
	maxThreads      = 64
	maxDescriptors  = 64
	maxScratchFiles = 4096
	maxMessageBytes = 4 << 20 // from an episode's process; the runner keeps to less
	startTimeout    = 30 * time.Second
)

// Config holds a sandbox's settings. A zero field means its default.
type Config struct {
	// Python is the interpreter, 3.9 or later, such as that of a virtual environment.
	// The default is python3 from PATH or, if the sandbox can't read that one, the system's.
	Python string

	Tier Tier

	// Timeout is how long one step's code may run or sleep. Waiting for a core or
	// for a tool doesn't count, so the server's load can't change a reward.
	Timeout time.Duration

	MemoryBytes  int64 // of address space
	OutputBytes  int64 // kept of each of stdout and stderr, in each step
	ScratchBytes int64 // of files

	// TotalMemoryBytes is what all interpreters may hold together. Past it, steps run their code one
	// at a time. The default is half of the machine's memory, or of its cgroup's limit.
	TotalMemoryBytes int64

	// gymd's grader of a model's text sets this to code that the warm parent runs once, unconfined. Every
	// interpreter starts with what it imported and defined, and can read the folders that it added to sys.path.
	// Under root, if uid 65534 can't run it, the interpreters keep uid 0 without its capabilities.
	preload //nolint:unused // the linter does not follow Reveal
}

type preload = driver.Hidden[string] //nolint:unused // the linter does not follow Reveal

// A Sandbox starts confined interpreters. It is an [envcore.Executor], and is safe for concurrent use.
type Sandbox struct {
	config   Config // with the interpreter and tier that passed the self-test
	keepUser bool   // even under root; see Config.preload
	memory   *process.Budget

	starting *process.Queue // has one slot, which guards the fields below
	parent   *parent
	closed   bool
}

// New starts the warm parent, and checks that it really confines. If no tier
// works, the error says why and names the choices. Call [Sandbox.Close] when done.
func New(config Config) (*Sandbox, error) {
	keepUserChoices := []bool{false}
	if *driver.Reveal(&config) != "" && os.Geteuid() == 0 && config.Tier != Unconfined {
		keepUserChoices = []bool{false, true}
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.MemoryBytes = cmp.Or(config.MemoryBytes, DefaultMemoryBytes)
	config.OutputBytes = cmp.Or(config.OutputBytes, DefaultOutputBytes)
	config.ScratchBytes = cmp.Or(config.ScratchBytes, DefaultScratchBytes)
	config.TotalMemoryBytes = cmp.Or(config.TotalMemoryBytes, process.HalfOfMemory())
	if config.Timeout < 0 || min(config.MemoryBytes, config.OutputBytes, config.ScratchBytes, config.TotalMemoryBytes) < 0 {
		return nil, errors.New("the sandbox's limits must not be negative")
	}
	tiers := []Tier{config.Tier}
	switch config.Tier {
	case "":
		tiers = []Tier{Namespaces, Landlock}
	case Namespaces, Landlock, Unconfined:
	default:
		return nil, fmt.Errorf("unknown sandbox tier %q: use %s, %s or %s", config.Tier, Namespaces, Landlock, Unconfined)
	}
	pythons, err := findPythons(config.Python)
	if err != nil {
		return nil, err
	}
	var failures []error
	memory := process.NewBudget("memory", config.TotalMemoryBytes)
	for _, config.Tier = range tiers {
		for _, config.Python = range pythons {
			for _, keepUser := range keepUserChoices {
				s := &Sandbox{config: config, keepUser: keepUser, memory: memory, starting: process.NewQueue("sandboxes", 1)}
				if err = s.selfTest(); err == nil {
					return s, nil
				}
				_ = s.Close() // the test's error says more
				if errors.Is(err, fs.ErrPermission) && os.Geteuid() == 0 && !keepUser {
					err = fmt.Errorf("%w (code runs as uid 65534, who must be able to read this Python)", err)
				}
			}
			failures = append(failures, fmt.Errorf("  %s with %s: %w", config.Tier, config.Python, err))
		}
	}
	return nil, fmt.Errorf("no sandbox can confine Python here:\n%w\nRun gymd on Linux 5.13 or later with Landlock on, send code to an MCP server by MCP_SERVER_URL, "+
		"or let code run with the server's own rights by --sandbox none", errors.Join(failures...))
}

// Tier returns the tier in use.
func (s *Sandbox) Tier() Tier { return s.config.Tier }

// Python returns the path of the interpreter in use.
func (s *Sandbox) Python() string { return s.config.Python }

// NewInterpreter returns an interpreter whose random module follows seed. Its process
// starts with its first program.
func (s *Sandbox) NewInterpreter(seed uint64) envcore.Interpreter {
	return &interpreter{sandbox: s, seed: seed}
}

// Close ends every interpreter's process, and removes their files.
func (s *Sandbox) Close() error {
	s.starting.Wait()
	defer s.starting.Release()
	s.closed = true
	if s.parent != nil {
		s.parent.stop()
	}
	return nil
}

// warmParent returns the parent, and first starts one if there is none or it has died.
func (s *Sandbox) warmParent() (p *parent, err error) {
	s.starting.Wait()
	defer s.starting.Release()
	if s.closed {
		return nil, errors.New("it is closed")
	}
	if s.parent == nil || s.parent.Life.Err() != nil {
		s.parent, err = s.startParent()
	}
	return s.parent, err
}

const confinementTest = `
import os, socket
def refuses(what, attempt):
    try:
        attempt()
    except OSError:
        return
    raise RuntimeError("code can " + what)
refuses("read the host's files", lambda: open("/etc/passwd"))
refuses("read /proc", lambda: open("/proc/version"))
refuses("open a socket", socket.socket)
refuses("start a process", lambda: os.fork() or os._exit(0))
refuses("signal other processes", lambda: os.kill(-1, 0))
`

const userTest = `
assert os.getuid() != 0, "code runs as root"
`

// usabilityTest imports a module that the parent hasn't, and needs some memory and a file.
const usabilityTest = `
import colorsys
bytearray(8 << 20)
with open("file", "w") as f:
    f.write("text")
print("passed")
`

func (s *Sandbox) selfTest() error {
	code := confinementTest + userTest + usabilityTest
	if s.config.Tier == Unconfined {
		code = usabilityTest
	} else if s.keepUser {
		code = confinementTest + usabilityTest
	}
	test := &interpreter{sandbox: s, timeLimit: startTimeout}
	defer test.Close()
	res, err := test.Run(context.Background(), envcore.Program{Code: code})
	if err == nil && res.Stdout != "passed\n" {
		err = fmt.Errorf("the self-test failed: %s", res.Error)
	}
	return err
}
