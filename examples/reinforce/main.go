// Reinforce learns Catch by policy gradient, from a server started with: gymd serve catch
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"sync"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envs/catch"
)

const (
	sockets = 64 // each plays one episode of a batch
	batches = 40
)

type session = client.Client[catch.Action, catch.Observation, struct{}]

func main() {
	url := flag.String("url", "http://127.0.0.1:8000", "base URL of the catch environment")
	seed := flag.Uint64("seed", 1, "the same seed gives the same run")
	flag.Parse()

	err := train(context.Background(), *url, *seed, func(batch int, reward float64) {
		fmt.Printf("batch %2d  mean reward %+.2f\n", batch, reward)
	})
	if err != nil {
		log.Fatal(err)
	}
}

func train(ctx context.Context, url string, seed uint64, report func(batch int, reward float64)) error {
	envs := make([]*session, sockets)
	for i := range envs {
		env, err := client.DialTyped[catch.Action, catch.Observation, struct{}](ctx, url)
		if err != nil {
			return err
		}
		defer env.Close()
		envs[i] = env
	}

	var p policy
	seeds := rand.New(rand.NewPCG(seed, 0))
	for n := range batches {
		batch, errs := make([]episode, sockets), make([]error, sockets)
		var wg sync.WaitGroup
		for i, env := range envs {
			// Each episode has its own generator, so the order of replies changes nothing.
			rng := rand.New(rand.NewPCG(seeds.Uint64(), 0))
			wg.Go(func() { batch[i], errs[i] = play(ctx, env, &p, rng) })
		}
		wg.Wait()
		if err := errors.Join(errs...); err != nil {
			return err // a failed episode has no reward; counting it as 0 would teach the wrong thing
		}
		p.learn(batch)
		report(n+1, meanReward(batch))
	}
	return nil
}

func play(ctx context.Context, env *session, p *policy, rng *rand.Rand) (episode, error) {
	var moves []move
	res, err := env.Reset(ctx, map[string]any{"seed": rng.Uint64()})
	for err == nil && !res.Done {
		s := locate(res.Observation.InfoState)
		action := p.sample(s, rng)
		moves = append(moves, move{s, action})
		res, err = env.Step(ctx, catch.Action{ActionID: action})
	}
	if err != nil {
		return episode{}, err
	}
	return episode{moves, *res.Reward}, nil // Catch pays only at the end: 1 or -1
}
