package store

import (
	"database/sql"
	"errors"
	"slices"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// copiesPerCommit bounds the share of forks in a transaction, and so how long they hold up a step.
const copiesPerCommit = 64

// An ancestry says whose entries a fork shares. See the table forks.
type ancestry struct{ base, root int64 }

var errPruned = errors.New("the episode was pruned while it was in use")

// share makes a parent's entries, up to a mark, the start of an episode.
func (t *txn) share(episode int64, parent journal.Mark) error {
	if parent.Episode == 0 {
		return errStartLost
	}
	from, known := t.ancestries[parent]
	if !known {
		// A fork from an earlier step may take none of its parent's own entries.
		err := t.QueryRow(`WITH RECURSIVE line(id) AS (
				SELECT id FROM episodes WHERE id = ?1
				UNION ALL SELECT base FROM line JOIN forks ON episode = id WHERE inherited >= ?2
			) SELECT id, coalesce(root, id) FROM line LEFT JOIN forks ON episode = id ORDER BY id LIMIT 1`,
			parent.Episode, parent.Entries).Scan(&from.base, &from.root)
		if errors.Is(err, sql.ErrNoRows) {
			return errPruned
		} else if err != nil {
			return err
		}
		t.ancestries[parent] = from
	}
	_, err := t.exec(t.stmt.addFork, episode, from.base, parent.Entries, from.root)
	return err
}

// commitFork writes all of a fork or nothing, in short transactions. The parent's write, with the receipt, must come last.
func (s *Store) commitFork(writes []*write) (err error) {
	var drafts []int64
	for ; err == nil && len(writes) > copiesPerCommit; writes = writes[copiesPerCommit:] {
		var draft int64
		if err = s.doForking(func(t *txn) (err error) {
			draft, err = t.addDraft(writes[:copiesPerCommit])
			return err
		}); err == nil {
			drafts = append(drafts, draft)
		}
	}
	if err == nil {
		err = s.doForking(func(t *txn) error {
			for _, draft := range drafts {
				if _, err := t.Exec(`DELETE FROM drafts WHERE id = ?`, draft); err != nil {
					return err
				}
			}
			return t.runAll(writes)
		})
	}
	if err != nil {
		s.discard(drafts)
	}
	return err
}

// doForking is do, for one fork at a time: many small ones would otherwise add up to a long transaction.
func (s *Store) doForking(work func(*txn) error) error {
	s.forking.Lock()
	defer s.forking.Unlock()
	return s.do(work)
}

func (t *txn) runAll(writes []*write) error {
	for _, w := range writes {
		if err := w.run(t); err != nil {
			return err
		}
	}
	return nil
}

// addDraft writes new copies, whose episodes get consecutive ids, and hides them.
func (t *txn) addDraft(copies []*write) (int64, error) {
	if err := t.runAll(copies); err != nil {
		return 0, err
	}
	var ids []string
	for _, w := range copies {
		ids = append(ids, w.info.ID)
	}
	sessions, _ := jsonx.Marshal(ids) // only strings
	added, err := t.Exec(`INSERT INTO drafts (first_episode, last_episode, sessions) VALUES (?, ?, ?)`,
		copies[0].end.Episode, copies[len(copies)-1].end.Episode, text(sessions))
	if err != nil {
		return 0, err
	}
	return added.LastInsertId()
}

// discard deletes the copies of a fork that failed. After an error the rest stay hidden until the next start.
func (s *Store) discard(drafts []int64) {
	const episodes = `BETWEEN (SELECT first_episode FROM drafts WHERE id = ?1) AND (SELECT last_episode FROM drafts WHERE id = ?1)`
	for _, draft := range slices.Backward(drafts) {
		if s.doForking(func(t *txn) error {
			_, err := t.Exec(`DELETE FROM sessions WHERE id IN (SELECT value FROM drafts, json_each(sessions) WHERE drafts.id = ?1);
				DELETE FROM entries WHERE episode `+episodes+`;
				DELETE FROM forks WHERE episode `+episodes+`;
				DELETE FROM outcomes WHERE episode `+episodes+`;
				DELETE FROM episodes WHERE id `+episodes+`;
				DELETE FROM drafts WHERE id = ?1`, draft)
			return err
		}) != nil {
			return
		}
	}
}
