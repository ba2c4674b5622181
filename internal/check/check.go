// Package check tests whether an environment is safe to train on.
//
// It works like a property-based test. It plays seeded episodes with random actions, and replays each in
// scripts that add a disturbance: an earlier episode, another session, or bad actions. Every reply is
// checked, and a replay's must equal the first play's. A script that fails is shrunk to its fewest requests.
package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

// DefaultTimeout bounds a run whose [Options] have no Timeout.
const DefaultTimeout = 2 * time.Minute

const (
	episodes     = 8
	episodeSteps = 25
	longSteps    = 400     // for the first episode, so that a long game reaches its end once
	seedLimit    = 1 << 31 // NumPy refuses seeds much larger
	retries      = 8       // how often a script must repeat itself to count as deterministic
)

// A Session is one trainer's session. A client's WebSocket is one.
// An error that the environment's side sent is an [*envcore.Error].
type Session interface {
	Reset(ctx context.Context, options any) (envcore.Result[map[string]any], error)
	Step(ctx context.Context, action any) (envcore.Result[map[string]any], error)
	State(ctx context.Context) (map[string]any, error)
	Close() error
}

// A Target is an environment to check.
type Target struct {
	Name string
	Open func(context.Context) (Session, error)

	// Schemas is the body of /schema.
	Schemas json.RawMessage

	// OutputSchemas has those of the tools' output schemas that are known, by tool name.
	OutputSchemas map[string]json.RawMessage

	singleSession bool
	isPython      bool // gymd hosts it
}

// Options adjust a run. The zero value is ready to use.
type Options struct {
	// Seed decides the episodes' seeds and actions.
	Seed uint64

	// Examples are actions that get somewhere. One episode starts with all of them in
	// order, and the others mix them with random ones.
	Examples []any

	// Reset holds options for every reset, beside the seed.
	Reset map[string]any

	// Timeout bounds the run, and a quarter of it each request. Zero means DefaultTimeout.
	Timeout time.Duration
}

type checker struct {
	target   Target
	opts     Options
	rand     *rand.Rand
	schemas  schemas
	tools    []tool
	examples []json.RawMessage

	knownBad  []json.RawMessage // actions that the target is known to refuse
	exercised map[string]bool   // by check
	played    bool              // some action has worked
	faults    map[string]bool   // the errors that good requests have caused
	reported  map[findingKey]bool
	findings  []Finding
}

// Run checks a target, and closes the sessions that it opened. The error says that
// the checks could not run: what they found is in the report.
func Run(ctx context.Context, target Target, opts Options) (*Report, error) {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	c, err := newChecker(target, opts)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, opts.Timeout)
	defer cancel()

	finished := 0
	err = c.discoverTools(bounded)
	for err == nil && finished < episodes {
		if err = c.round(bounded, finished); err == nil {
			finished++
		}
	}
	timedOut := ctx.Err() == nil && expired(bounded) != nil
	switch {
	case err == nil:
		return c.report(""), nil
	case timedOut && finished == 0 && len(c.findings) == 0:
		return nil, fmt.Errorf("not one episode was checked in %v", opts.Timeout)
	case timedOut:
		return c.report(fmt.Sprintf("time ran out after %d of %d episodes", finished, episodes)), nil
	case len(c.findings) > 0: // such as the request that brought the server down
		return c.report(err.Error()), nil
	}
	return nil, err
}

func newChecker(target Target, opts Options) (*checker, error) {
	if opts.Timeout < 0 {
		return nil, errors.New("the timeout must not be negative")
	}
	if _, ok := opts.Reset["seed"]; ok {
		return nil, errors.New("the reset options must not have a seed: each episode gets its own")
	}
	if _, err := json.Marshal(opts.Reset); err != nil {
		return nil, fmt.Errorf("the reset options: %w", err)
	}
	c := &checker{
		target: target, opts: opts, rand: rand.New(rand.NewPCG(opts.Seed, 0)),
		exercised: map[string]bool{}, faults: map[string]bool{}, reported: map[findingKey]bool{},
	}
	for i, example := range opts.Examples {
		action, err := json.Marshal(example)
		if err != nil {
			return nil, fmt.Errorf("example %d: %w", i+1, err)
		}
		c.examples = append(c.examples, action)
	}
	var err error
	c.schemas, err = readSchemas(target)
	return c, err
}

// round plays the nth episode, and then replays it under each kind of disturbance.
func (c *checker) round(ctx context.Context, n int) error {
	played, err := c.explore(ctx, n)
	if err != nil || played.failedToStart {
		return err
	}
	if n == 0 {
		if err := c.probeBadActions(ctx, played.reset); err != nil {
			return err
		}
	}
	for _, replay := range c.replayScripts(played) {
		// With episodes that differ by themselves, no difference could be blamed on a disturbance.
		if c.failed(determinism) || c.failed(replay.check) || (replay.check == isolation && c.target.singleSession) {
			continue
		}
		t, err := c.run(ctx, replay)
		if replay.check == isolation && isFull(err) {
			c.target.singleSession = true
			continue
		} else if err != nil {
			return err
		}
		c.examine(ctx, t)
	}
	return nil
}

// examine shrinks and reports each of a trace's violations that is new. If a replay also
// differs without its disturbance, the finding is one of determinism.
func (c *checker) examine(ctx context.Context, t *trace) {
	for _, v := range c.inspect(t) {
		if c.reported[v.findingKey] {
			continue
		}
		shown := t
		if v.findingKey == (findingKey{t.check, repliesDiffer}) && t.check != determinism {
			if control, random, ok := c.reproduce(ctx, t.undisturbed(), findingKey{determinism, repliesDiffer}); ok {
				shown, v = control, random
			}
		}
		c.reported[v.findingKey] = true
		shown, v = c.shrink(ctx, shown, v)
		c.findings = append(c.findings, Finding{Check: v.check, Message: v.message, Advice: c.advice(v), Requests: shown.reproduction(v.at)})
	}
}

func (c *checker) failed(check string) bool {
	return slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Check == check })
}

// expired is ctx.Err, without its lag behind other timers for the same deadline.
func expired(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}
