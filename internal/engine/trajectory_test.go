package engine

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAForksStepLogIsThatOfAnEpisodeOfItsOwn(t *testing.T) {
	add := func(log *stepLog, letters string) {
		for _, letter := range []byte(letters) {
			log.add(&request{Request: Request{Op: OpStep, Data: bytes.Repeat([]byte{letter}, maxTrajectoryBytes/4)}}, &Outcome{encoded: []byte("{}")})
		}
	}
	var parent stepLog
	add(&parent, "ab")
	shared := parent.shared()
	add(&parent, "zzz")
	for _, own := range []string{"cdef", "gh", "i", ""} {
		fork, alone := shared, stepLog{}
		add(&fork, own)
		add(&alone, "ab"+own)
		assert.True(t, slices.EqualFunc(alone.all(), fork.all(), bytes.Equal), own)
	}
}
