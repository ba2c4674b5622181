package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/process"
)

// How often a running program is checked: at first, and close to its time limit.
const (
	checkInterval   = 50 * time.Millisecond
	closingInterval = 4 * time.Millisecond
)

// cores bounds how many programs compute at once, in all sandboxes. The kernel
// alone would share the machine by process, and so leave the server next to nothing among many loops.
// A program holds none while it waits for anything else, so programs that call each other can't deadlock.
var cores = process.NewQueue("cores", runtime.GOMAXPROCS(0))

// A program that has computed for a time goes behind all that arrives within handicap times as long.
const handicap = 100

// A message comes from the runner, or from code that imitates it. See python/gymd_runner.py.
type message struct {
	Tool      *string `json:"tool"`
	Call      int     `json:"call"` // the reply repeats it, since the code may have stopped waiting
	Arguments string  `json:"arguments"`

	ExitCode    *int   `json:"exit_code"`
	Error       string `json:"error"`
	Report      string `json:"report"`
	SyntaxError bool   `json:"syntax_error"`
	Result      string `json:"result"`
}

// A run is one program's time in a process. It checks the limits whenever it would block.
type run struct {
	*child
	share      process.Share
	ctx        context.Context
	config     Config
	resumeStep func() // starts the step's clock again, which load would run down
	usedBefore time.Duration
	unsent     int // how much of a message was still to be written at the last check
	nextCheck  time.Time
	began      time.Time
	finished   bool
	overLimit  bool // on files
}

func (r *run) start(p *child) {
	r.child, r.usedBefore, r.began = p, p.clock.used(), time.Now()
	p.clock.resume()
	r.schedule(min(max(checkInterval-p.clock.elapsed, time.Millisecond), r.config.Timeout))
	_ = p.Signal(syscall.SIGCONT) // a process that is gone shows when its socket is next used
}

func (r *run) schedule(wait time.Duration) {
	r.nextCheck = time.Now().Add(wait)
	_ = r.Conn.SetDeadline(r.nextCheck)
}

// execute sends the request and serves tool calls until the program's last message.
func (r *run) execute(next []byte, call func(string, json.RawMessage) (json.RawMessage, error)) (message, error) {
	if err := r.awaitDisk(); err != nil {
		return message{}, err
	}
	for {
		var m message
		line, err := r.exchange(next)
		if err != nil {
			return m, err
		}
		if jsonx.Screen(line) != nil || jsonx.Unmarshal(line, &m) != nil || (m.ExitCode == nil && (m.Tool == nil || call == nil)) {
			return m, violationf("The code wrote to the sandbox's own channel, and was stopped.")
		}
		if m.ExitCode != nil {
			return m, nil
		}
		r.clock.pause()
		r.share.ReleaseCore()
		arguments := resultValue(m.Arguments)
		r.resumeStep()
		value, err := call(*m.Tool, arguments)
		r.resumeStep = driver.StopClock(r.ctx)
		r.clock.resume()
		key := "value"
		if refused, ok := errors.AsType[*envcore.ToolError](err); ok {
			key = "error"
			value, _ = jsonx.Marshal(refused) // only strings
		} else if err != nil {
			return m, err
		}
		next = append(jsonx.AppendLine(fmt.Appendf(nil, `{"call":%d,%q:`, m.Call, key), value), "}\n"...)
	}
}

// exchange writes a line and reads one.
func (r *run) exchange(out []byte) (line []byte, err error) {
	for {
		if len(out) > 0 {
			var n int
			n, err = r.Conn.Write(out)
			if out = out[n:]; n > 0 {
				r.unsent = 0
			}
		} else {
			var part []byte
			part, err = r.Lines.ReadSlice('\n')
			if line = append(line, part...); len(line) > maxMessageBytes {
				return nil, violationf("The code flooded the sandbox's own channel, and was stopped.")
			} else if err == nil {
				return line, nil
			}
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			if err := r.check(len(out)); err != nil {
				return nil, err
			}
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, r.awaitExit()
		}
	}
}

// awaitExit finds out why the channel closed, and who is to blame.
func (r *run) awaitExit() error {
	for {
		select {
		case status := <-r.Exit:
			return exitError(status)
		case <-r.parent.Life.Done():
			return failure("the sandbox's parent process has died")
		case <-time.After(time.Until(r.nextCheck)): // the code may only have closed its end
			if err := r.check(0); err != nil {
				return err
			}
		}
	}
}

// exitError is a violation if the code ended its own process, and otherwise a fault.
func exitError(status syscall.WaitStatus) error {
	switch {
	case !status.Signaled():
		return &violation{"The Python process exited before the code was done.", status.ExitStatus()}
	case status.Signal() == syscall.SIGKILL: // seccomp keeps code from sending it
		return failure("the sandbox's process was killed from outside, perhaps for lack of memory")
	}
	return &violation{"The Python process crashed with " + unix.SignalName(status.Signal()) + ".", 128 + int(status.Signal())}
}

// check applies the limits. unsent is how much of a message the process has yet to get.
func (r *run) check(unsent int) error {
	if err := r.ctx.Err(); err != nil {
		return interruption(err)
	}
	ignoresMessage := unsent > 0 && unsent == r.unsent
	r.clock.endInterval(func() bool { return !ignoresMessage && (unsent > 0 || r.hasWritten()) })
	if r.unsent = unsent; r.used() >= r.config.Timeout {
		return violationf("TimeoutError: the code ran for more than %v, and was stopped.", r.config.Timeout)
	}
	err := r.checkResources()
	if err == nil {
		err = r.takeTurns()
	}
	r.schedule(min(checkInterval, max(r.config.Timeout-r.used(), closingInterval)))
	return err
}

// takeTurns stops a process that is computing until it is its turn. One that
// sleeps needs no core, and is left alone, as its sleep would pass uncharged.
func (r *run) takeTurns() error {
	if !r.clock.latest.runnable {
		r.share.ReleaseCore()
	} else if !r.share.MayGoOn(r.ctx) {
		defer r.suspend()()
		return interruption(r.share.Acquire(r.ctx, handicap*(r.clock.latest.cpu-r.cpuBeforeStep)))
	}
	return nil
}

// suspend stops the process and its clock, just after a check.
func (r *run) suspend() (resume func()) {
	_ = r.Signal(syscall.SIGSTOP)
	return func() {
		if !r.finished {
			_ = r.Signal(syscall.SIGCONT)
			r.clock.resume()
		}
	}
}

// hasWritten reports whether something from the process is waiting to be read.
func (r *run) hasWritten() (waiting bool) {
	if raw, err := r.Conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			n, _, _ := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			waiting = n > 0
		})
	}
	return waiting || r.Lines.Buffered() > 0
}

func (r *run) used() time.Duration { return r.clock.used() - r.usedBefore }

// stop pauses the process after its last message, and checks what it has left behind.
func (r *run) stop() error {
	_ = r.Signal(syscall.SIGSTOP)
	r.finished = true
	r.share.ReleaseCore()
	r.clock.pause()
	r.clock.look()
	return r.checkResources()
}

func (r *run) checkResources() error {
	r.hold(processBytes + max(r.clock.latest.resident-r.inherited, 0))
	if r.clock.latest.threads > maxThreads {
		return violationf("The code started more than %d threads, and was stopped.", maxThreads)
	}
	return r.checkScratch()
}
