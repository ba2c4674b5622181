// Package socket runs a WebSocket that has a session, for any protocol: the order of its requests, its pings and its closing.
package socket

import (
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
)

const (
	// Subprotocol is the one that the server accepts. A browser offers it beside its token.
	Subprotocol = "gymd"
	// handoverDelay is how long a request may keep its socket from being read.
	handoverDelay = 50 * time.Millisecond
	// maxQueued is how many requests a socket reads ahead of a slow one.
	maxQueued = 64
)

// Upgrader accepts WebSockets.
var Upgrader = websocket.Upgrader{
	ReadBufferSize:  1024,
	WriteBufferSize: 4096,
	WriteBufferPool: new(sync.Pool),
	Subprotocols:    []string{Subprotocol},
	CheckOrigin:     func(*http.Request) bool { return true }, // ServeHTTP has checked it
	Error: func(w http.ResponseWriter, _ *http.Request, status int, reason error) {
		httpx.WriteDetail(w, status, "this route needs a WebSocket: "+reason.Error())
	},
}

// A Server holds what all sockets share.
type Server struct {
	Sessions    *session.Table
	Budget      *memory.Budget
	IdleTimeout time.Duration
	Logger      *slog.Logger
}

// A Socket answers the requests of one WebSocket, one at a time and in order.
//
// The goroutine that reads a request also runs it, which saves a hand-over on every
// step. If a request is slow, a new goroutine takes over as the reader, answers pings,
// and queues what else arrives. The old one works off that queue and exits.
type Socket struct {
	Caller       session.Caller
	HandlePrefix string // see httpx.HandlePrefix

	server   *Server
	conn     *websocket.Conn
	protocol Protocol
	attachTo string // the session id in the URL, if any
	takeover bool

	opened    time.Time
	lastHeard atomic.Int64 // as a duration since opened
	displaced atomic.Bool
	writing   sync.Mutex
	out       memory.Writer

	mu          sync.Mutex
	room        sync.Cond // signalled when the queue shrinks
	queue       []inbound
	queuedBytes int // of those that the budget doesn't count
	working     bool
	closing     bool
	session     *session.Session
	watch       *time.Timer
}

// An inbound is a message, or else why it was not read. That is answered in its turn, so that replies stay in order.
type inbound struct {
	memory.Message
	refusal *envcore.Error
}

func (in inbound) unreservedBytes() int {
	if in.Reservation != nil {
		return 0
	}
	return len(in.Data)
}

// A Protocol is what a socket's messages mean.
type Protocol interface {
	// Answer replies to one message. It returns false if the request was
	// abandoned, in which case another goroutine has taken over the queue.
	Answer(c *Socket, data []byte) bool
	// Refuse replies to a message that could not be read.
	Refuse(c *Socket, err *envcore.Error)
}

// Serve upgrades a request to a socket that speaks p. The socket lives on after it returns.
func (s *Server) Serve(from session.Caller, w http.ResponseWriter, r *http.Request, p Protocol) {
	conn, err := Upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has replied
	}
	c := &Socket{server: s, conn: conn, Caller: from, HandlePrefix: httpx.HandlePrefix(r), protocol: p, opened: time.Now()}
	c.room.L = &c.mu
	c.out.Budget, c.out.Cut = s.Budget, func() { _ = conn.NetConn().SetWriteDeadline(time.Now()) }
	if r.URL.RawQuery != "" {
		query := r.URL.Query()
		c.attachTo = query.Get("session_id")
		c.takeover, _ = strconv.ParseBool(query.Get("takeover"))
	}
	c.mu.Lock()
	c.watch = time.AfterFunc(c.server.IdleTimeout/3, c.checkIdle)
	c.mu.Unlock()
	if !c.server.Sessions.Track(c) {
		c.drop()
		return
	}
	conn.SetPongHandler(func(string) error { c.heard(); return nil })
	conn.SetPingHandler(func(data string) error {
		c.heard()
		c.control(websocket.PongMessage, []byte(data), c.server.IdleTimeout)
		return nil
	})
	_, _ = c.Session() // the first request tries again, and reports a failure
	go c.read()        // returning frees the request's memory
}

// Session returns the socket's session, and first opens or attaches it if need be.
func (c *Socket) Session() (s *session.Session, err *envcore.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.displaced.Load() {
		return nil, session.Error("another socket has taken the session over")
	}
	if c.session != nil {
		return c.session, nil
	}
	switch {
	case c.closing:
		err = session.Error("the socket is closing")
	case c.attachTo != "":
		s, err = c.server.Sessions.Acquire(c.Caller, c.attachTo)
	default:
		s, err = c.server.Sessions.Open(c.Caller, session.FromSocket)
	}
	if err != nil {
		return nil, err
	}
	if err := c.server.Sessions.Attach(s, c, c.takeover); err != nil {
		return nil, err
	}
	c.session = s
	return s, nil
}

// Attached returns the session that the socket has now, or nil.
func (c *Socket) Attached() *session.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.displaced.Load() {
		return nil
	}
	return c.session
}

func (c *Socket) read() {
	var nextReader *time.Timer
	for {
		in, err := c.receive()
		if err != nil {
			c.drop()
			c.server.Sessions.Untrack(c)
			return
		}
		if !c.takeTurn(in) {
			continue
		}
		if nextReader == nil {
			nextReader = time.AfterFunc(handoverDelay, c.read)
		} else {
			nextReader.Reset(handoverDelay)
		}
		c.work(in)
		if !nextReader.Stop() {
			return
		}
	}
}

func (c *Socket) receive() (in inbound, err error) {
	_, r, err := c.conn.NextReader()
	if err != nil {
		return in, err
	}
	c.heard()
	if in.Message, err = c.server.Budget.Read(r, c.conn.NetConn()); err == nil {
		c.out.Hold(in.Reservation)
	} else if in.refusal = c.server.Budget.Refusal(err); in.refusal == nil {
		return in, err
	}
	return in, nil
}

// takeTurn reports whether the reader may run the message itself. If not, it is
// queued, and the reader waits while the queue is full.
func (c *Socket) takeTurn(in inbound) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		in.Release()
		return false
	}
	if !c.working {
		c.working = true
		return true
	}
	c.queue = append(c.queue, in)
	c.queuedBytes += in.unreservedBytes()
	// One socket's large messages must not fill the budget, so it reads ahead by only one.
	for !c.closing && len(c.queue) > 0 && (len(c.queue) >= maxQueued || c.queuedBytes >= memory.Large || (in.Reservation != nil && len(c.queue) > 1)) {
		c.room.Wait()
	}
	return false
}

// work answers a message and then those in the queue.
func (c *Socket) work(in inbound) {
	defer func() {
		in.Release()
		if r := recover(); r != nil { // gymd's own bug must not cost the other sessions
			c.server.Logger.Error("panic on a socket", "value", r, "stack", string(debug.Stack()))
			c.Close(websocket.CloseInternalServerErr, false)
		}
	}()
	for more := true; more; in, more = c.dequeue() {
		if in.refusal != nil {
			if c.protocol.Refuse(c, in.refusal); in.refusal.Code == envcore.CodeValidation {
				c.Close(websocket.CloseMessageTooBig, false)
			}
		} else if !c.protocol.Answer(c, in.Data) {
			return
		}
		in.Release()
	}
}

// Resume goes on with the queue after the goroutine that had it got stuck.
func (c *Socket) Resume() {
	if in, ok := c.dequeue(); ok {
		go c.work(in)
	}
}

func (c *Socket) dequeue() (inbound, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		c.working, c.queue = false, nil
		return inbound{}, false
	}
	in := c.queue[0]
	c.queue[0], c.queue = inbound{}, c.queue[1:]
	c.queuedBytes -= in.unreservedBytes()
	c.room.Signal()
	return in, true
}

// Send writes one reply. A peer that takes nothing for the idle timeout loses the socket.
func (c *Socket) Send(data []byte) {
	if len(data) > memory.Large {
		defer c.out.Reserve(len(data)).Release()
	}
	now := time.Now()
	c.lastHeard.Store(int64(now.Sub(c.opened))) // the time that a step took is not silence
	c.writing.Lock()
	_ = c.conn.SetWriteDeadline(now.Add(c.server.IdleTimeout)) // it only stores the time
	c.out.Begin(len(data))
	err := c.conn.WriteMessage(websocket.TextMessage, data)
	c.out.End()
	c.writing.Unlock()
	if err != nil && !errors.Is(err, websocket.ErrCloseSent) {
		c.drop()
	}
}

func (c *Socket) control(kind int, data []byte, timeout time.Duration) {
	_ = c.conn.WriteControl(kind, data, time.Now().Add(timeout)) // the reader sees a broken connection
}

func (c *Socket) heard() { c.lastHeard.Store(int64(time.Since(c.opened))) }

// checkIdle pings a silent peer, and drops it once the idle timeout has passed.
func (c *Socket) checkIdle() {
	limit := c.server.IdleTimeout
	silence := c.Silence()
	c.mu.Lock()
	if c.closing {
		c.mu.Unlock()
		return
	}
	if c.working { // it is waiting for us; the step deadline and the write deadline bound that
		silence = 0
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
