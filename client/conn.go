package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// ErrDisconnected is in the error of a request that found the socket closed, or saw it close.
// The server may or may not have run that request.
var ErrDisconnected = errors.New("the connection is closed")

// closeGrace is how long Close waits for the server to close its side.
const closeGrace = time.Second

// A conn matches replies to requests by their order, which is all the protocol offers.
// One goroutine writes, so a context never cuts a message in half. Another reads,
// so pings are answered while the caller is busy.
type conn struct {
	ws      *websocket.Conn
	outbox  chan request
	broken  chan struct{} // closed once err is set
	err     error
	stopped sync.WaitGroup

	mu      sync.Mutex
	waiting []chan<- reply
}

type request struct {
	message []byte
	reply   chan<- reply // nil if none is due
}

type reply struct {
	typ  string
	data []byte
}

func dial(ctx context.Context, baseURL string, s settings) (*conn, error) {
	url, err := endpoint(baseURL, "ws", "/ws")
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls}
	ws, res, err := dialer.DialContext(ctx, url, s.header)
	if res != nil {
		defer res.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) && res != nil {
		return nil, statusError(res)
	} else if err != nil {
		return nil, err
	}
	c := &conn{ws: ws, outbox: make(chan request), broken: make(chan struct{})}
	c.stopped.Go(c.write)
	c.stopped.Go(c.read)
	return c, nil
}

// exchange sends a request and returns the data of its reply, which must be of type want.
func (c *conn) exchange(ctx context.Context, typ string, data any, want string) ([]byte, error) {
	message := jsonx.AppendString([]byte(`{"type":`), typ)
	encoded, err := jsonx.Marshal(data)
	if err != nil {
		return nil, fmt.Errorf("encoding the %s: %w", typ, err)
	}
	if !jsonx.Absent(encoded) {
		message = append(jsonx.AppendName(message, "data"), encoded...)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	replies := make(chan reply, 1) // a late reply stays here
	select {
	case c.outbox <- request{append(message, '}'), replies}:
	case <-c.broken:
		return nil, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case r := <-replies:
		return r.expect(want)
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.broken:
	}
	select {
	case r := <-replies: // it came just before the end
		return r.expect(want)
	default:
		return nil, c.err
	}
}

func (r reply) expect(want string) ([]byte, error) {
	switch r.typ {
	case want:
		return r.data, nil
	case wire.TypeError:
		e := new(envcore.Error)
		if err := jsonx.Unmarshal(r.data, e); err != nil {
			return nil, fmt.Errorf("the server sent an unreadable error: %.200s", r.data)
		}
		return nil, e
	}
	return nil, fmt.Errorf("the server sent an unexpected message of type %.60q", r.typ)
}

func (c *conn) write() {
	for {
		select {
		case req := <-c.outbox:
			if req.reply != nil {
				c.mu.Lock()
				c.waiting = append(c.waiting, req.reply)
				c.mu.Unlock()
			}
			if c.ws.WriteMessage(websocket.TextMessage, req.message) != nil {
				// The reader gets a moment to find out why.
				_ = c.ws.NetConn().SetReadDeadline(time.Now().Add(closeGrace))
			}
		case <-c.broken:
			return
		}
	}
}

func (c *conn) read() {
	err := c.deliver()
	for err == nil {
		err = c.deliver()
	}
	c.err = fmt.Errorf("%w: %w", ErrDisconnected, err)
	close(c.broken)
	_ = c.ws.Close()
}

// deliver hands the next message to the oldest request that has had no reply.
func (c *conn) deliver() error {
	_, message, err := c.ws.ReadMessage()
	if err != nil {
		return err
	}
	var r reply
	err = jsonx.Members(message, func(name, value []byte) {
		if string(name) == "type" && jsonx.Kind(value) == '"' {
			r.typ = string(jsonx.Unquote(value))
		} else if string(name) == "data" {
			r.data = value
		}
	})
	if err != nil {
		return fmt.Errorf("the server sent invalid JSON: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 { // OpenEnv reports a full server before any request
		_, err := r.expect("nothing")
		return errors.Join(errors.New("the server sent a message that no request asked for"), err)
	}
	c.waiting[0] <- r
	c.waiting = c.waiting[1:]
	return nil
}

// close waits for the server to close first, so that its slot is free when close returns.
func (c *conn) close() error {
	patience := time.AfterFunc(closeGrace, func() { _ = c.ws.Close() })
	defer patience.Stop()
	select {
	case c.outbox <- request{message: []byte(`{"type":"close"}`)}:
	case <-c.broken:
	}
	c.stopped.Wait()
	return nil
}
