package socket

import (
	"runtime/debug"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server/internal/memory"
)

const (
	// handoverDelay is how long a request may keep its socket from being read.
	handoverDelay = 50 * time.Millisecond
	// maxQueued is how many requests a socket reads ahead of a slow one.
	maxQueued = 64
)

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
