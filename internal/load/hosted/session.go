package hosted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/process"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

// closePatience is how long an environment's own close may take.
const closePatience = time.Second

// A session is the process of one session's environment.
type session struct{ child *process.Fork }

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
	_ = s.child.Conn.SetDeadline(time.Time{})
	var line []byte
	if _, err = s.child.Conn.Write(append(jsonx.AppendLine(append([]byte(op), ' '), data), '\n')); err == nil {
		line, err = s.child.Lines.ReadBytes('\n')
	}
	switch {
	case err != nil:
		return r, envcore.Fault(errors.New("the environment's Python process has died"))
	case jsonx.Unmarshal(line, &r) != nil:
		return r, &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonEncoding, Fault: true, Message: fmt.Sprintf("the environment's reply is not JSON: %.200s", line)}
	case r.Refused != nil:
		return r, wire.Invalid(r.Refused...)
	case r.Fault != "":
		return r, envcore.Fault(errors.New(r.Fault))
	}
	return r, nil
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

func (s *session) Reset(ctx context.Context, opts driver.ResetOptions) (driver.Result, error) {
	request := jsonx.AppendString(fmt.Appendf(nil, `{"seed":%d,"episode_id":`, opts.Seed), opts.EpisodeID)
	if !jsonx.Absent(opts.JSON) {
		request = append(append(request, `,"options":`...), opts.JSON...)
	}
	r, err := s.ask(ctx, "reset", append(request, '}'))
	opts.MarkRead(r.Used...)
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

func (s *session) Fork(ctx context.Context) (driver.Instance, error) {
	if _, err := s.ask(ctx, "fork", nil); err != nil { // it refuses, or waits for the copy's socket
		return nil, err
	}
	child, err := s.child.Fork(ctx)
	if err != nil {
		return nil, err
	}
	return &session{child}, nil
}

func (s *session) Seed(ctx context.Context, seed uint64) error {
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
