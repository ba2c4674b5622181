package mcpconn

import (
	"context"
	"errors"
	"time"
)

// noticeTimeout bounds the wait for a cancellation to reach a server.
const noticeTimeout = 300 * time.Millisecond

// postedKey finds a function that is told the context of each POST that has had its response.
type postedKey struct{}

// withCancellation makes a request that is cut short wait until the server has been told. So does Close.
// The SDK sends the cancellation in the background, with the values of the request's context, and drops
// it if the session is closed first. The server would then work on.
func (c *Conn) withCancellation(request func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		c.posting.RLock()
		defer c.posting.RUnlock()
		told, tell := context.WithCancel(context.Background())
		defer tell()
		err := request(context.WithValue(ctx, postedKey{}, func(post context.Context) {
			if ctx.Err() != nil && post.Err() == nil { // only a cancellation outlives its request
				tell()
			}
		}))
		if err != nil && errors.Is(err, ctx.Err()) {
			select {
			case <-told.Done():
			case <-time.After(noticeTimeout):
			}
		}
		return err
	}
}
