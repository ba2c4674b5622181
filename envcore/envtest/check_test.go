package envtest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
)

// A tally forgets to clear its total.
type tally struct {
	envcore.MCPEnvironment
	total int
}

func (*tally) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func (c *tally) add(context.Context, envcore.Empty) (int, error) {
	c.total++
	return c.total, nil
}

func TestCheckListsFindingsWithTheirRequests(t *testing.T) {
	kind := envcore.MustDefine(envcore.Zero[tally], envcore.Spec{Name: "tally", Tools: envcore.Tools(envcore.Tool("add", "Add 1.", (*tally).add))})
	err := envtest.Check(t.Context(), kind, envtest.CheckOptions{})
	assert.ErrorContains(t, err, "reset: the episode before the reset changed this one")
	assert.ErrorContains(t, err, `session 2: {"type":"step","data":{"type":"call_tool","tool_name":"add","arguments":{}}}`)
}
