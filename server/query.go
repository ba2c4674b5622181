package server

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

// readQuery decodes a URL's query by the rules for actions, so that a misspelt filter is
// refused and not ignored. If it can't, it replies and returns false.
func readQuery[Q any](w http.ResponseWriter, r *http.Request, into *Q) bool {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		writeDetail(w, http.StatusBadRequest, "the query could not be read: "+err.Error())
		return false
	}
	var problems schema.Problems
	members := []byte("{")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(values[name]) > 1 {
			problems.Add(schema.Problem{Type: "value_error", Loc: []any{name}, Msg: "must be given only once"})
		}
		members = jsonx.AppendString(jsonx.AppendName(members, name), values[name][0])
	}
	if problems == nil {
		problems = schema.MustDecoder[Q]().Decode(append(members, '}'), into, nil)
	}
	if problems != nil {
		writeError(w, wire.Invalid(problems...), "query")
	}
	return problems == nil
}
