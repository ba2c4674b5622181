package bench

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/server"
)

func batchOf(replies ...string) string {
	return `{"type":"batch","data":[` + strings.Join(replies, ",") + `]}`
}

// serveBatchMock forks and closes two sessions, and leaves the other batches to answer.
func serveBatchMock(t *testing.T, answer func(request string) string) Options {
	t.Helper()
	opts := serveMock(t, func(request string) string {
		switch {
		case request == string(closeMessage):
			return ""
		case strings.Contains(request, `"fork"`):
			return `{"type":"fork","data":{"session_ids":["A","B"]}}`
		case strings.Contains(request, `"close"`):
			return batchOf(`{"type":"closed"}`, `{"type":"closed"}`)
		}
		return answer(request)
	})
	opts.Scenario, opts.BatchSize, opts.Action = Batch, 2, "{}"
	return opts
}

func TestABatchRunCountsStepsAndClosesItsSessions(t *testing.T) {
	opts := serveGymd(t, server.Config{MaxSessions: 12})
	opts.Scenario, opts.BatchSize = Batch, 10
	for range 2 { // there is no room for the forks of both
		report, err := runBriefly(t, opts)
		require.NoError(t, err)
		assert.EqualValues(t, 10, report.Operations)
	}
}

func TestOnlyTheMemberThatIsDoneIsReset(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var batches, resets atomic.Int64
	report, err := Run(ctx, serveBatchMock(t, func(request string) string {
		resets.Add(int64(strings.Count(request, `"reset"`)))
		if batches.Add(1) == 5 {
			stop()
		}
		return batchOf(goodResult, strings.Replace(goodResult, `"done":false`, `"done":true`, 1))
	}))
	require.NoError(t, err)
	assert.EqualValues(t, 6, report.Operations, "resets are not steps")
	assert.EqualValues(t, 4, resets.Load())
}

func TestALyingBatchIsCaught(t *testing.T) {
	for want, lie := range map[string]string{
		"1 replies for 2 items":   batchOf(goodResult),
		"item 1 of a batch":       batchOf(goodResult, `{"type":"error","data":{}}`),
		`the type is not "batch"`: goodResult,
		"not an array":            `{"type":"batch","data":{}}`,
		"no reply":                "",
	} {
		var batches atomic.Int64
		_, err := Run(t.Context(), serveBatchMock(t, func(string) string {
			if batches.Add(1) == 10 { // only once, and after trust has been earned
				return lie
			}
			return batchOf(goodResult, goodResult)
		}))
		require.ErrorContains(t, err, want)
	}
}

func TestAReplyForAnotherMemberIsCaught(t *testing.T) {
	opts := serveBatchMock(t, func(string) string { return batchOf(goodResult, goodResult) })
	opts.Action = EchoAction
	_, err := Run(t.Context(), opts)
	require.ErrorContains(t, err, "item 1 of a batch: step: it carries another request's message")
}
