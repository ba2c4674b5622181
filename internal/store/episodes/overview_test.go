package episodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func (r *recording) overview(q episodes.OverviewQuery) *episodes.Overview {
	o, err := episodes.Summarize(r.t.Context(), r.reader, q)
	require.NoError(r.t, err)
	return o
}

func TestAFaultHasNoRewardToAverageOrSortBy(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t).Kind
	assert.Nil(t, r.overview(episodes.OverviewQuery{ByTime: true, WithParts: true}).Mean)
	r.play(lab, `{}`, add, finish)
	r.play(lab, `{}`, add, add, add, crash)
	r.play(lab, `{}`, finish)
	r.play(lab, `{}`, add)
	for order, want := range map[episodes.Order][]int64{"reward": {3, 4, 1, 2}, "-reward": {1, 4, 3, 2}, "steps": {4, 3, 1, 2}, "-steps": {2, 1, 4, 3}, "id": {1, 2, 3, 4}} {
		var ids []int64
		for _, line := range r.overview(episodes.OverviewQuery{Order: order}).Lines {
			ids = append(ids, line.ID)
		}
		assert.Equal(t, want, ids, order)
	}
	for _, byTime := range []bool{false, true} {
		o := r.overview(episodes.OverviewQuery{ByTime: byTime})
		assert.Equal(t, []any{1.5, 2, 1, 1, map[string]int{"finished": 2}}, []any{*o.Mean, o.Finished, o.Faults, o.Unfinished, o.EndReasons})
		inBuckets := 0
		for _, bucket := range o.Buckets {
			inBuckets += bucket.Episodes
		}
		assert.Equal(t, 4, inBuckets)
	}
}

func TestPartsAreSummedOverStepsWithThoseThatAForkInherits(t *testing.T) {
	r, lab := newRecording(t), testenv.New(t, func(spec *envcore.Spec) {
		spec.Rubric = rubric.Sum(rubric.Named("added", rubric.Called("add")), rubric.Weight(-0.5, rubric.Named("failed", rubric.FailedCall())))
	}).Kind
	const mistake = `{"tool_name":"nope"}`
	parent, fork, forkOfFork := r.play(lab, `{}`, mistake), r.session(lab), r.session(lab)
	require.NoError(t, parent.Fork(t.Context(), []*engine.Session{fork}, nil))
	r.step(parent, mistake, mistake, finish)
	r.step(fork, add, mistake)
	require.NoError(t, fork.Fork(t.Context(), []*engine.Session{forkOfFork}, nil))
	r.step(fork, mistake, crash)
	_, err := forkOfFork.Do(t.Context(), engine.Request{Op: engine.OpTruncate})
	require.NoError(t, err)

	o := r.overview(episodes.OverviewQuery{WithParts: true})
	assert.Equal(t, map[string]float64{"added": 0.5, "failed": 2.5}, o.Parts)
	assert.Equal(t, map[string]float64{"added": 1, "failed": -0.5}, o.Weights)
	assert.Equal(t, o.Parts, o.Buckets[0].Parts)
}

func TestAPartHasAWeightOnlyIfThatNeverChanged(t *testing.T) {
	r := newRecording(t)
	for _, penalty := range []float64{-0.25, -2, -0.25, -0.25} {
		r.play(testenv.New(t, func(spec *envcore.Spec) {
			spec.Rubric = rubric.Sum(rubric.Weight(3, rubric.Named("added", rubric.Called("add"))), rubric.Weight(penalty, rubric.Named("failed", rubric.FailedCall())))
		}).Kind, `{}`, add, `{"tool_name":"nope"}`, finish)
	}
	assert.Equal(t, map[string]float64{"added": 3}, r.overview(episodes.OverviewQuery{WithParts: true}).Weights)
	assert.Equal(t, map[string]float64{"added": 3, "failed": -0.25}, r.overview(episodes.OverviewQuery{WithParts: true, Stretch: store.Stretch{Last: 2}}).Weights)
}

func TestAListedEpisodeHasTheMembersOfAnExportedOne(t *testing.T) {
	line, err := jsonx.Marshal(&store.Outcome{ID: 2, Parent: 1, Env: "lab", Seed: "7", Started: 1500, Status: store.Faulted, Steps: 3, TaskDigest: "AB", Options: "{}"})
	require.NoError(t, err)
	assert.JSONEq(t, `{"id":2,"parent":1,"env":"lab","seed":"7","started":"1970-01-01T00:00:01.5Z","status":"fault","steps":3,"total_reward":null,"truncated":false,"end_reason":""}`, string(line))
}
