// Package connect4 is Connect Four, in self-play or against a built-in opponent.
package connect4

import (
	"context"
	_ "embed"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed README.md
var readme string

// Kind is the connect4 environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "connect4",
	Description: "Connect Four on 6 rows and 7 columns. Players 1 and -1 take turns to drop a disc; four in a line wins.",
	Readme:      readme,
	Version:     "1.1.0",
	Replayable:  true,
})

// An Action drops a disc for the player whose turn it is.
type Action struct {
	// Column has no bounds in the schema: one off the board is a move that loses.
	Column int `json:"column" jsonschema:"the column to drop a disc in, 0 to 6"`
}

// An Observation is the board after a move and after the opponent's reply, if there is one.
type Observation struct {
	Board        [6][7]int `json:"board" jsonschema:"rows from the top; 1 and -1 are discs, 0 is empty"`
	LegalActions []int     `json:"legal_actions" jsonschema:"the columns that can be played"`
}

type state struct {
	Board      board `json:"board"`
	NextPlayer int   `json:"next_player"`
}

type options struct {
	Opponent string `json:"opponent,omitempty" validate:"omitempty,oneof=random minimax"`
}

type env struct {
	board    board
	next     int
	opponent string
}

type result = envcore.Result[Observation]

func (e *env) Reset(_ context.Context, opts envcore.ResetOptions) (result, error) {
	var o options
	if err := opts.Decode(&o); err != nil {
		return result{}, err
	}
	*e = env{next: 1, opponent: o.Opponent}
	return e.result(0, ""), nil
}

func (e *env) Step(ctx context.Context, a Action) (result, error) {
	if !e.board.hasRoom(a.Column) {
		return e.result(-1, "illegal_move"), nil
	}
	if e.play(a.Column) {
		return e.result(1, "win"), nil
	}
	if e.opponent != "" && !e.full() && e.play(choose(e.opponent, &e.board, e.next, envcore.Rand(ctx))) {
		return e.result(-1, "loss"), nil
	}
	if e.full() {
		return e.result(0, "draw"), nil
	}
	return e.result(0, ""), nil
}

// ScoreTruncation counts leaving the game as losing it.
func (*env) ScoreTruncation(context.Context) (float64, error) { return -1, nil }

func (e *env) State() state { return state{e.board, e.next} }

func (e *env) play(column int) (wins bool) {
	_, wins = e.board.drop(column, e.next)
	e.next = -e.next
	return wins
}

func (e *env) full() bool { return len(e.board.legal()) == 0 }

func (e *env) result(reward float64, endReason string) result {
	res := result{
		Observation: Observation{Board: e.board},
		Reward:      &reward,
		Done:        endReason != "",
		EndReason:   endReason,
		Metadata:    map[string]any{"next_player": e.next},
	}
	if !res.Done {
		res.Observation.LegalActions = e.board.legal()
	}
	return res
}

func (e *env) Clone() *env { return new(*e) }
