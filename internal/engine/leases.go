package engine

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// leases are what an episode holds of each pool. A rubric may use them from several goroutines.
type leases struct {
	mu   sync.Mutex
	held map[driver.Pool]driver.Lease
}

func (l *leases) swap(next map[driver.Pool]driver.Lease) (old map[driver.Pool]driver.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, l.held = l.held, next
	return old
}

func (l *leases) any() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.held) > 0
}

// A Caller tells a mounted server which episode is calling.
type Caller struct {
	Lease    driver.Lease
	Header   map[string][]string                           // may hold more than is to be forwarded
	Progress func(progress, total float64, message string) // nil if nobody asked
	Timeout  time.Duration                                 // the step's
	Acting   bool                                          // the policy's action is running, and not a reset or a rubric

	// Charge counts time in which the step's clock stood still toward what code's tool calls may take.
	Charge func(time.Duration)
}

// CallerOf describes the request that ctx belongs to, which comes from a tool call, Step, Reset
// or a rubric. It takes the episode's lease from pool, if the reset has not.
func CallerOf(ctx context.Context, pool driver.Pool) (Caller, error) {
	c := mustCall(ctx)
	lease, err := c.acquire(ctx, pool)
	return Caller{
		Lease: lease, Header: c.req.Header, Progress: c.exchange.progress(ctx),
		Timeout: c.clock.timeout, Acting: c.episode.steps > 0 && c.req.Op != OpTruncate && !c.grading,
		Charge: func(spent time.Duration) { c.unlessOver(func() { c.nested.timeUsed += spent }) },
	}, err
}

// Fail is [driver.Step.Fail] for the request that ctx belongs to.
func Fail(ctx context.Context, err error) { mustCall(ctx).context().Fail(err) }

func (c *call) acquire(ctx context.Context, pool driver.Pool) (driver.Lease, error) {
	l := &c.instance.leases
	l.mu.Lock()
	defer l.mu.Unlock()
	if !c.unlessOver(func() {}) {
		return nil, wire.Fault(envcore.ReasonEnvironment, "a mounted server was used after its step was over")
	}
	if lease, ok := l.held[pool]; ok {
		return lease, nil
	}
	if !c.episode.started || c.episode.done {
		return nil, errEpisodeDone("no episode is under way, so there is no mounted server to call")
	}
	for _, name := range pool.ForwardedHeaders() {
		if !slices.Contains(c.session.kind.ForwardedHeaders, name) {
			return nil, wire.Fault(envcore.ReasonEnvironment, "a mount forwards %s, so the environment's Spec must have at least one of its tools", name)
		}
	}
	lease, err := pool.Acquire(ctx)
	if err != nil {
		return nil, asFault(err)
	}
	if l.held == nil {
		l.held = map[driver.Pool]driver.Lease{}
	}
	l.held[pool] = lease
	return lease, nil
}

// resetServers has mounted servers set up the episode, and returns what they show of it.
func (c *call) resetServers(opts driver.ResetOptions) (observations [][]byte, _ error) {
	for _, resetter := range c.session.kind.Resetters {
		observation, err := resetter.Reset(c.context(), opts)
		if err != nil {
			return nil, err
		}
		observations = append(observations, observation)
	}
	return observations, nil
}

// joinObjects returns the members of all the JSON objects. Of two with one name, the later stays.
func joinObjects(objects [][]byte) []byte {
	members := map[string]json.RawMessage{}
	for _, object := range objects {
		_ = jsonx.Members(object, func(name, value []byte) { members[string(name)] = value }) // drivers give objects
	}
	joined, _ := jsonx.Marshal(members) // they were JSON
	return joined
}
