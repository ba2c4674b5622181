package connect4

import (
	"math"
	"math/rand/v2"
)

// searchDepth is how many moves minimax looks ahead: two for each side.
const searchDepth = 4

// choose picks the opponent's column. Equally good ones are drawn at random.
func choose(opponent string, b *board, player int, rng *rand.Rand) int {
	candidates := b.legal()
	if opponent == "minimax" {
		candidates = bestMoves(b, player)
	}
	return candidates[rng.IntN(len(candidates))]
}

func bestMoves(b *board, player int) []int {
	var moves []int
	best := math.MinInt
	for _, column := range b.legal() {
		switch v := value(b, column, player, searchDepth); {
		case v > best:
			best, moves = v, []int{column}
		case v == best:
			moves = append(moves, column)
		}
	}
	return moves
}

// value is positive if the move wins by force and negative if it loses; sooner counts for more.
func value(b *board, column, player, depth int) int {
	row, wins := b.drop(column, player)
	defer func() { b[row][column] = 0 }()
	if wins {
		return depth
	}
	bestReply, replied := 0, false
	for reply := range columns {
		if depth > 1 && b.hasRoom(reply) {
			if v := value(b, reply, -player, depth-1); !replied || v > bestReply {
				bestReply, replied = v, true
			}
		}
	}
	return -bestReply
}
