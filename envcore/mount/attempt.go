package mount

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// A request is one call of a server's tool.
type request struct {
	engine.Caller
	tool       string
	arguments  []byte
	limit      time.Duration
	needsState bool // the environment makes it, and relies on what the episode has done so far
}

// An overrun is a call that ran out of time or crashed its upstream, after which the episode has one that works.
type overrun struct {
	cause    error // errLate, or how the command ended
	replaced bool
}

func (o *overrun) Error() string { return o.cause.Error() }

var (
	errLate      = errors.New("no answer in time")
	errUnsettled = errors.New("another call may be to blame")
)

// alone is all the turns of a shared server.
const alone = math.MaxInt64

// call makes a request. On a shared upstream, one that fails beside others is made again with no
// other under way, and on a fresh upstream if an earlier call may have left this one stuck.
func (b *binding) call(ctx context.Context, r request) (res *mcp.CallToolResult, up *upstream, err error) {
	s := b.server
	if !s.Shared {
		return b.attempt(ctx, r)
	}
	for _, turns := range []int64{1, alone, alone} {
		if err := s.turns.Acquire(ctx, turns); err != nil {
			return nil, nil, err
		}
		res, up, err = b.attempt(ctx, r)
		if s.turns.Release(turns); !errors.Is(err, errUnsettled) {
			break
		}
	}
	return res, up, err
}

// attempt sends a request once. The upstream is nil if the episode has none that works.
func (b *binding) attempt(ctx context.Context, r request) (*mcp.CallToolResult, *upstream, error) {
	s := b.server
	f := s.traffic.join()
	defer s.traffic.leave(f)
	up, callCtx, err := b.connected(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	wasAlive, arguments := !up.conn.Ended(), bytes.Clone(r.arguments) // a write that is stuck outlives the step
	running, cancel := context.WithCancel(callCtx)
	defer cancel()
	var res *mcp.CallToolResult
	var callErr error
	done := make(chan struct{})
	go func() {
		defer close(done)
		res, callErr = up.conn.Call(running, r.tool, arguments)
	}()

	finished, spent := up.timedWait(ctx, done, r.limit)
	if !f.crowded.Load() { // or else it may have waited behind others
		r.Charge(spent)
		spent = 0
	}
	if finished || s.outwaitOthers(callCtx, up, f, done, r.limit) {
		if err = callErr; err == nil || mcpconn.Answer(err) != nil || errors.Is(err, mcpconn.ErrTooLarge) {
			f.answered.Store(true)
			up.leftovers.answered(r.tool)
			return res, up, err
		}
	} else {
		err = errLate
	}
	cancel()
	switch late := errors.Is(err, errLate); {
	case ctx.Err() != nil:
		up.abandon(b)
		return nil, up, ctx.Err()
	case late && s.Shared && s.URL == "" && !f.crowded.Load() && up.leftovers.mayBlock(b, r.tool):
		s.discard(up, fmt.Errorf("%q has not answered since another episode's call was given up", r.tool))
		return nil, up, errUnsettled
	case late:
		if up.abandon(b); !up.answers(callCtx, s.patience()) && ctx.Err() == nil {
			s.discard(up, fmt.Errorf("it has not answered since a call of %q ran out of time", r.tool))
		}
	case wasAlive && up.conn.Crashed(), s.Shared && s.URL == "" && up.conn.Ended() && f.crowded.Load():
		s.discard(up, fmt.Errorf("it ended in a call of %q: %w", r.tool, err))
	case !up.discarded.Load():
		return nil, up, err
	}
	if s.Shared && f.crowded.Load() {
		return nil, up, errUnsettled
	}
	if !r.Acting {
		return nil, up, err
	}
	r.Charge(spent) // the overrun is its own
	r.needsState = false
	next, _, startErr := b.connected(ctx, r)
	if startErr != nil {
		return nil, up, fmt.Errorf("%w, and it could not be replaced: %w", err, startErr)
	}
	return nil, up, &overrun{cause: err, replaced: next != up}
}
