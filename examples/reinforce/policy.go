package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	columns      = 5
	actions      = 3 // left, stay, right
	learningRate = 0.2
)

// A situation is all that the policy sees: the columns of the ball and the paddle.
type situation struct{ ball, paddle int }

// locate reads a grid that goes row by row from the top, so the ball comes first.
func locate(grid []float64) situation {
	return situation{ball: slices.Index(grid, 1) % columns, paddle: slices.Index(grid[len(grid)-columns:], 1)}
}

type move struct {
	situation
	action int
}

type episode struct {
	moves  []move
	reward float64
}

// A policy holds a logit for each action in each situation. The zero value plays at random.
type policy [columns][columns][actions]float64

func (p *policy) probabilities(s situation) [actions]float64 {
	var probs [actions]float64
	sum := 0.0
	for action, logit := range p[s.ball][s.paddle] {
		probs[action] = math.Exp(logit)
		sum += probs[action]
	}
	for action := range probs {
		probs[action] /= sum
	}
	return probs
}

func (p *policy) sample(s situation, rng *rand.Rand) int {
	draw := rng.Float64()
	for action, prob := range p.probabilities(s) {
		if draw -= prob; draw < 0 {
			return action
		}
	}
	return actions - 1
}

// learn is REINFORCE: the moves of an episode that beat the batch's mean become more likely.
func (p *policy) learn(batch []episode) {
	played, baseline := *p, meanReward(batch)
	for _, e := range batch {
		step := learningRate * (e.reward - baseline)
		for _, m := range e.moves {
			logits := &p[m.ball][m.paddle]
			logits[m.action] += step
			for action, prob := range played.probabilities(m.situation) {
				logits[action] -= step * prob
			}
		}
	}
}

func meanReward(batch []episode) float64 {
	sum := 0.0
	for _, e := range batch {
		sum += e.reward
	}
	return sum / float64(len(batch))
}
