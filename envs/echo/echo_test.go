package echo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/echo"
)

func TestEcho(t *testing.T) {
	env := envtest.New(t, echo.Kind)
	assert.Equal(t, new(0.0), env.Reset(nil).Reward)

	res := env.Call("echo_message", map[string]any{"message": `<"héllo">`})
	assert.Equal(t, `<"héllo">`, res.Observation.Result.Text())
	assert.Nil(t, res.Reward)
	assert.False(t, res.Done)

	res = env.Call("echo_with_length", map[string]any{"message": "héllo🙂"})
	assert.JSONEq(t, `{"message":"héllo🙂","length":6}`, string(res.Observation.Result.StructuredContent))
}
