package agent

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/memory"
)

const (
	// maxPending is how many calls of one SSE or stdio client may await their replies.
	maxPending = 256
	// queueEntryBytes is about what the SDK keeps for a queued message, beside its text.
	queueEntryBytes = 512
)

// A stream connects the SDK's server to one client over SSE or stdio. The SDK's own
// transports for these end the session on a malformed line, and never answer an unknown method.
type stream struct {
	id       string
	incoming chan jsonrpc.Message
	closed   chan struct{}
	once     sync.Once

	writing sync.Mutex
	send    func(data []byte) error
	writer  *memory.Writer // optional; with it every message counts against the budget, as many small ones may wait

	mu      sync.Mutex
	pending map[any]*memory.Reservation // calls that await their reply, by jsonrpc.ID or as replying
	idle    chan struct{}               // optional; closed when the last of them has it
}

// replying is the key of the call whose reply is being written. The client may have that before the
// write returns, so the call's id, and its place among the maxPending, are free already.
type replying struct{}

func newStream(id string, send func([]byte) error) *stream {
	return &stream{id: id, send: send, incoming: make(chan jsonrpc.Message), closed: make(chan struct{}), pending: map[any]*memory.Reservation{}}
}

// deliver passes a client's message to the SDK, or returns why it can't. It takes over the message's reservation.
func (s *stream) deliver(ctx context.Context, m memory.Message, header http.Header) *wire.RPCError {
	defer func() { m.Release() }()
	var call jsonrpc.ID
	if _, err := wire.ParseRPC(m.Data); err != nil && err.Code == wire.RPCParseError {
		return err
	}
	decoded, err := jsonrpc.DecodeMessage(m.Data)
	if err != nil {
		return wire.RPCErrorf(wire.RPCInvalidRequest, "this is not one JSON-RPC message: %.200v", err)
	}
	if req, ok := decoded.(*jsonrpc.Request); ok && req.IsCall() {
		if err := s.await(req.ID, m); err != nil {
			return err
		}
		if call, m.Reservation = req.ID, nil; header != nil {
			req.Extra = &mcp.RequestExtra{Header: header}
		}
	} else if ok && s.writer != nil {
		s.countNotification(len(m.Data))
	}
	select {
	case s.incoming <- decoded:
	case <-s.closed:
	case <-ctx.Done():
		s.settle(call) // the SDK will never answer it
	}
	return nil
}

func (s *stream) await(id jsonrpc.ID, m memory.Message) *wire.RPCError {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := len(s.pending)
	if _, ok := s.pending[replying{}]; ok {
		waiting--
	}
	if _, taken := s.pending[id]; taken {
		return wire.RPCErrorf(wire.RPCInvalidRequest, "a request with this id still awaits its reply")
	} else if s.pending == nil {
		return wire.RPCErrorf(wire.RPCInvalidRequest, "the session is closed")
	} else if waiting >= maxPending {
		return wire.RPCErrorf(wire.RPCServerError, "%d requests await their replies: send more once they have come", maxPending)
	}
	if s.writer != nil && m.Reservation == nil {
		m.Reservation = s.writer.Reserve(len(m.Data))
	} else if s.writer != nil {
		s.writer.Hold(m.Reservation)
	}
	s.pending[id] = m.Reservation
	return nil
}

// countNotification adds a notification to the reservation of any call that awaits its reply. The SDK
// queues notifications without limit behind a call whose reply the client doesn't take.
func (s *stream) countNotification(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.pending {
		held.Add(size + queueEntryBytes)
		return
	}
}

// beginReply frees the id of the call that is being answered, if there is one.
func (s *stream) beginReply(id jsonrpc.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held, ok := s.pending[id]; ok {
		delete(s.pending, id)
		s.pending[replying{}] = held
	}
}

// settle ends the wait for a call's reply.
func (s *stream) settle(key any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending[key].Release()
	if delete(s.pending, key); len(s.pending) == 0 && s.idle != nil {
		close(s.idle)
		s.idle = nil
	}
}

// answered returns a channel that is closed once every call has had its reply, or the stream is closed.
func (s *stream) answered() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) == 0 {
		idle := make(chan struct{})
		close(idle)
		return idle
	}
	if s.idle == nil {
		s.idle = make(chan struct{})
	}
	return s.idle
}

// write sends a message. call is the id of the pending call that it answers, or else zero.
func (s *stream) write(data []byte, call jsonrpc.ID) error {
	if s.writer != nil {
		defer s.writer.Reserve(len(data)).Release()
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	s.beginReply(call)
	defer s.settle(replying{})
	select {
	case <-s.closed:
		return io.EOF
	default:
		return s.send(data)
	}
}

// The rest is mcp.Transport and mcp.Connection.

func (s *stream) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (s *stream) SessionID() string { return s.id }

func (s *stream) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case m := <-s.incoming:
		return m, nil
	case <-s.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stream) Write(_ context.Context, m jsonrpc.Message) error {
	var call jsonrpc.ID
	if res, ok := m.(*jsonrpc.Response); ok {
		call = res.ID
	}
	data, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		s.settle(call)
		return err
	}
	return s.write(data, call)
}

func (s *stream) Close() error {
	s.once.Do(func() { close(s.closed) })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.pending {
		held.Release()
	}
	if s.pending = nil; s.idle != nil {
		close(s.idle)
		s.idle = nil
	}
	return nil
}
