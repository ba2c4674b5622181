package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

// ErrDisconnected is in the error of a request that got no reply, even by resuming. The server may
// or may not have run it, and the client takes no more.
var ErrDisconnected = errors.New("the connection is closed")

var errSilent = errors.New("the server has stopped answering pings")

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
	heard   atomic.Bool // since the last ping
	ponged  atomic.Bool // ever

	mu      sync.Mutex
	waiting []chan<- reply
}

type request struct {
	message []byte
	reply   chan<- reply // nil if none is due
}

func dial(ctx context.Context, url string, s settings) (*conn, error) {
	c := &conn{outbox: make(chan request), broken: make(chan struct{})}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls}
	dialer.NetDialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		raw, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{raw, &c.heard}, nil
	}
	ws, res, err := dialer.DialContext(ctx, url, s.header)
	if res != nil {
		defer res.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) && res != nil {
		return nil, statusError(res.StatusCode, res.Body)
	} else if err != nil {
		return nil, err
	}
	c.ws = ws
	ws.SetPongHandler(func(string) error { c.ponged.Store(true); return nil })
	c.stopped.Go(c.write)
	c.stopped.Go(c.read)
	return c, nil
}

// exchange sends a message and returns its reply, however long that takes. Unless silence
// is zero it pings meanwhile, and fails once nothing has arrived for about that long.
func (c *conn) exchange(ctx context.Context, message []byte, silence time.Duration) (reply, error) {
	replies := make(chan reply, 1) // a late reply stays here
	select {
	case c.outbox <- request{message, replies}:
	case <-c.broken:
		return reply{}, c.err
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	var quiet <-chan time.Time
	if silence > 0 {
		quiet = time.After(silence / 2)
	}
	for pinged := false; ; pinged = true {
		select {
		case r := <-replies:
			return r, nil
		case <-ctx.Done():
			return reply{}, ctx.Err()
		case <-c.broken:
			if len(replies) > 0 { // it came just before the end
				return <-replies, nil
			}
			return reply{}, c.err
		case <-quiet:
		}
		if heard := c.heard.Swap(false); pinged && !heard {
			return reply{}, errSilent
		}
		_ = c.ws.WriteControl(websocket.PingMessage, nil, time.Now().Add(silence/2)) // then no pong comes
		quiet = time.After(silence / 2)
	}
}

// A watchedConn notes that bytes arrive, since a pong has to wait behind a long reply.
type watchedConn struct {
	net.Conn
	heard *atomic.Bool
}

func (c watchedConn) Read(p []byte) (int, error) {
	defer c.heard.Store(true)
	return c.Conn.Read(p)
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
