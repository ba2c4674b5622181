package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"
)

// PruneOptions say what [Prune] deletes.
type PruneOptions struct {
	Filter Filter // must not be zero

	// StaleBefore gives up the sessions that nobody has used since, unless a server holds them.
	StaleBefore time.Time

	DryRun bool
}

// Pruned counts what [Prune] deleted, or would have.
type Pruned struct {
	Episodes, Sessions int

	// InUse counts the episodes that passed the filter, and stay for a live or recoverable session.
	InUse int
}

// Prune deletes episodes and stale sessions, in short transactions between those of a server.
// Entries stay for as long as a fork inherits them. It never migrates the file. After an error the counts
// say what was done before it.
func Prune(ctx context.Context, path string, opts PruneOptions) (Pruned, error) {
	if opts.Filter == (Filter{}) {
		return Pruned{}, errors.New("pruning needs a filter")
	}
	opts.Filter.keepsTinyTotals = true
	p := pruner{PruneOptions: opts, path: path}
	if err := p.run(ctx); err != nil {
		return p.done, fmt.Errorf("store %s: %w", path, err)
	}
	return p.done, nil
}

type pruner struct {
	PruneOptions
	path           string
	reader, writer *sql.DB // searches may be long, so they run outside the write lock
	done           Pruned
	ignoreBefore   int64 // in a dry run, which leaves the stale sessions there: their argument of sessionIsStale
}

// sessionIsStale is SQL about a row of sessions. Its argument is a time.
const sessionIsStale = `max(updated, coalesce(
	(SELECT began + took FROM entries WHERE episode = sessions.episode ORDER BY n DESC LIMIT 1), 0)) < ?`

func (p *pruner) run(ctx context.Context) (err error) {
	if err := checkEnds(p.path); err != nil {
		return err
	}
	if p.reader, err = connect(p.path, "ro"); err != nil {
		return err
	}
	if p.writer = p.reader; !p.DryRun {
		if p.writer, err = connect(p.path, "rw", "synchronous(NORMAL)", "wal_autocheckpoint(0)"); err != nil {
			return errors.Join(err, p.reader.Close())
		}
	}
	defer func() { err = errors.Join(err, p.reader.Close(), p.writer.Close()) }()
	if err := p.dropStaleSessions(ctx); err != nil {
		return err
	}
	if err := p.dropEpisodes(ctx); err != nil || p.DryRun {
		return err
	}
	return p.reclaim(ctx)
}

// A sweep is a transaction of a pruner.
type sweep struct {
	view
	rows, bytes   int       // that it has deleted
	serverStarted time.Time // zero if no server is running
	counts        Pruned    // of the whole prune, if this commits
}

// sweepEach gives each item to drop, in as many short transactions as that takes.
// drop returns false if it needs another for the same item.
func sweepEach[T any](ctx context.Context, p *pruner, items []T, drop func(*sweep, T) (bool, error)) error {
	for len(items) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		s := sweep{counts: p.done}
		var locked time.Time
		err := inTransaction(p.writer, !p.DryRun, func(v view) (err error) {
			s.view, locked = v, time.Now()
			s.serverStarted, err = lockedSince(p.path)
			for left, finished := itemsPerSweep, true; err == nil && finished && left > 0 && len(items) > 0; left-- {
				if finished, err = drop(&s, items[0]); finished {
					items = items[1:]
				}
			}
			return err
		})
		if isBusy(err) && locked.IsZero() { // the server's steps come first, for however long
			continue
		} else if err != nil {
			return err
		}
		p.done = s.counts
		if !p.DryRun {
			// SQLite's lock has no queue. A server that has waited for it tries again within as long, and 2 ms.
			resume := time.Now().Add(time.Since(locked) + 4*time.Millisecond)
			if checkpointIfDue(p.writer); !s.serverStarted.IsZero() {
				time.Sleep(time.Until(resume))
			}
		}
	}
	return nil
}

// staleBefore is the argument of sessionIsStale. A server has written the row of each session that it holds.
func (p *pruner) staleBefore(serverStarted time.Time) int64 {
	if serverStarted.IsZero() {
		return p.StaleBefore.UnixMicro()
	}
	return min(p.StaleBefore.UnixMicro(), serverStarted.UnixMicro())
}

func (p *pruner) dropStaleSessions(ctx context.Context) error {
	serverStarted, err := lockedSince(p.path)
	if err != nil {
		return err
	}
	type session struct {
		id    string
		bytes int
	}
	stale, err := rowsOf(p.reader, func(s *session) []any { return []any{&s.id, &s.bytes} },
		`SELECT id, coalesce(octet_length(reply), 0) FROM sessions WHERE `+sessionIsStale, p.staleBefore(serverStarted))
	if err != nil || p.DryRun {
		p.done.Sessions, p.ignoreBefore = len(stale), p.staleBefore(serverStarted)
		return err
	}
	return sweepEach(ctx, p, stale, func(s *sweep, found session) (bool, error) {
		if !s.take(found.bytes) {
			return false, nil
		}
		deleted, err := s.Exec(`DELETE FROM sessions WHERE id = ? AND `+sessionIsStale, found.id, p.staleBefore(s.serverStarted))
		if err != nil {
			return false, err
		}
		n, err := deleted.RowsAffected()
		s.counts.Sessions += int(n)
		return true, err
	})
}

// dropEpisodes finds the sessions' episodes without the write lock, since a session only ever moves on to a new episode.
func (p *pruner) dropEpisodes(ctx context.Context) error {
	return (&Reader{db: p.reader}).eachPage(p.Filter, func(found []Episode) error {
		held, err := column[int64](p.reader, `SELECT episode FROM sessions WHERE episode BETWEEN ? AND ? AND NOT `+sessionIsStale,
			found[0].ID, found[len(found)-1].ID, p.ignoreBefore)
		if err != nil {
			return err
		}
		return sweepEach(ctx, p, found, func(s *sweep, e Episode) (bool, error) { return true, p.dropEpisode(s, e, slices.Contains(held, e.ID)) })
	})
}

// dropEpisode takes an episode from readers' sight at once, unless it is in use. Its entries are left to reclaim.
func (p *pruner) dropEpisode(s *sweep, e Episode, held bool) error {
	var entries int
	if err := s.QueryRow(`SELECT coalesce(max(n) + 1, 0) FROM entries WHERE episode = ?`, e.ID).Scan(&entries); err != nil {
		return err
	}
	// A session that no client could come back to has no row, but may still be stepping.
	mayBeRunning := e.Status == Unfinished && !s.serverStarted.IsZero() && !e.Updated.Before(s.serverStarted)
	if held || mayBeRunning || entries > e.entries {
		s.counts.InUse++
		return nil
	}
	if s.counts.Episodes++; p.DryRun {
		return nil
	}
	_, err := s.Exec(`DELETE FROM episodes WHERE id = ?`, e.ID)
	if err == nil && s.version > 1 {
		_, err = s.Exec(`DELETE FROM outcomes WHERE episode = ?`, e.ID)
	}
	return err
}
