package store

import (
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite" // the driver, with no cgo
	sqlite3 "modernc.org/sqlite/lib"
)

func init() {
	addFunction("gymd_rounded", Rounded)
	addFunction("gymd_lower", strings.ToLower) // SQLite's own lower and LIKE know only ASCII
	addFunction("gymd_digest", func(task string) []byte {
		sum := sha256.Sum256([]byte(task))
		return sum[:16]
	})
}

// addFunction lets SQL call f. A null stays null.
func addFunction[In, Out any](name string, f func(In) Out) {
	sqlite.MustRegisterDeterministicScalarFunction(name, 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		if arg, ok := args[0].(In); ok {
			return f(arg), nil
		}
		return args[0], nil
	})
}

func connect(path, mode string, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	query := url.Values{"mode": {mode}, "_txlock": {"immediate"}, "_pragma": append([]string{"busy_timeout(10000)"}, pragmas...)}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String())
	if err != nil {
		return nil, err
	}
	if err := db.Ping(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// create makes a store beside path and renames it, so that a crash never leaves half of one.
func create(path string) error {
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 { // SQLite would apply it to the new file
		return fmt.Errorf("it is missing or empty, but its log %s is there: put the store back, or delete the log", log.Name())
	}
	draft := path + ".new"
	if err := os.WriteFile(draft, nil, 0o600); err != nil { // it will hold answers and session ids
		return err
	}
	defer os.Remove(draft)
	db, err := connect(draft, "rw", "journal_mode(MEMORY)")
	if err != nil {
		return err
	}
	if err = migrate(db); err == nil {
		_, err = db.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA journal_mode = WAL", applicationID))
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// checkHeader refuses a file that is not ours before SQLite, which might change it, sees it.
func checkHeader(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var header [100]byte
	if _, err := io.ReadFull(f, header[:]); err != nil || string(header[:16]) != "SQLite format 3\x00" {
		return errors.New("it is not a SQLite database")
	}
	if binary.BigEndian.Uint32(header[68:]) != applicationID {
		return errors.New("it is another program's database")
	}
	return checkVersion(int(binary.BigEndian.Uint32(header[60:])))
}

// openReadOnly opens a file that has our header, version and tables.
func openReadOnly(path string) (*sql.DB, error) {
	if err := checkHeader(path); err != nil {
		return nil, err
	}
	db, err := connect(path, "ro")
	if err != nil {
		return nil, unreadable(err)
	}
	err = inTransaction(db, false, func(v view) error { // which checks the version again: the log may be ahead of the header
		_, err := v.Exec("SELECT * FROM summaries, sessions LIMIT 0")
		return err
	})
	if err != nil {
		return nil, errors.Join(unreadable(err), db.Close())
	}
	return db, nil
}

// isBusy reports whether another process had the file's write lock.
func isBusy(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == sqlite3.SQLITE_BUSY
}

// unreadable calls a file damaged only if it is, and not for a full disk or a lack of rights.
func unreadable(err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR:
			return fmt.Errorf("it is damaged: %w", err)
		}
	}
	return err
}
