package mathverify_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

type comparing struct{ reference, answer string }

func (c comparing) Score(ctx context.Context, _ *envcore.Transcript) (*envcore.Score, error) {
	_, why, err := mathverify.Equal(ctx, c.reference, c.answer)
	envcore.SetMetadata(ctx, "why", why)
	return &envcore.Score{}, err
}

func TestAnEndlessAnswerIsNoFaultEvenPastTheStepsDeadline(t *testing.T) {
	t.Parallel()
	g := mathverify.Shared(peer.Python(t))
	lab := testenv.New(t, func(spec *envcore.Spec) { spec.Rubric = comparing{"5", `9^{9^{9^{9}}}`} })
	session := engine.NewSession(lab.Kind, engine.Options{Grader: g, StepTimeout: 4 * time.Second})
	defer session.Close()
	out, err := session.Do(t.Context(), engine.Request{Op: engine.OpCallTool, Tool: "finish"})
	require.NoError(t, err)
	assert.Contains(t, string(out.Metadata), "did not finish with it in 5s")

	equal, _, err := g.Equal(t.Context(), "5", `\sqrt{5^2}`)
	require.NoError(t, err)
	assert.True(t, equal)
}
