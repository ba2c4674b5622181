package store

import (
	"database/sql"
	"time"
)

const (
	checkpointPages    = 2000
	checkpointInterval = 20 * time.Millisecond // between looks at the log
)

// A checkpointer syncs the log and copies it into the file, beside the writer. The writer's own checkpoint,
// which lets the log start over and which steps wait for, then finds little left to do.
type checkpointer struct {
	db            *sql.DB
	written       chan struct{}
	stop, stopped chan struct{}
}

func startCheckpointer(path string) (*checkpointer, error) {
	db, err := connect(path, "rw", "synchronous(NORMAL)")
	if err != nil {
		return nil, err
	}
	c := &checkpointer{db: db, written: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(c.stopped)
		for range c.written {
			select {
			case <-c.stop:
				return
			case <-time.After(checkpointInterval):
				checkpointIfDue(db)
			}
		}
	}()
	return c, nil
}

// checkpointIfDue blocks no writer. A failure only leaves the work to the next checkpoint.
func checkpointIfDue(db *sql.DB) {
	var busy, logged, copied int
	if db.QueryRow(`PRAGMA wal_checkpoint(NOOP)`).Scan(&busy, &logged, &copied) == nil && logged-copied >= checkpointPages {
		_, _ = db.Exec(`PRAGMA wal_checkpoint(PASSIVE)`)
	}
}

// notify says that the log has grown.
func (c *checkpointer) notify() {
	select {
	case c.written <- struct{}{}:
	default:
	}
}

func (c *checkpointer) close() error {
	close(c.stop)
	close(c.written)
	<-c.stopped
	return c.db.Close()
}
