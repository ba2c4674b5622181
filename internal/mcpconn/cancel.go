package mcpconn

import (
	"context"
	"errors"
	"sync"
	"time"
)

// noticeTimeout bounds the wait for a cancellation to reach a server.
const noticeTimeout = 300 * time.Millisecond

// A notice follows the cancellation of one request over HTTP. The SDK sends that in the background, with the
// values of the request's context, and drops it if the session is closed first. The server would then work on.
type notice struct {
	request   context.Context
	delivered chan struct{}
	once      sync.Once
}

type noticeKey struct{}

// withCancellation makes a request that is cut short wait until the server has been told. So does Close.
func (c *Conn) withCancellation(request func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		c.posting.RLock()
		defer c.posting.RUnlock()
		n := &notice{request: ctx, delivered: make(chan struct{})}
		err := request(context.WithValue(ctx, noticeKey{}, n))
		if err != nil && errors.Is(err, ctx.Err()) {
			select {
			case <-n.delivered:
			case <-time.After(noticeTimeout):
			}
		}
		return err
	}
}

// posted is told the context of each POST that has had its response. Only a cancellation outlives its request.
func posted(ctx context.Context) {
	if n, ok := ctx.Value(noticeKey{}).(*notice); ok && n.request.Err() != nil && ctx.Err() == nil {
		n.once.Do(func() { close(n.delivered) })
	}
}
