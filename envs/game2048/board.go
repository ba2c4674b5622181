package game2048

import (
	"math/rand/v2"
	"slices"
)

const side = 4

// The directions, numbered as actions.
const (
	up = iota
	right
	down
	left
	directions
)

// A board holds the tiles' values row by row from the top, with 0 for a gap.
type board [side * side]int

// slid returns the board after a move, before a new tile appears, and the sum of the
// tiles that merging made.
func (b *board) slid(direction int) (after board, points int) {
	for line := range side {
		placed, mergeable := 0, 0 // mergeable is the last tile placed, unless a merge made it
		for depth := range side {
			switch tile := b[cell(direction, line, depth)]; tile {
			case 0:
			case mergeable:
				after[cell(direction, line, placed-1)] = 2 * tile
				points += 2 * tile
				mergeable = 0
			default:
				after[cell(direction, line, placed)] = tile
				placed++
				mergeable = tile
			}
		}
	}
	return after, points
}

// cell finds a place in a row or column by its depth from the wall that tiles slide to.
func cell(direction, line, depth int) int {
	if direction == right || direction == down {
		depth = side - 1 - depth
	}
	if direction == up || direction == down {
		return depth*side + line
	}
	return line*side + depth
}

// legal returns the directions in which a tile can move.
func (b *board) legal() []int {
	open := make([]int, 0, directions)
	for direction := range directions {
		if after, _ := b.slid(direction); after != *b {
			open = append(open, direction)
		}
	}
	return open
}

// addTile puts a 2, or one time in ten a 4, in a random gap. There must be one.
func (b *board) addTile(rng *rand.Rand) {
	gaps := make([]int, 0, len(b))
	for i, tile := range b {
		if tile == 0 {
			gaps = append(gaps, i)
		}
	}
	gap := gaps[rng.IntN(len(gaps))]
	b[gap] = 2
	if rng.IntN(10) == 0 {
		b[gap] = 4
	}
}

func (b *board) has(tile int) bool { return slices.Contains(b[:], tile) }
