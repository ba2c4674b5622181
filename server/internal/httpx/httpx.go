// Package httpx reads HTTP bodies within a server's limits, and writes replies and errors in the protocols' forms.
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

// Timeout is how long an HTTP body, or its reply, may take.
const Timeout = time.Minute

// Headers that several transports read.
const (
	SessionHeader    = "X-Session-Id"
	MCPSessionHeader = "Mcp-Session-Id"
	ProtoHeader      = "X-Forwarded-Proto"
)

// An Object is a JSON object.
type Object = map[string]any

// NullUnless returns v as a JSON value that may be null.
func NullUnless[T any](present bool, v T) *T {
	if !present {
		return nil
	}
	return &v
}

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

// SetWriteDeadline gives the client this long to take what is written next.
func SetWriteDeadline(w http.ResponseWriter, timeout time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(timeout)) // not every writer has one
}

// A TimedWriter gives up on a client that takes no write for Timeout.
type TimedWriter struct {
	http.ResponseWriter
	Timeout time.Duration
}

// Unwrap is for [http.ResponseController].
func (w TimedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w TimedWriter) Write(data []byte) (int, error) {
	SetWriteDeadline(w.ResponseWriter, w.Timeout)
	return w.ResponseWriter.Write(data)
}

// ReserveReply counts a reply against the budget while it is written to w, if it is large.
func ReserveReply(budget *memory.Budget, w http.ResponseWriter, reply []byte) *memory.Reservation {
	if len(reply) <= memory.Large {
		return nil
	}
	return budget.Reserve(len(reply), func() { SetWriteDeadline(w, 0) })
}

// WriteResult is WriteJSON for what an environment returned, which may be large.
func WriteResult(budget *memory.Budget, w http.ResponseWriter, body []byte) {
	defer ReserveReply(budget, w, body).Release()
	WriteJSON(w, http.StatusOK, body)
}

// JSONContentType is a header's value that replies share.
var JSONContentType = []string{"application/json"}

// WriteJSON replies with a body that is already JSON.
func WriteJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Type"] = JSONContentType
	SetWriteDeadline(w, Timeout)
	w.WriteHeader(status)
	_, _ = w.Write(body) // there is nobody left to tell
}

// WriteValue replies with v as JSON.
func WriteValue(w http.ResponseWriter, status int, v any) {
	body, err := jsonx.Marshal(v)
	if err != nil {
		WriteDetail(w, http.StatusInternalServerError, "the reply has no JSON form: "+err.Error())
		return
	}
	WriteJSON(w, status, body)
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
	path := ClientURL(r).EscapedPath()
	return ClientScheme(r) + "://" + r.Host + path[:strings.LastIndexByte(path, '/')+1] + "mcp/"
}

// WriteDetail replies with an error that has only a text.
func WriteDetail(w http.ResponseWriter, status int, detail string) {
	WriteJSON(w, status, append(jsonx.AppendString([]byte(`{"detail":`), detail), '}'))
}

// WriteError writes an error as FastAPI would. loc goes in front of the locations of bad fields.
func WriteError(w http.ResponseWriter, err *envcore.Error, loc ...any) {
	body := struct {
		Detail any `json:"detail"`
		*envcore.Error
	}{err.Message, new(*err)}
	if err.Code == envcore.CodeValidation || err.Code == envcore.CodeInvalidJSON {
		fields := slices.Clone(err.Fields)
		if len(fields) == 0 {
			fields = []envcore.FieldError{{Type: "json_invalid", Msg: err.Message}}
		}
		for i := range fields {
			fields[i].Loc = slices.Concat(loc, fields[i].Loc)
		}
		body.Detail, body.Fields = fields, nil
	}
	WriteValue(w, statusOf(w, err), body)
}

// statusOf returns the status of an error, and adds Retry-After if that goes with it.
func statusOf(w http.ResponseWriter, err *envcore.Error) int {
	switch {
	case err.Code == envcore.CodeValidation, err.Code == envcore.CodeInvalidJSON:
		return http.StatusUnprocessableEntity
	case err.Code == envcore.CodeSession:
		return http.StatusNotFound
	case err.Code == envcore.CodeCapacity, err.Reason == envcore.ReasonUnreachable:
		w.Header().Set("Retry-After", "1")
		return http.StatusServiceUnavailable
	case err.Reason == envcore.ReasonEpisodeDone, err.Reason == envcore.ReasonNotForkable:
		return http.StatusConflict
	case err.Reason == envcore.ReasonTimeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}

// RPCError words an error for an agent. It returns nil for nil.
func RPCError(err *envcore.Error) *wire.RPCError {
	if err == nil {
		return nil
	}
	err = err.Redacted()
	rpc := &wire.RPCError{Code: wire.RPCInternalError, Message: err.Message, Data: &wire.RPCErrorData{
		Code: err.Code, Reason: err.Reason, Fault: err.Fault, ActiveSessions: err.ActiveSessions, MaxSessions: err.MaxSessions, RetryAfterSeconds: err.RetryAfterSeconds,
	}}
	switch err.Code {
	case envcore.CodeCapacity, envcore.CodeFactory:
		rpc.Code = wire.RPCServerError
	case envcore.CodeSession, envcore.CodeValidation:
		rpc.Code = wire.RPCInvalidParams
	}
	return rpc
}

// WriteRPCError replies with a JSON-RPC error.
func WriteRPCError(w http.ResponseWriter, status int, id []byte, err *wire.RPCError) {
	WriteJSON(w, status, wire.AppendRPCResponse(nil, id, nil, err))
}

// RefuseMCP answers a standard MCP client's request that has reached no session.
func RefuseMCP(w http.ResponseWriter, id []byte, err *envcore.Error) {
	failure := RPCError(err)
	failure.Code = wire.RPCServerError
	WriteRPCError(w, statusOf(w, err), id, failure)
}
