package server

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/wire"
)

// queueEntryBytes is about what the SDK keeps for a queued message, beside its text.
const queueEntryBytes = 512

// A stream connects the SDK's server to one client over SSE or stdio. The SDK's own
// transports for these end the session on a malformed line, and never answer an unknown method.
type stream struct {
	id       string
	incoming chan jsonrpc.Message
	closed   chan struct{}
	once     sync.Once

	writing sync.Mutex
	send    func(data []byte) error
	outlet  *outlet // optional; with it every message counts against the budget, as many small ones may wait

	mu      sync.Mutex
	pending map[jsonrpc.ID]*claim // calls that await their reply
	idle    chan struct{}         // optional; closed when the last of them has it
}

func newStream(id string, send func([]byte) error) *stream {
	return &stream{id: id, send: send, incoming: make(chan jsonrpc.Message), closed: make(chan struct{}), pending: map[jsonrpc.ID]*claim{}}
}

// deliver passes a client's message to the SDK, or returns why it can't. It takes over the message's claim.
func (s *stream) deliver(ctx context.Context, m message, header http.Header) *wire.RPCError {
	defer func() { m.release() }()
	var call jsonrpc.ID
	if _, err := wire.ParseRPC(m.data); err != nil && err.Code == wire.RPCParseError {
		return err
	}
	decoded, err := jsonrpc.DecodeMessage(m.data)
	if err != nil {
		return wire.RPCErrorf(wire.RPCInvalidRequest, "this is not one JSON-RPC message: %.200v", err)
	}
	if req, ok := decoded.(*jsonrpc.Request); ok && req.IsCall() {
		if err := s.await(req.ID, m); err != nil {
			return err
		}
		if call, m.claim = req.ID, nil; header != nil {
			req.Extra = &mcp.RequestExtra{Header: header}
		}
	} else if ok && s.outlet != nil {
		s.countNotification(len(m.data))
	}
	select {
	case s.incoming <- decoded:
	case <-s.closed:
	case <-ctx.Done():
		s.settle(call) // the SDK will never answer it
	}
	return nil
}

func (s *stream) await(id jsonrpc.ID, m message) *wire.RPCError {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.pending[id]; taken {
		return wire.RPCErrorf(wire.RPCInvalidRequest, "a request with this id still awaits its reply")
	} else if s.pending == nil {
		return wire.RPCErrorf(wire.RPCInvalidRequest, "the session is closed")
	} else if len(s.pending) >= maxPending {
		return wire.RPCErrorf(wire.RPCServerError, "%d requests await their replies: send more once they have come", maxPending)
	}
	if s.outlet != nil && m.claim == nil {
		m.claim = s.outlet.claim(len(m.data))
	} else if s.outlet != nil {
		s.outlet.hold(m.claim)
	}
	s.pending[id] = m.claim
	return nil
}

// countNotification adds a notification to the claim of any call that awaits its reply. The SDK
// queues notifications without limit behind a call whose reply the client doesn't take.
func (s *stream) countNotification(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.pending {
		held.grow(held.size+int64(size)+queueEntryBytes, true)
		return
	}
}

// settle ends the wait for a call's reply.
func (s *stream) settle(id jsonrpc.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending[id].release()
	if delete(s.pending, id); len(s.pending) == 0 && s.idle != nil {
		close(s.idle)
		s.idle = nil
	}
}

// answered returns a channel that is closed once every call has had its reply.
func (s *stream) answered() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := make(chan struct{})
	if len(s.pending) == 0 {
		close(idle)
	} else {
		s.idle = idle
	}
	return idle
}

func (s *stream) write(data []byte) error {
	if s.outlet != nil {
		defer s.outlet.claim(len(data)).release()
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	select {
	case <-s.closed:
		return io.EOF
	default:
		return s.send(data)
	}
}

// The rest is mcp.Transport and mcp.Connection.

func (s *stream) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s *stream) SessionID() string                               { return s.id }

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
	data, err := jsonrpc.EncodeMessage(m)
	if err == nil {
		err = s.write(data)
	}
	if res, ok := m.(*jsonrpc.Response); ok {
		s.settle(res.ID)
	}
	return err
}

func (s *stream) Close() error {
	s.once.Do(func() { close(s.closed) })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.pending {
		held.release()
	}
	s.pending = nil
	return nil
}
