package store

import (
	"database/sql"
	"errors"
	"strconv"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

const entryColumns = `kind, request, direct, observation, metadata, reward, done, truncated, end_reason,
	step_count, total, ran_python, seed, episode_id, task, began, took`

type statements struct{ addEpisode, addEntry, addFork, putOutcome, putSession, putReceipt *sql.Stmt }

func (s *statements) prepare(db *sql.DB) (err error) {
	prepare := func(query string) *sql.Stmt {
		stmt, failed := db.Prepare(query)
		err = errors.Join(err, failed)
		return stmt
	}
	s.addEpisode = prepare(`INSERT INTO episodes (episode_id, env, version, mode, max_steps, parent, started) VALUES (?, ?, ?, ?, ?, nullif(?, 0), ?)`)
	s.addEntry = prepare(`INSERT INTO entries (episode, n, ` + entryColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
	s.addFork = prepare(`INSERT INTO forks (episode, base, inherited, root) VALUES (?, ?, ?, ?)`)
	s.putOutcome = prepare(`INSERT OR REPLACE INTO outcomes SELECT id, env, seed, gymd_digest(task), ?2, ?3, ?4, ?5, ?6
		FROM episodes LEFT JOIN forks f ON f.episode = id CROSS JOIN entries first ON first.episode = coalesce(root, id) AND n = 0 WHERE id = ?1`)
	s.putSession = prepare(`INSERT INTO sessions (id, env, source, by_agent, episode, updated, handle) VALUES (?, ?, ?, ?, nullif(?, 0), ?, nullif(?, ''))
		ON CONFLICT (id) DO UPDATE SET episode = excluded.episode, updated = excluded.updated, handle = excluded.handle`)
	s.putReceipt = prepare(`UPDATE sessions SET seq = ?, digest = ?, reply_type = ?, reply = ? WHERE id = ?`)
	return err
}

// A txn is a transaction with the store's prepared statements.
type txn struct {
	view
	stmt  *statements
	bound map[*sql.Stmt]*sql.Stmt

	ancestries map[journal.Mark]ancestry // which the copies of a fork have in common
}

func (t *txn) exec(stmt *sql.Stmt, args ...any) (sql.Result, error) {
	if t.bound[stmt] == nil {
		t.bound[stmt] = t.Stmt(stmt)
	}
	return t.bound[stmt].Exec(args...)
}

func (t *txn) addEntry(at journal.Mark, e *journal.Entry) error {
	var seed any
	if e.Seed != nil {
		seed = strconv.FormatUint(*e.Seed, 10)
	}
	_, err := t.exec(t.stmt.addEntry, at.Episode, int64(at.Entries), string(e.Kind), text(e.Request), e.Direct, text(e.Observation), text(e.Metadata),
		e.Reward, e.Done, e.Truncated, e.EndReason, int64(e.StepCount), e.Total, e.RanPython, seed, e.EpisodeID, text(e.Task),
		e.Began.UnixMicro(), e.Took.Microseconds())
	if err == nil && e.Done {
		var total any
		if e.Kind != journal.Fault {
			total = e.Total
		}
		_, err = t.exec(t.stmt.putOutcome, at.Episode, int64(e.StepCount), total, e.Truncated, e.EndReason, e.Began.UnixMicro()+e.Took.Microseconds())
	}
	return err
}

// text stores JSON as text, where SQLite's JSON functions can read it.
func text(data []byte) any {
	if data == nil {
		return nil
	}
	return string(data)
}
