package store

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// SessionInfo is what the store keeps about a session and its episodes, beside their entries.
type SessionInfo struct {
	// ID is empty for a session that no client could come back to.
	ID      string
	Source  string
	ByAgent bool

	Env, Version, Mode string
	MaxSteps           int
}

// A Session records one session. It is a [journal.Recorder].
type Session struct {
	store *Store
	info  SessionInfo

	mu        sync.Mutex
	mark      journal.Mark
	steps     int
	done      bool
	staged    []journal.Entry
	handle    string
	resets    int  // the most that an entry or a handle has shown
	newHandle bool // its row doesn't have the handle yet
	listed    bool // it has a row in sessions
	forgotten bool
	behind    bool // the store has missed something since the last reset
}

// NewSession returns a recorder. Nothing is written before its first Record.
func (s *Store) NewSession(info SessionInfo) *Session { return &Session{store: s, info: info} }

// Mark returns the end of what has been recorded.
func (s *Session) Mark() journal.Mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mark
}

// Record commits entries and a receipt together. A failure spoils the episode.
func (s *Session) Record(entries []journal.Entry, receipt *journal.Receipt) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.plan(entries, receipt)
	if w.empty() {
		return nil
	}
	if err := s.store.do(w.run); err != nil {
		s.oweFault(w.entries, err)
		return err
	}
	w.apply()
	return nil
}

// Stage holds the entries of a new fork, for its parent's Keep or else its own first Record.
func (s *Session) Stage(entries []journal.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged = entries
}

// Keep makes the session and its new forks recoverable, together with a receipt, which may be nil.
// A failure or a crash leaves none of them.
func (s *Session) Keep(receipt *journal.Receipt, forks ...*Session) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var writes []*write
	for _, fork := range forks {
		fork.mu.Lock()
		defer fork.mu.Unlock()
		writes = append(writes, fork.plan(nil, nil))
	}
	writes = slices.DeleteFunc(append(writes, s.plan(nil, receipt)), (*write).empty)
	switch {
	case len(writes) == 0:
		return nil
	case len(forks) == 0:
		err = s.store.do(writes[0].run)
	default:
		err = s.store.commitFork(writes)
	}
	if err == nil {
		for _, w := range writes {
			w.apply()
		}
	}
	return err
}

// KeepHandle makes the session recoverable, also through a handle until its next reset. The handle was made
// after so many resets. It is ignored if a later one has been recorded, which the caller may not have seen yet.
func (s *Session) KeepHandle(handle string, resets int) error {
	s.mu.Lock()
	if resets >= s.resets {
		s.handle, s.resets, s.newHandle = handle, resets, s.newHandle || handle != s.handle
	}
	s.mu.Unlock()
	return s.Keep(nil)
}

// A write is one session's share of a commit. The session's mutex is held while it exists.
type write struct {
	*Session
	entries            []journal.Entry
	receipt            *journal.Receipt
	lagging, reachable bool
	end                journal.Mark
}

// plan puts the staged entries before the given ones.
func (s *Session) plan(entries []journal.Entry, receipt *journal.Receipt) *write {
	if s.staged != nil {
		entries, s.staged = append(s.staged, entries...), nil
	}
	if len(entries) > 0 && entries[len(entries)-1].Resets > s.resets {
		s.handle, s.resets = "", entries[len(entries)-1].Resets
	}
	lagging := s.behind && (len(entries) == 0 || entries[0].Kind != journal.Reset)
	return &write{Session: s, entries: entries, receipt: receipt, lagging: lagging, reachable: s.info.ID != "" && !s.forgotten && !lagging}
}

func (w *write) empty() bool {
	return len(w.entries) == 0 && (!w.reachable || (w.listed && w.receipt == nil && !w.newHandle))
}

func (w *write) run(t *txn) (err error) {
	if w.end, err = w.append(t, w.entries); err != nil || !w.reachable {
		return err
	}
	if !w.listed || w.newHandle || w.end.Episode != w.mark.Episode {
		_, err = t.exec(t.stmt.putSession, w.info.ID, w.info.Env, w.info.Source, w.info.ByAgent, w.end.Episode, time.Now().UnixMicro(), w.handle)
	}
	if r := w.receipt; err == nil && r != nil {
		_, err = t.exec(t.stmt.putReceipt, int64(r.Seq), r.Digest[:], r.ReplyType, text(r.Reply), w.info.ID)
	}
	return err
}

func (w *write) apply() {
	w.mark, w.listed, w.behind, w.newHandle = w.end, w.reachable, w.lagging, false
	w.follow(w.entries)
}

// follow notes where entries leave the episode.
func (s *Session) follow(entries []journal.Entry) {
	if n := len(entries); n > 0 {
		s.steps, s.done = entries[n-1].StepCount, entries[n-1].Done
	}
}

var errStartLost = errors.New("the episode's start was not recorded")

func (s *Session) append(t *txn, entries []journal.Entry) (journal.Mark, error) {
	mark := s.mark
	for i := range entries {
		e := &entries[i]
		if e.Kind == journal.Reset || e.Kind == journal.Fork {
			added, err := t.exec(t.stmt.addEpisode, e.EpisodeID, s.info.Env, s.info.Version, s.info.Mode, s.info.MaxSteps, e.Parent.Episode, e.Began.UnixMicro())
			if err != nil {
				return mark, err
			}
			mark.Episode, _ = added.LastInsertId() // SQLite always knows it
			mark.Entries = e.Parent.Entries
		}
		if e.Kind == journal.Fork {
			if err := t.share(mark.Episode, e.Parent); err != nil {
				return mark, err
			}
		}
		if mark.Episode == 0 {
			return mark, errStartLost
		}
		if err := t.addEntry(mark, e); err != nil {
			return mark, err
		}
		mark.Entries++
	}
	return mark, nil
}

// oweFault has the gap marked in the episode as soon as the store can be written again.
// Until then the episode reads as unfinished. Its session can't be recovered before its next reset.
func (s *Session) oweFault(lost []journal.Entry, cause error) {
	at := s.mark
	s.unlist()
	s.behind = s.behind || len(lost) > 0 || at.Episode != 0
	if s.mark = (journal.Mark{}); at.Episode == 0 || (len(lost) == 0 && s.done) || (len(lost) > 0 && lost[0].Kind == journal.Reset) {
		return
	}
	why := jsonx.AppendString([]byte(`{"code":"EXECUTION_ERROR","reason":"store","fault":true,"message":`), "the episode could not be recorded: "+cause.Error())
	fault := journal.Entry{Kind: journal.Fault, Observation: append(why, '}'), Done: true, EndReason: "fault", StepCount: s.steps, Began: time.Now()}
	s.store.submit(&job{run: func(t *txn) error { return t.addEntry(at, &fault) }})
}

// Forget says that the session has ended, so it is not to be recovered. Its episodes stay.
func (s *Session) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasListed := s.listed
	s.unlist()
	if s.forgotten = true; wasListed {
		_ = s.store.do(func(*txn) error { return nil }) // waits for the deletion's first try
	}
}

// unlist deletes the session's row. That may happen late, and must then spare the row of a later episode.
func (s *Session) unlist() {
	if episode := s.mark.Episode; s.listed {
		s.store.submit(&job{run: func(t *txn) error {
			_, err := t.Exec(`DELETE FROM sessions WHERE id = ? AND episode IS nullif(?, 0)`, s.info.ID, episode)
			return err
		}})
	}
	s.listed = false
}
