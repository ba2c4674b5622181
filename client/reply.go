package client

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A reply is a server's message, or an item of one.
type reply struct {
	typ  string
	seq  uint64
	data []byte
}

func parseReply(message []byte) (r reply, err error) {
	err = jsonx.Members(message, func(name, value []byte) {
		switch {
		case string(name) == "type" && jsonx.Kind(value) == '"':
			r.typ = string(jsonx.Unquote(value))
		case string(name) == "seq":
			r.seq, _ = strconv.ParseUint(string(value), 10, 64) // advance refuses a wrong one
		case string(name) == "data":
			r.data = value
		}
	})
	if err != nil {
		return r, fmt.Errorf("the server sent invalid JSON: %w", err)
	}
	return r, nil
}

// advance checks that the reply is to the request with the sequence number sent, and records that in last.
// An error with no number is for a request that did not run, whose number the next one uses again.
func (r reply) advance(last *uint64, sent uint64) error {
	if r.seq != sent && (r.seq != 0 || r.typ != wire.TypeError) {
		return fmt.Errorf("the server answered request %d with the reply to %d", sent, r.seq)
	}
	*last = max(*last, r.seq)
	return nil
}

// decode returns the server's error, or else stores the data in v, unless that is nil.
func (r reply) decode(want string, v any) error {
	switch {
	case r.typ == wire.TypeError:
		e := new(envcore.Error)
		if err := jsonx.Unmarshal(r.data, e); err != nil {
			return fmt.Errorf("the server sent an unreadable error: %.200s", r.data)
		}
		return e
	case r.typ != want:
		return fmt.Errorf("the server sent an unexpected message of type %.60q", r.typ)
	case v == nil:
		return nil
	}
	if err := jsonx.Unmarshal(r.data, v); err != nil {
		return fmt.Errorf("reading the %s as %T: %w", want, v, err)
	}
	return nil
}

func readResult[O any](r reply) (envcore.Result[O], error) {
	if err := r.decode(wire.TypeObservation, nil); err != nil {
		return envcore.Result[O]{}, err
	}
	return wire.DecodeResult[O](r.data)
}

// hasCode reports whether err is an error that the server sent, with the given code.
func hasCode(err error, code envcore.ErrorCode) bool {
	e, ok := errors.AsType[*envcore.Error](err)
	return ok && e.Code == code
}

// unlessGone drops the error of closing a session that has already ended.
func unlessGone(err error) error {
	if hasCode(err, envcore.CodeSession) {
		return nil
	}
	return err
}
