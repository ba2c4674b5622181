package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

type (
	object = map[string]any
	result = envcore.Result[object]
)

// A line is a request in a script.
type line struct {
	Request
	pair int  // the two lines that share a number other than 0 must get the same reply
	bad  bool // the action is wrong on purpose
}

// A script is a list of requests to new sessions. check names the check that fails if a pair's replies differ.
type script struct {
	check string
	lines []line
}

// A reply holds a result or an error. A state is held as the result's observation.
type reply struct {
	result
	err error
}

// A trace is a script as far as it ran, with a reply for each line.
type trace struct {
	script
	replies []reply
}

func (c *checker) resetLine() line {
	options := object{"seed": c.rand.Uint64N(seedLimit)}
	maps.Copy(options, c.opts.Reset)
	return line{Request: Request{1, wire.TypeReset, encode(options)}}
}

func stepLine(action json.RawMessage) line { return line{Request: Request{1, wire.TypeStep, action}} }

func badLine(action json.RawMessage) line {
	return line{Request: stepLine(action).Request, bad: true}
}

var (
	stateLine = line{Request: Request{Session: 1, Type: wire.TypeState}}
	closeLine = line{Request: Request{Session: 1, Type: wire.TypeClose}}
	listLine  = stepLine(encode(envcore.ListToolsAction{}))
)

func (l line) in(session int) line {
	l.Session = session
	return l
}

// fields returns the members of an action, or none if it is not an object.
func (l line) fields() (fields object) {
	_ = json.Unmarshal(l.Data, &fields)
	return fields
}

// tool returns the name of the tool that the line calls, if any.
func (l line) tool() string {
	name, _ := l.fields()["tool_name"].(string)
	return name
}

func (l line) listsTools() bool { return l.Type == wire.TypeStep && l.fields()["type"] == "list_tools" }

// encode is for values that were read from JSON or built of its types, and so can't fail.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// refused reports an error that leaves the episode as it was. OpenEnv has no faults, and
// refuses a move with the same EXECUTION_ERROR that any other exception gets.
func (r reply) refused() bool {
	e, ok := errors.AsType[*envcore.Error](r.err)
	return ok && !e.Fault && e.Code != envcore.CodeFactory && e.Code != envcore.CodeSession
}

// fatal reports a fault, a lost connection or a reply that could not be read.
func (r reply) fatal() bool { return r.err != nil && !r.refused() }

// toolFailed reports the observation of a failed tool call.
func (r reply) toolFailed() bool {
	result, _ := r.Observation["result"].(object)
	return r.Observation["tool_name"] != nil && (r.Observation["error"] != nil || result["is_error"] == true)
}

func isFull(err error) bool {
	e, ok := errors.AsType[*envcore.Error](err)
	return ok && e.Code == envcore.CodeCapacity
}

// A player sends lines to sessions of its own, and keeps their trace.
type player struct {
	*checker
	trace    trace
	sessions map[int]Session
}

func (c *checker) newPlayer(check string) *player {
	return &player{checker: c, trace: trace{script: script{check: check}}, sessions: map[int]Session{}}
}

// run plays a script to its end, or to the first fatal reply.
func (c *checker) run(ctx context.Context, s script) (*trace, error) {
	p := c.newPlayer(s.check)
	defer p.close()
	for _, l := range s.lines {
		r, err := p.send(ctx, l)
		if err != nil {
			return nil, err
		} else if r.fatal() {
			break
		}
	}
	return &p.trace, nil
}

// send returns an error only for what is not the environment's doing.
func (p *player) send(ctx context.Context, l line) (r reply, err error) {
	timeout := p.opts.Timeout / 4
	request, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	session := p.sessions[l.Session]
	if session == nil {
		if session, err = p.target.Open(request); err != nil {
			return r, fmt.Errorf("opening a session: %w", err)
		}
		p.sessions[l.Session] = session
	}
	switch l.Type {
	case wire.TypeReset:
		r.result, r.err = session.Reset(request, l.Data)
	case wire.TypeStep:
		r.result, r.err = session.Step(request, l.Data)
	case wire.TypeState:
		r.Observation, r.err = session.State(request)
	case wire.TypeClose:
		r.err = session.Close()
		delete(p.sessions, l.Session)
	}
	switch {
	case expired(ctx) != nil:
		return r, expired(ctx)
	case isFull(r.err):
		return r, fmt.Errorf("opening a session: %w", r.err)
	case r.err != nil && expired(request) != nil:
		r.err = fmt.Errorf("no reply in %v", timeout)
	}
	p.trace.lines, p.trace.replies = append(p.trace.lines, l), append(p.trace.replies, r)
	return r, nil
}

func (p *player) close() {
	for _, session := range p.sessions {
		_ = session.Close() // a script's own close request reports such an error
	}
	clear(p.sessions)
}

// reproduction returns the requests up to the one at index last.
func (t *trace) reproduction(last int) (requests []Request) {
	for _, l := range t.lines[:last+1] {
		requests = append(requests, l.Request)
	}
	return requests
}
