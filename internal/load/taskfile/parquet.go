package taskfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// isParquet looks past the magic, to the first field of a page's header, or a table could begin alike.
func isParquet(data []byte) bool { return bytes.HasPrefix(data, []byte("PAR1\x15")) }

func (r *reader) readParquet(data []byte) error {
	if err := r.readRowGroups(data); err != nil {
		return fmt.Errorf("%s: the Parquet data can't be read, and may be damaged or cut short: %w", r.file.Path, err)
	}
	return nil
}

func (r *reader) readRowGroups(data []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // parquet-go panics on some pages that it does not expect
			err = fmt.Errorf("%v", cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	record := newRecord(file)
	for _, group := range file.RowGroups() {
		if err := r.readRowGroup(group, record); err != nil {
			return err
		}
	}
	if int64(r.rows) != file.NumRows() {
		return fmt.Errorf("it has %d of its %d rows", r.rows, file.NumRows())
	}
	return nil
}

func (r *reader) readRowGroup(group parquet.RowGroup, record *record) error {
	rows := group.Rows()
	defer rows.Close()
	row := taskrow.Row{Names: record.names, Value: record.value}
	batch := make([]parquet.Row, 64)
	for {
		n, err := rows.ReadRows(batch)
		for _, values := range batch[:n] {
			record.set(values)
			r.add(position{Row: r.rows + 1}, row, nil)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if n == 0 {
			return io.ErrNoProgress
		}
	}
}
