package server

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
)

const (
	// searchWindow is how many ids one request to /episodes looks at.
	searchWindow = 10_000
	// maxEntryPageBytes ends a page of an episode's entries early.
	maxEntryPageBytes = 4 << 20
)

type episodesQuery struct {
	Env       string       `json:"env,omitempty"`
	Status    store.Status `json:"status,omitempty" validate:"omitempty,oneof=finished unfinished fault"`
	EndReason string       `json:"end_reason,omitempty"`
	MinReward *float64     `json:"min_reward,omitempty"`
	MaxReward *float64     `json:"max_reward,omitempty"`
	Before    *int64       `json:"before,omitempty" validate:"omitnil,min=1"`
	Stride    *int64       `json:"stride,omitempty" validate:"omitnil,min=1,max=1000000000"`
	Limit     *int         `json:"limit,omitempty" validate:"omitnil,min=1,max=1000"`
}

type entriesQuery struct {
	Offset int  `json:"offset,omitempty" validate:"min=0"`
	Limit  *int `json:"limit,omitempty" validate:"omitnil,min=1,max=1000"`
}

func (c caller) serveEpisodes(w http.ResponseWriter, r *http.Request) {
	c.readStore(w, func(reader *store.Reader) error {
		var q episodesQuery
		if !readQuery(w, r, &q) {
			return nil
		}
		found, next, err := reader.Search(store.Search{
			Filter: store.Filter{Env: q.Env, Status: q.Status, EndReason: q.EndReason, MinReward: q.MinReward, MaxReward: q.MaxReward},
			Below:  *cmp.Or(q.Before, new(int64)), Stride: *cmp.Or(q.Stride, new(int64(1))), Window: searchWindow, Limit: pageSize(q.Limit),
		})
		if err != nil {
			return err
		}
		rows := make([]episodes.Row, len(found))
		for i, e := range found {
			rows[i] = episodes.RowOf(e, nil)
		}
		writeValue(w, http.StatusOK, object{"episodes": rows, "next_before": nullUnless(next != 0, next)})
		return nil
	})
}

func (c caller) serveEpisode(w http.ResponseWriter, r *http.Request) {
	c.readStore(w, func(reader *store.Reader) error {
		var q entriesQuery
		if !readQuery(w, r, &q) {
			return nil
		}
		e, err := namedEpisode(reader, r)
		if err != nil {
			return err
		}
		entries, more, err := reader.Entries(e, q.Offset, pageSize(q.Limit), maxEntryPageBytes)
		if err != nil {
			return err
		}
		writeValue(w, http.StatusOK, struct {
			episodes.Row
			NextOffset *int `json:"next_offset"`
		}{episodes.RowOf(e, entries), nullUnless(more, q.Offset+len(entries))})
		return nil
	})
}

func namedEpisode(reader *store.Reader, r *http.Request) (store.Episode, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return store.Episode{}, store.ErrNoEpisode
	}
	return reader.Episode(id)
}

// readStore lends a reader to answer, which either replies or returns the store's error.
func (c caller) readStore(w http.ResponseWriter, answer func(*store.Reader) error) {
	if c.store == nil {
		writeDetail(w, http.StatusNotImplemented, "this server records no episodes: start it with --store")
		return
	}
	reader, err := c.store.NewReader()
	if err == nil {
		defer reader.Close()
		err = answer(reader)
	}
	if errors.Is(err, store.ErrNoEpisode) {
		writeDetail(w, http.StatusNotFound, "there is no such episode: name one by its id in /episodes, which is a number; it may also have been pruned")
	} else if err != nil {
		writeDetail(w, http.StatusInternalServerError, "the store could not be read: "+err.Error())
	}
}
