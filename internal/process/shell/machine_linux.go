//go:build amd64 || arm64

package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/internal/driver"
)

// A Machine is one episode's files, processes and network. Its calls take turns, but Close interrupts.
type Machine struct {
	host    *Host
	helper  *helper
	config  Config
	shell   string // its path
	life    context.Context
	release func()
	gone    chan struct{}
	inJob   atomic.Bool

	mounts, network, disk, tree *os.File

	turn     chan struct{} // has a token during a call, and guards the rest
	session  *session      // the policy's, or nil
	kept     []*session    // of jobs that keep running
	state    state
	diskHeld int64 // of the budget

	// What the next result has to start with.
	output  string
	notices []string
}

// pauseStep stops the clock of ctx's step. A call has its own, and how long the rest takes depends on the load.
func pauseStep(ctx context.Context, timeout time.Duration) (resume func()) {
	const day = 24 * time.Hour
	return driver.Pause(ctx, day+maxSlowdown*min(max(timeout, 0), day))
}

func (m *Machine) build(original *Machine) error {
	req := &buildRequest{Config: m.config, Fork: original != nil}
	var files []*os.File
	if m.config.Root != "" {
		mapped, err := m.helper.mapRoot(m.config.Root)
		if err != nil {
			return err
		}
		if req.Mapped = mapped != nil; req.Mapped {
			defer mapped.Close()
			files = append(files, mapped)
		}
	}
	if req.Fork {
		files = append(files, original.disk)
	}
	rep, err := m.helper.call(request{Build: req}, files...)
	if err != nil {
		return err
	}
	m.shell, m.mounts, m.network, m.disk, m.tree = rep.Shell, rep.files[0], rep.files[1], rep.files[2], rep.files[3]
	if req.Fork {
		m.shell, m.state = original.shell, original.state
	}
	return nil
}

// use calls f in its turn, with a context that also ends at Close.
func (m *Machine) use(ctx context.Context, f func(context.Context) error) error {
	defer pauseStep(ctx, 0)()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(m.life, func() { cancel(ErrClosed) })()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
	}
	if err := cmp.Or(context.Cause(m.life), context.Cause(ctx)); err != nil {
		return err
	}
	defer m.checkDisk()
	if err := f(ctx); err != nil {
		return cmp.Or(context.Cause(m.life), err) // whatever f was waiting for at Close
	}
	return nil
}

// checkDisk reports the disk's use to the budget, and whether the disk is full.
func (m *Machine) checkDisk() (full bool) {
	var disk unix.Statfs_t
	if unix.Fstatfs(fd(m.disk), &disk) != nil {
		return false
	}
	used := int64(disk.Blocks-disk.Bfree) * disk.Bsize
	m.host.memory.Add(used - m.diskHeld)
	m.diskHeld = used
	return disk.Bfree == 0 || disk.Ffree == 0
}

// startFirstShell fails if the shell does, as the policy has had no part in that.
func (m *Machine) startFirstShell(ctx context.Context, share *share) error {
	result, err := m.startShell(ctx, share)
	if err == nil && result.End != Finished {
		return fmt.Errorf("%s doesn't start: %s", m.shell, strings.TrimSpace(m.report(result, startTimeout).Output))
	}
	return err
}

// startShell makes sure of a working shell. It gives up the background processes if it must, and then the state.
func (m *Machine) startShell(ctx context.Context, share *share) (result Result, err error) {
	if s := m.session; s != nil {
		if s.hasShell() {
			return Result{}, nil
		}
		if !isDone(s.dead) {
			if result, err = s.startShell(ctx, m.state, share); err != nil || result.End == Finished {
				return result, err
			}
		}
		notice := "The background processes were ended, with the shell."
		if end, err := s.cause(); err != nil {
			return result, err
		} else if end != ShellExited {
			notice = m.describe(end, 0)
		}
		m.notices = append(m.notices, notice)
		m.endSession()
	}
	for i, from := range []state{m.state, initialState(m.config.Dir, m.config.Env)} {
		if m.session, err = m.spawn(spawnRequest{Policy: true}, m.config.Env); err != nil {
			return result, err
		}
		if result, err = m.session.startShell(ctx, from, share); err == nil && result.End == Finished {
			if m.state = from; i > 0 {
				m.notices = append(m.notices, "The shell's folder and variables were reset.")
			}
			return result, nil
		}
		if m.endSession(); err != nil {
			return result, err
		}
	}
	return Result{ExitCode: 127, End: ShellExited}, m.checkHelper()
}

// endSession keeps what was printed for the next result.
func (m *Machine) endSession() {
	m.output = m.session.takeOutput()
	m.session.close()
	m.session = nil
}

// checkHelper tells a shell that the policy ended from one that ended with the helper, which is a fault.
func (m *Machine) checkHelper() error {
	_, err := m.helper.call(request{})
	return err
}

// Run runs a command in the shell, with no input. Time spent waiting for a core doesn't count toward timeout,
// and the clock of ctx's step stands still meanwhile. If ctx ends, the command is killed and Run returns ctx's error.
func (m *Machine) Run(ctx context.Context, command string, timeout time.Duration) (result Result, _ error) {
	if strings.ContainsRune(command, 0) {
		return Result{ExitCode: 126, Notice: "The command was not run, because it holds a zero byte."}, nil
	}
	defer pauseStep(ctx, timeout)()
	err := m.use(ctx, func(ctx context.Context) error {
		share, err := acquire(ctx, commandCores, m.host.memory)
		if err != nil {
			return err
		}
		defer share.Release()
		if result, err = m.startShell(ctx, share); err != nil {
			return err
		} else if result.End != Finished {
			result = m.report(result, timeout)
			result.Notice = "The command was not run, because " + m.shell + " no longer starts."
			return nil
		}
		if result, err = m.session.run(ctx, command, timeout, share); err != nil {
			return err
		}
		if latest := m.session.latest().state; latest.script != "" {
			m.state = latest
		}
		if result.End != Finished {
			err = m.checkHelper()
		}
		if isDone(m.session.dead) && result.End != Finished {
			m.endSession()
		}
		result = m.report(result, timeout)
		return err
	})
	return result, err
}

// report adds the output and the notice to a result of the policy's shell.
func (m *Machine) report(result Result, timeout time.Duration) Result {
	if result.Output = m.output; m.session != nil {
		result.Output += m.session.takeOutput()
	}
	if result.End != Finished {
		m.notices = append(m.notices, m.describe(result.End, timeout), "The next command gets a new shell.")
	}
	if m.checkDisk() {
		m.notices = append(m.notices, fmt.Sprintf("The disk is full: it holds %s in at most %d files.",
			humanize.IBytes(uint64(m.config.Limits.DiskBytes)), m.config.Limits.Files))
	}
	result.Notice, m.output, m.notices = strings.Join(m.notices, " "), "", nil
	return result
}

func (m *Machine) describe(end End, timeout time.Duration) string {
	switch end {
	case ShellExited:
		return "The shell exited."
	case TimedOut:
		return fmt.Sprintf("The command was killed at its time limit of %s.", timeout)
	case OutOfMemory:
		return fmt.Sprintf("All processes were killed, because they used more than %s of memory.", humanize.IBytes(uint64(m.config.Limits.MemoryBytes)))
	case TooManyProcesses:
		return fmt.Sprintf("All processes were killed, because they reached the limit of %d processes and threads.", m.config.Limits.Processes)
	default:
		return ""
	}
}

// place doesn't clean the path, as ".." after a link is the kernel's to resolve.
func (m *Machine) place(name string) place {
	if !path.IsAbs(name) {
		name = strings.TrimSuffix(m.state.dir, "/") + "/" + name
	}
	return place{Path: name, HasHostFiles: m.config.Root == ""}
}

// ReadFile returns at most limit bytes of a regular file from offset on, and the file's whole size.
// A relative path starts at the shell's folder.
func (m *Machine) ReadFile(ctx context.Context, path string, offset int64, limit int) (data []byte, size int64, _ error) {
	err := m.use(ctx, func(context.Context) error {
		rep, err := m.helper.call(request{Read: &readRequest{m.place(path), max(offset, 0), limit}}, m.tree)
		data, size = rep.Data, rep.Size
		return err
	})
	return data, size, err
}

// WriteFile replaces what a regular file holds, and makes it and its folders if they are missing.
func (m *Machine) WriteFile(ctx context.Context, path string, data []byte) error {
	return m.use(ctx, func(context.Context) error {
		_, err := m.helper.call(request{Write: &writeRequest{m.place(path), data}}, m.tree)
		return err
	})
}

// Fork returns a machine with a copy of the files, and of the shell's folder, variables and functions.
// While background processes run, it returns a [Refusal] that names them.
func (m *Machine) Fork(ctx context.Context) (fork *Machine, _ error) {
	err := m.use(ctx, func(ctx context.Context) error {
		share, err := acquire(ctx, commandCores, m.host.memory)
		if err != nil {
			return err
		}
		defer share.Release()
		if err := m.checkForkable(); err != nil {
			return err
		}
		if fork, err = m.host.build(ctx, m.config, m); err != nil {
			return err
		}
		// If no shell starts, the fork's first command says so, as the original's would.
		err = fork.use(ctx, func(ctx context.Context) error {
			_, err := fork.startShell(ctx, share)
			return err
		})
		if err != nil {
			err, fork = errors.Join(err, fork.Close()), nil
		}
		return err
	})
	return fork, err
}

func (m *Machine) checkForkable() error {
	var names []string
	for _, s := range m.sessions() {
		names = append(names, s.background()...)
	}
	if len(names) > 5 {
		names = append(names[:5], fmt.Sprintf("and %d more", len(names)-5))
	}
	if len(names) > 0 {
		return &Refusal{"background processes are running, and a fork can't copy them: " + strings.Join(names, ", ")}
	} else if m.state.stale {
		return &Refusal{"the shell's variables and functions take more than " + humanize.IBytes(maxStateBytes) + ", which is too much to copy"}
	}
	return nil
}

func (m *Machine) sessions() []*session {
	if m.session == nil {
		return m.kept
	}
	return append([]*session{m.session}, m.kept...)
}

// Close kills the machine's processes and drops its files.
func (m *Machine) Close() error {
	m.release()
	<-m.gone
	return nil
}

// drop takes the turn for good.
func (m *Machine) drop() {
	defer close(m.gone)
	m.turn <- struct{}{}
	for _, s := range m.sessions() {
		s.close()
	}
	closeAll(m.tree, m.disk, m.network, m.mounts)
	m.host.memory.Add(-m.diskHeld)
}
