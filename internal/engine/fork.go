package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// A snapshot is what a fork takes from its parent, within the parent's turn.
type snapshot struct {
	copies int
	seeds  []uint64 // one for each copy, or none

	// These are set only until the call is over, as it may be abandoned.
	episode episode
	source  rand.PCG
	mark    journal.Mark
	clones  []*instance     // if the environment can be cloned
	entries []journal.Entry // if it can't: what to replay,
	state   []byte          // and what that must arrive at
}

// Fork makes each of into, which are new sessions of the same kind, an independent copy of
// this one. With no seeds all have the same future as this session; otherwise each draws from
// its own seed from here on. A session with no episode yet forks into sessions with none.
// After an error the caller closes all of into.
//
// It has the driver copy the instance if it can. Otherwise, if the Spec says Replayable,
// it replays the episode and compares each observation.
func (s *Session) Fork(ctx context.Context, into []*Session, seeds []uint64) error {
	if len(seeds) > 0 && len(seeds) != len(into) {
		return envcore.Invalid("seeds", fmt.Sprintf("must have one seed for each of the %d copies", len(into)))
	}
	if len(seeds) > 0 && s.kind.Resetters != nil {
		return envcore.Invalid("seeds", "would be ignored, as a mounted server takes its seed only at a reset: fork without seeds")
	}
	snap := &snapshot{copies: len(into), seeds: seeds}
	_, err := s.doAside(ctx, request{Request: Request{Op: opFork}, snapshot: snap})
	for i, clone := range snap.clones { // closing into closes them, whatever happens
		into[i].take(clone)
	}
	if err != nil {
		return err
	}
	if !snap.episode.started && len(seeds) > 0 {
		return envcore.Invalid("seeds", "there is no episode to give new randomness: reset first, or reset each copy with its seed")
	}

	errs := make([]error, len(into))
	var slow sync.WaitGroup
	for i := range into {
		child := into[i]
		entry := journal.Entry{Kind: journal.Fork, EpisodeID: uuid.NewString(), Parent: snap.mark}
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

func (s *Session) take(clone *instance) {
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

func notForkable(why error) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonNotForkable, Message: "the session can't be forked: " + why.Error()}
}

func (c *call) snapshot(snap *snapshot) error {
	s, e := c.session, c.episode
	var state []byte
	var entries []journal.Entry
	replays := true
	switch {
	case !e.started:
		return nil
	case e.instanceLost:
		return notForkable(errors.New("a fault has taken its state"))
	case e.ranPython:
		return notForkable(errRanPython)
	case !s.keepsJournal() && (s.kind.Pools != nil || c.instance.leases.any()):
		return notForkable(errors.New("a mounted server can't be cloned, and a replay needs simulation mode and a Spec that has the mount's tools and says Replayable"))
	case s.forksLive():
		var err error
		if replays, err = c.copyInstance(snap); err != nil {
			return err
		}
	case !s.keepsJournal():
		return notForkable(fmt.Errorf("the environment has no Clone method; %w", errNotReplayable))
	}
	if replays {
		if e.journalBytes > maxJournalBytes {
			return notForkable(errors.New("the episode is too long to replay"))
		}
		var err error
		if state, err = c.ownState(); err != nil {
			return notForkable(err)
		}
		entries = e.journal.all()
	}
	var mark journal.Mark
	if s.opts.Recorder != nil {
		mark = s.opts.Recorder.Mark()
	}
	c.unlessOver(func() {
		e.log, snap.entries = e.log.shared(), entries
		snap.episode, snap.source, snap.mark, snap.state = e, c.instance.source, mark, state
	})
	return nil
}

// forksLive reports whether the driver can copy all that an episode has. What is leased from a pool can't be copied.
func (s *Session) forksLive() bool { return s.kind.Forks && s.kind.Pools == nil }

// copyInstance has the driver make the copies, or else reports that a replay is to make them.
func (c *call) copyInstance(snap *snapshot) (replays bool, _ error) {
	for i := range snap.copies {
		env, err := c.instance.Fork(c.context())
		if refused := refusal(err); refused != nil && i == 0 && c.session.keepsJournal() {
			return true, nil
		} else if refused != nil {
			return false, notForkable(refused)
		} else if err != nil {
			return false, asFault(err)
		}
		clone := adopt(c.session.kind, env)
		if !c.unlessOver(func() { snap.clones = append(snap.clones, clone) }) {
			return false, clone.close()
		}
		if len(snap.seeds) > 0 {
			if err := env.Seed(c.context(), snap.seeds[i]); err != nil {
				return false, notForkable(err)
			}
		}
	}
	return false, nil
}

// inherit turns a new session into a copy.
func (s *Session) inherit(ctx context.Context, snap *snapshot, entry journal.Entry) error {
	var entries []journal.Entry
	if e := &snap.episode; e.started {
		if snap.state != nil {
			if err := s.rebuild(ctx, snap); err != nil {
				return err
			}
			if err := s.seedReplayed(ctx, &entry); err != nil {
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

func (s *Session) rebuild(ctx context.Context, snap *snapshot) error {
	if err := s.Restore(ctx, snap.entries); err != nil {
		return err
	}
	out, err := s.Do(ctx, Request{Op: OpState})
	if err != nil {
		return err
	}
	if !bytes.HasSuffix(out.Whole, snap.state[len("{"):]) { // the session's own members come first
		return fmt.Errorf("the state was %.200s, and after replaying is %.200s", snap.state, out.Whole)
	}
	return nil
}
