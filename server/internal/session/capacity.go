package session

import (
	"fmt"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

// evictAfter is how long an HTTP session must go unused before a full server takes its slot.
const evictAfter = time.Minute

// admit gives slots to all of some new sessions of one environment. A refusal has evicted nobody.
func (t *Table) admit(role Role, sessions ...*Session) *envcore.Error {
	t.mu.Lock()
	defer t.mu.Unlock()
	evicted, refused := t.findRoom(role, sessions)
	if refused != nil {
		return refused
	}
	for _, s := range evicted {
		t.endLocked(s)
	}
	t.insert(sessions)
	return nil
}

// admitBuilt is admit for sessions that build must first give their episodes. If they need others' slots,
// they take them only once it has succeeded. After a refusal they are closed and released.
func (t *Table) admitBuilt(role Role, sessions []*Session, build func() *envcore.Error) *envcore.Error {
	t.mu.Lock()
	evicted, refused := t.findRoom(role, sessions)
	admitted := refused == nil && len(evicted) == 0
	if admitted {
		t.insert(sessions)
	}
	t.mu.Unlock()
	if refused != nil {
		return refused
	}
	if refused = build(); refused == nil && !admitted {
		refused = t.admit(role, sessions...)
	}
	if refused != nil {
		for _, s := range sessions {
			if admitted {
				t.End(s)
				t.Release(s)
			} else {
				_ = s.Close() // the refusal is what the caller needs
			}
		}
	}
	return refused
}

// findRoom returns the sessions that would have to give up their slots for new ones. The mutex is held.
func (t *Table) findRoom(role Role, sessions []*Session) (evicted []*Session, refused *envcore.Error) {
	env, n := sessions[0].Env, len(sessions)
	if t.closed || (t.draining.Load() && sessions[0].Source != FromFork) { // a fork passes AdmitEpisode
		return nil, t.errDraining()
	}
	if limit := env.Spec.MaxSessions; limit > 0 && env.open+n > limit {
		if evicted = evictable(role, env.open+n-limit, env); evicted == nil {
			return nil, t.errFull("environment "+env.Spec.Name, env.open, limit, "close a session")
		}
	}
	if lacking := len(t.byID) + n - t.config.MaxSessions; lacking > len(evicted) {
		others := evictable(role, lacking, t.config.Envs...)
		if others == nil {
			return nil, t.errFull("the server", len(t.byID), t.config.MaxSessions, "close a session, or raise --max-sessions")
		}
		others = slices.DeleteFunc(others, func(s *Session) bool { return slices.Contains(evicted, s) })
		evicted = append(evicted, others...)[:lacking]
	}
	return evicted, nil
}

// evictable returns n HTTP sessions, or nil if there are fewer: first those that are done, and then
// those that have been left alone for longest. These are all trainers', so an agent gets none.
func evictable(role Role, n int, envs ...*Env) []*Session {
	if role < Trainer {
		return nil
	}
	var done, stale []*Session
	for _, env := range envs {
		for e := env.done.Front(); e != nil && len(done) < n; e = e.Next() {
			done = append(done, e.Value.(*Session))
		}
		for e, taken := env.live.Front(), 0; e != nil && taken < n && time.Since(e.Value.(*Session).lastUsed) >= evictAfter; e, taken = e.Next(), taken+1 {
			stale = append(stale, e.Value.(*Session))
		}
	}
	if len(done)+len(stale) < n {
		return nil
	}
	slices.SortFunc(stale, func(a, b *Session) int { return a.lastUsed.Compare(b.lastUsed) })
	return append(done, stale...)[:n]
}

// insert gives sessions the slots that findRoom has found. The mutex is held.
func (t *Table) insert(sessions []*Session) {
	for _, s := range sessions {
		if t.byID[s.ID] = s; s.savedHandle != "" {
			t.newAccess(s, s.savedHandle)
		}
	}
	sessions[0].Env.open += len(sessions)
	t.cleanup.Add(len(sessions))
}

func (t *Table) errFull(what string, active, limit int, fix string) *envcore.Error {
	t.config.Metrics.RefusedFull.Inc()
	err := errCapacity(fmt.Sprintf("%s is at capacity, with %d of %d sessions: %s", what, active, limit, fix))
	err.ActiveSessions, err.MaxSessions = active, limit
	return err
}
