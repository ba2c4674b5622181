package interop_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Agent i plays both sides of connect4 in columns 2i and 2i+1, so no two boards are alike
// after the first move. The first side wins with its fourth disc.
const (
	agentCount = 3
	movesToWin = 7
)

// A view is what observe and act return.
type view struct {
	Observation struct{ Board [6][7]int }
	Done        bool
}

// games returns the rounds of a whole game for each agent, and what each call must
// return. An agent looks at the board before each of its moves.
func games() (rounds [][]toolCall, want [][]view) {
	views := make([]view, agentCount)
	for move := range movesToWin {
		rounds = append(rounds, slices.Repeat([]toolCall{{"observe", object{}}}, agentCount))
		want = append(want, slices.Clone(views))
		var acts []toolCall
		for agent := range views {
			row, column, disc := 5-move/2, 2*agent+move%2, 1-2*(move%2)
			acts = append(acts, toolCall{"act", object{"column": column}})
			views[agent].Observation.Board[row][column] = disc
			views[agent].Done = move == movesToWin-1
		}
		rounds, want = append(rounds, acts), append(want, slices.Clone(views))
	}
	return rounds, want
}

// playGames has the agents of p play at once, and checks that each agreed on the
// revision and only ever saw its own board.
func playGames(t *testing.T, run runner, p plan, revision string) {
	t.Helper()
	var want [][]view
	p.Rounds, want = games()
	seen := run(t, p)
	require.Empty(t, seen.Error)
	assert.Equal(t, slices.Repeat([]string{revision}, agentCount), seen.Revisions)
	assert.Equal(t, slices.Repeat([][]string{{"act", "observe"}}, agentCount), seen.Tools)
	assert.Equal(t, want, seen.Views)
}
