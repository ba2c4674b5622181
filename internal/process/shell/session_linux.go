//go:build amd64 || arm64

package shell

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/internal/process"
)

// How often a session's processes are sampled. The wait doubles from the first to the one that applies.
const (
	firstLook      = 10 * time.Millisecond
	busyLook       = 50 * time.Millisecond  // a command or another process runs
	backgroundLook = 200 * time.Millisecond // background processes sleep
	idleLook       = time.Second
	lookPerThread  = 200 * time.Microsecond // added, as many threads take long to read
)

// A session is one run of bubblewrap over a machine's files: a set of processes that see only each other.
type session struct {
	limits Limits
	memory *process.Budget

	input   *os.File
	pidfd   *os.File // of the first process, whose end is that of all the others
	jobDisk *os.File
	printed drain
	status  drain

	news    chan struct{} // signals a report
	samples chan sample   // holds the latest, while a command runs
	dead    chan struct{}

	// These belong to whoever has the machine's turn.
	lastID   int
	shellID  int // of the working shell, or 0
	shellPID int
	services []*session // of a job: the machine's other sessions, which it may be waiting for

	mu      sync.Mutex // guards the next two
	output  clip
	reports reports

	watching sync.Mutex // guards the rest
	gate     *os.File   // holds a byte until bubblewrap has set everything up
	procDir  *os.File   // of the first process, until procs is open
	procs    procs
	timer    *time.Timer
	interval time.Duration
	busy     bool
	held     int64 // of the budget
	excess   End   // the limit for which all was killed, if any
	fault    error // or else the failure for which it was
	closed   bool
}

// spawn starts a session, which has no working shell yet. It fills in what req has from the machine.
func (m *Machine) spawn(req spawnRequest, env []string) (*session, error) {
	input, farInput, inputErr := newPipe(true)
	status, farStatus, statusErr := newPipe(false)
	printed, farPrinted, printedErr := newPipe(false)
	gate, farGate, gateErr := newPipe(true)
	defer closeAll(farInput, farStatus, farPrinted, farGate)
	s := &session{
		limits: m.config.Limits, memory: m.host.memory, input: input, gate: gate, output: clip{limit: m.config.Limits.OutputBytes},
		news: make(chan struct{}, 1), samples: make(chan sample, 1), dead: make(chan struct{}),
	}
	s.printed = drain{pipe: printed, mu: &s.mu, add: s.output.add}
	s.status = drain{pipe: status, mu: &s.mu, add: func(p []byte) {
		if s.reports.add(p) {
			replace(s.news, struct{}{})
		}
	}}
	var rep reply
	err := errors.Join(inputErr, statusErr, printedErr, gateErr)
	if err == nil {
		req.Bwrap, req.Args, req.Network, req.Limits = m.host.bwrap, command(m.shell, env), m.config.Network, s.limits
		rep, err = m.helper.call(request{Spawn: &req}, m.mounts, m.network, farInput, farStatus, farPrinted, farGate)
	}
	if err != nil {
		defer closeAll(input, status, printed, gate)
		return nil, s.explain(err)
	}
	s.pidfd, s.procDir, s.jobDisk = rep.files[0], rep.files[1], rep.files[2]
	_, _ = gate.Write([]byte{0}) // farGate is still open, so it can't fail
	s.watching.Lock()
	defer s.watching.Unlock()
	s.interval, s.timer = busyLook, time.AfterFunc(busyLook, s.look)
	if req.Policy {
		go m.guardLinks(rep.files[3])
	}
	go s.printed.run()
	go s.status.run()
	go s.awaitDeath()
	return s, nil
}

// replace puts a value into a channel of size 1 that has one sender.
func replace[T any](c chan T, value T) {
	select {
	case <-c:
	default:
	}
	c <- value
}

// explain adds what bubblewrap has printed.
func (s *session) explain(err error) error {
	if text := strings.TrimSpace(s.takeOutput()); text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}

func (s *session) takeOutput() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printed.flush()
	return s.output.take()
}

func (s *session) latest() reports {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.flush()
	return s.reports
}

func (s *session) awaitDeath() {
	defer close(s.dead)
	if raw, err := s.pidfd.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool { return poll(fd) != 0 }) // the file stays open until this returns
	}
}

// kill ends all of the session's processes. It doesn't wait.
func (s *session) kill() {
	control(s.pidfd, func(fd int) { _ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) }) // they may have ended
}

// processes reports false until bubblewrap has finished setting up. What it returns may be used until close.
func (s *session) processes() (_ procs, ok bool) {
	s.watching.Lock()
	defer s.watching.Unlock()
	ok = s.openProcs()
	return s.procs, ok
}

func (s *session) openProcs() bool {
	if s.closed || s.procs.dir != nil || unread(s.gate) > 0 {
		return !s.closed && s.procs.dir != nil
	}
	dir, err := openAt(fd(s.procDir), "root/proc", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW)
	if err != nil { // what can't be watched can't be limited
		if s.kill(); isShortage(err) {
			s.fault = err
		}
		return false
	}
	// Until bubblewrap has changed its root, that path leads to the processes of all machines.
	var outer, inner unix.Stat_t
	if unix.Fstat(fd(s.procDir), &outer) != nil || unix.Fstat(fd(dir), &inner) != nil || outer.Dev == inner.Dev {
		closeAll(dir)
		return false
	}
	closeAll(s.gate, s.procDir)
	s.procs.dir = dir
	return true
}

// setBusy says whether a command runs.
func (s *session) setBusy(busy bool) {
	s.watching.Lock()
	defer s.watching.Unlock()
	if s.busy = busy; busy {
		s.interval = firstLook
		s.timer.Reset(s.interval)
	}
	select {
	case <-s.samples:
	default:
	}
}

// look samples the processes, kills them all if they are over a limit, and sets the time of the next look.
func (s *session) look() {
	s.watching.Lock()
	defer s.watching.Unlock()
	if s.closed {
		return
	}
	longest, now := busyLook, sample{}
	if s.openProcs() {
		now = s.procs.sample(s.limits.MemoryBytes)
		if replace(s.samples, now); !s.busy && now.runnable == 0 {
			if longest = backgroundLook; now.threads <= 2 {
				longest = idleLook
			}
		}
	}
	s.memory.Add(now.memory - s.held)
	if s.held = now.memory; now.memory > s.limits.MemoryBytes {
		s.excess = OutOfMemory
		s.kill()
	} else if now.threads >= s.limits.Processes {
		s.excess = TooManyProcesses
		s.kill()
	}
	s.interval = min(2*s.interval, longest)
	s.timer.Reset(s.interval + time.Duration(now.threads)*lookPerThread)
}

// cause says why a session has died. An error means that the machine's code had no part in it.
func (s *session) cause() (End, error) {
	s.watching.Lock()
	defer s.watching.Unlock()
	if unread(s.gate) > 0 {
		return 0, s.explain(errors.New("bubblewrap failed"))
	}
	return max(s.excess, ShellExited), s.fault
}

// close returns once the processes have gone.
func (s *session) close() {
	s.kill()
	<-s.dead
	s.watching.Lock()
	defer s.watching.Unlock()
	s.timer.Stop()
	s.memory.Add(-s.held)
	s.closed, s.held = true, 0
	closeAll(s.input, s.pidfd, s.jobDisk, s.printed.pipe, s.status.pipe, s.gate, s.procDir, s.procs.dir)
}

func isDone(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
