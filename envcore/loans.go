package envcore

import (
	"context"
	"slices"
	"sync"

	"github.com/gymd-dev/gymd/internal/engine"
)

// loans are what an episode has borrowed from outside the process.
type loans map[engine.Lender]engine.Loan

func (all loans) giveBack() {
	for _, loan := range all {
		loan.Return()
	}
}

// A borrower holds the loans of an instance's episode. A rubric may use them from several goroutines.
type borrower struct {
	mu    sync.Mutex
	loans loans
}

func (b *borrower) swap(next loans) (old loans) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old, b.loans = b.loans, next
	return old
}

func (b *borrower) inDebt() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.loans) > 0
}

// borrowAll gives a new episode what its kind's tools need.
func (c *call) borrowAll() error {
	for _, lender := range c.session.kind.lenders {
		if _, err := c.borrow(c, lender); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) borrow(ctx context.Context, lender engine.Lender) (engine.Loan, error) {
	b := &c.instance.borrower
	b.mu.Lock()
	defer b.mu.Unlock()
	if !c.unlessOver(func() {}) {
		return nil, fault(ReasonEnvironment, "a mounted server was used after its step was over")
	}
	if loan, ok := b.loans[lender]; ok {
		return loan, nil
	}
	if !c.episode.started || c.episode.done {
		return nil, &Error{Code: CodeExecution, Reason: ReasonEpisodeDone, Message: "no episode is under way, so there is no mounted server to call"}
	}
	for _, name := range lender.ForwardedHeaders() {
		if !slices.Contains(c.session.kind.forwardedHeaders, name) {
			return nil, fault(ReasonEnvironment, "a mount forwards %s, so the environment's Spec must have at least one of its tools", name)
		}
	}
	loan, err := lender.Lend(ctx)
	if err != nil {
		return nil, asFault(err)
	}
	if b.loans == nil {
		b.loans = loans{}
	}
	b.loans[lender] = loan
	return loan, nil
}
