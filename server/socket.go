package server

import (
	"errors"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
)

var upgrader = websocket.Upgrader{
	ReadBufferSize:  1024,
	WriteBufferSize: 4096,
	WriteBufferPool: new(sync.Pool),
	Subprotocols:    []string{socketSubprotocol},
	CheckOrigin:     func(*http.Request) bool { return true }, // ServeHTTP has checked it
	Error: func(w http.ResponseWriter, _ *http.Request, status int, reason error) {
		writeDetail(w, status, "this route needs a WebSocket: "+reason.Error())
	},
}

// A socket answers the requests of one WebSocket, one at a time and in order.
//
// The goroutine that reads a request also runs it, which saves a hand-over on every
// step. If a request is slow, a new goroutine relieves it as the reader, answers pings,
// and queues what else arrives. The old one works off that queue and exits.
type socket struct {
	caller
	conn         *websocket.Conn
	protocol     protocol
	attachTo     string // the session id in the URL, if any
	takeover     bool
	handlePrefix string

	opened    time.Time
	lastHeard atomic.Int64 // as a duration since opened
	displaced atomic.Bool
	writing   sync.Mutex
	out       outlet

	mu          sync.Mutex
	room        sync.Cond // signalled when the queue shrinks
	queue       []inbound
	queuedBytes int // of those that have no claim
	working     bool
	closing     bool
	session     *session
	watch       *time.Timer
}

// An inbound is a message, or else why it was not read. That is answered in its turn, so that replies stay in order.
type inbound struct {
	message
	refusal *envcore.Error
}

func (in inbound) unclaimedBytes() int {
	if in.claim != nil {
		return 0
	}
	return len(in.data)
}

// A protocol is what a socket's messages mean.
type protocol interface {
	// answer replies to one message. It returns false if the request was
	// abandoned, in which case another goroutine has taken over the queue.
	answer(c *socket, data []byte) bool
	// refuse replies to a message that could not be read.
	refuse(c *socket, err *envcore.Error)
}

func serveSocket(from caller, w http.ResponseWriter, r *http.Request, p protocol) {
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has replied
	}
	c := &socket{conn: conn, caller: from, handlePrefix: handlePrefix(r), protocol: p, opened: time.Now()}
	c.room.L = &c.mu
	c.out.budget, c.out.cut = c.budget, func() { _ = conn.NetConn().SetWriteDeadline(time.Now()) }
	if r.URL.RawQuery != "" {
		query := r.URL.Query()
		c.attachTo = query.Get("session_id")
		c.takeover, _ = strconv.ParseBool(query.Get("takeover"))
	}
	c.mu.Lock()
	c.watch = time.AfterFunc(c.config.IdleTimeout/3, c.checkIdle)
	c.mu.Unlock()
	if !c.sessions.track(c) {
		c.drop()
		return
	}
	conn.SetPongHandler(func(string) error { c.heard(); return nil })
	conn.SetPingHandler(func(data string) error {
		c.heard()
		c.control(websocket.PongMessage, []byte(data), c.config.IdleTimeout)
		return nil
	})
	_, _ = c.ensureSession() // the first request tries again, and reports a failure
	go c.read()              // returning frees the request's memory
}

// ensureSession returns the socket's session, and first opens or attaches it if need be.
func (c *socket) ensureSession() (s *session, err *envcore.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.displaced.Load() {
		return nil, errSession("another socket has taken the session over")
	}
	if c.session != nil {
		return c.session, nil
	}
	switch {
	case c.closing:
		err = errSession("the socket is closing")
	case c.attachTo != "":
		s, err = c.sessions.acquire(c.caller, c.attachTo)
	default:
		s, err = c.sessions.open(c.caller, fromSocket)
	}
	if err != nil {
		return nil, err
	}
	displaced, err := c.sessions.attach(s, c, c.takeover)
	if err != nil {
		return nil, err
	}
	if displaced != nil {
		displaced.displaced.Store(true)
		go displaced.close(websocket.ClosePolicyViolation, false)
	}
	c.session = s
	return s, nil
}

func (c *socket) attached() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

func (c *socket) read() {
	var relief *time.Timer
	for {
		in, err := c.receive()
		if err != nil {
			c.finish()
			return
		}
		if !c.takeTurn(in) {
			continue
		}
		if relief == nil {
			relief = time.AfterFunc(reliefDelay, c.read)
		} else {
			relief.Reset(reliefDelay)
		}
		c.work(in)
		if !relief.Stop() {
			return
		}
	}
}

func (c *socket) receive() (in inbound, err error) {
	_, r, err := c.conn.NextReader()
	if err != nil {
		return in, err
	}
	c.heard()
	switch in.message, err = c.readMessage(r, c.conn.NetConn()); {
	case err == nil:
		c.out.hold(in.claim)
	case errors.Is(err, errTooLarge):
		in.refusal, err = c.errTooLarge(), nil
	case errors.Is(err, errNoMemory):
		in.refusal, err = c.errNoMemory(), nil
	}
	return in, err
}

// takeTurn reports whether the reader may run the message itself. If not, it is
// queued, and the reader waits while the queue is full.
func (c *socket) takeTurn(in inbound) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		in.release()
		return false
	}
	if !c.working {
		c.working = true
		return true
	}
	c.queue = append(c.queue, in)
	c.queuedBytes += in.unclaimedBytes()
	// One socket's large messages must not fill the budget, so it reads ahead by only one.
	for !c.closing && len(c.queue) > 0 && (len(c.queue) >= maxQueued || c.queuedBytes >= largeMessage || (in.claim != nil && len(c.queue) > 1)) {
		c.room.Wait()
	}
	return false
}

// work answers a message and then those in the queue.
func (c *socket) work(in inbound) {
	defer func() {
		in.release()
		if r := recover(); r != nil { // gymd's own bug must not cost the other sessions
			c.config.Logger.Error("panic on a socket", "value", r, "stack", string(debug.Stack()))
			c.close(websocket.CloseInternalServerErr, false)
		}
	}()
	for more := true; more; in, more = c.dequeue() {
		if in.refusal != nil {
			if c.protocol.refuse(c, in.refusal); in.refusal.Code == envcore.CodeValidation {
				c.close(websocket.CloseMessageTooBig, false)
			}
		} else if !c.protocol.answer(c, in.data) {
			return
		}
		in.release()
	}
}

// resume goes on with the queue after the goroutine that had it got stuck.
func (c *socket) resume() {
	if in, ok := c.dequeue(); ok {
		go c.work(in)
	}
}

func (c *socket) dequeue() (inbound, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		c.working, c.queue = false, nil
		return inbound{}, false
	}
	in := c.queue[0]
	c.queue[0], c.queue = inbound{}, c.queue[1:]
	c.queuedBytes -= in.unclaimedBytes()
	c.room.Signal()
	return in, true
}

// send writes one reply. A peer that takes nothing for the idle timeout loses the socket.
func (c *socket) send(data []byte) {
	if len(data) > largeMessage {
		defer c.out.claim(len(data)).release()
	}
	now := time.Now()
	c.lastHeard.Store(int64(now.Sub(c.opened))) // the time that a step took is not silence
	c.writing.Lock()
	_ = c.conn.SetWriteDeadline(now.Add(c.config.IdleTimeout)) // it only stores the time
	c.out.begin(len(data))
	err := c.conn.WriteMessage(websocket.TextMessage, data)
	c.out.end()
	c.writing.Unlock()
	if err != nil && !errors.Is(err, websocket.ErrCloseSent) {
		c.drop()
	}
}

func (c *socket) control(kind int, data []byte, patience time.Duration) {
	_ = c.conn.WriteControl(kind, data, time.Now().Add(patience)) // the reader sees a broken connection
}

func (c *socket) heard() { c.lastHeard.Store(int64(time.Since(c.opened))) }

// checkIdle pings a silent peer, and drops it once the idle timeout has passed.
func (c *socket) checkIdle() {
	limit := c.config.IdleTimeout
	silence := time.Since(c.opened) - time.Duration(c.lastHeard.Load())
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
		c.close(websocket.CloseGoingAway, false)
	} else if silence >= limit/3 {
		c.control(websocket.PingMessage, nil, limit)
	}
}

func (c *socket) goAway() { c.close(websocket.CloseGoingAway, false) }

// close gives up the session and starts the closing handshake. Closing the connection
// at once could reset it, and the peer would lose the replies that it has not read.
func (c *socket) close(code int, endSession bool) {
	if c.stop(endSession) {
		sayGoodbye(c.conn, code)
	}
}

func (c *socket) drop() {
	c.stop(false)
	_ = c.conn.Close() // the reader notices, and finishes
}

// finish is the last act of the last reader.
func (c *socket) finish() {
	c.drop()
	c.sessions.untrack(c)
}

// stop takes no more requests and detaches the session. It reports whether it was the first to.
func (c *socket) stop(endSession bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return false
	}
	for _, in := range c.queue {
		in.release()
	}
	c.closing, c.queue = true, nil
	c.room.Signal()
	c.watch.Stop()
	if c.session != nil {
		c.sessions.detach(c.session, c, endSession)
		c.session = nil
	}
	return true
}
