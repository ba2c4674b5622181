package taskfile

import (
	"bytes"
	"fmt"

	"github.com/parquet-go/parquet-go"

	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// isParquet looks past the magic, to the first field of a page's header, or a table could begin alike.
func isParquet(data []byte) bool { return bytes.HasPrefix(data, []byte("PAR1\x15")) }

func (r *reader) readParquet(data []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // parquet-go panics on some pages that it does not expect
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s: the Parquet data can't be read, and may be damaged or cut short: %w", r.file.Path, err)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	record := newRecord(file)
	row := taskrow.Row{Names: record.names, Value: record.value}
	add := parquet.RowWriterFunc(func(batch []parquet.Row) (int, error) {
		for _, values := range batch {
			record.set(values)
			r.add(position{Row: r.rows + 1}, row, nil)
		}
		return len(batch), nil
	})
	for _, group := range file.RowGroups() {
		rows := group.Rows()
		_, err := parquet.CopyRows(add, rows)
		if _ = rows.Close(); err != nil { // it only frees buffers
			return err
		}
	}
	if int64(r.rows) != file.NumRows() {
		return fmt.Errorf("it has %d of its %d rows", r.rows, file.NumRows())
	}
	return nil
}
