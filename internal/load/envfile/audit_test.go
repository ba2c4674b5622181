package envfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
)

func TestAReferenceIsHandedInWhereTheRewardReadsIt(t *testing.T) {
	kind := load(t, remote(t)+withTasks+"reward: {sum: [{match: exact}, {match: exact, answer_from: {tool: c__run, argument: code}}]}")
	tasks := kind.Spec().Tasks
	reference, empty := tasks.Audit(tasks.Splits[0].Task(0))
	for want, calls := range map[float64][]envcore.CallToolAction{2: reference, 0: empty} {
		require.Len(t, calls, 2)
		env := start(t, kind)
		env.Call(calls[0].ToolName, calls[0].Arguments)
		assert.Equal(t, &want, env.Call(calls[1].ToolName, calls[1].Arguments).Reward)
	}
}
