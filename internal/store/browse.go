package store

import (
	"cmp"
	"errors"
	"strings"

	"github.com/gymd-dev/gymd/internal/engine/journal"
)

// ErrNoEpisode says that an episode was never stored, or has been pruned.
var ErrNoEpisode = errors.New("there is no such episode")

// NewReader returns a reader with a connection of its own, so that it never holds up the writer.
// [OpenReader] won't do in the server's process: reading the header would drop SQLite's locks.
func (s *Store) NewReader() (*Reader, error) {
	db, err := connect(strings.TrimSuffix(s.lock.Name(), ".lock"), "ro")
	if err != nil {
		return nil, err
	}
	return &Reader{db: db, turns: s.readerTurns}, nil
}

// A Search asks for a page of episodes, newest first.
type Search struct {
	Filter
	Below  int64 // only lower ids pass; 0 starts at the newest
	Stride int64 // 1 looks at each id, 2 at every second, and so on
	Window int64 // how many ids to look at, which bounds the cost whatever the filter
	Limit  int
}

// Search returns a page, and the Below of the next, which is 0 after the last.
// A page may be short or even empty without being the last.
func (r *Reader) Search(s Search) (page []Episode, next int64, err error) {
	var oldest, first int64
	err = r.db.QueryRow(`SELECT coalesce((SELECT min(id) FROM episodes), 0), coalesce((SELECT max(id) FROM episodes), 0)`).Scan(&oldest, &first)
	if err != nil || first == 0 {
		return nil, 0, err
	}
	if s.Below > 0 {
		first = min(first, s.Below-1)
	}
	last := max(first-(s.Window-1)*s.Stride, oldest)
	page, err = r.summaries(s.Filter, `id IN (
			WITH RECURSIVE ids(i) AS (SELECT ? UNION ALL SELECT i - ? FROM ids WHERE i > ?) SELECT i FROM ids
		) ORDER BY id DESC LIMIT ?`, first, s.Stride, last, s.Limit)
	if len(page) == s.Limit {
		last = page[len(page)-1].ID
	}
	if last-s.Stride >= oldest {
		next = last - s.Stride + 1
	}
	return page, next, err
}

// Episode returns one summary, or [ErrNoEpisode].
func (r *Reader) Episode(id int64) (Episode, error) {
	found, err := r.summaries(Filter{}, `id = ?`, id)
	if err != nil || len(found) == 0 {
		return Episode{}, cmp.Or(err, ErrNoEpisode)
	}
	return found[0], nil
}

// Entries returns up to limit of the entries that a summary describes, from offset on, and whether more
// follow. It stops after the one that takes their JSON past maxBytes.
func (r *Reader) Entries(e Episode, offset, limit, maxBytes int) (entries []journal.Entry, more bool, err error) {
	if offset >= e.entries {
		return nil, false, nil
	}
	entries, _, err = r.entriesWithin(maxBytes, e.ID, offset, offset+min(limit, e.entries-offset), anyEntry)
	return entries, offset+len(entries) < e.entries, err
}

// EntriesThrough returns an episode's entries up to and with a step, less any fault or truncation after it.
// whole is false if their JSON is past maxBytes, and some were left unread.
func (r *Reader) EntriesThrough(e Episode, step, maxBytes int) (entries []journal.Entry, whole bool, err error) {
	return r.entriesWithin(maxBytes, e.ID, 0, e.entries, func(entry journal.Entry) bool {
		return entry.StepCount <= step && (entry.Kind == journal.Reset || entry.Kind == journal.Step || !entry.Done)
	})
}

// entriesWithin is [view.entries] with a limit on their JSON. If there are none, the error is [ErrNoEpisode].
func (r *Reader) entriesWithin(maxBytes int, episode int64, from, to int, wanted func(journal.Entry) bool) (entries []journal.Entry, whole bool, err error) {
	entries, err = query(r.db, func(v view) ([]journal.Entry, error) {
		return v.entries(episode, from, to, func(e journal.Entry) bool {
			whole = maxBytes >= 0 || !wanted(e)
			maxBytes -= len(e.Request) + len(e.Observation) + len(e.Metadata) + len(e.Task)
			return whole && wanted(e)
		})
	})
	if err == nil && len(entries) == 0 {
		err = ErrNoEpisode
	}
	return entries, whole, err
}
