package envcore

import (
	"context"
	"errors"
	"math"

	"github.com/gymd-dev/gymd/internal/engine"
)

func init() {
	engine.Truncate = func(ctx context.Context, s engine.Session, reason string) (engine.Ending, error) {
		return s.(*session).truncate(ctx, reason)
	}
}

func (s *session) truncate(ctx context.Context, reason string) (engine.Ending, error) {
	replies := make(chan error, 1)
	c, err := s.begin(ctx, &request{Request: engine.Request{Abandoned: func(err error) { replies <- err }}})
	if err != nil {
		return engine.Ending{}, err
	}
	var ending engine.Ending
	go func() {
		var err error = fault(ReasonPanic, "the rubric called runtime.Goexit") // unless it returns
		defer func() {
			if r := recover(); r != nil {
				err = s.panicked(r)
			}
			if err = c.finish(new(engine.Outcome), err); !errors.Is(err, engine.ErrAbandoned) {
				replies <- err
			}
		}()
		ending, err = c.truncate(reason)
	}()
	if err := <-replies; err != nil {
		return engine.Ending{}, err
	}
	return ending, nil
}

// truncate pays the difference between the last step's score as an ending and as an ordinary
// step. So final parts score, and parts for each step are not paid twice.
func (c *call) truncate(reason string) (engine.Ending, error) {
	if err := c.makeEpisode(); err != nil {
		return engine.Ending{}, err
	}
	e := &c.episode
	ending := engine.Ending{Parts: map[string]float64{}}
	if c.session.kind.spec.Rubric != nil && c.session.mode == Simulation {
		steps := e.transcript
		if len(steps) == 0 { // a rubric may rely on a last step
			steps = []Step{{Action: []byte("{}"), Output: "{}"}}
		}
		if err := c.addScore(&ending, -1, &Transcript{Task: e.task, Steps: steps}); err != nil {
			return engine.Ending{}, err
		}
		if err := c.addScore(&ending, 1, &Transcript{Task: e.task, Steps: steps, Done: true, Truncated: true, EndReason: reason}); err != nil {
			return engine.Ending{}, err
		}
	}
	e.total += ending.Reward
	e.done, e.truncated, e.endReason = true, true, reason
	c.instance.interpreters.close()
	return ending, nil
}

// makeEpisode makes sure that there is an episode to end.
func (c *call) makeEpisode() error {
	if c.instance == nil {
		if err := c.makeInstance(); err != nil {
			return err
		}
	}
	return c.admitStep()
}

func (c *call) addScore(ending *engine.Ending, sign float64, t *Transcript) error {
	s, err := c.session.kind.spec.Rubric.Score(c, t)
	if err != nil {
		return asFault(err)
	}
	said := c.takeEffects()
	ending.Reward += sign * said.reward
	ending.Rewarded = ending.Rewarded || said.rewarded || s != nil
	if s != nil {
		ending.Reward += sign * s.Value
		for name, part := range s.Parts {
			if math.IsNaN(part) || math.IsInf(part, 0) {
				return fault(ReasonBadReward, "the reward's part %q is %v: it must be finite", name, part)
			}
			ending.Parts[name] += sign * part
		}
	}
	if total := c.episode.total + ending.Reward; math.IsNaN(total) || math.IsInf(total, 0) {
		return fault(ReasonBadReward, "the episode's total is %v: it must be finite", total)
	}
	return nil
}
