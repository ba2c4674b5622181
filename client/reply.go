package client

import (
	"bytes"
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

// parseReply leaves the data unchecked. If that can't be decoded, only its own request fails.
func parseReply(message []byte) (r reply, err error) {
	members := split(message, '{')
	for i := 0; i+1 < len(members); i += 2 {
		switch value := members[i+1]; string(members[i]) {
		case `"type"`:
			r.typ = string(bytes.Trim(value, `"`))
		case `"seq"`:
			r.seq, _ = strconv.ParseUint(string(value), 10, 64) // advance refuses a wrong one
		case `"data"`:
			r.data = value
		}
	}
	if r.typ == "" {
		return r, errors.New("the server's reply is not a message of this protocol")
	}
	return r, nil
}

// split returns the elements of an array, or the names and values of an object in turn. It reads
// only quotes and brackets, since a decoder refuses the whole for one part that is nested too deeply
// or has a name twice. It returns nil unless text has the given opening bracket, and closes it.
func split(text []byte, opening byte) (parts [][]byte) {
	if text = bytes.TrimSpace(text); len(text) == 0 || text[0] != opening {
		return nil
	}
	for i, start, depth := 1, 1, 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case ',', ':':
			if depth == 0 {
				parts, start = append(parts, bytes.TrimSpace(text[start:i])), i+1
			}
		case '}', ']':
			if depth--; depth < 0 {
				if last := bytes.TrimSpace(text[start:i]); len(last) > 0 {
					parts = append(parts, last)
				}
				return parts
			}
		}
	}
	return nil
}

// busy returns the server's error if it refused the request as busy.
func (r reply) busy() error {
	if r.typ == wire.TypeError {
		if refused := asBusy(r.decode("", nil)); refused != nil {
			return refused
		}
	}
	return nil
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
		return r.explain(fmt.Errorf("reading the %s as %T: %w", want, v, err))
	}
	return nil
}

func readResult[O any](r reply) (envcore.Result[O], error) {
	if err := r.decode(wire.TypeObservation, nil); err != nil {
		return envcore.Result[O]{}, err
	}
	res, err := wire.DecodeResult[O](r.data)
	return res, r.explain(err)
}

// explain replaces a failure to decode the data by what is wrong with its syntax, if anything is.
func (r reply) explain(err error) error {
	if err != nil {
		if invalid := jsonx.Valid(r.data); invalid != nil {
			return fmt.Errorf("the server sent invalid JSON: %w", invalid)
		}
	}
	return err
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
