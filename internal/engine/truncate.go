package engine

import (
	"cmp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

// endStopped is a truncation's end reason unless the trainer gives one. A rubric sees no other,
// or a trainer's word that happens to be the environment's own, such as "finished", would be paid for.
const endStopped = "stopped"

type truncateOptions struct {
	Reason string `json:"reason,omitempty" validate:"max=64"`
}

var truncateOptionsDecoder = schema.MustDecoder[truncateOptions]()

func parseTruncateReason(data []byte) (string, error) {
	var opts truncateOptions
	if !jsonx.Absent(data) {
		if problems := truncateOptionsDecoder.Decode(data, &opts, nil); problems != nil {
			return "", wire.Invalid(problems...)
		}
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
	var added effects
	if c.session.hasRubric() && c.callsRubric() {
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

// scoreEnding scores the last step as one that met the step limit, and takes off what
// the rubric has paid for it. So final parts score, and the others are paid once.
func (c *call) scoreEnding() (effects, error) {
	steps, paid := c.episode.transcript, c.episode.lastScore
	if len(steps) == 0 { // a rubric may rely on a last step, but this one must earn nothing
		steps = []envcore.Step{{Action: []byte("{}"), Output: "{}"}}
		said, parts, err := c.askRubric(&envcore.Transcript{Task: c.episode.currentTask(), Steps: steps})
		if err != nil {
			return effects{}, err
		}
		paid = journal.Score{Value: said.reward, Parts: parts}
	}
	added, parts, err := c.askRubric(&envcore.Transcript{Task: c.episode.currentTask(), Steps: steps, Done: true, Truncated: true, EndReason: endStopped})
	if err != nil {
		return effects{}, err
	}
	added.reward, added.rewarded = added.reward-paid.Value, added.rewarded || paid.Value != 0
	if parts == nil {
		parts = map[string]float64{}
	}
	for name, part := range paid.Parts {
		parts[name] -= part
	}
	if len(parts) > 0 {
		added.setMetadata(metaParts, parts)
	}
	return added, nil
}
