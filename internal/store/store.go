// Package store keeps episodes in a SQLite file. docs/store.md describes the format.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// A Store is a file that a server records in. One goroutine writes, and all that
// arrives while it is busy shares its next transaction.
type Store struct {
	db   *sql.DB
	lock *os.File
	stmt statements

	forking     sync.Mutex // see doForking
	readerTurns turns

	checkpointDB *sql.DB
	checkpointer sync.WaitGroup
	written      chan struct{} // tells it that the log has grown; the writer closes it

	mu      sync.Mutex
	wake    sync.Cond
	queue   []*job // oldest first; a job stays until its transaction is over
	closed  bool
	stopped chan struct{}
}

// A job is work for a transaction. It may run again, if another job has failed that transaction.
type job struct {
	run  func(*txn) error
	done chan error // nil for a job that nobody awaits, which is tried until it succeeds
	came time.Time
}

// Open opens a store for a server. It creates the file if there is none, and migrates an older one. A file that is
// newer, another program's or plainly damaged is refused, and left as it is. The time doesn't depend on its size.
func Open(path string) (*Store, error) {
	s := &Store{stopped: make(chan struct{}), written: make(chan struct{}, 1), readerTurns: make(turns, 1)}
	s.wake.L = &s.mu
	var drafts []int64
	err := s.open(resolved(path))
	if err == nil {
		drafts, err = column[int64](s.db, `SELECT id FROM drafts`)
	}
	if err == nil {
		s.checkpointDB, err = connect(resolved(path), "rw", "synchronous(NORMAL)")
	}
	if err != nil {
		if s.db != nil {
			_ = s.db.Close()
		}
		_ = s.lock.Close()
		return nil, fmt.Errorf("store %s: %w", path, err)
	}
	go s.write()
	s.checkpointer.Go(s.checkpoint)
	s.discard(drafts) // of forks that a crash cut short
	return s, nil
}

func (s *Store) open(path string) (err error) {
	isNew := func() bool {
		info, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist) || (err == nil && info.Mode().IsRegular() && info.Size() == 0)
	}
	// No lock must appear beside another program's file. If there is one it goes first, since
	// reading the header would drop SQLite's locks for a server in this same process.
	if _, err := os.Stat(lockPath(path)); err != nil && !isNew() {
		if err := checkHeader(path); err != nil {
			return err
		}
	}
	if err := s.takeLock(path); err != nil {
		return err
	}
	if isNew() {
		if err := create(path); err != nil {
			return err
		}
	}
	if err := checkEnds(path); err != nil {
		return err
	}
	// With NORMAL a commit is in the kernel's hands, which is enough to survive kill -9.
	if s.db, err = connect(path, "rw", "synchronous(NORMAL)", "wal_autocheckpoint(8000)", "cache_size(-32000)"); err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1)
	if err := migrate(s.db); err != nil {
		return err
	}
	return s.stmt.prepare(s.db)
}

var errClosed = errors.New("the store is closed")

// do runs work in the next transaction, and returns once that has committed.
func (s *Store) do(work func(*txn) error) error {
	j := &job{run: work, done: make(chan error, 1)}
	if !s.submit(j) {
		return errClosed
	}
	return <-j.done
}

func (s *Store) submit(j *job) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		j.came, s.queue = time.Now(), append(s.queue, j)
		s.wake.Signal()
	}
	return !s.closed
}

func (s *Store) write() {
	defer close(s.stopped)
	defer close(s.written)
	var taken, owed []*job
	for closed := false; !closed; {
		s.mu.Lock()
		s.queue = slices.Delete(s.queue, 0, len(taken))
		for len(s.queue) == 0 && !s.closed {
			s.wake.Wait()
		}
		// A woken goroutine runs next, so on one core each job would get a commit of its own.
		s.mu.Unlock()
		runtime.Gosched()
		s.mu.Lock()
		taken, closed = s.queue, s.closed
		s.mu.Unlock()
		owed = s.commit(append(owed, taken...))
		select {
		case s.written <- struct{}{}:
		default:
		}
	}
}

// Lag returns how long the oldest write that is not yet committed has waited.
func (s *Store) Lag() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 {
		return time.Since(s.queue[0].came)
	}
	return 0
}

// commit runs jobs in one transaction. If that fails it runs each alone, so that only
// the guilty fail. It returns those that are still owed.
func (s *Store) commit(jobs []*job) (owed []*job) {
	err := s.transact(jobs)
	if err != nil && len(jobs) > 1 {
		for i := range jobs {
			owed = append(owed, s.commit(jobs[i:i+1])...)
		}
		return owed
	}
	for _, j := range jobs {
		if j.done != nil {
			j.done <- err
		} else if err != nil {
			owed = append(owed, j)
		}
	}
	return owed
}

func (s *Store) transact(jobs []*job) error {
	tx, err := s.db.Begin()
	for isBusy(err) && !s.isClosed() { // such as for a prune that is suspended, which must fault no episode
		tx, err = s.db.Begin()
	}
	if err != nil {
		return err
	}
	t := &txn{view: view{tx, formatVersion}, stmt: &s.stmt, bound: map[*sql.Stmt]*sql.Stmt{}, ancestries: map[journal.Mark]ancestry{}}
	for _, j := range jobs {
		if err := j.run(t); err != nil {
			_ = tx.Rollback() // SQLite may have done so itself
			return err
		}
	}
	return tx.Commit()
}

func (s *Store) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

// Close writes what is waiting, and closes the file.
func (s *Store) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.wake.Signal()
	s.mu.Unlock()
	if <-s.stopped; again {
		return nil
	}
	s.checkpointer.Wait()
	return errors.Join(s.checkpointDB.Close(), s.db.Close(), s.lock.Close())
}
