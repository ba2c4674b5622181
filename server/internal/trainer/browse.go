package trainer

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
)

const (
	// defaultPageSize is the limit of a listing that names none.
	defaultPageSize = 100
	// searchWindow is how many ids one request to /episodes looks at.
	searchWindow = 10_000
	// maxEntryPageBytes ends a page of an episode's entries early.
	maxEntryPageBytes = 4 << 20
	// maxReplayBytes bounds the part of a stored episode that a fork holds in memory.
	maxReplayBytes = 64 << 20
)

// SessionsQuery is the query of GET /sessions.
type SessionsQuery struct {
	Env    string `json:"env,omitempty"`
	Offset int    `json:"offset,omitempty" validate:"min=0"`
	Limit  *int   `json:"limit,omitempty" validate:"omitnil,min=1,max=1000"`
}

// A sessionRow describes an open session. It has nothing with which to reach it.
type sessionRow struct {
	EpisodeID   string       `json:"episode_id"`
	Env         string       `json:"env"`
	Status      store.Status `json:"status"`
	Steps       int          `json:"steps"`
	TotalReward *float64     `json:"total_reward"`
	EndReason   string       `json:"end_reason"`
	Idle        float64      `json:"idle_s"`
}

func rowOf(s *session.Session, idle time.Duration) sessionRow {
	now := s.Status()
	row := sessionRow{
		EpisodeID: now.EpisodeID, Env: s.Env.Spec.Name, Status: store.Unfinished, Steps: now.Steps,
		TotalReward: &now.Total, EndReason: now.EndReason, Idle: idle.Round(time.Millisecond).Seconds(),
	}
	switch {
	case now.Fault:
		row.Status, row.TotalReward = store.Faulted, nil
	case now.Done:
		row.Status = store.Finished
	case !now.Started:
		row.Status = "new" // it has no episode yet
	}
	return row
}

// ServeSessions serves GET /sessions.
func (h *Handler) ServeSessions(_ session.Caller, w http.ResponseWriter, r *http.Request) {
	var query SessionsQuery
	if !httpx.ReadQuery(w, r, &query) {
		return
	}
	counts, all := map[string]int{}, h.Sessions.List()
	for _, name := range h.EnvNames {
		counts[name] = 0
	}
	page, matches := []sessionRow{}, 0
	for _, s := range all {
		if counts[s.Env.Spec.Name]++; query.Env != "" && query.Env != s.Env.Spec.Name {
			continue
		}
		if matches++; matches > query.Offset && len(page) < pageSize(query.Limit) {
			page = append(page, rowOf(s, h.Sessions.IdleFor(s)))
		}
	}
	next := query.Offset + len(page)
	httpx.WriteValue(w, http.StatusOK, httpx.Object{
		"active_sessions": len(all), "max_sessions": h.MaxSessions, "by_env": counts,
		"sessions": page, "next_offset": httpx.NullUnless(next < matches, next),
	})
}

func pageSize(limit *int) int { return *cmp.Or(limit, new(defaultPageSize)) }

// FilterQuery is the part of a query that picks stored episodes.
type FilterQuery struct {
	Env               string       `json:"env,omitempty"`
	Status            store.Status `json:"status,omitempty" validate:"omitempty,oneof=finished unfinished fault"`
	EndReason         string       `json:"end_reason,omitempty"`
	EndReasonContains string       `json:"end_reason_contains,omitempty"`
	MinReward         *float64     `json:"min_reward,omitempty"`
	MaxReward         *float64     `json:"max_reward,omitempty"`
}

func (q FilterQuery) filter() store.Filter {
	return store.Filter{
		Env: q.Env, Status: q.Status, EndReason: q.EndReason, EndReasonContains: q.EndReasonContains, MinReward: q.MinReward, MaxReward: q.MaxReward,
	}
}

// EpisodesQuery is the query of GET /episodes.
type EpisodesQuery struct {
	FilterQuery
	Before *int64 `json:"before,omitempty" validate:"omitnil,min=1"`
	Stride *int64 `json:"stride,omitempty" validate:"omitnil,min=1,max=1000000000"`
	Limit  *int   `json:"limit,omitempty" validate:"omitnil,min=1,max=1000"`
}

// ServeEpisodes serves GET /episodes.
func (h *Handler) ServeEpisodes(_ session.Caller, w http.ResponseWriter, r *http.Request) {
	answerQuery(h, w, r, func(reader *store.Reader, q EpisodesQuery) (any, error) {
		found, next, err := reader.Search(store.Search{
			Filter: q.filter(),
			Below:  *cmp.Or(q.Before, new(int64)), Stride: *cmp.Or(q.Stride, new(int64(1))), Window: searchWindow, Limit: pageSize(q.Limit),
		})
		rows := make([]episodes.Row, len(found))
		for i, e := range found {
			rows[i] = episodes.RowOf(e, nil)
		}
		return httpx.Object{"episodes": rows, "next_before": httpx.NullUnless(next != 0, next)}, err
	})
}

// EntriesQuery is the query of GET /episodes/{id}.
type EntriesQuery struct {
	Offset int  `json:"offset,omitempty" validate:"min=0"`
	Limit  *int `json:"limit,omitempty" validate:"omitnil,min=1,max=1000"`
}

// ServeEpisode serves GET /episodes/{id}.
func (h *Handler) ServeEpisode(_ session.Caller, w http.ResponseWriter, r *http.Request) {
	answerQuery(h, w, r, func(reader *store.Reader, q EntriesQuery) (any, error) {
		e, err := namedEpisode(reader, r)
		if err != nil {
			return nil, err
		}
		entries, more, err := reader.Entries(e, q.Offset, pageSize(q.Limit), maxEntryPageBytes)
		return struct {
			episodes.Row
			NextOffset *int `json:"next_offset"`
		}{episodes.RowOf(e, entries), httpx.NullUnless(more, q.Offset+len(entries))}, err
	})
}

// EpisodeForkRequest is the body of POST /episodes/{id}/fork.
type EpisodeForkRequest struct {
	Step int `json:"step" jsonschema:"how many steps to keep; 0 keeps only the reset" validate:"min=0"`
}

// ServeEpisodeFork serves POST /episodes/{id}/fork.
func (h *Handler) ServeEpisodeFork(c session.Caller, w http.ResponseWriter, r *http.Request) {
	var req EpisodeForkRequest
	if !h.hasStore(w) || !httpx.DecodeBody(h.Budget, w, r, &req) {
		return
	}
	h.answerFromStore(w, func(reader *store.Reader) (any, error) {
		e, err := namedEpisode(reader, r)
		if err != nil {
			return nil, err
		} else if req.Step > e.Steps {
			return nil, envcore.Invalid("step", fmt.Sprintf("must be 0 to %d", e.Steps))
		}
		past, whole, err := reader.EntriesThrough(e, req.Step, maxReplayBytes)
		if err != nil {
			return nil, err
		} else if !whole {
			return nil, session.NotForkable(errors.New("it is too long to replay"))
		}
		s, refused := h.Sessions.ForkEpisode(r.Context(), c.Role, e, past, req.Step)
		if refused != nil {
			return nil, refused
		}
		defer h.Sessions.Release(s)
		return httpx.Object{"session_id": s.ID, "env": e.Env, "id": s.Recorder.Mark().Episode, "episode_id": s.Status().EpisodeID}, nil
	})
}

func namedEpisode(reader *store.Reader, r *http.Request) (store.Episode, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return store.Episode{}, store.ErrNoEpisode
	}
	return reader.Episode(id)
}

// hasStore replies if there is none.
func (h *Handler) hasStore(w http.ResponseWriter) bool {
	if h.Store == nil {
		httpx.WriteDetail(w, http.StatusNotImplemented, "this server records no episodes: start it with --store")
	}
	return h.Store != nil
}

// answerQuery is answerFromStore for a request whose query is a Q.
func answerQuery[Q any](h *Handler, w http.ResponseWriter, r *http.Request, answer func(*store.Reader, Q) (any, error)) {
	var q Q
	if h.hasStore(w) && httpx.ReadQuery(w, r, &q) {
		h.answerFromStore(w, func(reader *store.Reader) (any, error) { return answer(reader, q) })
	}
}

// answerFromStore replies with what answer returns.
func (h *Handler) answerFromStore(w http.ResponseWriter, answer func(*store.Reader) (any, error)) {
	var result any
	reader, err := h.Store.NewReader()
	if err == nil {
		defer reader.Close()
		result, err = answer(reader)
	}
	switch refused, isRefusal := errors.AsType[*envcore.Error](err); {
	case err == nil:
		httpx.WriteValue(w, http.StatusOK, result)
	case isRefusal:
		httpx.WriteError(w, refused, "body")
	case errors.Is(err, store.ErrNoEpisode):
		httpx.WriteDetail(w, http.StatusNotFound, "there is no such episode: name one by its id in /episodes, which is a number; it may also have been pruned")
	default:
		httpx.WriteDetail(w, http.StatusInternalServerError, "the store could not be read: "+err.Error())
	}
}
