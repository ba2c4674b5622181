package trainer

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
)

// How a batch finds out that its items are slow: every batchTick, a worker should have done itemsPerTick.
const (
	batchTick    = time.Millisecond
	itemsPerTick = 8

	// itemsPerWorker is the least that is worth another core, if they are fast.
	itemsPerWorker = 64
)

// maxRecovering is how many sessions of one batch are replayed from the store at once.
const maxRecovering = 256

// maxGuessedSize keeps one large reply from reserving as much for every item.
const maxGuessedSize = 4 << 20

// A batch runs its items on a few workers, and adds more only while they fall behind.
type batch struct {
	handler *Handler
	caller  session.Caller
	items   []batchItem
	taken   atomic.Int64
	left    atomic.Int64
	done    chan struct{} // closed when none is left
}

type batchItem struct {
	req     wire.Request
	session *session.Session // nil if it is refused
	reply   reply
}

// batchMemory is kept for reuse, since it is a fifth of all that a batched step would allocate.
type batchMemory struct {
	items    []batchItem
	acquired []*session.Session
}

var batchPool = sync.Pool{New: func() any { return new(batchMemory) }}

// answerBatch runs a batch and sends its reply.
func (h *Handler) answerBatch(c *socket.Socket, own *session.Session, req *wire.Request) {
	m := batchPool.Get().(*batchMemory)
	if err := h.runBatch(c, own, m, req); err != nil {
		h.send(c, failed(err))
	} else {
		h.send(c, reply{typ: wire.TypeBatch, items: m.items})
	}
	clear(m.items)
	clear(m.acquired)
	m.items, m.acquired = m.items[:0], m.acquired[:0]
	batchPool.Put(m)
}

func (h *Handler) runBatch(c *socket.Socket, own *session.Session, m *batchMemory, req *wire.Request) *envcore.Error {
	count := 0
	_ = req.Data.Elements(func(item jsonx.Value) { // the envelope's check has covered its syntax
		if count++; count <= wire.MaxBatch {
			m.items = append(m.items, batchItem{req: wire.ParseItem(item)})
		}
	})
	if count > wire.MaxBatch {
		return session.AsError(envcore.Invalid("data", fmt.Sprintf("has %d items, and a batch may have %d", count, wire.MaxBatch)))
	}
	h.acquireAll(c, own, m.items)
	defer func() { h.Sessions.Release(m.acquired...) }()
	var noRoom *envcore.Error
	seen := make(map[*session.Session]bool, count)
	for i := range m.items {
		item := &m.items[i]
		item.req.Timeout = cmp.Or(item.req.Timeout, req.Timeout)
		switch s := item.session; {
		case s == nil && item.reply.err.Code == envcore.CodeCapacity:
			noRoom = item.reply.err
		case s == nil:
		case seen[s]:
			h.Sessions.Release(s)
			item.session, item.reply = nil, failed(session.AsError(envcore.Invalid("session_id", "came earlier in this batch")))
		default:
			seen[s], m.acquired = true, append(m.acquired, s)
		}
	}
	if noRoom != nil { // for a session that must be recovered, and a retry must find the rest as it was
		return noRoom
	}
	if count > 0 {
		(&batch{handler: h, caller: c.Caller, items: m.items, done: make(chan struct{})}).run()
	}
	return nil
}

// acquireAll gives each item its session, or else its refusal. Those that a restart has left in the store are recovered together.
func (h *Handler) acquireAll(c *socket.Socket, own *session.Session, items []batchItem) {
	acquire := func(item *batchItem, mayRecover bool) bool {
		s, err := h.Sessions.AcquireForBatch(c.Caller.Role, item.req.SessionID, c, own, mayRecover)
		if item.session = s; err != nil {
			item.reply = failed(err)
		}
		return s != nil || err != nil
	}
	var missing []*batchItem
	for i := range items {
		if item := &items[i]; item.req.SessionID == "" {
			item.reply = failed(item.req.Malformed)
		} else if !acquire(item, false) {
			missing = append(missing, item)
		}
	}
	if missing == nil {
		return
	}
	var recovering errgroup.Group
	recovering.SetLimit(maxRecovering)
	for _, item := range missing {
		recovering.Go(func() error { acquire(item, true); return nil })
	}
	_ = recovering.Wait() // each item has its own error
}

func (b *batch) run() {
	b.left.Store(int64(len(b.items)))
	workers := min(runtime.GOMAXPROCS(0), 1+len(b.items)/itemsPerWorker)
	if b.handler.Store != nil { // each waits for a commit, which they should share
		workers = min(len(b.items), 512)
	}
	for range workers {
		go b.work()
	}
	ticker := time.NewTicker(batchTick)
	defer ticker.Stop()
	for before := 0; before < len(b.items); {
		select {
		case <-b.done:
			return
		case <-ticker.C:
		}
		taken := int(b.taken.Load())
		if taken-before < workers*itemsPerTick {
			more := max(min(3*workers, len(b.items)-taken), 0)
			for range more {
				go b.work()
			}
			workers += more
		}
		before = taken
	}
	<-b.done
}

func (b *batch) work() {
	for i := int(b.taken.Add(1)) - 1; i < len(b.items); i = int(b.taken.Add(1)) - 1 {
		item := &b.items[i]
		finish := func(r reply, _ bool) {
			if item.reply = r; b.left.Add(-1) == 0 {
				close(b.done)
			}
		}
		if item.session == nil {
			finish(item.reply, false)
		} else {
			b.handler.perform(b.caller, item.session, &item.req, finish)
		}
	}
}

// appendReplies appends a batch's replies as an array.
func appendReplies(dst []byte, items []batchItem) []byte {
	dst = append(dst, '[')
	for i := range items {
		before := len(dst)
		if dst = append(items[i].reply.append(dst), ','); i == 0 { // growing a large buffer is slow, so guess from the first
			dst = slices.Grow(dst, min((len(dst)-before)*len(items)*5/4, maxGuessedSize))
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), ']')
}
