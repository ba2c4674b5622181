package store

import (
	"database/sql"
	"embed"
	"fmt"
)

// schemas has a script for each format version, which makes it from the one before. A released one never changes.
//
//go:embed schema/*.sql
var schemas embed.FS

const (
	applicationID = 0x67796d64 // "gymd"

	// formatVersion rises with each change to the schema, which needs a script and a file in testdata.
	formatVersion = 2
)

func checkVersion(version int) error {
	if version < 1 || version > formatVersion {
		return fmt.Errorf("it has format version %d, and this gymd reads versions 1 to %d: use a newer gymd", version, formatVersion)
	}
	return nil
}

// migrate brings a file to the current version in one transaction. Only the holder of the store's lock may call it.
func migrate(db *sql.DB) error {
	return inTransaction(db, true, func(v view) error {
		for next := v.version + 1; next <= formatVersion; next++ {
			script, err := schemas.ReadFile(fmt.Sprintf("schema/%d.sql", next))
			if err == nil {
				_, err = v.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", script, next))
			}
			if err != nil {
				return fmt.Errorf("bringing it to format version %d: %w", next, err)
			}
		}
		return nil
	})
}
