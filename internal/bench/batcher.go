package bench

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// maxKnownReplies bounds the good replies that a batcher remembers.
const maxKnownReplies = 1024

// A batcher is one worker that steps many sessions with each message.
type batcher struct {
	socket  *socket
	members []*member
	message []byte
	replies [][]byte

	// known says of each good reply whether it ended its episode. A small game has few
	// replies, and parsing each again would make the load slower than the server.
	known map[string]bool
}

// A member is one session of a batch.
type member struct {
	*stepper
	reset, close []byte
}

// open connects, forks the socket's session into the members, and resets them.
func (b *batcher) open(s *socket, worker int) error {
	b.socket = s
	if err := s.connect(); err != nil {
		return err
	}
	size := b.socket.run.BatchSize
	reply, err := b.socket.exchange(fmt.Appendf(nil, `{"type":"fork","data":{"n":%d}}`, size))
	if err != nil {
		return fmt.Errorf("fork: %w", err)
	}
	ids, err := inspectFork(reply, size)
	if err != nil {
		return fmt.Errorf("fork: %w", wrongReply(err, reply))
	}
	b.known = map[string]bool{}
	for i, id := range ids {
		opening := string(jsonx.AppendString([]byte(`{"session_id":`), id)) + ","
		b.members = append(b.members, &member{
			stepper: newStepper(opening, s.run.Action, worker*size+i),
			reset:   []byte(opening + `"type":"reset"}`), close: []byte(opening + `"type":"close"}`),
		})
	}
	_, err = b.advance()
	return err
}

// advance sends one batch, which resets the members that are done and steps the others.
func (b *batcher) advance() (steps int64, err error) {
	err = b.exchange(func(m *member) []byte {
		if m.needReset {
			return m.reset
		}
		steps++
		return m.request.next()
	}, b.check)
	return steps, err
}

func (b *batcher) check(m *member, reply []byte) error {
	if m.needReset || strings.Contains(b.socket.run.Action, Placeholder) {
		return m.check(reply)
	}
	if ended, known := b.known[string(reply)]; known {
		m.needReset = ended
		return nil
	}
	err := m.check(reply)
	if err == nil && len(b.known) < maxKnownReplies {
		b.known[string(reply)] = m.needReset
	}
	return err
}

// closeMembers is needed even if the run has failed, as forks outlive their socket.
func (b *batcher) closeMembers() error {
	if len(b.members) == 0 {
		return nil
	}
	return b.exchange(func(m *member) []byte { return m.close }, func(_ *member, reply []byte) error {
		if _, err := dataOf(wire.TypeClosed, reply); err != nil {
			return fmt.Errorf("close: %w", wrongReply(err, reply))
		}
		return nil
	})
}

// exchange sends a batch with an item for each member, and checks each reply.
func (b *batcher) exchange(item func(*member) []byte, check func(m *member, reply []byte) error) error {
	b.message = append(b.message[:0], `{"type":"batch","data":[`...)
	for i, m := range b.members {
		if i > 0 {
			b.message = append(b.message, ',')
		}
		b.message = append(b.message, item(m)...)
	}
	b.message = append(b.message, "]}"...)
	reply, err := b.socket.exchange(b.message)
	if err != nil {
		b.members = nil // the socket is of no use for closing them
		return fmt.Errorf("batch: %w", err)
	}
	if err := b.split(reply); err != nil {
		return fmt.Errorf("batch: %w", wrongReply(err, reply))
	}
	for i, m := range b.members {
		if err := check(m, b.replies[i]); err != nil {
			return fmt.Errorf("item %d of a batch: %w", i, err)
		}
	}
	return nil
}

// split fills replies, with one for each member.
func (b *batcher) split(reply []byte) error {
	data, err := dataOf(wire.TypeBatch, reply)
	if err != nil {
		return err
	}
	if jsonx.Kind(data) != '[' {
		return errors.New("data is not an array")
	}
	b.replies = b.replies[:0]
	_ = jsonx.Elements(data, func(item []byte) { b.replies = append(b.replies, item) }) // dataOf has checked the syntax
	if len(b.replies) != len(b.members) {
		return fmt.Errorf("it has %d replies for %d items", len(b.replies), len(b.members))
	}
	return nil
}
