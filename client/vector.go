package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// A Vector steps many sessions with one message, over the connection of the [Client] that
// forked them. It resumes as that client does, and is safe for concurrent use.
//
// If some sessions fail, its methods return the other results too, with a [*BatchError].
type Vector[A, O, S any] struct {
	link    *link
	members []*member
}

type member struct {
	id  string
	seq uint64 // guarded by the link's lock
}

// A BatchError says which sessions of a [Vector] failed.
type BatchError struct {
	Errors []error // one for each session; nil where its result holds
}

// Error returns the count of failures, and the first.
func (e *BatchError) Error() string {
	failures := e.Unwrap()
	return fmt.Sprintf("%d of %d sessions failed, the first with: %v", len(failures), len(e.Errors), failures[0])
}

// Unwrap returns the errors that are not nil.
func (e *BatchError) Unwrap() []error {
	return slices.DeleteFunc(slices.Clone(e.Errors), func(err error) bool { return err == nil })
}

// Fork makes n independent copies of the session, with the same future. Before the first
// reset it makes n new sessions. Only gymd servers have this.
func (c *Client[A, O, S]) Fork(ctx context.Context, n int) (*Vector[A, O, S], error) {
	return c.fork(ctx, wire.ForkRequest{N: &n})
}

// ForkWithSeeds makes a copy for each seed, from which it draws its random numbers from here on.
func (c *Client[A, O, S]) ForkWithSeeds(ctx context.Context, seeds ...uint64) (*Vector[A, O, S], error) {
	return c.fork(ctx, wire.ForkRequest{N: new(len(seeds)), Seeds: seeds})
}

func (c *Client[A, O, S]) fork(ctx context.Context, req wire.ForkRequest) (*Vector[A, O, S], error) {
	forked, err := ask[wire.ForkReply](ctx, c.link, wire.TypeFork, req)
	if err != nil {
		return nil, err
	}
	v := &Vector[A, O, S]{link: c.link}
	for _, id := range forked.SessionIDs {
		v.members = append(v.members, &member{id: id})
	}
	return v, nil
}

// SessionIDs returns the sessions' ids. A session that a client takes by [WithSessionID] leaves the vector for good.
func (v *Vector[A, O, S]) SessionIDs() []string {
	ids := make([]string, len(v.members))
	for i, m := range v.members {
		ids[i] = m.id
	}
	return ids
}

// Select returns a view of the sessions at the given indexes, such as those that are not done.
func (v *Vector[A, O, S]) Select(indexes ...int) *Vector[A, O, S] {
	view := &Vector[A, O, S]{link: v.link}
	for _, i := range indexes {
		view.members = append(view.members, v.members[i])
	}
	return view
}

// Reset starts an episode in each session. options has one element for each, or is nil.
func (v *Vector[A, O, S]) Reset(ctx context.Context, options []any) ([]envcore.Result[O], error) {
	if options == nil {
		options = make([]any, len(v.members))
	}
	return batch(ctx, v.link, v.members, wire.TypeReset, options, readResult[O])
}

// Step takes one action in each session.
func (v *Vector[A, O, S]) Step(ctx context.Context, actions []A) ([]envcore.Result[O], error) {
	return batch(ctx, v.link, v.members, wire.TypeStep, actions, readResult[O])
}

// Truncate is [Client.Truncate] for each session. [Vector.Select] those that are not done first.
func (v *Vector[A, O, S]) Truncate(ctx context.Context, reason string) ([]envcore.Result[envcore.Empty], error) {
	requests := slices.Repeat([]wire.TruncateRequest{{Reason: reason}}, len(v.members))
	return batch(ctx, v.link, v.members, wire.TypeTruncate, requests, readResult[envcore.Empty])
}

// State reads each session's state.
func (v *Vector[A, O, S]) State(ctx context.Context) ([]S, error) {
	return batch(ctx, v.link, v.members, wire.TypeState, make([]any, len(v.members)), func(r reply) (state S, err error) {
		err = r.decode(wire.TypeState, &state)
		return state, err
	})
}

// Close ends the sessions. Closing their client does not.
func (v *Vector[A, O, S]) Close(ctx context.Context) error {
	_, err := batch(ctx, v.link, v.members, wire.TypeClose, make([]any, len(v.members)), func(r reply) (struct{}, error) {
		return struct{}{}, unlessGone(r.decode(wire.TypeClosed, nil))
	})
	return err
}

func batch[In, Out any](ctx context.Context, l *link, members []*member, typ string, inputs []In, read func(reply) (Out, error)) ([]Out, error) {
	if len(inputs) != len(members) {
		return nil, fmt.Errorf("there are %d sessions, and %d inputs for them", len(members), len(inputs))
	}
	data := make([][]byte, len(inputs))
	for i := range inputs {
		var err error
		if data[i], err = jsonx.Marshal(inputs[i]); err != nil {
			return nil, fmt.Errorf("encoding the %s of session %d: %w", typ, i, err)
		}
	}
	outputs, failure := make([]Out, len(members)), &BatchError{make([]error, len(members))}
	unanswered, answered := make([]int, len(members)), false
	for i := range unanswered {
		unanswered[i] = i
	}
	err := l.whileBusy(ctx, func() (busy error) {
		sent := unanswered
		replies, err := withLock(ctx, l, func() ([]reply, error) { return l.exchangeBatch(members, sent, typ, data) })
		if err != nil {
			return err
		}
		unanswered, answered = nil, true
		for n, i := range sent {
			if refused := replies[n].busy(); refused != nil {
				unanswered, busy = append(unanswered, i), refused
			} else {
				outputs[i], failure.Errors[i] = read(replies[n])
			}
		}
		return busy
	})
	if !answered {
		return nil, err
	}
	for _, i := range unanswered {
		failure.Errors[i] = err
	}
	if len(failure.Unwrap()) > 0 {
		return outputs, failure
	}
	return outputs, nil
}

// exchangeBatch sends one message to the members at the given indexes, and returns their replies in that order.
func (l *link) exchangeBatch(members []*member, indexes []int, typ string, data [][]byte) (replies []reply, err error) {
	sent, items := make([]uint64, len(members)), []byte("[")
	for n, i := range indexes {
		m := members[i]
		if changesEpisode(typ) {
			sent[i] = m.seq + 1
		}
		if n > 0 {
			items = append(items, ',')
		}
		items = jsonx.AppendString(append(items, `{"session_id":`...), m.id)
		items = append(jsonx.AppendMembers(items, l.encode(typ, sent[i], data[i])), '}')
	}
	whole, err := l.deliver(l.encode(wire.TypeBatch, 0, append(items, ']')))
	if err == nil {
		err = whole.decode(wire.TypeBatch, nil)
	}
	if err != nil {
		return nil, err
	}
	for _, item := range split(whole.data, '[') {
		r, unreadable := parseReply(item)
		replies, err = append(replies, r), errors.Join(err, unreadable)
	}
	if err != nil || len(replies) != len(indexes) {
		return nil, errors.Join(fmt.Errorf("the server's reply is not one for each of %d sessions", len(indexes)), err)
	}
	for n, i := range indexes {
		err = errors.Join(err, replies[n].advance(&members[i].seq, sent[i]))
	}
	return replies, err
}
