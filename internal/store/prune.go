package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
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
// A fork has its own entries, so it loses nothing with its parent. After an error the counts
// say what was done before it.
func Prune(ctx context.Context, path string, opts PruneOptions) (Pruned, error) {
	if opts.Filter == (Filter{}) {
		return Pruned{}, errors.New("pruning needs a filter")
	}
	p := pruner{PruneOptions: opts, path: path}
	if err := p.run(ctx); err != nil {
		return p.done, fmt.Errorf("store %s: %w", path, err)
	}
	return p.done, nil
}

type pruner struct {
	PruneOptions
	path string
	db   *sql.DB
	done Pruned
}

// sessionIsStale is SQL about a row of sessions. Its argument is a time.
const sessionIsStale = `max(updated, coalesce(
	(SELECT began + took FROM entries WHERE episode = sessions.episode ORDER BY n DESC LIMIT 1), 0)) < ?`

func (p *pruner) run(ctx context.Context) (err error) {
	if err := checkWhole(p.path); err != nil {
		return err
	}
	mode := "rw"
	if p.DryRun {
		mode = "ro"
	}
	if p.db, err = connect(p.path, mode, "synchronous(NORMAL)"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.db.Close()) }()
	if err := p.transact(ctx, p.dropStaleSessions); err != nil {
		return err
	}
	return p.dropEpisodes(ctx)
}

// A sweep is a transaction of a pruner.
type sweep struct {
	*sql.Tx
	serverStarted time.Time // zero if no server is running
	staleBefore   int64
	counts        Pruned
}

func (p *pruner) transact(ctx context.Context, work func(*sweep) error) error {
	began := time.Now()
	tx, err := p.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: p.DryRun})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	s := &sweep{Tx: tx, staleBefore: p.StaleBefore.UnixMicro()}
	if s.serverStarted, err = lockedSince(p.path); err != nil {
		return err
	}
	if !s.serverStarted.IsZero() { // a server has written the row of each session that it holds
		s.staleBefore = min(s.staleBefore, s.serverStarted.UnixMicro())
	}
	if err := work(s); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	p.done.Episodes += s.counts.Episodes
	p.done.Sessions += s.counts.Sessions
	p.done.InUse += s.counts.InUse
	if !p.DryRun && !s.serverStarted.IsZero() {
		time.Sleep(time.Since(began)) // SQLite's lock has no queue, so the server needs a gap to get it
	}
	return nil
}

func (p *pruner) dropStaleSessions(s *sweep) error {
	err := s.QueryRow(`SELECT count(*) FROM sessions WHERE `+sessionIsStale, s.staleBefore).Scan(&s.counts.Sessions)
	if err == nil && !p.DryRun {
		_, err = s.Exec(`DELETE FROM sessions WHERE `+sessionIsStale, s.staleBefore)
	}
	return err
}

func (p *pruner) dropEpisodes(ctx context.Context) error {
	var newest int64
	if err := p.db.QueryRow(`SELECT coalesce(max(id), 0) FROM episodes`).Scan(&newest); err != nil {
		return err
	}
	for after := int64(0); ; {
		// The search may be long, so it runs outside the transaction, which checks its finds again.
		found, err := readPage(p.db, p.Filter, after, newest)
		if err != nil || len(found) == 0 {
			return err
		}
		if err := p.transact(ctx, func(s *sweep) error { return p.dropPage(s, found) }); err != nil {
			return err
		}
		after = found[len(found)-1].ID
	}
}

func (p *pruner) dropPage(s *sweep, found []Episode) error {
	held, err := s.episodesOfSessions(found[0].ID, found[len(found)-1].ID)
	if err != nil {
		return err
	}
	for _, e := range found {
		var entries int
		if err := s.QueryRow(`SELECT coalesce(max(n) + 1, 0) FROM entries WHERE episode = ?`, e.ID).Scan(&entries); err != nil {
			return err
		}
		// A session that no client could come back to has no row, but may still be stepping.
		mayBeRunning := e.Status == Unfinished && !s.serverStarted.IsZero() && !e.Updated.Before(s.serverStarted)
		if held[e.ID] || mayBeRunning || entries > e.entries {
			s.counts.InUse++
			continue
		}
		if s.counts.Episodes++; p.DryRun {
			continue
		}
		for _, query := range []string{`DELETE FROM entries WHERE episode = ?`, `DELETE FROM episodes WHERE id = ?`} {
			if _, err := s.Exec(query, e.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sweep) episodesOfSessions(first, last int64) (map[int64]bool, error) {
	rows, err := s.Query(`SELECT episode FROM sessions WHERE episode BETWEEN ? AND ? AND NOT `+sessionIsStale, first, last, s.staleBefore)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	held := map[int64]bool{}
	for rows.Next() {
		var id int64
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		held[id] = true
	}
	return held, rows.Err()
}
