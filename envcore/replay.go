package envcore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/internal/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

var (
	errRanPython     = errors.New("the episode has run Python, whose hidden state can't be shown to be the same")
	errNotReplayable = errors.New("replaying repeats side effects, and the environment's Spec doesn't say Replayable")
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
	case !s.kind.spec.Replayable:
		return errNotReplayable
	}
	for i := range entries {
		if err := s.replay(ctx, &entries[i]); err != nil {
			return fmt.Errorf("replaying up to step %d: %w", entries[i].StepCount, err)
		}
	}
	return nil
}

func (s *Session) restoreFault(entries []journal.Entry) {
	last := entries[len(entries)-1]
	e := episode{started: true, done: true, endReason: "fault", instanceLost: true, steps: last.StepCount, fault: new(Error)}
	_ = jsonx.Unmarshal(last.Observation, e.fault) // it is a fault, whatever it says
	for _, entry := range entries {
		if entry.EpisodeID != "" {
			e.id = entry.EpisodeID
		}
		if entry.Kind == journal.Reset && entry.Seed != nil {
			e.seed = *entry.Seed
		} else if entry.Kind == journal.Step {
			e.log.seen++
			e.log.add(&Request{Op: OpStep, Data: entry.Request}, outcomeOf(&entry))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.episode = e
}

func (s *Session) replay(ctx context.Context, entry *journal.Entry) error {
	req := Request{Op: OpStep, Data: entry.Request, replay: entry}
	switch {
	case entry.Kind == journal.Fork:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.branch(*entry)
		return nil
	case entry.Kind == journal.Reset:
		req.Op = OpReset
	case entry.Direct:
		req.Op = OpCallTool
		_ = jsonx.Members(entry.Request, func(name, value []byte) { // a bad one shows as a difference
			if string(name) == "tool_name" && jsonx.Kind(value) == '"' {
				req.Tool = string(jsonx.Unquote(value))
			} else if string(name) == "arguments" {
				req.Data = value
			}
		})
	}
	_, err := s.Do(ctx, req)
	return err
}

// branch makes the session's episode a fork's own. The mutex is held.
func (s *Session) branch(entry journal.Entry) {
	e := &s.episode
	e.id, e.transcript, e.journal = entry.EpisodeID, slices.Clip(e.transcript), slices.Clip(e.journal)
	e.log.steps = slices.Clone(e.log.steps)
	if entry.Seed != nil {
		s.instance.seed(*entry.Seed)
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
	case !bytes.Equal(out.observation, want.observation):
		difference = fmt.Sprintf("the observation was %.200s and is now %.200s", want.observation, out.observation)
	case out.Done != want.Done:
		difference = fmt.Sprintf("done was %t and is now %t", want.Done, out.Done)
	case c.session.kind.spec.Rubric == nil && out.reward != want.reward:
		difference = fmt.Sprintf("the reward was %v and is now %v", want.reward, out.reward)
	}
	if difference != "" {
		return &Error{Code: CodeExecution, Reason: ReasonNotForkable, Message: difference}
	}
	want.counted = out.counted
	*out, c.episode.total = *want, c.req.replay.Total
	return nil
}

func outcomeOf(entry *journal.Entry) *Outcome {
	out := &Outcome{Done: entry.Done, truncated: entry.Truncated, observation: entry.Observation, metadata: entry.Metadata}
	if entry.Reward != nil {
		out.reward, out.rewarded = *entry.Reward, true
	}
	return out
}
