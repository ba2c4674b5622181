package check_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
)

type object = map[string]any

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func withStatus(report *check.Report, status string) (checks []string) {
	for _, verdict := range report.Checks {
		if verdict.Status == status {
			checks = append(checks, verdict.Check)
		}
	}
	return checks
}

// requireFinding wants one failed check, and the sessions and types of its first finding's requests.
func requireFinding(t *testing.T, report *check.Report, name, message, requests string) {
	t.Helper()
	require.Equal(t, []string{name}, withStatus(report, check.Failed), "%s", report)
	assert.False(t, report.Passed)
	assert.Contains(t, report.Findings[0].Message, message)
	var got []string
	for _, req := range report.Findings[0].Requests {
		got = append(got, fmt.Sprint(req.Session, " ", req.Type))
	}
	assert.Equal(t, requests, strings.Join(got, ", "), "%s", report)
}

func TestASoundEnvironmentPassesEveryCheck(t *testing.T) {
	report, err := check.RunKind(t.Context(), walkKind(flaw{}, 0), inproc.Python{}, check.Options{})
	require.NoError(t, err)
	assert.True(t, report.Passed)
	assert.Len(t, withStatus(report, check.Passed), 9, "%s", report)
}

func TestWhatWasNotExercisedIsSkipped(t *testing.T) {
	endless := flaw{step: func(_ *walk, _ move, res *walkResult) error { res.Done, res.Reward = false, nil; return nil }}
	report, err := check.RunKind(t.Context(), walkKind(endless, 1), inproc.Python{}, check.Options{})
	require.NoError(t, err)
	assert.True(t, report.Passed)
	assert.Equal(t, []string{"isolation", "rewards", "after-done"}, withStatus(report, check.Skipped))
}

func TestExamplesGetWhereRandomActionsDoNot(t *testing.T) {
	s := &stub{step: func(_ *stub, call envcore.CallToolAction) (result, error) {
		if fmt.Sprint(call.Arguments) != "map[text:sesame]" {
			return result{}, envcore.Invalid("text", "wrong")
		}
		return said("open", 1, true), nil
	}}
	report := s.check(t, check.Options{})
	assert.Equal(t, []string{"names"}, withStatus(report, check.Passed))

	report = s.check(t, check.Options{Examples: []any{envcore.CallToolAction{ToolName: "say", Arguments: object{"text": "sesame"}}}})
	requireFinding(t, report, "after-done", "paid 1", "1 reset, 1 step, 1 step")
}

func TestTheSeedDecidesTheRun(t *testing.T) {
	kind := walkKind(atStep(4, func(*walkResult) { panic("stumbled") }), 0)
	findings := func(seed uint64) []check.Finding {
		report, err := check.RunKind(t.Context(), kind, inproc.Python{}, check.Options{Seed: seed})
		require.NoError(t, err)
		return report.Findings
	}
	first := findings(1)
	assert.Equal(t, first, findings(1))
	assert.NotEqual(t, first, findings(2))
}

func TestAResetThatNeedsOptionsIsNoFinding(t *testing.T) {
	s := &stub{reset: func(options object) error {
		if options["level"] == nil {
			return envcore.Invalid("level", "is required")
		}
		return nil
	}}
	_, err := check.Run(t.Context(), s.target(), check.Options{})
	assert.ErrorContains(t, err, "the reset was refused: level")
	assert.True(t, s.check(t, check.Options{Reset: object{"level": 1}}).Passed)
}

func TestAHangingStepIsAFindingWithinTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stub{step: func(s *stub, _ envcore.CallToolAction) (result, error) {
			<-s.request.Done()
			return result{}, s.request.Err()
		}}
		start := time.Now()
		report := s.check(t, check.Options{Timeout: time.Minute})
		assert.Equal(t, time.Minute, time.Since(start))
		assert.Contains(t, report.Stopped, "time ran out")
		require.NotEmpty(t, report.Findings)
		assert.Equal(t, "the call of say failed: no reply in 15s", report.Findings[0].Message)
	})
}

func TestACancelledRunIsNoPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := &stub{reset: func(object) error { cancel(); return nil }}
	_, err := check.Run(ctx, s.target(), check.Options{})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Zero(t, s.open)
}
