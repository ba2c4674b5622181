package game2048

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATileMergesOnceAndNearestTheWallFirst(t *testing.T) {
	for _, c := range []struct {
		before, after board
		points        int
	}{
		{board{0, 2, 0, 4}, board{2, 4}, 0},
		{board{2, 0, 0, 2}, board{4}, 4},
		{board{2, 2, 2, 0}, board{4, 2}, 4},
		{board{2, 2, 2, 2}, board{4, 4}, 8},
		{board{2, 2, 4, 8}, board{4, 4, 8}, 4},
		{board{4, 2, 2, 0}, board{4, 4}, 4},
		{board{2, 4, 2, 4}, board{2, 4, 2, 4}, 0},
		{board{0, 0, 0, 2, 2}, board{2, 0, 0, 0, 2}, 0},
	} {
		after, points := c.before.slid(left)
		assert.Equal(t, c.after, after, "from %v", c.before)
		assert.Equal(t, c.points, points, "from %v", c.before)
	}
}

func TestActionsGoClockwiseFromUp(t *testing.T) {
	before := board{5: 2}
	for action, want := range []board{{1: 2}, {7: 2}, {13: 2}, {4: 2}} {
		after, _ := before.slid(action)
		assert.Equal(t, want, after)
	}
}

func TestNewTilesFillGapsEvenlyAndATenthAreFours(t *testing.T) {
	rng, counts := rand.New(rand.NewPCG(1, 2)), map[board]int{}
	for range 16000 {
		var b board
		b.addTile(rng)
		counts[b]++
	}
	for i := range side * side {
		var two, four board
		two[i], four[i] = 2, 4
		assert.InDelta(t, 900, counts[two], 110)
		assert.InDelta(t, 100, counts[four], 40)
	}
}
