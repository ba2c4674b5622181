package episodes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// table returns the lines of gymd episodes tasks after the heading, with single spaces.
func (r *recording) table(q episodes.GroupQuery) (lines []string) {
	table, err := episodes.Groups(r.t.Context(), r.reader, q)
	require.NoError(r.t, err)
	var out strings.Builder
	require.NoError(r.t, episodes.ListGroups(&out, table))
	for line := range strings.Lines(out.String()) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines[1:]
}

func TestEpisodesWithNoTaskAreGroupedBySeedAndOptions(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t).Kind
	r.play(lab, `{"seed":1}`, add, finish)
	r.play(lab, `{"episode_id":"x", "seed":1}`, finish)
	r.play(lab, `{"seed":1}`, add, crash)
	r.play(lab, `{"seed":1,"start":3,"panic":false}`, finish)
	r.play(lab, `{"panic":false,"start":3,"seed":1}`, finish)
	r.play(lab, `{"seed":2}`, crash)
	for _, actions := range [][]string{{add, finish}, {add, finish}, {add}} {
		r.play(lab, `{"seed":3}`, actions...)
	}
	forks := []*engine.Session{r.session(lab), r.session(lab)}
	require.NoError(t, r.play(lab, `{"seed":4}`, add).Fork(t.Context(), forks, []uint64{8, 9}))
	r.step(forks[0], finish)
	r.step(forks[1], finish)

	want := []string{
		"1 lab 3 1.5 1.414 0.5 2.5 1 0 mixed seed 1",
		"4 lab 2 0.5 0 0.5 0.5 0 0 all_equal seed 1, panic=false, start=3",
		"6 lab 1 - - - - 1 0 - seed 2",
		"7 lab 3 2.5 0 2.5 2.5 0 1 - seed 3",
		"10 lab 3 2.5 0 2.5 2.5 0 1 all_pass seed 4",
		"groups 5: mixed 1, all_pass 1, all_fail 0, all_equal 1; with faults 2",
	}
	assert.Equal(t, want, r.table(episodes.GroupQuery{}))
	assert.Equal(t, []string{want[0], want[2], want[5]}, r.table(episodes.GroupQuery{Mark: episodes.HasFaults}))
	assert.Equal(t, []string{want[1], want[0], want[3], want[4], want[2], want[5]}, r.table(episodes.GroupQuery{Order: "mean"}), "no mean is not a mean of 0")
	assert.Equal(t, want[4], r.table(episodes.GroupQuery{Of: 12})[0])
	assert.Equal(t, want[4], r.table(episodes.GroupQuery{Stretch: store.Stretch{Last: 3}})[0])
	_, err := episodes.Groups(t.Context(), r.reader, episodes.GroupQuery{Of: 99})
	assert.ErrorIs(t, err, store.ErrNoEpisode)
}

func TestAResetThatWasAFaultStaysWithItsSeed(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t)
	r.play(lab.Kind, `{"seed":7}`, finish)
	lab.FactoryFails.Store(true)
	_, err := r.session(lab.Kind).Do(t.Context(), engine.Request{Op: engine.OpReset, Data: []byte(`{"seed":7}`)})
	require.Error(t, err)
	assert.Equal(t, "1 lab 2 0.5 - 0.5 0.5 1 0 - seed 7", r.table(episodes.GroupQuery{})[0])
}

func TestEpisodesOfATaskAreOneGroupWhateverTheirSeeds(t *testing.T) {
	r := newRecording(t)
	submit := func(answer int) string {
		return fmt.Sprintf(`{"tool_name":"submit","arguments":{"answer":%d}}`, answer)
	}
	for range 2 {
		r.play(math.Kind, `{"task":{"question":"1+1?\n\u001b[2J","answer":"2"}}`, submit(2))
		r.play(math.Kind, `{"task":{"question":[{"role":"system","content":"Think."},{"role":"user","content":"2+2?"}],"answer":"4"}}`, submit(5))
		r.play(math.Kind, `{"split":"test","task_index":3}`, submit(-1))
	}
	lines := r.table(episodes.GroupQuery{})
	require.Len(t, lines, 4)
	assert.Equal(t, []string{`1 math 2 1 0 1 1 0 0 all_pass 1+1? \x1b[2J`, "2 math 2 0 0 0 0 0 0 all_fail 2+2?"}, lines[:2])
	assert.Contains(t, lines[2], "all_fail test[3] ")
}

func TestALargeTotalKeepsItsWholeDigits(t *testing.T) {
	var out strings.Builder
	group := &episodes.Group{Figures: episodes.Figures{Min: new(-20001.0), Max: new(20004.0)}}
	require.NoError(t, episodes.ListGroups(&out, episodes.GroupTable{Groups: []*episodes.Group{group}}))
	assert.Contains(t, out.String(), "-20001  20004")
}
