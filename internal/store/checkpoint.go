package store

import (
	"database/sql"
	"time"
)

const (
	checkpointPages    = 2000
	checkpointInterval = 20 * time.Millisecond // between looks at the log
)

// checkpoint syncs the log and copies it into the file, beside the writer. The writer's own checkpoint,
// which lets the log start over and which steps wait for, then finds little left to do.
func (s *Store) checkpoint() {
	for range s.written {
		select {
		case <-s.stopped:
		case <-time.After(checkpointInterval):
			checkpointIfDue(s.checkpointDB)
		}
	}
}

// checkpointIfDue blocks no writer. A failure only leaves the work to the next checkpoint.
func checkpointIfDue(db *sql.DB) {
	var busy, logged, copied int
	if db.QueryRow(`PRAGMA wal_checkpoint(NOOP)`).Scan(&busy, &logged, &copied) == nil && logged-copied >= checkpointPages {
		_, _ = db.Exec(`PRAGMA wal_checkpoint(PASSIVE)`)
	}
}
