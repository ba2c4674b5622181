package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lockPath names a file of its own, since closing a descriptor of the database would drop SQLite's locks.
func lockPath(path string) string { return resolved(path) + ".lock" }

// resolved follows links, as SQLite does, so that a store has one lock under all its names.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// takeLock keeps a second server off the store, as both would recover the same sessions.
// The file's time says when it was taken.
func (s *Store) takeLock(path string) (err error) {
	if s.lock, err = os.OpenFile(lockPath(path), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	for range 10 { // lockedSince holds it for a moment
		if err = syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return os.Chtimes(s.lock.Name(), time.Time{}, time.Now())
		}
		time.Sleep(10 * time.Millisecond)
	}
	return fmt.Errorf("another server is using it: %w", err)
}

// lockedSince returns when the running server opened the store, or zero if there is none.
func lockedSince(path string) (time.Time, error) {
	f, err := os.Open(lockPath(path))
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	defer f.Close()
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return time.Time{}, err
	}
	info, err := f.Stat()
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}
