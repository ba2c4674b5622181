package store

import (
	"database/sql"
	"errors"
	"math"
	"time"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// A Saved is a session as it was when its server stopped.
type Saved struct {
	Info    SessionInfo // Version, Mode and MaxSteps are those of its episode, if it has one
	Entries []journal.Entry
	Receipt journal.Receipt
	Handle  string // empty if it has none
	mark    journal.Mark
}

// Load returns a session that was never ended, or nil if there is none.
func (s *Store) Load(id string) (saved *Saved, err error) {
	err = s.do(func(t *txn) error {
		saved = &Saved{Info: SessionInfo{ID: id}}
		info, receipt := &saved.Info, &saved.Receipt
		var digest []byte
		err := t.QueryRow(`SELECT s.env, source, by_agent, seq, digest, coalesce(reply_type, ''), reply, coalesce(handle, ''),
			coalesce(s.episode, 0), coalesce(version, ''), coalesce(mode, ''), coalesce(max_steps, 0)
			FROM sessions s LEFT JOIN episodes e ON e.id = s.episode WHERE s.id = ?`, id).Scan(
			&info.Env, &info.Source, &info.ByAgent, &receipt.Seq, &digest, &receipt.ReplyType, &receipt.Reply, &saved.Handle,
			&saved.mark.Episode, &info.Version, &info.Mode, &info.MaxSteps)
		if errors.Is(err, sql.ErrNoRows) {
			saved = nil
			return nil
		} else if err != nil {
			return err
		}
		copy(receipt.Digest[:], digest)
		saved.Entries, err = t.entries(saved.mark.Episode, 0, math.MaxInt, anyEntry)
		if saved.mark.Entries = len(saved.Entries); saved.mark.Episode != 0 && len(saved.Entries) == 0 {
			saved = nil // its episode was pruned
		}
		return err
	})
	if err == nil && saved != nil {
		// This tells Prune that the running server holds the session. A full disk must not stop the loading.
		_ = s.do(func(t *txn) error {
			_, err := t.Exec(`UPDATE sessions SET updated = ? WHERE id = ?`, time.Now().UnixMicro(), id)
			return err
		})
	}
	return saved, err
}

// SessionOf returns the id of the saved session that has a handle, or "" if there is none.
func (s *Store) SessionOf(handle string) (id string, err error) {
	err = s.do(func(t *txn) error {
		return t.QueryRow(`SELECT coalesce((SELECT id FROM sessions WHERE handle = ?), '')`, handle).Scan(&id)
	})
	return id, err
}

// Resume makes a new recorder go on where a saved session stopped.
func (s *Session) Resume(saved *Saved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mark, s.listed, s.handle = saved.mark, true, saved.Handle
	s.follow(saved.Entries)
}
