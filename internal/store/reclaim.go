package store

import (
	"context"
	"math"
)

// A transaction of a prune looks at and deletes no more than this, or else a single row.
const (
	itemsPerSweep = 32 // episodes or sessions
	rowsPerSweep  = 256
	bytesPerSweep = 2 << 20
)

// take reports whether the transaction has room to delete one more row.
func (s *sweep) take(bytes int) bool {
	if s.rows > 0 && (s.rows >= rowsPerSweep || s.bytes+bytes > bytesPerSweep) {
		return false
	}
	s.rows, s.bytes = s.rows+1, s.bytes+bytes
	return true
}

// reclaim deletes the entries that no episode has or inherits, also those that an interrupted prune left.
// It goes from the newest to the oldest, so a fork lets go of its base before that is looked at.
func (p *pruner) reclaim(ctx context.Context) error {
	for below := int64(math.MaxInt64); ; {
		var pruned []int64
		owners, err := p.ownersBelow(below)
		if err != nil || len(owners) == 0 {
			return err
		}
		for _, o := range owners {
			if below = o.id; o.pruned {
				pruned = append(pruned, o.id)
			}
		}
		if err := sweepEach(ctx, p, pruned, (*sweep).trim); err != nil {
			return err
		}
	}
}

// An owner is an episode that has rows in entries.
type owner struct {
	id     int64
	pruned bool
}

func (p *pruner) ownersBelow(id int64) ([]owner, error) {
	return rowsOf(p.reader, func(o *owner) []any { return []any{&o.id, &o.pruned} }, `WITH RECURSIVE owners(i) AS (
			SELECT max(episode) FROM entries WHERE episode < ?
			UNION ALL SELECT (SELECT max(episode) FROM entries WHERE episode < i) FROM owners WHERE i IS NOT NULL LIMIT ?
		) SELECT i, i NOT IN (SELECT id FROM episodes) FROM owners WHERE i IS NOT NULL ORDER BY i DESC`, id, pageSize)
}

// trim deletes, from the end, the entries of a pruned episode that no fork inherits. It reports whether it got to all.
func (s *sweep) trim(episode int64) (finished bool, err error) {
	var inherited int
	if s.sharesEntries() {
		if err := s.QueryRow(`SELECT coalesce(max(inherited), 0) FROM forks WHERE base = ?`, episode).Scan(&inherited); err != nil {
			return false, err
		}
	}
	type entry struct{ n, bytes int }
	spare, err := rowsOf(s.view, func(e *entry) []any { return []any{&e.n, &e.bytes} }, `SELECT n,
			coalesce(octet_length(request), 0) + coalesce(octet_length(observation), 0) + coalesce(octet_length(metadata), 0) + coalesce(octet_length(task), 0)
		FROM entries WHERE episode = ? AND n >= ? ORDER BY n DESC LIMIT ?`, episode, inherited, rowsPerSweep+1)
	if err != nil {
		return false, err
	}
	taken := 0
	for taken < len(spare) && s.take(spare[taken].bytes) {
		taken++
	}
	if taken > 0 {
		_, err = s.Exec(`DELETE FROM entries WHERE episode = ? AND n >= ?`, episode, spare[taken-1].n)
	}
	if finished = taken == len(spare); err == nil && finished && inherited == 0 && s.sharesEntries() {
		_, err = s.Exec(`DELETE FROM forks WHERE episode = ?`, episode)
	}
	return finished, err
}
