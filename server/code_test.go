package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/python"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func TestCodeModeForTrainersAndAgents(t *testing.T) {
	testenv.Sandbox(t, sandbox.Config{})
	r := start(t, server.Config{CodeMode: true})
	trainer := r.dial("/ws")
	trainer.ask(`{"type":"reset","data":{"seed":8675309123456}}`)
	agent := r.connect(trainer.ask(sessionMessage).text("data.agent_url"), "", nil)
	assert.Contains(t, trainer.ask(`{"type":"step","data":{"type":"code","code":"x = result = add(1)"}}`),
		`{"observation":{"stdout":"","stderr":"","exit_code":0,"metadata":{"result":1,"tool_calls":[{"tool_name":"add"`)

	listing, err := agent.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Contains(t, listing.Tools[len(listing.Tools)-1].Description, "def add(n: int) -> int:")
	assert.Equal(t, `{"stdout":"","stderr":"","exit_code":0,"result":4}`, text(callTool(t, agent, "execute_code", object{"code": "result = x + add(2)"})))

	everything := text(callTool(t, agent, "execute_code", object{"code": "import gc\n" +
		"[o for o in gc.get_objects() if isinstance(o, dict) and {'seed', 'code', 'value', 'reward'} & set(o) and len(o) < 5], list_tools()"}))
	assert.NotContains(t, everything, testenv.Secret)
	assert.NotContains(t, everything, "8675309123456")
	assert.EqualValues(t, 3, trainer.ask(trajectoryMessage).at("data.total_reward"))
}

func TestThePythonToolOverSSE(t *testing.T) {
	testenv.Sandbox(t, sandbox.Config{})
	r := start(t, server.Config{Mode: envcore.Production}, func(s *envcore.Spec) { s.Tools = python.Kind.Spec().Tools })
	agent := r.connect(r.url+"/mcp/sse", "2024-11-05", nil)
	listing, err := agent.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, listing.Tools, 1)
	for _, name := range []string{"python", "code_interpreter", "code_interpreter.run"} {
		res := callTool(t, agent, name, object{"code": "print('hello')"})
		assert.Equal(t, "hello\n", text(res))
		assert.Equal(t, object{"result": "hello\n"}, res.StructuredContent)
	}
	assert.Regexp(t, `(?s)^1\nTraceback.*ZeroDivisionError`, text(callTool(t, agent, "python", object{"code": "print(1, end='')\n1 / 0"})))
}

func TestAServerWithNoPythonServesAllThatNeedsNone(t *testing.T) {
	missing := sandbox.Config{Python: "/nowhere/python"}
	assert.Equal(t, "observation", start(t, server.Config{Sandbox: missing}).dial("/ws").ask(resetMessage).at("type"))
	_, err := server.New(server.Config{Sandbox: missing}, python.Kind)
	assert.ErrorContains(t, err, "is not Python")
}
