package server

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// How a batch finds out that its items are slow: every batchTick, a worker should have done itemsPerTick.
const (
	batchTick    = time.Millisecond
	itemsPerTick = 8

	// itemsPerWorker is the least that is worth another core, if they are fast.
	itemsPerWorker = 64
)

// maxGuessedSize keeps one large reply from reserving as much for every item.
const maxGuessedSize = 4 << 20

// A batch runs its items on a few workers, and adds more only while they fall behind.
type batch struct {
	caller
	items []batchItem
	taken atomic.Int64
	left  sync.WaitGroup
}

type batchItem struct {
	req     wire.Request
	session *session // nil if it is refused
	reply   reply
}

// batchItems keeps batches' items for reuse, since they are a fifth of all that a batched step allocates.
var batchItems = sync.Pool{New: func() any { return new([]batchItem) }}

// answerBatch runs a batch and sends its reply.
func (c *socket) answerBatch(data jsonx.Value) {
	items := batchItems.Get().(*[]batchItem)
	b := &batch{caller: c.caller, items: *items}
	defer func() {
		clear(b.items)
		*items = b.items[:0]
		batchItems.Put(items)
	}()
	if err := c.runBatch(b, data); err != nil {
		c.reply(failed(err))
	} else {
		c.reply(reply{typ: wire.TypeBatch, items: b.items})
	}
}

func (c *socket) runBatch(b *batch, data jsonx.Value) *envcore.Error {
	count := 0
	_ = data.Elements(func(item jsonx.Value) { // the envelope's check has covered its syntax
		if count++; count <= wire.MaxBatch {
			b.items = append(b.items, batchItem{req: wire.ParseItem(item)})
		}
	})
	if count > wire.MaxBatch {
		return asError(envcore.Invalid("data", fmt.Sprintf("has %d items, and a batch may have %d", count, wire.MaxBatch)))
	}
	defer b.release()
	seen := make(map[*session]bool, len(b.items))
	for i := range b.items {
		if err := c.admitItem(&b.items[i], seen); err != nil && err.Code == envcore.CodeCapacity {
			return err // there is no room yet to recover its session, and a retry must find the rest as it was
		} else if err != nil {
			b.items[i].reply = failed(err)
		}
	}
	b.run()
	return nil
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

func (b *batch) release() {
	for i := range b.items {
		if s := b.items[i].session; s != nil {
			b.sessions.release(s)
		}
	}
}

func (c *socket) admitItem(item *batchItem, seen map[*session]bool) *envcore.Error {
	req := &item.req
	if req.SessionID == "" {
		return req.Malformed
	}
	s, err := c.sessions.acquire(caller{who: c.who}, req.SessionID)
	if err != nil {
		return err
	}
	if seen[s] {
		err = asError(envcore.Invalid("session_id", "came earlier in this batch"))
	} else {
		err = c.sessions.admitToBatch(s, c)
	}
	if err != nil {
		c.sessions.release(s)
		return err
	}
	seen[s], item.session = true, s
	return nil
}

func (b *batch) run() {
	b.left.Add(len(b.items))
	workers := min(runtime.GOMAXPROCS(0), 1+len(b.items)/itemsPerWorker)
	if b.store != nil { // each waits for a commit, which they should share
		workers = min(len(b.items), 512)
	}
	for range workers {
		go b.work()
	}
	done := make(chan struct{})
	go func() {
		b.left.Wait()
		close(done)
	}()
	ticker := time.NewTicker(batchTick)
	defer ticker.Stop()
	for before := 0; before < len(b.items); {
		select {
		case <-done:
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
	<-done
}

func (b *batch) work() {
	for {
		i := int(b.taken.Add(1)) - 1
		if i >= len(b.items) {
			return
		}
		item := &b.items[i]
		if item.session == nil {
			b.left.Done()
			continue
		}
		b.perform(item.session, &item.req, func(r reply, _ bool) {
			item.reply = r
			b.left.Done()
		})
	}
}
