package chaos_test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

var (
	stepsEach = flag.Int("steps", 160, "steps that each session takes")
	kills     = flag.Int("kills", testenv.Sized(4, 20), "times that the server is killed")
	seed      = flag.Uint64("seed", 1, "seed of the actions and the cuts")
)

var sessions = testenv.Sized(12, 64)

var environments = []string{"2048", "catch", "connect4", "wordle"}

type object = map[string]any

func randomAction(env string, rng *rand.Rand) any {
	switch env {
	case "connect4":
		return object{"column": rng.IntN(7)}
	case "wordle":
		return object{"message": []string{"crane", "moist", "plumb", "vexed", "qqqqq"}[rng.IntN(5)]}
	}
	return object{"action_id": rng.IntN(3)}
}

// play takes seeded steps, and returns all that it saw: results, forks' results, and the server's trajectories.
func play(ctx context.Context, c *client.Untyped, env string, rng *rand.Rand, stepped func(step int)) (seen []any, err error) {
	for left := *stepsEach; left > 0; {
		res, err := c.Reset(ctx, object{"seed": rng.Uint64(), "episode_id": fmt.Sprint(left), "opponent": "random"})
		// Short episodes keep each trajectory small enough to pass the proxy.
		for end := left - 20; err == nil && !res.Done && left > max(end, 0); left-- {
			if seen = append(seen, res); rng.IntN(40) == 0 {
				branches, err := explore(ctx, c, rng.Uint64(), randomAction(env, rng))
				if err != nil {
					return nil, err
				}
				seen = append(seen, branches)
			}
			res, err = c.Step(ctx, randomAction(env, rng))
			stepped(*stepsEach - left + 1)
		}
		if err != nil {
			return nil, err
		}
		trajectory, err := c.Trajectory(ctx)
		if err != nil {
			return nil, err
		}
		seen = append(seen, res, trajectory)
	}
	return seen, nil
}

func explore(ctx context.Context, c *client.Untyped, seed uint64, action any) (any, error) {
	group, err := c.ForkWithSeeds(ctx, seed, seed+1)
	if err != nil {
		return nil, err
	}
	results, err := group.Step(ctx, []any{action, action})
	if err != nil {
		return nil, err
	}
	return results, group.Close(ctx)
}

func playAll(t *testing.T, url string, stepped func(step int)) [][]any {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	seen := make([][]any, sessions)
	var players sync.WaitGroup
	for i := range seen {
		players.Go(func() {
			env := environments[i%len(environments)]
			c, err := client.Dial(ctx, url+"/"+env)
			for err != nil && ctx.Err() == nil { // there is nothing to resume before there is a session
				c, err = client.Dial(ctx, url+"/"+env)
			}
			if assert.NoError(t, err) {
				defer c.Close()
				seen[i], err = play(ctx, c, env, rand.New(rand.NewPCG(*seed, uint64(i))), stepped)
				assert.NoError(t, err, "session %d", i)
			}
		})
	}
	players.Wait()
	return seen
}

func TestNoStepIsLostOrDoubled(t *testing.T) {
	want := playAll(t, peer.Gymd(t, environments...), func(int) {})

	server := &victim{t: t, store: filepath.Join(t.TempDir(), "episodes.db")}
	server.start()
	proxy := startProxy(t, server, *seed)
	total := int64(sessions * *stepsEach)
	var steps atomic.Int64
	due, finished := make(chan struct{}, *kills+1), make(chan [][]any)
	go func() {
		finished <- playAll(t, "http://"+proxy.Addr().String(), func(int) {
			if steps.Add(1)%(total/int64(*kills+1)) == 0 {
				due <- struct{}{}
			}
		})
	}()
	var got [][]any
	killed := 0
	for got == nil {
		select {
		case <-due:
			server.Kill()
			server.start()
			killed++
		case got = <-finished:
		}
	}
	server.Kill()
	t.Logf("%d steps, %d kills, %d cuts", steps.Load(), killed, proxy.cuts.Load())
	require.GreaterOrEqual(t, killed, *kills)
	require.Greater(t, proxy.cuts.Load(), int64(sessions))
	for i := range want {
		require.Equal(t, want[i], got[i], "session %d", i)
	}

	requireAllStored(t, server.store)
}

// requireAllStored checks that the stores together have each step of playAll once.
func requireAllStored(t *testing.T, stores ...string) {
	steps := 0
	for _, store := range stores {
		steps += count(t, store, `SELECT count(*) FROM entries JOIN episodes e ON e.id = episode WHERE kind = 'step' AND parent IS NULL`)
		require.Zero(t, count(t, store, `SELECT count(*) FROM episodes e WHERE parent IS NOT NULL
			AND (SELECT kind FROM entries WHERE episode = e.id ORDER BY n DESC LIMIT 1) = 'fork'`), "each fork took a step, unless a retry made it twice")
	}
	require.Equal(t, sessions**stepsEach, steps)
}

func count(t *testing.T, store, query string) (n int) {
	db, err := sql.Open("sqlite", store)
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.QueryRow(query).Scan(&n))
	return n
}
