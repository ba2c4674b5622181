package server

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/internal/store"
)

// defaultPageSize is the limit of a listing that names none.
const defaultPageSize = 100

type sessionsQuery struct {
	Env    string `json:"env,omitempty"`
	Offset int    `json:"offset,omitempty" validate:"min=0"`
	Limit  *int   `json:"limit,omitempty" validate:"omitnil,min=1,max=1000"`
}

// A sessionGlance has nothing with which to reach the session.
type sessionGlance struct {
	EpisodeID   string       `json:"episode_id"`
	Env         string       `json:"env"`
	Status      store.Status `json:"status"`
	Steps       int          `json:"steps"`
	TotalReward *float64     `json:"total_reward"`
	EndReason   string       `json:"end_reason"`
	Idle        float64      `json:"idle_s"`
}

// notStarted is the status of a session that has no episode yet.
const notStarted store.Status = "new"

func (c caller) serveSessions(w http.ResponseWriter, r *http.Request) {
	var query sessionsQuery
	if !readQuery(w, r, &query) {
		return
	}
	counts, active := map[string]int{}, 0
	for _, env := range c.sessions.envs {
		counts[env.kind.Name()] = 0
	}
	var listed []*session
	for _, s := range c.sessions.all() {
		active++
		counts[s.env.kind.Name()]++
		if query.Env == "" || query.Env == s.env.kind.Name() {
			listed = append(listed, s)
		}
	}
	slices.SortFunc(listed, func(a, b *session) int { return cmp.Compare(a.id, b.id) }) // any order that lasts

	start := min(query.Offset, len(listed))
	end := min(start+pageSize(query.Limit), len(listed))
	page := make([]sessionGlance, 0, end-start)
	for _, s := range listed[start:end] {
		page = append(page, c.sessions.glance(s))
	}
	writeValue(w, http.StatusOK, object{
		"active_sessions": active, "max_sessions": c.config.MaxSessions, "by_env": counts,
		"sessions": page, "next_offset": nullUnless(end < len(listed), end),
	})
}

func pageSize(limit *int) int { return *cmp.Or(limit, new(defaultPageSize)) }

func nullUnless[T any](present bool, v T) *T {
	if !present {
		return nil
	}
	return &v
}

func (t *table) all() []*session {
	t.mu.Lock()
	defer t.mu.Unlock()
	sessions := make([]*session, 0, len(t.byID))
	for _, s := range t.byID {
		sessions = append(sessions, s)
	}
	return sessions
}

func (t *table) glance(s *session) sessionGlance {
	now := s.Status()
	g := sessionGlance{
		EpisodeID: now.EpisodeID, Env: s.env.kind.Name(), Status: store.Unfinished, Steps: now.Steps,
		TotalReward: nullUnless(!now.Fault, now.Total), EndReason: now.EndReason, Idle: t.idleFor(s).Round(time.Millisecond).Seconds(),
	}
	switch {
	case now.Fault:
		g.Status = store.Faulted
	case now.Done:
		g.Status = store.Finished
	case !now.Started:
		g.Status = notStarted
	}
	return g
}

// idleFor returns how long ago a session's client was last heard from.
func (t *table) idleFor(s *session) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case s.socket != nil:
		return time.Since(s.socket.opened) - time.Duration(s.socket.lastHeard.Load())
	case s.users > 0 || s.ended:
		return 0
	}
	return time.Since(s.lastUsed)
}
