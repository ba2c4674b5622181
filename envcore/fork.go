package envcore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A snapshot is what a fork takes from its parent, within the parent's turn.
type snapshot struct {
	copies int

	// These are set only until the call is over, as it may be abandoned.
	episode episode
	source  rand.PCG
	mark    journal.Mark
	clones  []*instance // if the environment can be cloned
	state   []byte      // if it can't: what a replay must arrive at
}

// Fork clones an environment that has a method Clone. Otherwise, if the Spec says
// Replayable, it replays the episode and compares each observation.
func (s *session) Fork(ctx context.Context, into []engine.Session, seeds []uint64) error {
	if len(seeds) > 0 && len(seeds) != len(into) {
		return Invalid("seeds", fmt.Sprintf("must have one seed for each of the %d copies", len(into)))
	}
	snap := &snapshot{copies: len(into)}
	_, err := s.doAside(ctx, request{Request: engine.Request{Op: opFork}, snapshot: snap})
	for i, clone := range snap.clones { // closing into closes them, whatever happens
		into[i].(*session).take(clone)
	}
	if err != nil {
		return err
	}
	if !snap.episode.started && len(seeds) > 0 {
		return Invalid("seeds", "there is no episode to give new randomness: reset first, or reset each copy with its seed")
	}

	errs := make([]error, len(into))
	var slow sync.WaitGroup
	for i := range into {
		child := into[i].(*session)
		entry := journal.Entry{Kind: journal.Fork, EpisodeID: newUUID(), Parent: snap.mark}
		if len(seeds) > 0 {
			entry.Seed = &seeds[i]
		}
		if snap.state == nil {
			errs[i] = child.inherit(ctx, snap, entry)
		} else {
			slow.Go(func() { errs[i] = child.inherit(ctx, snap, entry) })
		}
	}
	slow.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return notForkable(errs[i])
	}
	return nil
}

func (s *session) take(clone *instance) {
	s.mu.Lock()
	closed := s.closed
	if !closed {
		s.instance = clone
	}
	s.mu.Unlock()
	if closed {
		_ = clone.close() // inherit reports the closed session
	}
}

func notForkable(why error) *Error {
	return &Error{Code: CodeExecution, Reason: ReasonNotForkable, Message: "the session can't be forked: " + why.Error()}
}

func (c *call) snapshot(snap *snapshot) error {
	s, e := c.session, c.episode
	var state []byte
	switch {
	case !e.started:
		return nil
	case e.instanceLost:
		return notForkable(errors.New("a fault has taken its state"))
	case e.ranPython:
		return notForkable(errRanPython)
	case !s.keepsJournal() && (s.kind.lenders != nil || c.instance.borrower.inDebt()):
		return notForkable(errors.New("a mounted server can't be cloned, and a replay needs simulation mode and a Spec that has the mount's tools and says Replayable"))
	case s.kind.clone != nil:
		for range snap.copies {
			if clone := s.kind.adopt(s.kind.clone(c.instance.env)); !c.unlessOver(func() { snap.clones = append(snap.clones, clone) }) {
				return clone.close()
			}
		}
	case !s.keepsJournal():
		return notForkable(fmt.Errorf("the environment has no Clone method; %w", errNotReplayable))
	case e.journalBytes > maxJournalBytes:
		return notForkable(errors.New("the episode is too long to replay"))
	default:
		var err error
		if state, err = jsonx.Marshal(s.kind.state(c.instance.env)); err != nil {
			return notForkable(err)
		}
	}
	var mark journal.Mark
	if s.opts.Recorder != nil {
		mark = s.opts.Recorder.Mark()
	}
	c.unlessOver(func() {
		e.log.steps = slices.Clone(e.log.steps)
		snap.episode, snap.source, snap.mark, snap.state = e, c.instance.source, mark, state
	})
	return nil
}

// inherit turns a new session into a copy.
func (s *session) inherit(ctx context.Context, snap *snapshot, entry journal.Entry) error {
	var entries []journal.Entry
	if e := &snap.episode; e.started {
		if snap.state != nil {
			if err := s.rebuild(ctx, snap); err != nil {
				return err
			}
		}
		entry.StepCount, entry.Total, entry.Began = e.steps, e.total, time.Now()
		entry.Done, entry.Truncated, entry.EndReason = e.done, e.truncated, e.endReason
		s.mu.Lock()
		closed := s.closed
		if !closed {
			s.episode, s.instance.source = *e, snap.source
			s.branch(entry)
		}
		s.mu.Unlock()
		if entries = append(entries, entry); closed {
			return errClosed()
		}
	}
	if s.opts.Recorder != nil {
		s.opts.Recorder.Stage(entries)
	}
	return nil
}

func (s *session) rebuild(ctx context.Context, snap *snapshot) error {
	if err := s.Restore(ctx, snap.episode.journal); err != nil {
		return err
	}
	out, err := s.Do(ctx, engine.Request{Op: engine.OpState})
	if err != nil {
		return err
	}
	if !bytes.HasSuffix(out.Whole, snap.state[len("{"):]) { // the session's own members come first
		return fmt.Errorf("the state was %.200s, and after replaying is %.200s", snap.state, out.Whole)
	}
	return nil
}
