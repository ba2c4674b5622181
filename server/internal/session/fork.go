package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Fork makes n copies of a session, or none, and returns their ids as a wire.ForkReply. They have no socket,
// and are not idle while the parent has one. With a store, they and the receipt, if any, are recorded together.
func (t *Table) Fork(role Role, parent *Session, n int, seeds []uint64, receipt *journal.Receipt) ([]byte, *envcore.Error) {
	var result wire.ForkReply
	children, into, recorders := make([]*Session, n), make([]*engine.Session, n), make([]*store.Session, n)
	for i := range n {
		child := t.newSession(Caller{Env: parent.Env, Role: role}, FromFork, t.NewID())
		children[i], into[i], recorders[i], result.SessionIDs = child, child.Session, child.Recorder, append(result.SessionIDs, child.ID)
	}
	t.mu.Lock()
	for _, child := range children {
		child.maker = parent.presence
	}
	t.mu.Unlock()
	refused := t.admitBuilt(role, children, func() *envcore.Error {
		if err := parent.Fork(context.Background(), into, seeds); err != nil {
			return AsError(err)
		}
		return nil
	})
	if refused != nil {
		return nil, refused
	}
	defer t.Release(children...)
	ids, _ := jsonx.Marshal(result) // only strings
	if parent.Recorder == nil {
		return ids, nil
	}
	if receipt != nil {
		receipt.ReplyType, receipt.Reply = wire.TypeFork, ids
	}
	if err := parent.Recorder.Keep(receipt, recorders...); err != nil {
		for _, child := range children {
			t.End(child)
		}
		return nil, errNotRecorded("copies", err, false) // the parent's episode goes on
	}
	return ids, nil
}

// ForkEpisode opens a session that replays past, which is e up to a step, and records that as a fork of e.
func (t *Table) ForkEpisode(ctx context.Context, role Role, e store.Episode, past []journal.Entry, step int) (*Session, *envcore.Error) {
	env, err := t.envToReplay(store.SessionInfo{Env: e.Env, Version: e.Version, Mode: e.Mode, MaxSteps: e.MaxSteps}, true)
	if err != nil {
		return nil, NotForkable(err)
	}
	if len(past) == 0 || past[0].Seed == nil {
		return nil, NotForkable(errors.New("its reset was a fault"))
	}
	last := past[len(past)-1]
	if last.StepCount != step {
		return nil, NotForkable(fmt.Errorf("step %d is one of several calls that a single action made", step))
	}
	fork := journal.Entry{
		Kind: journal.Fork, EpisodeID: uuid.NewString(), Parent: journal.Mark{Episode: e.ID, Entries: len(past)}, Began: time.Now(),
		StepCount: last.StepCount, Total: last.Total, RanPython: last.RanPython, Done: last.Done, Truncated: last.Truncated, EndReason: last.EndReason,
	}

	s := t.newSession(Caller{Env: env, Role: role}, FromFork, t.NewID())
	if refused := t.admitBuilt(role, []*Session{s}, func() *envcore.Error { return t.becomeFork(ctx, s, past, fork) }); refused != nil {
		return nil, refused
	}
	if err := s.Recorder.Keep(nil); err != nil {
		t.End(s)
		t.Release(s)
		return nil, errNotRecorded("fork", err, false)
	}
	return s, nil
}

func (t *Table) becomeFork(ctx context.Context, s *Session, past []journal.Entry, fork journal.Entry) *envcore.Error {
	if refused := t.AdmitEpisode(s); refused != nil {
		return refused
	}
	s.Record()
	if err := s.Restore(ctx, append(past, fork)); err != nil && t.Closed() {
		return t.errDraining()
	} else if err != nil {
		return NotForkable(err)
	}
	s.Recorder.Stage([]journal.Entry{fork})
	return nil
}

// NotForkable returns the error of a stored episode that can't be forked.
func NotForkable(why error) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonNotForkable, Message: "the episode can't be forked: " + why.Error()}
}
