// Package socket runs a WebSocket that has a session, for any protocol: the order of its requests, its pings and its closing.
package socket

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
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

// Subprotocol is the one that the server accepts. A browser offers it beside its token.
const Subprotocol = "gymd"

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
	HandlePrefix string          // see httpx.HandlePrefix
	Context      context.Context // ends when the socket starts to close

	cancel   context.CancelFunc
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
	c := &Socket{server: s, conn: conn, Caller: from, HandlePrefix: httpx.HandlePrefix(r), protocol: p, opened: time.Now(), working: true}
	c.Context, c.cancel = context.WithCancel(context.Background())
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
	reader := time.AfterFunc(handoverDelay, c.read) // a recovery may be as slow as any request
	_, _ = c.Session()                              // the first request tries again, and reports a failure
	if c.Resume(); reader.Stop() {
		go c.read() // returning frees the request's memory
	}
}

// Session returns the socket's session, and first opens or attaches it if need be.
// Only the goroutine that answers a request may call it.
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
		err = errClosing()
	case c.attachTo != "":
		if s, err = c.acquireUnlocked(); err == nil && c.closing {
			c.server.Sessions.Release(s)
			err = errClosing()
		}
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
	c.heard() // the time that a recovery took is not silence
	return s, nil
}

// acquireUnlocked lets go of the mutex, which the reader needs if it is to answer pings during a recovery.
func (c *Socket) acquireUnlocked() (*session.Session, *envcore.Error) {
	c.mu.Unlock()
	defer c.mu.Lock()
	return c.server.Sessions.Acquire(c.Caller, c.attachTo)
}

func errClosing() *envcore.Error { return session.Error("the socket is closing") }

// Attached returns the session that the socket has now, or nil.
func (c *Socket) Attached() *session.Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.displaced.Load() {
		return nil
	}
	return c.session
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
