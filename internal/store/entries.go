package store

import (
	"database/sql"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

const entryColumns = `kind, request, direct, observation, metadata, reward, done, truncated, end_reason,
	step_count, total, ran_python, seed, episode_id, task, began, took, last_score`

type statements struct{ addEpisode, addEntry, copyEntries, putSession, putReceipt *sql.Stmt }

func (s *statements) prepare(db *sql.DB) (err error) {
	prepare := func(query string) *sql.Stmt {
		stmt, failed := db.Prepare(query)
		err = errors.Join(err, failed)
		return stmt
	}
	s.addEpisode = prepare(`INSERT INTO episodes (episode_id, env, version, mode, max_steps, parent, started) VALUES (?, ?, ?, ?, ?, ?, ?)`)
	s.addEntry = prepare(`INSERT INTO entries (episode, n, ` + entryColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
	s.copyEntries = prepare(`INSERT INTO entries SELECT ?, n, ` + entryColumns + ` FROM entries WHERE episode = ? AND n < ?`)
	s.putSession = prepare(`INSERT INTO sessions (id, env, source, by_agent, episode, updated, handle) VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''))
		ON CONFLICT (id) DO UPDATE SET episode = excluded.episode, updated = excluded.updated, handle = excluded.handle`)
	s.putReceipt = prepare(`UPDATE sessions SET seq = ?, digest = ?, reply_type = ?, reply = ? WHERE id = ?`)
	return err
}

// A txn is a transaction with the store's prepared statements.
type txn struct {
	*sql.Tx
	stmt  *statements
	bound map[*sql.Stmt]*sql.Stmt
}

func (t *txn) exec(stmt *sql.Stmt, args ...any) (sql.Result, error) {
	if t.bound[stmt] == nil {
		t.bound[stmt] = t.Stmt(stmt)
	}
	return t.bound[stmt].Exec(args...)
}

func (t *txn) addEntry(at journal.Mark, e *journal.Entry) error {
	var seed, reward any
	if e.Seed != nil {
		seed = strconv.FormatUint(*e.Seed, 10)
	}
	if e.Reward != nil {
		reward = *e.Reward
	}
	var lastScore []byte
	if e.LastScore.Value != 0 || len(e.LastScore.Parts) > 0 {
		lastScore, _ = jsonx.Marshal(&e.LastScore) // only finite numbers
	}
	_, err := t.exec(t.stmt.addEntry, at.Episode, int64(at.Entries), string(e.Kind), text(e.Request), e.Direct, text(e.Observation), text(e.Metadata),
		reward, e.Done, e.Truncated, e.EndReason, int64(e.StepCount), e.Total, e.RanPython, seed, e.EpisodeID, text(e.Task),
		e.Began.UnixMicro(), e.Took.Microseconds(), text(lastScore))
	return err
}

// text stores JSON as text, where SQLite's JSON functions can read it.
func text(data []byte) any {
	if data == nil {
		return nil
	}
	return string(data)
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// readEntries returns an episode's entries in order.
func readEntries(q querier, episode int64) ([]journal.Entry, error) {
	return readEntryRange(q, episode, 0, math.MaxInt, math.MaxInt)
}

// readEntryRange returns the entries that have from <= n < to. It stops after the one that takes their JSON past maxBytes.
func readEntryRange(q querier, episode int64, from, to, maxBytes int) (entries []journal.Entry, err error) {
	rows, err := q.Query(`SELECT `+entryColumns+` FROM entries WHERE episode = ? AND n >= ? AND n < ? ORDER BY n`, episode, from, to)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for size := 0; size <= maxBytes && rows.Next(); {
		var e journal.Entry
		var began, took int64
		var lastScore []byte
		if err := rows.Scan(&e.Kind, &e.Request, &e.Direct, &e.Observation, &e.Metadata, &e.Reward, &e.Done, &e.Truncated, &e.EndReason,
			&e.StepCount, &e.Total, &e.RanPython, &e.Seed, &e.EpisodeID, &e.Task, &began, &took, &lastScore); err != nil {
			return nil, err
		}
		if lastScore != nil {
			if err := jsonx.Unmarshal(lastScore, &e.LastScore); err != nil {
				return nil, err
			}
		}
		e.Began, e.Took = time.UnixMicro(began), time.Duration(took)*time.Microsecond
		entries = append(entries, e)
		size += len(e.Request) + len(e.Observation) + len(e.Metadata) + len(e.Task)
	}
	return entries, rows.Err()
}
