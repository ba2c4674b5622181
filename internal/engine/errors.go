package engine

import (
	"errors"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

// asFault returns err as a fault, and keeps the reason of a fault that it wraps.
func asFault(err error) *envcore.Error {
	marked, _ := errors.AsType[*envcore.Error](envcore.Fault(err))
	return marked
}

func holdsFault(err error) bool {
	_, found := driver.FindError(err, func(e *envcore.Error) bool { return e.Fault })
	return found
}

// refusal returns the validation error in err, unless err also holds a fault.
func refusal(err error) *envcore.Error {
	if e, ok := errors.AsType[*envcore.Error](err); ok && e.Code == envcore.CodeValidation && !holdsFault(err) {
		return e
	}
	return nil
}

// refusalOrFault classifies an error of an instance's Reset or Step.
func refusalOrFault(err error) *envcore.Error {
	if e := refusal(err); e != nil {
		return e
	}
	return asFault(err)
}

// refusalOf returns the error for an action that could not be decoded.
func refusalOf(err error) *envcore.Error {
	if e, ok := errors.AsType[*envcore.Error](err); ok {
		return e
	}
	return wire.Invalid(schema.Problem{Type: "value_error", Msg: err.Error()})
}

func errEpisodeDone(message string) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonEpisodeDone, Message: message}
}

func errClosed() *envcore.Error {
	return &envcore.Error{Code: envcore.CodeSession, Message: "the session is closed"}
}
