package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

var (
	errRanPython       = errors.New("the episode has run Python, whose hidden state can't be shown to be the same")
	errNotReplayable   = errors.New("replaying repeats side effects, and the environment's Spec doesn't say Replayable (for a Python environment, --replayable)")
	errForwardsHeaders = errors.New("a mounted server gets the caller's headers, which are not kept for a replay")
)

// Restore rebuilds a recorded episode in a new session, by replaying it. It calls no rubric:
// the recorded rewards stand. The error says why the result would not be the same episode.
func (s *Session) Restore(ctx context.Context, entries []journal.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	switch last := entries[len(entries)-1]; {
	case last.Kind == journal.Fault: // there is no state to rebuild
		s.restoreFault(entries)
		return nil
	case last.RanPython:
		return errRanPython
	case !s.spec.Replayable:
		return errNotReplayable
	case s.kind.ForwardedHeaders != nil:
		return errForwardsHeaders
	}
	for i := range entries {
		if err := s.replay(ctx, &entries[i]); err != nil {
			return fmt.Errorf("replaying up to step %d: %w", entries[i].StepCount, err)
		}
	}
	return nil
}

type rescoringKey struct{}

// rescoring reports whether the call is part of a Rerun.
func (c *call) rescoring() bool { return c.parent.Value(rescoringKey{}) != nil }

// Rerun replays a recorded episode that has no fault in a new session, and returns nil if each
// observation, reward and done is the same. Unlike Restore it calls the rubric and runs Python,
// and leaves it to the caller whether side effects may be repeated. The error is that of ctx.
func (s *Session) Rerun(ctx context.Context, entries []journal.Entry) (*Difference, error) {
	ctx = context.WithValue(ctx, rescoringKey{}, true)
	for i := range entries {
		if err := s.replay(ctx, &entries[i]); err != nil {
			return &Difference{Step: entries[i].StepCount, What: describeDifference(err)}, ctx.Err()
		}
	}
	return nil, nil
}

func describeDifference(err error) string {
	if e, ok := errors.AsType[*envcore.Error](err); ok && e.Reason == envcore.ReasonNotForkable { // from verify
		return e.Message
	}
	return "it now fails: " + err.Error()
}

func (s *Session) restoreFault(entries []journal.Entry) {
	last := entries[len(entries)-1]
	e := episode{started: true, done: true, endReason: "fault", instanceLost: true, steps: last.StepCount, fault: new(envcore.Error)}
	_ = jsonx.Unmarshal(last.Observation, e.fault) // it is a fault, whatever it says
	for _, entry := range entries {
		if entry.EpisodeID != "" {
			e.id = entry.EpisodeID
		}
		if entry.Kind == journal.Reset && entry.Seed != nil {
			e.seed = *entry.Seed
		} else if entry.Kind == journal.Step {
			e.log.seen++
			e.log.add(&request{Request: Request{Op: OpStep, Data: entry.Request}}, outcomeOf(&entry))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.episode = e
}

func (s *Session) replay(ctx context.Context, entry *journal.Entry) error {
	req := request{Request: Request{Op: OpStep, Data: entry.Request}, replay: entry}
	switch {
	case entry.Kind == journal.Fork:
		s.mu.Lock()
		s.branch(*entry)
		s.mu.Unlock()
		return s.seedReplayed(ctx, entry)
	case entry.Kind == journal.Reset:
		req.Op = OpReset
	case entry.Kind == journal.Truncate:
		req.Op = OpTruncate
	case entry.Direct:
		req.Op, req.Tool, req.Data = OpCallTool, jsonx.Text(jsonx.Member(entry.Request, "tool_name")), jsonx.Member(entry.Request, "arguments")
	}
	// Only the notice to the agent shows that an episode came before this one.
	if s.opts.Mode == envcore.Production && bytes.Contains(entry.Observation, []byte(restartNotice)) {
		s.mu.Lock()
		s.episode.restarted = s.episode.steps == 0
		s.mu.Unlock()
	}
	_, err := s.doAside(ctx, req)
	return err
}

// seedReplayed passes a fork's new seed, if it has one, to an instance that was rebuilt by replay.
func (s *Session) seedReplayed(ctx context.Context, fork *journal.Entry) (err error) {
	if fork.Seed != nil {
		_, err = s.doAside(ctx, request{Request: Request{Op: opSeed}, replay: fork})
	}
	return err
}

// branch makes the session's episode a fork's own. The mutex is held.
func (s *Session) branch(entry journal.Entry) {
	e := &s.episode
	e.id, e.transcript = entry.EpisodeID, slices.Clip(e.transcript)
	if entry.Seed != nil {
		s.instance.seedRand(*entry.Seed)
	}
	if s.keepsJournal() {
		e.keep(entry)
	}
}

// verify compares a replayed result with the recorded one, which then takes its place.
func (c *call) verify(out *Outcome) error {
	want := outcomeOf(c.req.replay)
	difference := ""
	switch {
	case !bytes.Equal(out.Observation(), want.Observation()):
		was, now := FromFirstDifference(want.Observation(), out.Observation(), 80)
		difference = fmt.Sprintf("the observation was %.200s and is now %.200s", was, now)
	case out.Done != want.Done:
		difference = fmt.Sprintf("done was %t and is now %t", want.Done, out.Done)
	case (c.rescoring() || c.session.spec.Rubric == nil && c.req.Op != OpTruncate) && out.Reward != want.Reward:
		difference = fmt.Sprintf("the reward was %v and is now %v", want.Reward, out.Reward)
	}
	if difference != "" {
		return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonNotForkable, Message: difference}
	}
	want.Counted = out.Counted
	*out, c.episode.total = *want, c.req.replay.Total
	return nil
}

// FromFirstDifference drops all but lead bytes of a common start, so that a short excerpt shows the difference.
func FromFirstDifference(a, b []byte, lead int) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := same - lead
	for cut > 0 && !utf8.RuneStart(a[cut]) {
		cut--
	}
	if cut <= 0 {
		return string(a), string(b)
	}
	return "..." + string(a[cut:]), "..." + string(b[cut:])
}

func outcomeOf(entry *journal.Entry) *Outcome {
	out := &Outcome{Done: entry.Done, Truncated: entry.Truncated, encoded: entry.Observation, Metadata: entry.Metadata}
	if entry.Reward != nil {
		out.Reward, out.Rewarded = *entry.Reward, true
	}
	return out
}
