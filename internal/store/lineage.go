package store

import (
	"database/sql"
	"math"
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

// eachRow visits some columns of an episode's entries with from <= n < to, in order, until visit returns false.
func (v view) eachRow(episode int64, from, to int, columns string, visit func(*sql.Rows) (bool, error)) error {
	spans, err := v.spans(episode, from, to)
	if err != nil {
		return err
	}
	stmt, err := v.Prepare(`SELECT ` + columns + ` FROM entries WHERE episode = ? AND n >= ? AND n < ? ORDER BY n`)
	if err != nil {
		return err
	}
	defer stmt.Close()
	visitSpan := func(s span) (bool, error) {
		rows, err := stmt.Query(s.owner, s.from, s.to)
		if err != nil {
			return false, err
		}
		defer rows.Close()
		for ; rows.Next(); s.from++ {
			if more, err := visit(rows); !more || err != nil {
				return false, err
			}
		}
		if rows.Err() == nil && s.owner != episode && s.from < s.to {
			return false, errLacksEntries(episode)
		}
		return true, rows.Err()
	}
	for _, s := range spans {
		if more, err := visitSpan(s); !more || err != nil {
			return err
		}
	}
	return nil
}

// entries returns all of an episode's entries, with those that it inherits.
func (v view) entries(episode int64) ([]journal.Entry, error) {
	return v.entryRange(episode, 0, math.MaxInt, math.MaxInt)
}

// entryRange returns the entries that have from <= n < to. It stops after the one that takes their JSON past maxBytes.
func (v view) entryRange(episode int64, from, to, maxBytes int) (entries []journal.Entry, err error) {
	size := 0
	err = v.eachRow(episode, from, to, entryColumns, func(row *sql.Rows) (bool, error) {
		var e journal.Entry
		var began, took int64
		err := row.Scan(&e.Kind, &e.Request, &e.Direct, &e.Observation, &e.Metadata, &e.Reward, &e.Done, &e.Truncated, &e.EndReason,
			&e.StepCount, &e.Total, &e.RanPython, &e.Seed, &e.EpisodeID, &e.Task, &began, &took)
		e.Began, e.Took = time.UnixMicro(began), time.Duration(took)*time.Microsecond
		entries = append(entries, e)
		size += len(e.Request) + len(e.Observation) + len(e.Metadata) + len(e.Task)
		return size <= maxBytes, err
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}
