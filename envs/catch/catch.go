// Package catch is the game of Catch: move a paddle under a falling ball.
package catch

import (
	"context"
	_ "embed"

	"github.com/gymd-dev/gymd/envcore"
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
	Description: "A ball falls down a grid of 10 rows and 5 columns. Move the paddle on the bottom row to catch it.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
})

// An Action moves the paddle.
type Action struct {
	ActionID int `json:"action_id" jsonschema:"0 is left, 1 is stay, 2 is right" validate:"min=0,max=2"`

	// OpenEnv's OpenSpiel client sends these with every action. They change nothing.
	GameName   string         `json:"game_name,omitempty" jsonschema:"ignored"`
	GameParams map[string]any `json:"game_params,omitempty" jsonschema:"ignored"`
}

// An Observation is the grid, in the form of OpenEnv's OpenSpiel environment.
type Observation struct {
	InfoState          []float64 `json:"info_state" jsonschema:"the grid row by row from the top, with 1 at the ball and the paddle"`
	LegalActions       []int     `json:"legal_actions"`
	GamePhase          string    `json:"game_phase" validate:"oneof=initial playing terminal"`
	CurrentPlayerID    int       `json:"current_player_id"`
	OpponentLastAction *int      `json:"opponent_last_action"`
}

type state struct {
	GameName       string         `json:"game_name"`
	AgentPlayer    int            `json:"agent_player"`
	OpponentPolicy string         `json:"opponent_policy"`
	GameParams     map[string]any `json:"game_params"`
	NumPlayers     int            `json:"num_players"`
}

// terminalPlayer is OpenSpiel's current player in a game that is over.
const terminalPlayer = -4

type env struct{ ballRow, ballColumn, paddle int }

type result = envcore.Result[Observation]

func (e *env) Reset(ctx context.Context, _ envcore.ResetOptions) (result, error) {
	*e = env{ballColumn: envcore.Rand(ctx).IntN(columns), paddle: columns / 2}
	return result{Observation: e.observe("initial")}, nil
}

func (e *env) Step(_ context.Context, a Action) (result, error) {
	e.ballRow++
	e.paddle = min(max(e.paddle+a.ActionID-1, 0), columns-1)
	if e.ballRow < rows-1 {
		return result{Observation: e.observe("playing"), Reward: new(0.0)}, nil
	}
	res := result{Observation: e.observe("terminal"), Reward: new(-1.0), Done: true, EndReason: "missed"}
	res.Observation.LegalActions, res.Observation.CurrentPlayerID = nil, terminalPlayer
	if e.paddle == e.ballColumn {
		res.Reward, res.EndReason = new(1.0), "caught"
	}
	return res, nil
}

func (e *env) State() state { return state{GameName: "catch", OpponentPolicy: "random", NumPlayers: 1} }

func (e *env) observe(phase string) Observation {
	grid := make([]float64, rows*columns)
	grid[e.ballRow*columns+e.ballColumn] = 1
	grid[(rows-1)*columns+e.paddle] = 1
	return Observation{InfoState: grid, LegalActions: []int{0, 1, 2}, GamePhase: phase}
}

func (e *env) Clone() *env { return new(*e) }
