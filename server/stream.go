package server

import (
	"context"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/wire"
)

// A stream connects the SDK's server to one client over SSE or stdio. The SDK's own
// transports for these end the session on a malformed line, and never answer an unknown method.
type stream struct {
	id       string
	incoming chan jsonrpc.Message
	closed   chan struct{}
	once     sync.Once

	writing sync.Mutex
	send    func(message []byte) error

	mu      sync.Mutex
	pending map[jsonrpc.ID]bool // calls that await their reply
	idle    chan struct{}       // optional; closed when the last of them has it
}

func newStream(id string, send func([]byte) error) *stream {
	return &stream{id: id, send: send, incoming: make(chan jsonrpc.Message), closed: make(chan struct{}), pending: map[jsonrpc.ID]bool{}}
}

// deliver passes a client's message to the SDK, or returns why it is none.
func (s *stream) deliver(ctx context.Context, data []byte) *wire.RPCError {
	if _, err := wire.ParseRPC(data); err != nil && err.Code == wire.RPCParseError {
		return err
	}
	message, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		return wire.RPCErrorf(wire.RPCInvalidRequest, "this is not one JSON-RPC message: %.200v", err)
	}
	if req, ok := message.(*jsonrpc.Request); ok && req.IsCall() {
		s.mu.Lock()
		s.pending[req.ID] = true
		s.mu.Unlock()
	}
	select {
	case s.incoming <- message:
	case <-s.closed:
	case <-ctx.Done():
	}
	return nil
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

func (s *stream) write(message []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	select {
	case <-s.closed:
		return io.EOF
	default:
		return s.send(message)
	}
}

// The rest is mcp.Transport and mcp.Connection.

func (s *stream) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s *stream) SessionID() string                               { return s.id }

func (s *stream) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stream) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		err = s.write(data)
	}
	if res, ok := message.(*jsonrpc.Response); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.pending, res.ID); len(s.pending) == 0 && s.idle != nil {
			close(s.idle)
			s.idle = nil
		}
	}
	return err
}

func (s *stream) Close() error {
	s.once.Do(func() { close(s.closed) })
	return nil
}
