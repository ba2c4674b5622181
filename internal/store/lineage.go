package store

import (
	"cmp"
	"database/sql"
	"errors"
	"time"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// A span is the entries with from <= n < to that are stored under one episode.
type span struct {
	owner    int64
	from, to int
}

// spans returns where an episode's entries with from <= n < to are, in order. A pruned episode has none.
// Each ancestor gives at least one entry, so finding them all costs less than reading them.
func (v view) spans(episode int64, from, to int) ([]span, error) {
	fields := func(s *span) []any { return []any{&s.owner, &s.from, &s.to} }
	if !v.sharesEntries() {
		return rowsOf(v, fields, `SELECT id, ?, ? FROM episodes WHERE id = ?`, from, to, episode)
	}
	return rowsOf(v, fields, `WITH RECURSIVE line(owner, base, start, stop) AS (
			SELECT id, base, coalesce(inherited, 0), ?3 FROM episodes LEFT JOIN forks ON episode = id WHERE id = ?1
			UNION ALL SELECT line.base, f.base, coalesce(f.inherited, 0), min(start, stop)
			FROM line LEFT JOIN forks f ON f.episode = line.base WHERE start > ?2 AND line.base < owner
		) SELECT owner, max(start, ?2), stop FROM line WHERE start < stop ORDER BY start`, episode, from, to)
}

// entries returns an episode's entries with from <= n < to, with those that it inherits, up to the first that is not wanted.
func (v view) entries(episode int64, from, to int, wanted func(journal.Entry) bool) (entries []journal.Entry, _ error) {
	spans, err := v.spans(episode, from, to)
	if err != nil {
		return nil, err
	}
	stmt, err := v.Prepare(`SELECT ` + entryColumns + ` FROM entries WHERE episode = ? AND n >= ? AND n < ? ORDER BY n`)
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	for _, s := range spans {
		rows, err := stmt.Query(s.owner, s.from, s.to)
		if err != nil {
			return nil, err
		}
		for ; rows.Next(); s.from++ {
			e, err := scanEntry(rows)
			if err != nil || !wanted(e) {
				return entries, errors.Join(err, rows.Close())
			}
			entries = append(entries, e)
		}
		if rows.Err() != nil || (s.owner != episode && s.from < s.to) {
			return nil, cmp.Or(rows.Err(), errLacksEntries(episode))
		}
	}
	return entries, nil
}

func anyEntry(journal.Entry) bool { return true }

func scanEntry(row *sql.Rows) (e journal.Entry, _ error) {
	var began, took int64
	err := row.Scan(&e.Kind, &e.Request, &e.Direct, &e.Observation, &e.Metadata, &e.Reward, &e.Done, &e.Truncated, &e.EndReason,
		&e.StepCount, &e.Total, &e.RanPython, &e.Seed, &e.EpisodeID, &e.Task, &began, &took)
	e.Began, e.Took = time.UnixMicro(began), time.Duration(took)*time.Microsecond
	return e, err
}
