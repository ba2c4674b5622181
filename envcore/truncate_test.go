package envcore_test

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/testenv"
)

func playAdds(t *testing.T, r envcore.Rubric, steps, maxSteps int) engine.Session {
	lab := testenv.New(t, func(spec *envcore.Spec) { spec.Rubric = r })
	s := engine.NewSession(lab.Kind, engine.Options{MaxSteps: maxSteps, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	for range steps {
		_, err := s.Do(t.Context(), engine.Request{Op: engine.OpCallTool, Tool: "add", Data: []byte(`{"n":1}`)})
		require.NoError(t, err)
	}
	return s
}

func TestTruncatingPaysWhatTheStepLimitWould(t *testing.T) {
	r := rubric.Sum(
		rubric.Named("step", rubric.EachStep(func(context.Context, *envcore.Transcript) (float64, error) { return -0.25, nil })),
		rubric.Named("added", rubric.Discounted(0.5, rubric.Called("add"))),
	)
	limited, stopped := playAdds(t, r, 3, 3), playAdds(t, r, 3, 0)
	ending, err := engine.Truncate(t.Context(), stopped, "answered")
	require.NoError(t, err)
	assert.Equal(t, engine.Ending{Reward: 0.25, Rewarded: true, Parts: map[string]float64{"step": 0, "added": 0.25}}, ending)
	assert.Equal(t, limited.Status().Total, stopped.Status().Total)
	assert.Equal(t, "answered", stopped.Status().EndReason)

	_, err = engine.Truncate(t.Context(), stopped, "answered")
	assert.ErrorContains(t, err, "the episode is over")
}

func TestARubricThatFailsAtATruncationIsAFault(t *testing.T) {
	for reason, final := range map[string]func() (float64, error){
		envcore.ReasonEnvironment: func() (float64, error) { return 0, errors.New("down") },
		envcore.ReasonBadReward:   func() (float64, error) { return math.NaN(), nil },
		envcore.ReasonPanic:       func() (float64, error) { runtime.Goexit(); return 0, nil },
	} {
		s := playAdds(t, rubric.Final(func(context.Context, *envcore.Transcript) (float64, error) { return final() }), 1, 0)
		_, err := engine.Truncate(t.Context(), s, "answered")
		e, ok := errors.AsType[*envcore.Error](err)
		require.True(t, ok, reason)
		assert.Equal(t, reason, e.Reason)
		assert.True(t, s.Status().Fault)
	}
}
