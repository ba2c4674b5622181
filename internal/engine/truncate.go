package engine

import (
	"cmp"
	"context"
	"sync"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

// endStopped is a truncation's end reason unless the trainer gives one. A rubric sees no other,
// or a trainer's word that happens to be the environment's own, such as "finished", would be paid for.
const endStopped = "stopped"

var truncateOptionsDecoder = schema.MustDecoder[wire.TruncateRequest]()

func parseTruncateReason(data []byte) (string, error) {
	var opts wire.TruncateRequest
	if problems := truncateOptionsDecoder.Decode(data, &opts, nil); problems != nil {
		return "", wire.Invalid(problems...)
	}
	if opts.Reason == "fault" {
		return "", envcore.Invalid("reason", `"fault" is kept for episodes that have one`)
	}
	return cmp.Or(opts.Reason, endStopped), nil
}

// truncate ends the episode where its policy has stopped. It is not a step.
func (c *call) truncate(data []byte) (Outcome, error) {
	reason, err := parseTruncateReason(data)
	if err == nil {
		err = c.startDefaultEpisode()
	}
	if err != nil {
		return Outcome{}, err
	}
	e := &c.episode
	if e.done {
		return Outcome{}, e.overError()
	}
	if err := c.requireReset(); err != nil {
		return Outcome{}, err
	} else if c.taskIsUnseen() {
		return Outcome{}, c.dropUnseenTask()
	}
	var added effects
	if c.callsRubric() {
		if added, err = c.scoreEnding(); err != nil {
			return Outcome{}, err
		}
	}
	verdict := driver.Verdict{Done: true, Truncated: true, EndReason: reason, Metadata: added.metadata}
	if added.rewarded {
		verdict.Reward = &added.reward
	}
	out := Outcome{encoded: []byte("{}")}
	if err := c.tally(&out, verdict); err != nil {
		return Outcome{}, err
	}
	err = c.accept(&out, func() journal.Entry { return journal.Entry{Kind: journal.Truncate, Request: appendObject(nil, data)} })
	return out, err
}

// scoreEnding returns what the environment and its rubric pay for an ending in this place.
func (c *call) scoreEnding() (added effects, err error) {
	if scorer, ok := c.instance.Instance.(driver.TruncationScorer); ok {
		reward, err := scorer.ScoreTruncation(c.context())
		if err != nil {
			return added, asFault(err)
		} else if reward != nil {
			c.context().Reward(*reward)
		}
	}
	own := c.takeEffects()
	if !c.session.hasRubric() {
		return own, nil
	}

	// The rubric scores the last step twice, as an ordinary step and as the end, and pays the difference.
	// So final parts score, and a part for each step, which runs only the first time, cancels out.
	ctx := context.WithValue(c.context(), driver.MemoKey{}, c.newMemo())
	t := envcore.Transcript{Task: c.episode.currentTask(), Steps: c.episode.transcript}
	if len(t.Steps) == 0 { // a rubric may rely on a last step
		t.Steps = []envcore.Step{{Action: []byte("{}"), Output: "{}"}}
	}
	ordinary, ordinaryParts, err := c.askRubric(ctx, t)
	if err != nil {
		return added, err
	}
	t.Done, t.Truncated, t.EndReason = true, true, endStopped
	added, parts, err := c.askRubric(ctx, t)
	if err != nil {
		return added, err
	}
	added.reward = added.reward - ordinary.reward + own.reward
	added.rewarded = added.rewarded || own.rewarded || ordinary.reward != 0
	for key, value := range own.metadata {
		added.setMetadata(key, value)
	}
	if parts == nil {
		parts = map[string]float64{}
	}
	for name, part := range ordinaryParts {
		parts[name] -= part
	}
	if len(parts) > 0 {
		c.showParts(added.setMetadata, parts)
	}
	return added, nil
}

func (c *call) newMemo() driver.Memo {
	type paid struct{ value, throughContext float64 }
	var seen sync.Map
	said := func() (reward float64) {
		c.affect(func(e *effects) { reward = e.reward })
		return reward
	}
	return func(part any, score func() (float64, error)) (float64, error) {
		if first, ok := seen.Load(part); ok {
			c.affect(func(e *effects) { e.reward += first.(paid).throughContext })
			return first.(paid).value, nil
		}
		before := said()
		value, err := score()
		seen.Store(part, paid{value, said() - before})
		return value, err
	}
}
