package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
)

// An episode is the record of a first play, from which replay scripts are built.
type episode struct {
	reset         line
	steps         []line // those that were refused are marked as bad
	failedToStart bool
}

// explore plays the nth episode, choosing each action by the last observation.
func (c *checker) explore(ctx context.Context, n int) (episode, error) {
	p := c.newPlayer("")
	played, err := p.play(ctx, n)
	p.close() // shrinking may need the server's only session
	c.examine(ctx, &p.trace)
	return played, err
}

func (p *player) play(ctx context.Context, n int) (episode, error) {
	played := episode{reset: p.resetLine()}
	last, err := p.send(ctx, played.reset)
	if e, ok := errors.AsType[*envcore.Error](last.err); ok && e.Code == envcore.CodeValidation {
		p.trace = trace{} // it needs options, which is no finding
		return played, fmt.Errorf("the reset was refused: %w", e)
	}
	if played.failedToStart = last.err != nil; err != nil || played.failedToStart {
		return played, err
	}
	policy := p.newPolicy(n)
	limit := episodeSteps
	if n == 0 {
		limit = longSteps
	}
	var action json.RawMessage
	for i := 0; ; i++ {
		if state, err := p.send(ctx, stateLine); err != nil || state.fatal() {
			return played, err
		}
		if last.Done || i == limit+len(p.examples) {
			break
		}
		action = policy.next(last.result)
		r, err := p.send(ctx, stepLine(action))
		if err != nil || r.fatal() {
			return played, err
		}
		played.steps = append(played.steps, line{Request: stepLine(action).Request, bad: r.refused()})
		if r.err == nil {
			last = r
		}
	}
	if !last.Done { // a long episode is worth replaying only for its end
		played.steps = played.steps[:episodeSteps+len(p.examples)]
		return played, nil
	}
	// The move that ended the episode is the likeliest to be paid again.
	for _, late := range []json.RawMessage{action, policy.next(last.result), policy.next(last.result)} {
		if late == nil {
			continue
		}
		if r, err := p.send(ctx, stepLine(late)); err != nil || r.fatal() {
			return played, err
		}
	}
	return played, nil
}
