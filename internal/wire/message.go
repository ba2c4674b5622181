// Package wire holds the messages that the server and the clients share.
package wire

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// The types of the messages on /ws.
const (
	TypeReset       = "reset"
	TypeStep        = "step"
	TypeTruncate    = "truncate"
	TypeState       = "state"
	TypeMCP         = "mcp"
	TypeSession     = "session"
	TypeTrajectory  = "trajectory"
	TypeFork        = "fork"
	TypeBatch       = "batch"
	TypeClosed      = "closed"
	TypeClose       = "close"
	TypeObservation = "observation"
	TypeError       = "error"
)

// MaxBatch is the most items in a batch, and the most copies in a fork.
const MaxBatch = 4096

// A Request is a client's message on /ws, or an item of a batch.
type Request struct {
	Type      string
	Data      jsonx.Value
	Timeout   time.Duration
	Seq       uint64 // zero if it has none
	SessionID string // of an item

	// Malformed says what is wrong with the envelope. A Seq that could be read is still used up.
	Malformed *envcore.Error
}

// SessionInfo is the data of the reply to a session message.
type SessionInfo struct {
	SessionID   string  `json:"session_id"`
	AgentURL    string  `json:"agent_url"`
	StepTimeout float64 `json:"step_timeout_s"`
	LastSeq     uint64  `json:"last_seq"`
}

// TruncateRequest is the data of a truncate message.
type TruncateRequest struct {
	Reason string `json:"reason,omitempty" validate:"max=64"`
}

// ForkRequest is the data of a fork message. N defaults to the number of seeds, or else 1.
type ForkRequest struct {
	N     *int     `json:"n,omitempty"`
	Seeds []uint64 `json:"seeds,omitempty"`
}

// ForkReply is the data of the reply to it.
type ForkReply struct {
	SessionIDs []string `json:"session_ids"`
}

// ParseRequest checks the envelope of a message. Whether its type exists is the caller's question.
func ParseRequest(data []byte) Request {
	message, err := jsonx.Parse(data)
	if err != nil {
		return Request{Malformed: syntaxError(data, err)}
	}
	return parseEnvelope(message, false)
}

// ParseItem checks the envelope of an item of a batch. Without a SessionID it is Malformed.
func ParseItem(item jsonx.Value) Request { return parseEnvelope(item, true) }

func parseEnvelope(message jsonx.Value, isItem bool) (req Request) {
	var problems schema.Problems
	err := message.Members(func(name []byte, member jsonx.Value) {
		switch name, value := string(name), member.Text; {
		case name == "type":
			req.Type = typeIn(value)
		case name == "data":
			req.Data = member
		case name == "timeout_s":
			req.Timeout = ParseTimeout(value, &problems)
		case name == "seq":
			req.Seq = ParseSeq(value, &problems)
		case name == "session_id" && isItem:
			req.SessionID = jsonx.String(value)
		default:
			problems.Add(schema.Unknown(strings.Clone(name), "type", "data", "timeout_s", "seq"))
		}
	})
	if err != nil {
		return Request{Malformed: syntaxError(message.Text, err)}
	}
	if req.check(isItem, &problems); problems != nil {
		req.Malformed = Invalid(problems...)
	}
	return req
}

func (r *Request) check(isItem bool, problems *schema.Problems) {
	refuse := func(field, why string) {
		problems.Add(schema.Problem{Type: "value_error", Loc: []any{field}, Msg: why})
	}
	switch absent := jsonx.Absent(r.Data.Text); {
	case absent && (r.Type == TypeStep || r.Type == TypeMCP || r.Type == TypeBatch):
		problems.Add(schema.Missing("data"))
	case r.Type == TypeBatch && jsonx.Kind(r.Data.Text) != '[':
		problems.Add(schema.Mistyped("array", r.Data.Text, "data"))
	case r.Type != TypeBatch && !absent && jsonx.Kind(r.Data.Text) != '{':
		problems.Add(schema.Mistyped("object", r.Data.Text, "data"))
	}
	changes := r.Type == TypeStep || r.Type == TypeReset || r.Type == TypeTruncate
	if !isItem {
		if r.Seq != 0 && !changes && r.Type != TypeFork {
			r.Seq = 0
			refuse("seq", "is only for reset, step, truncate and fork, and for the items of a batch")
		}
		return
	}
	if r.SessionID == "" {
		problems.Add(schema.Missing("session_id"))
	}
	if !changes && r.Type != TypeState && r.Type != TypeClose {
		refuse("type", "must be reset, step, truncate, state or close")
	}
}

func typeIn(value []byte) string {
	if string(value) == `"step"` {
		return TypeStep // which saves most messages an allocation
	}
	return jsonx.String(value)
}

// ParseSeq reads seq. Null is zero, which stands for none.
func ParseSeq(value []byte, problems *schema.Problems) uint64 {
	seq, err := strconv.ParseUint(string(value), 10, 63)
	if (err != nil || seq == 0) && !jsonx.Absent(value) {
		problems.Add(schema.Problem{Type: "value_error", Loc: []any{"seq"}, Msg: "must be a whole number from 1"})
		return 0
	}
	return seq
}

// ParseObject visits the members of an object that came from outside.
func ParseObject(data []byte, visit func(name []byte, value jsonx.Value)) *envcore.Error {
	object, err := jsonx.Parse(data)
	if err == nil {
		err = object.Members(visit)
	}
	if err != nil {
		return syntaxError(data, err)
	}
	return nil
}

func syntaxError(data []byte, err error) *envcore.Error {
	if errors.Is(err, jsonx.ErrNotObject) {
		return Invalid(schema.Mistyped("object", data))
	}
	return &envcore.Error{Code: envcore.CodeInvalidJSON, Message: "invalid JSON: " + err.Error()}
}

// maxTimeoutSeconds is a year, far below where a time.Duration overflows.
const maxTimeoutSeconds = 365 * 24 * 3600

// ParseTimeout reads timeout_s. Null is zero, which stands for the server's default.
func ParseTimeout(value []byte, problems *schema.Problems) time.Duration {
	if jsonx.Absent(value) {
		return 0
	}
	if jsonx.Kind(value) == '"' {
		value = jsonx.Unquote(value)
	}
	if seconds, err := strconv.ParseFloat(string(value), 64); err == nil && seconds > 0 {
		return max(time.Duration(min(seconds, maxTimeoutSeconds)*float64(time.Second)), 1)
	}
	problems.Add(schema.Problem{Type: "greater_than", Loc: []any{"timeout_s"}, Msg: "must be a number of seconds above 0"})
	return 0
}

// Invalid returns the validation error for some problems.
func Invalid(problems ...schema.Problem) *envcore.Error {
	fields := make([]envcore.FieldError, len(problems))
	for i, p := range problems {
		fields[i] = envcore.FieldError(p)
	}
	return &envcore.Error{Code: envcore.CodeValidation, Message: schema.Problems(problems).String(), Fields: fields}
}

// Fault returns the error of a request that the infrastructure has failed.
func Fault(reason, format string, args ...any) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: reason, Fault: true, Message: fmt.Sprintf(format, args...)}
}

// OpenNumbered appends a message up to its data, with seq unless that is zero. The caller
// appends the data and a closing brace.
func OpenNumbered(dst []byte, typ string, seq uint64) []byte {
	dst = append(append(append(dst, `{"type":"`...), typ...), '"')
	if seq != 0 {
		dst = strconv.AppendUint(append(dst, `,"seq":`...), seq, 10)
	}
	return append(dst, `,"data":`...)
}

// AppendErrorData appends the data of an error message.
func AppendErrorData(dst []byte, e *envcore.Error) []byte {
	data, err := jsonx.Marshal(e)
	if err != nil { // an author put something odd in Fields
		data, _ = jsonx.Marshal(&envcore.Error{Code: e.Code, Message: e.Message, Reason: e.Reason, Fault: e.Fault})
	}
	return append(dst, data...)
}
