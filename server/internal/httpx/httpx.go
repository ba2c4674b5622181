// Package httpx reads HTTP bodies within a server's limits, and writes replies and errors in the protocols' forms.
package httpx

import (
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/internal/jsonx"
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
