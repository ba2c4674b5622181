package soak_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

var (
	sockets  = flag.Int("sockets", 1000, "well-behaved sockets that stay open throughout")
	duration = flag.Duration("duration", 10*time.Second, "how long they step once all are open")
	rate     = flag.Int("rate", 1000, "steps a second, of all of them together")
)

const (
	mebibyte = 1 << 20

	// The limits are an eighth of the defaults, so that a modest load reaches them.
	maxMessage, maxBuffered = 4 * mebibyte, 32 * mebibyte

	// The bound on resident memory. A message is copied as it is decoded, run and answered, and
	// the collector lets the heap double, so the budget counts many times.
	residentAtRest, residentPerSocket, budgetCopies = 64 * mebibyte, 48 << 10, 12

	// heapSlack is for what is built once on first use, and for what measuring allocates. The rest is room
	// that the next socket uses again: about 500 bytes for the runtime's record of a goroutine, which it
	// never frees, 110 in the table's two maps, and 70 in the runtime's heaps of timers.
	heapSlack, heapSlackPerSocket = 2 * mebibyte, 1 << 10

	// patience bounds a request that hangs.
	patience = time.Minute
)

func TestMain(m *testing.M) { peer.Main(m) }

func startServer(t *testing.T, args ...string) *peer.Daemon {
	return peer.StartDaemon(t, peer.GymdBinary(t), append([]string{
		"serve", "echo", "--addr", "127.0.0.1:0", "--admin-addr", "127.0.0.1:0",
		"--max-message", fmt.Sprint(maxMessage), "--max-buffered", fmt.Sprint(maxBuffered),
	}, args...)...)
}

// A crowd is all the clients of a soak. The first failure stops them.
type crowd struct {
	url     string
	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	rounds  map[string]*atomic.Int64

	failures atomic.Int64
	t        *testing.T
}

func (c *crowd) fail(who string, err error) {
	if c.failures.Add(1) <= 5 {
		c.t.Errorf("%s: %v", who, err)
	}
	c.stop(err)
}

// A habit is what one kind of client does over and over.
type habit struct {
	name    string
	clients int
	pause   time.Duration // on average, between one client's rounds
	round   func(ctx context.Context, url string) error
}

func (c *crowd) add(h habit) {
	rounds := new(atomic.Int64)
	c.rounds[h.name] = rounds
	for range h.clients {
		c.running.Go(func() {
			for pause := rand.N(h.pause); rest(c.ctx, pause); pause = rand.N(2 * h.pause) {
				if err := h.round(c.ctx, c.url); err != nil {
					c.fail(h.name, err)
				}
				rounds.Add(1)
			}
		})
	}
}

// rest paces a client. It reports false if ctx ended first.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func TestSoak(t *testing.T) {
	testenv.Heavy(t)
	if runtime.GOOS != "linux" {
		t.Skip("it reads the server's peak memory as Linux reports it")
	}
	server := startServer(t, "--max-sessions", fmt.Sprint(*sockets+1000))
	before := measure(server)

	c := &crowd{url: server.URL, t: t, rounds: map[string]*atomic.Int64{}}
	c.ctx, c.stop = context.WithCancelCause(t.Context())
	defer c.running.Wait()
	defer c.stop(nil)
	steady := c.addSteadySockets(*sockets, *rate)
	held := measure(server)
	require.Equal(t, *sockets, held.sessions)
	for _, h := range slices.Concat(churn, misbehaviour) {
		c.add(h)
	}
	rest(c.ctx, *duration)
	peer.Await(t, func() error { return c.untried(server) })
	c.stop(nil)
	c.running.Wait()
	t.Logf("%d sockets took %d steps; %s", *sockets, steady.count(), steady)
	require.Zero(t, c.failures.Load(), "failures")

	var after usage
	peer.Await(t, func() error {
		after = measure(server)
		return after.beyond(before)
	})
	metrics := server.Metrics()
	server.Signal(syscall.SIGTERM)
	state := server.Wait()
	assert.True(t, state.Success(), state)
	assert.NotRegexp(t, `level=ERROR|panic`, server.Output())
	peak, bound := int(state.SysUsage().(*syscall.Rusage).Maxrss)<<10, residentAtRest+*sockets*residentPerSocket+budgetCopies*maxBuffered
	assert.Less(t, peak, bound, "peak resident memory")

	for _, name := range slices.Sorted(maps.Keys(c.rounds)) {
		t.Logf("%7d rounds: %s", c.rounds[name].Load(), name)
	}
	t.Logf("%.0f large messages refused, %.0f slow peers cut", metrics[refusedForMemory], metrics[slowPeersCut])
	t.Logf("peak resident memory %d MiB, of a bound of %d MiB; %.0f s of CPU", peak/mebibyte, bound/mebibyte, metrics["process_cpu_seconds_total"])
	t.Logf("before: %s", before)
	t.Logf("open:   %s", held)
	t.Logf("after:  %s", after)
}

const refusedForMemory, slowPeersCut = `gymd_refusals_total{reason="memory"}`, "gymd_slow_peers_total"

// untried says what a slow machine has not got to yet. A soak that reached no limit would prove little.
func (c *crowd) untried(server *peer.Daemon) error {
	if c.failures.Load() > 0 {
		return nil
	}
	for name, rounds := range c.rounds {
		if rounds.Load() == 0 {
			return fmt.Errorf("no round is over: %s", name)
		}
	}
	if metrics := server.Metrics(); metrics[refusedForMemory] == 0 || metrics[slowPeersCut] == 0 {
		return errors.New("the server has not both refused a large message and cut a slow peer")
	}
	return nil
}

// usage is what a server holds.
type usage struct{ heap, goroutines, descriptors, sessions, sockets, buffered int }

func measure(server *peer.Daemon) usage {
	for range 2 { // a pool survives one collection
		server.Admin("/debug/pprof/heap?gc=1")
	}
	metrics := server.Metrics()
	read := func(name string) int {
		value, ok := metrics[name]
		if !ok {
			panic("there is no metric " + name)
		}
		return int(value)
	}
	return usage{
		heap: read("go_memstats_heap_alloc_bytes"), goroutines: read("go_goroutines"), descriptors: read("process_open_fds"),
		sessions: read(`gymd_sessions{env="echo"}`), sockets: read("gymd_sockets"), buffered: read("gymd_buffered_bytes"),
	}
}

func (u usage) String() string {
	return fmt.Sprintf("heap %.1f MiB, %d goroutines, %d descriptors, %d sessions, %d sockets, %d bytes buffered",
		float64(u.heap)/mebibyte, u.goroutines, u.descriptors, u.sessions, u.sockets, u.buffered)
}

// beyond returns an error unless u is back at start.
func (u usage) beyond(start usage) error {
	if u.heap > start.heap+heapSlack+*sockets*heapSlackPerSocket || u.goroutines > start.goroutines ||
		u.descriptors > start.descriptors || u.sessions != 0 || u.sockets != 0 || u.buffered != 0 {
		return fmt.Errorf("the server began with %s, and has %s", start, u)
	}
	return nil
}
