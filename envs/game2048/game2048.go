// Package game2048 is the game of 2048: slide tiles so that equal ones merge.
package game2048

import (
	"context"
	_ "embed"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/internal/openspiel"
)

const (
	winningTile = 2048

	// maxTurns is OpenSpiel's limit. Only a policy that repeats blocked moves can reach it.
	maxTurns = 8192
)

//go:embed README.md
var readme string

// Kind is the 2048 environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "2048",
	Description: "Slide the tiles of a grid of 4 rows and 4 columns, where 0 is a gap. Equal tiles merge and score their sum. Make a 2048.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
})

// An Action slides every tile one way.
type Action struct {
	ActionID int `json:"action_id" jsonschema:"0 is up, 1 is right, 2 is down, 3 is left" validate:"min=0,max=3"`
	openspiel.ClientFields
}

// An Observation is the grid of tile values, with 0 for a gap.
type Observation = openspiel.Observation

type env struct {
	board board
	turns int // as in OpenSpiel, each move is one and so is each new tile
}

type result = envcore.Result[Observation]

func (e *env) Reset(ctx context.Context, _ envcore.ResetOptions) (result, error) {
	*e = env{}
	e.addTile(ctx)
	e.addTile(ctx)
	return result{Observation: e.observe(openspiel.Initial, e.board.legal())}, nil
}

func (e *env) Step(ctx context.Context, a Action) (result, error) {
	after, points := e.board.slid(a.ActionID)
	moved, won := after != e.board, after.has(winningTile)
	e.board = after
	e.turns++
	if moved && !won && e.turns < maxTurns {
		e.addTile(ctx)
	}

	res, legal := result{Reward: new(float64(points))}, e.board.legal()
	switch {
	case won:
		res.EndReason = "win"
	case len(legal) == 0:
		res.EndReason = "no_moves"
	case e.turns >= maxTurns:
		res.EndReason, res.Truncated = "turn_limit", true
	default:
		res.Observation = e.observe(openspiel.Playing, legal)
		return res, nil
	}
	res.Observation, res.Done = e.observe(openspiel.Terminal, nil), true
	return res, nil
}

func (e *env) State() openspiel.State { return openspiel.StateOf("2048") }

func (e *env) addTile(ctx context.Context) {
	e.board.addTile(envcore.Rand(ctx))
	e.turns++
}

func (e *env) observe(phase string, legal []int) Observation {
	grid := make([]float64, len(e.board))
	for i, tile := range e.board {
		grid[i] = float64(tile)
	}
	return openspiel.Observe(phase, grid, legal)
}

func (e *env) Clone() *env { return new(*e) }
