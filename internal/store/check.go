package store

import (
	"context"
	"errors"
	"fmt"
)

// Check reads every page of a store, and returns an error if it is damaged. It changes nothing.
func (r *Reader) Check(ctx context.Context) error {
	return inTransaction(r.db, false, func(v view) error {
		var verdict string
		if err := v.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err != nil {
			return unreadable(err)
		} else if verdict != "ok" {
			return fmt.Errorf("it is damaged: %s", verdict)
		}
		// An episode's own entries run without a gap from those that it inherits, which its base must have.
		forks := "forks"
		if !v.sharesEntries() {
			forks = "(SELECT 0 AS episode, 0 AS base, 0 AS inherited WHERE false)"
		}
		var lacking int64
		err := v.QueryRowContext(ctx, `SELECT coalesce(min(id), 0) FROM (
			SELECT id FROM (SELECT id FROM episodes UNION SELECT base FROM `+forks+`) LEFT JOIN `+forks+` f ON f.episode = id
			WHERE (SELECT max(n) + 1 - count(*) FROM entries WHERE episode = id) IS NOT coalesce(inherited, 0)
			UNION ALL SELECT episode FROM `+forks+` f WHERE NOT EXISTS (SELECT 1 FROM entries WHERE episode = f.base AND n = f.inherited - 1))`).Scan(&lacking)
		if err == nil && lacking != 0 {
			return errLacksEntries(lacking)
		}
		return unreadable(err)
	})
}

func errLacksEntries(episode int64) error {
	return fmt.Errorf("the store is damaged: episode %d lacks entries", episode)
}

// checkEnds reads the first and last row of the main tables, which takes the same time in a file of any size.
// It comes before any writing.
func checkEnds(path string) error {
	db, err := openReadOnly(path)
	if err != nil {
		return err
	}
	for _, column := range [][2]string{{"episodes", "id"}, {"entries", "rowid"}, {"entries", "episode"}, {"sessions", "rowid"}, {"sessions", "id"}} {
		if err == nil {
			_, err = db.Exec(fmt.Sprintf(`SELECT (SELECT min(%[2]s) FROM %[1]s), (SELECT max(%[2]s) FROM %[1]s)`, column[0], column[1]))
		}
	}
	return errors.Join(unreadable(err), db.Close())
}
