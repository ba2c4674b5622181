package trainer

import (
	"cmp"
	"net/http"

	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// maxSummedUp bounds the episodes that one request holds in memory, at a few hundred bytes each.
const maxSummedUp = 1_000_000

// RangeQuery is the part of a query that says which stretch of a run to sum up, and which page of the result to list.
type RangeQuery struct {
	Before *int64 `json:"before,omitempty" validate:"omitnil,min=1"`
	Last   *int   `json:"last,omitempty" validate:"omitnil,min=1,max=1000000"`
	Offset int    `json:"offset,omitempty" validate:"min=0"`
	Limit  *int   `json:"limit,omitempty" validate:"omitnil,min=1,max=1000"`
}

func (q RangeQuery) stretch() store.Stretch {
	return store.Stretch{Below: *cmp.Or(q.Before, new(int64)), Last: *cmp.Or(q.Last, new(maxSummedUp))}
}

func (q RangeQuery) page() episodes.Page {
	return episodes.Page{Offset: q.Offset, Limit: pageSize(q.Limit)}
}

// OverviewQuery is the query of GET /episodes/overview.
type OverviewQuery struct {
	FilterQuery
	RangeQuery
	Sort  episodes.Order `json:"sort,omitempty" validate:"omitempty,oneof=id -id reward -reward steps -steps"`
	Axis  string         `json:"axis,omitempty" validate:"omitempty,oneof=episode time"`
	Parts bool           `json:"parts,omitempty"`
}

// ServeOverview serves GET /episodes/overview.
func (h *Handler) ServeOverview(_ session.Caller, w http.ResponseWriter, r *http.Request) {
	answerQuery(h, w, r, func(reader *store.Reader, q OverviewQuery) (any, error) {
		return episodes.Summarize(r.Context(), reader, episodes.OverviewQuery{
			Filter: q.filter(), Stretch: q.stretch(), Page: q.page(), Order: cmp.Or(q.Sort, "-id"), ByTime: q.Axis == "time", WithParts: q.Parts,
		})
	})
}

// GroupsQuery is the query of GET /episodes/tasks.
type GroupsQuery struct {
	RangeQuery
	Env  string         `json:"env,omitempty"`
	Of   *int64         `json:"of,omitempty" validate:"omitnil,min=1"`
	Mark episodes.Mark  `json:"mark,omitempty" validate:"omitempty,oneof=mixed all_pass all_fail all_equal faults"`
	Sort episodes.Order `json:"sort,omitempty" validate:"omitempty,oneof=id -id rollouts -rollouts mean -mean spread -spread faults -faults"`
}

// ServeGroups serves GET /episodes/tasks.
func (h *Handler) ServeGroups(_ session.Caller, w http.ResponseWriter, r *http.Request) {
	answerQuery(h, w, r, func(reader *store.Reader, q GroupsQuery) (any, error) {
		return episodes.Groups(r.Context(), reader, episodes.GroupQuery{
			Env: q.Env, Of: *cmp.Or(q.Of, new(int64)), Stretch: q.stretch(), Page: q.page(), Mark: q.Mark, Order: q.Sort,
		})
	})
}
