package envcore

import (
	"fmt"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/schema"
)

// An ErrorCode classifies an [Error]. The values are those of OpenEnv's protocol.
type ErrorCode string

// The codes of an [Error].
const (
	CodeInvalidJSON ErrorCode = "INVALID_JSON"     // the message is not JSON
	CodeUnknownType ErrorCode = "UNKNOWN_TYPE"     // the message's type is not part of the protocol
	CodeValidation  ErrorCode = "VALIDATION_ERROR" // the message or action has the wrong shape
	CodeExecution   ErrorCode = "EXECUTION_ERROR"  // the request could not run; see Reason
	CodeCapacity    ErrorCode = "CAPACITY_REACHED" // the server has no room for a session or a message, or is shutting down
	CodeFactory     ErrorCode = "FACTORY_ERROR"    // the instance could not be made
	CodeSession     ErrorCode = "SESSION_ERROR"    // the session is gone, or another socket has it
)

// The reasons of an [Error], most with [CodeExecution]. Later releases may add more.
const (
	ReasonEpisodeDone = "episode_done" // a step came after the end; not a fault
	ReasonNotForkable = "not_forkable" // a copy would not be the same episode; not a fault
	ReasonNoReset     = "no_reset"     // a step came in a session that has had no reset, and was not graded; not a fault
	ReasonBusy        = "busy"         // with CodeCapacity: the request could not start in time, and may be sent again
	ReasonDraining    = "draining"     // with CodeCapacity: the server is shutting down
	ReasonUnreachable = "unreachable"  // the replica that has the session did not answer; not a fault
	ReasonStore       = "store"        // the episode could not be recorded
	ReasonTimeout     = "timeout"      // the step deadline passed
	ReasonPanic       = "panic"        // the environment panicked
	ReasonBadReward   = "bad_reward"   // a reward was NaN or infinite, or was given outside its step
	ReasonEncoding    = "encoding"     // a result has no JSON form
	ReasonUpstream    = "upstream"     // a service that the step needs, such as a judge, is down or makes no sense
	ReasonSandbox     = "sandbox"      // code could not be run, through no doing of its own
	ReasonEnvironment = "environment"  // the environment returned an error or a Fault
)

// An Error is a request that produced no observation and no reward. A session
// returns it in-process, and package client returns the same from the wire.
type Error struct {
	Message string    `json:"message"`
	Code    ErrorCode `json:"code"`
	Reason  string    `json:"reason,omitempty"`

	// Fault says that the infrastructure is to blame and not the policy. The
	// episode is over and must not be trained on.
	Fault bool `json:"fault,omitempty"`

	// Fields says what is wrong, with CodeValidation.
	Fields []FieldError `json:"errors,omitempty"`

	// ActiveSessions and MaxSessions come with CodeCapacity.
	ActiveSessions int `json:"active_sessions,omitempty"`
	MaxSessions    int `json:"max_sessions,omitempty"`

	// RetryAfterSeconds is set if the request did not run, and may succeed after that long.
	RetryAfterSeconds float64 `json:"retry_after_s,omitempty"`

	cause error
}

// A FieldError is one thing wrong with a request, in pydantic's form.
type FieldError struct {
	Type string `json:"type"`
	Loc  []any  `json:"loc"` // the path to the field: names and indexes
	Msg  string `json:"msg"`
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the environment's own error, if there is one and it is in this process.
func (e *Error) Unwrap() error { return e.cause }

// Redacted returns the error as an agent may see it. The text of a fault could hold
// an answer, so it stays with the trainer and the log.
func (e *Error) Redacted() *Error {
	if !e.Fault {
		return e
	}
	what := fmt.Sprintf("the environment failed (%s) and the episode is over", e.Reason)
	if e.Code == CodeFactory {
		what = "the environment could not be made"
	}
	return &Error{Code: e.Code, Reason: e.Reason, Fault: true, Message: what + "; the server's log has the cause"}
}

// Fault marks err as the infrastructure's doing, such as a database that is down.
// A tool that returns it ends the episode with no reward, where a plain error would
// be shown to the policy and scored. Fault(nil) is nil.
func Fault(err error) error {
	if err == nil {
		return nil
	}
	return asFault(err)
}

// Invalid says that a field of the request is wrong in a way that tags can't express.
// From Reset or Step it refuses the request. From a tool it is an invalid_args observation.
func Invalid(field, message string) error {
	return invalid(schema.Problem{Type: "value_error", Loc: []any{field}, Msg: message})
}

func invalid(problems ...schema.Problem) *Error {
	e := &Error{Code: CodeValidation, Message: schema.Problems(problems).String()}
	for _, p := range problems {
		if p.Loc == nil {
			p.Loc = []any{}
		}
		e.Fields = append(e.Fields, FieldError(p))
	}
	return e
}

func fault(reason, format string, args ...any) *Error {
	return &Error{Code: CodeExecution, Reason: reason, Fault: true, Message: fmt.Sprintf(format, args...)}
}

// asFault returns err as a fault, and keeps the reason of a fault that it wraps.
func asFault(err error) *Error {
	f := fault(ReasonEnvironment, "%v", err)
	if marked := faultIn(err); marked != nil && marked.Reason != "" {
		f.Reason = marked.Reason
	}
	f.cause = err
	return f
}

// faultIn returns a fault from anywhere in err's tree, or nil.
func faultIn(err error) *Error {
	found, _ := driver.FindError(err, func(e *Error) bool { return e.Fault })
	return found
}
