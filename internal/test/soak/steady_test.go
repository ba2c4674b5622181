package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gymd-dev/gymd/client"
)

const (
	episodeSteps = 20
	dialers      = 32 // stays within the server's backlog
)

type object = map[string]any

// latencies are those of the steady sockets' steps.
type latencies struct {
	mu  sync.Mutex
	all []time.Duration
}

func (l *latencies) add(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, d)
}

func (l *latencies) count() int { return len(l.all) }

func (l *latencies) String() string {
	if len(l.all) == 0 {
		return "no latency"
	}
	slices.Sort(l.all)
	at := func(percent int) time.Duration { return l.all[(len(l.all)-1)*percent/100].Round(10 * time.Microsecond) }
	return fmt.Sprintf("latency p50 %v, p99 %v, max %v", at(50), at(99), at(100))
}

// addSteadySockets returns once n sockets are open. They don't resume, so that no break is hidden.
func (c *crowd) addSteadySockets(n, stepsPerSecond int) *latencies {
	taken, dialing := new(latencies), make(chan struct{}, dialers)
	pace := time.Duration(n) * time.Second / time.Duration(stepsPerSecond)
	var opening sync.WaitGroup
	opening.Add(n)
	for i := range n {
		dialing <- struct{}{}
		c.running.Go(func() {
			var env *client.Untyped
			err := patiently(func(ctx context.Context) (err error) {
				if env, err = client.Dial(ctx, c.url, client.WithResumeWindow(0)); err == nil {
					_, err = env.Reset(ctx, nil)
				}
				return err
			})
			<-dialing
			if opening.Done(); env != nil {
				defer env.Close()
			}
			for step, pause := 1, rand.N(pace); err == nil && rest(c.ctx, pause); step, pause = step+1, pace {
				err = patiently(func(ctx context.Context) error { return takeStep(ctx, env, i, step, taken) })
			}
			if err != nil {
				c.fail(fmt.Sprint("socket ", i), err)
			}
		})
	}
	opening.Wait()
	return taken
}

func takeStep(ctx context.Context, env *client.Untyped, socket, step int, taken *latencies) error {
	began := time.Now()
	if err := echo(ctx, env.Tools(), fmt.Sprintf("step %d of socket %d", step, socket)); err != nil {
		return err
	}
	if taken.add(time.Since(began)); step%episodeSteps != 0 {
		return nil
	}
	if err := expectSteps(ctx, env, episodeSteps); err != nil {
		return err
	}
	_, err := env.Reset(ctx, nil)
	return err
}

// patiently runs requests that the end of the soak must not cut short.
func patiently(requests func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return requests(ctx)
}

func echo(ctx context.Context, tools *client.Tools, message string) error {
	res, err := tools.Call(ctx, "echo_message", object{"message": message})
	if err == nil && res.Text() != message {
		err = fmt.Errorf("sent %.100q, and got %.100q", message, res.Text())
	}
	return err
}

func expectSteps(ctx context.Context, env *client.Untyped, want int) error {
	state, err := env.State(ctx)
	if err == nil && fmt.Sprint(state["step_count"]) != fmt.Sprint(want) {
		err = fmt.Errorf("after %d steps the state is %v", want, state)
	}
	return err
}
