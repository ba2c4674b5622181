package socket

import (
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server/internal/session"
)

func (c *Socket) heard() { c.lastHeard.Store(int64(time.Since(c.opened))) }

// checkIdle pings a silent peer, and drops it once the idle timeout has passed. A peer that awaits
// a reply is not dropped, however long that takes, but is still pinged so that proxies keep the connection.
func (c *Socket) checkIdle() {
	limit := c.server.IdleTimeout
	c.mu.Lock()
	if c.closing {
		c.mu.Unlock()
		return
	}
	silence := c.Silence()
	if c.working {
		silence = min(silence, limit/3)
	}
	c.watch.Reset(min(limit/3, max(limit-silence, time.Millisecond)))
	c.mu.Unlock()
	if silence >= limit {
		c.Close(websocket.CloseGoingAway, false)
	} else if silence >= limit/3 {
		c.control(websocket.PingMessage, nil, limit)
	}
}

// GoAway closes the socket with the code that tells a client to reconnect.
func (c *Socket) GoAway() { c.Close(websocket.CloseGoingAway, false) }

// Close gives up the session and starts the closing handshake. Closing the connection
// at once could reset it, and the peer would lose the replies that it has not read.
func (c *Socket) Close(code int, endSession bool) {
	if c.stop(endSession) {
		BeginClose(c.conn, code)
	}
}

func (c *Socket) drop() {
	c.stop(false)
	_ = c.conn.Close() // the reader notices, and finishes
}

// stop takes no more requests and detaches the session. It reports whether it was the first to.
func (c *Socket) stop(endSession bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return false
	}
	for _, in := range c.queue {
		in.Release()
	}
	c.closing, c.queue = true, nil
	c.room.Signal()
	c.cancel()
	c.watch.Stop()
	if c.session != nil {
		c.server.Sessions.Detach(c.session, c, endSession)
		c.session = nil
	}
	return true
}

// Displace closes a socket whose session another has taken over.
func (c *Socket) Displace() {
	c.displaced.Store(true)
	go c.Close(websocket.ClosePolicyViolation, false)
}

// Silence returns how long ago the client was last heard from.
func (c *Socket) Silence() time.Duration {
	return time.Since(c.opened) - time.Duration(c.lastHeard.Load())
}

// CloseIfFatal closes a socket that has just been told that it has no session.
func (c *Socket) CloseIfFatal(code envcore.ErrorCode) {
	switch code {
	case envcore.CodeCapacity:
		c.Close(websocket.CloseTryAgainLater, false)
	case envcore.CodeFactory:
		c.Close(websocket.CloseInternalServerErr, false)
	case envcore.CodeSession:
		c.Close(websocket.ClosePolicyViolation, false)
	}
}

// BeginClose starts the closing handshake, and gives the peer a moment to answer.
func BeginClose(conn *websocket.Conn, code int) {
	deadline := time.Now().Add(session.CloseGrace)
	_ = conn.NetConn().SetReadDeadline(deadline)
	_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), deadline) // the reader sees a broken connection
}
