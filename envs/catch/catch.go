// Package catch is the game of Catch: move a paddle under a falling ball.
package catch

import (
	"context"
	_ "embed"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/internal/openspiel"
)

const (
	rows    = 10
	columns = 5
)

//go:embed README.md
var readme string

// Kind is the catch environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "catch",
	Description: "A ball falls down a grid of 10 rows and 5 columns. Move the paddle on the bottom row to catch it. The grid shows both as 1.",
	Readme:      readme,
	Version:     "1.1.0",
	Replayable:  true,
})

// An Action moves the paddle.
type Action struct {
	ActionID int `json:"action_id" jsonschema:"0 is left, 1 is stay, 2 is right" validate:"min=0,max=2"`
	openspiel.ClientFields
}

// An Observation is the grid, with 1 at the ball and at the paddle.
type Observation = openspiel.Observation

type env struct{ ballRow, ballColumn, paddle int }

type result = envcore.Result[Observation]

func (e *env) Reset(ctx context.Context, _ envcore.ResetOptions) (result, error) {
	*e = env{ballColumn: envcore.Rand(ctx).IntN(columns), paddle: columns / 2}
	return result{Observation: e.observe(openspiel.Initial)}, nil
}

func (e *env) Step(_ context.Context, a Action) (result, error) {
	e.ballRow++
	e.paddle = min(max(e.paddle+a.ActionID-1, 0), columns-1)
	if e.ballRow < rows-1 {
		return result{Observation: e.observe(openspiel.Playing), Reward: new(0.0)}, nil
	}
	res := result{Observation: e.observe(openspiel.Terminal), Reward: new(-1.0), Done: true, EndReason: "missed"}
	if e.paddle == e.ballColumn {
		res.Reward, res.EndReason = new(1.0), "caught"
	}
	return res, nil
}

// ScoreTruncation counts a ball that was not waited for as missed.
func (*env) ScoreTruncation(context.Context) (float64, error) { return -1, nil }

func (e *env) State() openspiel.State { return openspiel.StateOf("catch") }

func (e *env) observe(phase string) Observation {
	grid := make([]float64, rows*columns)
	grid[e.ballRow*columns+e.ballColumn] = 1
	grid[(rows-1)*columns+e.paddle] = 1
	return openspiel.Observe(phase, grid, []int{0, 1, 2})
}

func (e *env) Clone() *env { return new(*e) }
