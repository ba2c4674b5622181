package store

import (
	"context"
	"database/sql"
)

// A view is a transaction with the format version that it sees. A server may migrate the file between any two.
type view struct {
	*sql.Tx
	version int
}

func (v view) sharesEntries() bool { return v.version >= 2 }

// inTransaction runs work, and commits unless it fails.
func inTransaction(db *sql.DB, writes bool, work func(view) error) error {
	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: !writes})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	v := view{Tx: tx}
	if err := tx.QueryRow("PRAGMA user_version").Scan(&v.version); err != nil {
		return err
	}
	if v.version != 0 { // a file that is being created has none
		if err := checkVersion(v.version); err != nil {
			return err
		}
	}
	if err := work(v); err != nil {
		return err
	}
	return tx.Commit()
}

// query returns the result of read, which sees the file at one moment.
func query[T any](db *sql.DB, read func(view) (T, error)) (result T, err error) {
	err = inTransaction(db, false, func(v view) (err error) {
		result, err = read(v)
		return err
	})
	return result, err
}

// A querier is a view, or a database for a single query that suits any format version.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// rowsOf runs a query, and scans each row into the fields of a T.
func rowsOf[T any](q querier, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func column[T any](q querier, query string, args ...any) ([]T, error) {
	return rowsOf(q, func(value *T) []any { return []any{value} }, query, args...)
}
