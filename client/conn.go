package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// ErrDisconnected is in the error of a request that got no reply, even by resuming. The server may
// or may not have run it, and the client takes no more.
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

func dial(ctx context.Context, url string, s settings) (*conn, error) {
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls}
	ws, res, err := dialer.DialContext(ctx, url, s.header)
	if res != nil {
		defer res.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) && res != nil {
		return nil, statusError(res.StatusCode, res.Body)
	} else if err != nil {
		return nil, err
	}
	c := &conn{ws: ws, outbox: make(chan request), broken: make(chan struct{})}
	c.stopped.Go(c.write)
	c.stopped.Go(c.read)
	return c, nil
}

// exchange sends a message and returns its reply.
func (c *conn) exchange(ctx context.Context, message []byte) (reply, error) {
	replies := make(chan reply, 1) // a late reply stays here
	select {
	case c.outbox <- request{message, replies}:
	case <-c.broken:
		return reply{}, c.err
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	select {
	case r := <-replies:
		return r, nil
	case <-ctx.Done():
		return reply{}, ctx.Err()
	case <-c.broken:
	}
	select {
	case r := <-replies: // it came just before the end
		return r, nil
	default:
		return reply{}, c.err
	}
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
	err := c.routeReply()
	for err == nil {
		err = c.routeReply()
	}
	c.err = fmt.Errorf("%w: %w", ErrDisconnected, err)
	close(c.broken)
	_ = c.ws.Close()
}

// routeReply hands the next message to the oldest request that has had no reply.
func (c *conn) routeReply() error {
	_, message, err := c.ws.ReadMessage()
	if err != nil {
		return err
	}
	r, err := parseReply(message)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 { // OpenEnv reports a full server before any request
		return errors.Join(errors.New("the server sent a message that no request asked for"), r.decode("", nil))
	}
	c.waiting[0] <- r
	c.waiting = c.waiting[1:]
	return nil
}

// close waits for the server to close first, so that its slot is free when close returns.
func (c *conn) close() {
	timer := time.AfterFunc(closeGrace, func() { _ = c.ws.Close() })
	defer timer.Stop()
	select {
	case c.outbox <- request{message: []byte(`{"type":"close"}`)}:
	case <-c.broken:
	}
	c.stopped.Wait()
}

func (c *conn) drop() {
	_ = c.ws.Close()
	c.stopped.Wait()
}

// closedOnPurpose reports whether the server closed the socket for a reason that a new one would meet too.
func closedOnPurpose(err error) bool {
	closed, ok := errors.AsType[*websocket.CloseError](err)
	return ok && (closed.Code == websocket.ClosePolicyViolation || closed.Code == websocket.CloseMessageTooBig)
}
