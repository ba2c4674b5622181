package store

import (
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/journal"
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

// Record commits entries and a receipt together. With neither, it only makes the session recoverable.
func (s *Session) Record(entries []journal.Entry, receipt *journal.Receipt) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	behind := s.behind && (len(entries) == 0 || entries[0].Kind != journal.Reset)
	recoverable := s.info.ID != "" && !s.forgotten && !behind
	if len(entries) == 0 && (!recoverable || (s.listed && receipt == nil)) {
		return nil
	}
	var mark journal.Mark
	err := s.store.do(func(t *txn) (err error) {
		if mark, err = s.append(t, entries); err != nil || !recoverable {
			return err
		}
		if !s.listed || mark.Episode != s.mark.Episode {
			_, err = t.exec(t.stmt.putSession, s.info.ID, s.info.Env, s.info.Source, s.info.ByAgent, nonZero(mark.Episode), time.Now().UnixMicro())
		}
		if err == nil && receipt != nil {
			_, err = t.exec(t.stmt.putReceipt, int64(receipt.Seq), receipt.Digest[:], receipt.ReplyType, text(receipt.Reply), s.info.ID)
		}
		return err
	})
	if err == nil {
		s.mark, s.listed, s.behind = mark, recoverable, behind
	} else {
		s.oweFault(entries, err)
	}
	return err
}

func nonZero(id int64) any {
	if id == 0 {
		return nil
	}
	return id
}

var errPruned = errors.New("the episode was pruned while it was in use")

func (s *Session) append(t *txn, entries []journal.Entry) (journal.Mark, error) {
	mark := s.mark
	for i := range entries {
		e := &entries[i]
		if e.Kind == journal.Reset || e.Kind == journal.Fork {
			added, err := t.exec(t.stmt.addEpisode, e.EpisodeID, s.info.Env, s.info.Version, s.info.Mode, s.info.MaxSteps, nonZero(e.Parent.Episode), e.Began.UnixMicro())
			if err != nil {
				return mark, err
			}
			mark.Episode, _ = added.LastInsertId() // SQLite always knows it
			mark.Entries = e.Parent.Entries
		}
		if e.Kind == journal.Fork {
			copied, err := t.exec(t.stmt.copyEntries, mark.Episode, e.Parent.Episode, e.Parent.Entries)
			if err != nil {
				return mark, err
			}
			if n, _ := copied.RowsAffected(); n != int64(e.Parent.Entries) {
				return mark, errPruned
			}
		}
		if mark.Episode == 0 {
			return mark, errors.New("the episode's start was not recorded")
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
	if len(lost) == 0 {
		return
	}
	if s.mark = (journal.Mark{}); at.Episode == 0 || lost[0].Kind == journal.Reset || lost[0].Kind == journal.Fork {
		return
	}
	why := jsonx.AppendString([]byte(`{"code":"EXECUTION_ERROR","reason":"store","fault":true,"message":`), "the episode could not be recorded: "+cause.Error())
	fault := journal.Entry{Kind: journal.Fault, Observation: append(why, '}'), Done: true, EndReason: "fault", StepCount: lost[0].StepCount, Began: time.Now()}
	if lost[0].Kind == journal.Step {
		fault.StepCount--
	}
	s.store.submit(&job{run: func(t *txn) error { return t.addEntry(at, &fault) }})
}

// Forget says that the session has ended, so it is not to be recovered. Its episodes stay.
func (s *Session) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlist()
	s.forgotten = true
}

// unlist deletes the session's row. That may happen late, and must then spare the row of a later episode.
func (s *Session) unlist() {
	if episode := nonZero(s.mark.Episode); s.listed {
		s.store.submit(&job{run: func(t *txn) error {
			_, err := t.Exec(`DELETE FROM sessions WHERE id = ? AND episode IS ?`, s.info.ID, episode)
			return err
		}})
	}
	s.listed = false
}

// A Saved is a session as it was when its server stopped.
type Saved struct {
	Info    SessionInfo // Version, Mode and MaxSteps are those of its episode, if it has one
	Entries []journal.Entry
	Receipt journal.Receipt
	mark    journal.Mark
}

// Load returns a session that was never ended, or nil if there is none.
func (s *Store) Load(id string) (saved *Saved, err error) {
	err = s.do(func(t *txn) error {
		saved = &Saved{Info: SessionInfo{ID: id}}
		info, receipt := &saved.Info, &saved.Receipt
		var digest []byte
		err := t.QueryRow(`SELECT s.env, source, by_agent, seq, digest, coalesce(reply_type, ''), reply,
			coalesce(s.episode, 0), coalesce(version, ''), coalesce(mode, ''), coalesce(max_steps, 0)
			FROM sessions s LEFT JOIN episodes e ON e.id = s.episode WHERE s.id = ?`, id).Scan(
			&info.Env, &info.Source, &info.ByAgent, &receipt.Seq, &digest, &receipt.ReplyType, &receipt.Reply,
			&saved.mark.Episode, &info.Version, &info.Mode, &info.MaxSteps)
		if errors.Is(err, sql.ErrNoRows) {
			saved = nil
			return nil
		} else if err != nil {
			return err
		}
		// This tells Prune that the running server holds the session.
		if _, err := t.Exec(`UPDATE sessions SET updated = ? WHERE id = ?`, time.Now().UnixMicro(), id); err != nil {
			return err
		}
		copy(receipt.Digest[:], digest)
		saved.Entries, err = readEntries(t, saved.mark.Episode)
		if saved.mark.Entries = len(saved.Entries); saved.mark.Episode != 0 && len(saved.Entries) == 0 {
			saved = nil // its episode was pruned
		}
		return err
	})
	return saved, err
}

// Resume makes a new recorder go on where a saved session stopped.
func (s *Session) Resume(saved *Saved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mark, s.listed = saved.mark, true
}
