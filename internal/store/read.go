package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// A Status says how an episode stands.
type Status string

// The statuses. An episode is Unfinished while it runs, and for good if its client left it.
const (
	Finished   Status = "finished"
	Unfinished Status = "unfinished"
	Faulted    Status = "fault"
)

// An Episode is a summary of a stored episode.
type Episode struct {
	ID     int64
	Parent int64 // 0 unless it is a fork

	EpisodeID, Env, Version, Mode string
	MaxSteps                      int
	Seed                          string // decimal; empty if the reset itself was a fault

	// ImplicitReset says that the episode began with no reset, so its client chose neither its seed nor its task.
	ImplicitReset bool

	Status      Status
	Steps       int
	TotalReward *float64 // nil after a fault
	Truncated   bool
	EndReason   string

	Started, Updated time.Time

	entries int
}

// A Reader reads a store, in which a server may be recording.
type Reader struct {
	db    *sql.DB
	turns turns // nil outside the server's process
}

// OpenReader opens a store without reading all of it, so damage may show only later, as an error.
func OpenReader(path string) (*Reader, error) {
	db, err := openReadOnly(path)
	if err != nil {
		return nil, fmt.Errorf("store %s: %w", path, err)
	}
	return &Reader{db: db}, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.db.Close() }

// pageSize is how many episodes one transaction covers. A long one would hold up a server.
const pageSize = 256

// Each visits the episodes that pass the filter and had begun when it was called, oldest first.
// No transaction is open during a visit, so a slow one doesn't make the server's log grow.
func (r *Reader) Each(ctx context.Context, filter Filter, visit func(Episode) error) error {
	return r.eachPage(filter, func(page []Episode) error {
		for _, e := range page {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := visit(e); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachPage is Each for up to pageSize episodes at a time.
func (r *Reader) eachPage(filter Filter, visit func([]Episode) error) error {
	var after, last int64
	if err := r.db.QueryRow(`SELECT coalesce(max(id), 0) FROM episodes`).Scan(&last); err != nil {
		return err
	}
	for {
		page, err := r.summaries(filter, `id > ? AND id <= ? ORDER BY id LIMIT ?`, after, last, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		after = page[len(page)-1].ID
	}
}

// EachWithEntries is Each with the entries that each summary describes, even if the
// episode has gone on since. It leaves out an episode that is pruned meanwhile, so there is always a first entry.
func (r *Reader) EachWithEntries(ctx context.Context, filter Filter, visit func(Episode, []journal.Entry) error) error {
	return r.Each(ctx, filter, func(e Episode) error {
		entries, err := query(r.db, func(v view) ([]journal.Entry, error) { return v.entries(e.ID, 0, e.entries, anyEntry) })
		if err != nil || len(entries) == 0 {
			return err
		}
		if len(entries) < e.entries {
			return errLacksEntries(e.ID)
		}
		return visit(e, entries)
	})
}

// summaries returns the episodes that pass the filter and some more SQL, which may go on with an order and a limit.
func (r *Reader) summaries(filter Filter, more string, moreArgs ...any) ([]Episode, error) {
	condition, args := filter.condition()
	return query(r.db, func(v view) (page []Episode, _ error) {
		implicitReset := "implicit_reset"
		if v.version == 1 {
			implicitReset = "(SELECT request IS NULL FROM entries WHERE episode = summaries.id AND n = 0)"
		}
		rows, err := v.Query(`SELECT id, coalesce(parent, 0), episode_id, env, version, mode, max_steps, coalesce(seed, ''),
			`+statusOfSummary+`, step_count, total_reward, truncated, end_reason, started, updated, `+implicitReset+`,
			(SELECT max(n) + 1 FROM entries WHERE episode = summaries.id)
			FROM summaries WHERE `+condition+` AND `+more, append(args, moreArgs...)...)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			var e Episode
			var started, updated int64
			if err := rows.Scan(&e.ID, &e.Parent, &e.EpisodeID, &e.Env, &e.Version, &e.Mode, &e.MaxSteps, &e.Seed,
				&e.Status, &e.Steps, &e.TotalReward, &e.Truncated, &e.EndReason, &started, &updated, &e.ImplicitReset, &e.entries); err != nil {
				return nil, err
			}
			e.Started, e.Updated = time.UnixMicro(started), time.UnixMicro(updated)
			page = append(page, e)
		}
		return page, rows.Err()
	})
}
