package httpx

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/memory"
)

// ReadBody reads a body within the limits. If it can't, it replies and returns false.
func ReadBody(budget *memory.Budget, w http.ResponseWriter, r *http.Request) (memory.Message, bool) {
	body, err := memory.Message{}, memory.ErrTooLarge
	if r.ContentLength <= budget.MaxMessage {
		body, err = budget.Read(r.Body, bodyDeadline{w})
	}
	switch {
	case err == nil:
	case errors.Is(err, memory.ErrTooLarge):
		WriteDetail(w, http.StatusRequestEntityTooLarge, budget.Refusal(err).Message)
	case errors.Is(err, memory.ErrNoMemory):
		WriteError(w, budget.Refusal(err))
	case errors.Is(err, os.ErrDeadlineExceeded):
		WriteDetail(w, http.StatusRequestTimeout, "the body came too slowly")
	default:
		WriteDetail(w, http.StatusBadRequest, "the body could not be read: "+err.Error())
	}
	return body, err == nil
}

// DecodeBody reads a body that is an R. If it can't, it replies and returns false.
func DecodeBody[R any](budget *memory.Budget, w http.ResponseWriter, r *http.Request, into *R) bool {
	body, ok := ReadBody(budget, w, r)
	if !ok {
		return false
	}
	defer body.Release()
	if err := jsonx.Screen(body.Data); err != nil {
		WriteError(w, &envcore.Error{Code: envcore.CodeInvalidJSON, Message: err.Error()}, "body")
		return false
	}
	problems := schema.MustDecoder[R]().Decode(body.Data, into, nil)
	if problems != nil {
		WriteError(w, wire.Invalid(problems...), "body")
	}
	return problems == nil
}

// ReadQuery decodes a URL's query by the rules for actions, so that a misspelt filter is
// refused and not ignored. If it can't, it replies and returns false.
func ReadQuery[Q any](w http.ResponseWriter, r *http.Request, into *Q) bool {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		WriteDetail(w, http.StatusBadRequest, "the query could not be read: "+err.Error())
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
		WriteError(w, wire.Invalid(problems...), "query")
	}
	return problems == nil
}

// A bodyDeadline leaves writing alone, so that the client can be told why.
type bodyDeadline struct{ http.ResponseWriter }

func (w bodyDeadline) SetDeadline(t time.Time) error {
	return http.NewResponseController(w.ResponseWriter).SetReadDeadline(t)
}

// ClientURL returns the request's URL as the client wrote it, before any http.StripPrefix.
func ClientURL(r *http.Request) *url.URL {
	if u, err := url.ParseRequestURI(r.RequestURI); err == nil {
		return u
	}
	return r.URL
}

// ClientScheme returns the scheme that the client used, before any proxy.
func ClientScheme(r *http.Request) string {
	if forwarded := r.Header.Get(ProtoHeader); r.TLS != nil || forwarded == "https" || forwarded == "wss" {
		return "https"
	}
	return "http"
}

// HandlePrefix returns an agent_url without its handle, for a request to /ws or /mcp.
func HandlePrefix(r *http.Request) string {
	path := strings.TrimSuffix(ClientURL(r).EscapedPath(), "/")
	return ClientScheme(r) + "://" + r.Host + path[:strings.LastIndexByte(path, '/')+1] + "mcp/"
}
