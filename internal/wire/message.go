// Package wire holds the messages that the server and the clients share.
package wire

import (
	"errors"
	"strconv"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

// The types of the messages on /ws.
const (
	TypeReset       = "reset"
	TypeStep        = "step"
	TypeState       = "state"
	TypeMCP         = "mcp"
	TypeSession     = "session"
	TypeTrajectory  = "trajectory"
	TypeClose       = "close"
	TypeObservation = "observation"
	TypeError       = "error"
)

// A Request is a client's message on /ws.
type Request struct {
	Type    string
	Data    []byte
	Timeout time.Duration
}

// SessionInfo is the data of the reply to a session message.
type SessionInfo struct {
	SessionID   string  `json:"session_id"`
	AgentURL    string  `json:"agent_url"`
	StepTimeout float64 `json:"step_timeout_s"`
}

// ParseRequest checks the envelope of a message. Whether its type exists is the caller's question.
func ParseRequest(data []byte) (Request, *envcore.Error) {
	var req Request
	var typ []byte
	var problems schema.Problems
	err := ParseObject(data, func(name, value []byte) {
		switch string(name) {
		case "type":
			typ = value
		case "data":
			req.Data = value
		case "timeout_s":
			req.Timeout = ParseTimeout(value, &problems)
		default:
			problems.Add(schema.Unknown(string(name), "type", "data", "timeout_s"))
		}
	})
	if err != nil {
		return req, err
	}
	if jsonx.Kind(typ) == '"' {
		req.Type = string(jsonx.Unquote(typ))
	}
	if req.Type == TypeStep || req.Type == TypeMCP {
		if jsonx.Absent(req.Data) {
			problems.Add(schema.Missing("data"))
		}
	}
	if !jsonx.Absent(req.Data) && jsonx.Kind(req.Data) != '{' {
		problems.Add(schema.Mistyped("object", req.Data, "data"))
	}
	if problems != nil {
		return req, Invalid(problems...)
	}
	return req, nil
}

// ParseObject visits the members of an object that came from outside.
func ParseObject(data []byte, visit func(name, value []byte)) *envcore.Error {
	err := jsonx.Screen(data)
	if err == nil {
		err = jsonx.Members(data, visit)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jsonx.ErrNotObject):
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

// OpenMessage appends a message up to its data. The caller appends the data and a closing brace.
func OpenMessage(dst []byte, typ string) []byte {
	return append(append(append(dst, `{"type":"`...), typ...), `","data":`...)
}

// AppendError appends an error message.
func AppendError(dst []byte, e *envcore.Error) []byte {
	data, err := jsonx.Marshal(e)
	if err != nil { // an author put something odd in Fields
		data, _ = jsonx.Marshal(&envcore.Error{Code: e.Code, Message: e.Message, Reason: e.Reason, Fault: e.Fault})
	}
	return append(append(OpenMessage(dst, TypeError), data...), '}')
}
