package hosted

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/process"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

const (
	closePatience = time.Second // for an environment's own close
	exitPatience  = time.Second // for the news of how a process has ended
	forkTimeout   = time.Minute
	maxReplyBytes = 64 << 20
	maxFaultBytes = 8 << 10
)

var errReplyTooLarge = errors.New("the environment's reply is larger than 64 MiB")

// forks spreads out a burst of new sessions and copies.
var forks = process.NewQueue("forks", 2*runtime.GOMAXPROCS(0))

// A session is the process of one session's environment.
type session struct {
	config *Config
	parent *process.Parent
	child  *process.Fork
}

// A reply is a process's answer to any request.
type reply struct {
	Refused []schema.Problem `json:"refused"` // nothing has changed
	Fault   string           `json:"fault"`   // a traceback

	Observation json.RawMessage            `json:"observation"` // or the state
	Frame       []byte                     `json:"frame"`       // a PNG
	Tool        *toolOutcome               `json:"tool"`
	Reward      string                     `json:"reward"` // as text, since it may be NaN; empty for none
	Done        bool                       `json:"done"`
	Truncated   bool                       `json:"truncated"`
	Metadata    map[string]json.RawMessage `json:"metadata"`
	Used        []string                   `json:"used"` // the options that a reset took
}

// ask sends a request and reads its reply. If ctx ends first, it kills the process.
func (s *session) ask(ctx context.Context, op string, data []byte) (r reply, err error) {
	defer context.AfterFunc(ctx, s.kill)()
	var line []byte
	if _, err = s.child.Conn.Write(append(jsonx.AppendLine(append([]byte(op), ' '), data), '\n')); err == nil {
		line, err = s.readLine(ctx)
	}
	switch {
	case errors.Is(err, errReplyTooLarge):
		s.kill()
		return r, wire.Fault(envcore.ReasonEncoding, "%v", err)
	case err != nil && (ctx.Err() != nil || errors.Is(err, net.ErrClosed)):
		return r, envcore.Fault(errors.New("the request was given up, and the environment's Python process killed"))
	case err != nil:
		defer s.kill()
		return r, envcore.Fault(errors.New("the environment's Python process " + s.ending()))
	case jsonx.Unmarshal(line, &r) != nil:
		return r, wire.Fault(envcore.ReasonEncoding, "the environment's reply is not JSON: %.200s", s.config.Conceal.Replace(string(line)))
	case r.Refused != nil:
		for i, problem := range r.Refused {
			r.Refused[i].Msg = s.config.Conceal.Replace(problem.Msg)
		}
		return r, wire.Invalid(r.Refused...)
	case r.Fault != "":
		return r, envcore.Fault(fmt.Errorf("%.*s", maxFaultBytes, s.config.Conceal.Replace(r.Fault)))
	}
	return r, nil
}

// readLine waits for a reply, and meanwhile keeps the step's clock from counting the waits for a core.
func (s *session) readLine(ctx context.Context) (line []byte, _ error) {
	clock := meter{child: s.child}
	defer clock.stop()
	_ = s.child.Conn.SetReadDeadline(time.Now().Add(minTick))
	for {
		part, err := s.child.Lines.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > maxReplyBytes:
			return nil, errReplyTooLarge
		case errors.Is(err, os.ErrDeadlineExceeded):
			_ = s.child.Conn.SetReadDeadline(clock.tick(ctx))
		case !errors.Is(err, bufio.ErrBufferFull):
			return line, err
		}
	}
}

// ending says how the process has ended, once its socket has closed.
func (s *session) ending() string {
	select {
	case status := <-s.child.Exit:
		if status.Signaled() {
			return "was killed by " + unix.SignalName(status.Signal())
		}
		return "exited with status " + strconv.Itoa(status.ExitStatus())
	case <-s.parent.Life.Done():
		return "has died with the warm parent"
	case <-time.After(exitPatience):
		return "has died"
	}
}

func (r *reply) result() driver.Result {
	res := driver.Result{Observation: r.Observation, Verdict: driver.Verdict{Done: r.Done, Truncated: r.Truncated}}
	if reward, err := strconv.ParseFloat(r.Reward, 64); err == nil {
		res.Reward = &reward
	}
	if len(r.Metadata) > 0 {
		res.Metadata = make(map[string]any, len(r.Metadata))
		for key, value := range r.Metadata {
			res.Metadata[key] = value
		}
	}
	return res
}

func (s *session) Reset(ctx context.Context, opts driver.ResetOptions) (_ driver.Result, err error) {
	if s.config.ResetWith != nil {
		if opts.JSON, err = s.config.withTask(ctx, opts.JSON); err != nil {
			return driver.Result{}, err
		}
	}
	request := jsonx.AppendString(fmt.Appendf(nil, `{"mode":%q,"seed":%d,"episode_id":`, opts.Mode, opts.Seed), opts.EpisodeID)
	if !jsonx.Absent(opts.JSON) {
		request = append(append(request, `,"options":`...), opts.JSON...)
	}
	r, err := s.ask(ctx, "reset", append(request, '}'))
	if err == nil {
		err = s.config.checkTaskTaken(r.Used)
	}
	opts.MarkRead(slices.DeleteFunc(r.Used, func(name string) bool { return s.config.ResetWith[name] != "" })...)
	return r.result(), err
}

func (s *session) Step(ctx context.Context, action any) (driver.Result, error) {
	r, err := s.ask(ctx, "step", action.([]byte))
	return r.result(), err
}

func (s *session) State(ctx context.Context) ([]byte, error) {
	r, err := s.ask(ctx, "state", nil)
	return r.Observation, err
}

// Fork refuses whenever the original can go on, so that a failed fork doesn't end its episode.
func (s *session) Fork(ctx context.Context) (driver.Instance, error) {
	if err := forks.Acquire(ctx); err != nil {
		return nil, refuse(err)
	}
	defer forks.Release()
	defer driver.Pause(ctx, forkTimeout+exitPatience)()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), forkTimeout) // a caller that leaves must not kill the original
	defer cancel()
	if r, err := s.ask(ctx, "fork", nil); r.Fault != "" {
		return nil, refuse(err)
	} else if err != nil {
		return nil, err
	}
	child, err := s.parent.Copy(ctx, s.child)
	if err != nil {
		return nil, refuse(fmt.Errorf("its process could not be copied: %w", err))
	}
	return &session{s.config, s.parent, child}, nil
}

func refuse(why error) error {
	return wire.Invalid(schema.Problem{Type: "value_error", Msg: why.Error()})
}

func (s *session) Seed(ctx context.Context, seed uint64) error {
	defer driver.Pause(ctx, forkTimeout)() // it is part of the original's fork
	_, err := s.ask(ctx, "seed", strconv.AppendUint(nil, seed, 10))
	return err
}

// Close lets the environment close itself, and then kills its process with all that it has started.
func (s *session) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_, _ = s.ask(ctx, "close", nil) // it may have died
	s.kill()
	s.child.Close()
	return nil
}

func (s *session) kill() {
	if s.child.Signal(syscall.Signal(0)) == nil { // else its number may be another's
		_ = syscall.Kill(-s.child.Pid, syscall.SIGKILL)
	}
	_ = s.child.Conn.Close()
}
