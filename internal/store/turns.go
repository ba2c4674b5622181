package store

import (
	"context"
	"time"
)

// turns has room for one. The long reads of a server's process take it for each of their short transactions.
type turns chan struct{}

// inTurn runs one transaction of a long read. In a server it then rests, so that however many
// such reads there are, they use less than one core, and steps get their turn even if there is only one.
func (r *Reader) inTurn(ctx context.Context, read func(view) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.turns != nil {
		r.turns <- struct{}{}
		defer func(began time.Time) {
			time.Sleep(time.Since(began) / 3)
			<-r.turns
		}(time.Now())
	}
	return inTransaction(r.db, false, read)
}
