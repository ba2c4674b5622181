package server_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

const (
	sessionMessage    = `{"type":"session"}`
	trajectoryMessage = `{"type":"trajectory"}`
)

func TestAnAgentsCallsAreTheTrainersSteps(t *testing.T) {
	r := start(t, server.Config{})
	trainer := r.dial("/ws")
	trainer.ask(`{"type":"reset","data":{"seed":5,"episode_id":"e"}}`)
	url := trainer.ask(sessionMessage).text("data.agent_url")
	assert.Equal(t, url, trainer.ask(sessionMessage).at("data.agent_url"))

	agent := r.connect(url, "", nil)
	callTool(t, agent, "add", object{"n": 2})
	assert.True(t, callTool(t, agent, "add", object{"n": 20}).IsError)
	assert.Equal(t, true, callTool(t, agent, "finish", nil).Meta["gymd/episode_ended"])
	late := callTool(t, agent, "add", object{"n": 2})
	assert.True(t, late.IsError)
	assert.Contains(t, text(late), "episode is over")

	got := trainer.ask(trajectoryMessage)
	assert.Contains(t, got, `{"episode_id":"e","seed":5,"total_reward":2.5,"done":true,"truncated":false,"end_reason":"finished","fault":false,"cut":false,"steps":[`+
		`{"action":{"type":"call_tool","tool_name":"add","arguments":{"n":2}},"observation":{"tool_name":"add",`)
	assert.Len(t, got.at("data.steps"), 3)
	assert.Equal(t, []any{2.0, nil, 0.5}, []any{got.at("data.steps.0.reward"), got.at("data.steps.1.reward"), got.at("data.steps.2.reward")})
	assert.Equal(t, "invalid_args", got.at("data.steps.1.observation.error.error_type"))
}

func TestAResetRevokesTheHandleEvenForACallThatIsWaiting(t *testing.T) {
	r := start(t, server.Config{})
	trainer := r.dial("/ws")
	for range 30 {
		url := trainer.ask(sessionMessage).text("data.agent_url")
		agent := r.connect(url, "2025-11-25", nil)
		trainer.send(step("wait", "null"))
		<-r.Blocked
		trainer.send(resetMessage)
		raced := make(chan struct{})
		go func() {
			_, _ = agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "add", Arguments: object{"n": 1}})
			close(raced)
		}()
		r.Unblock <- struct{}{}
		trainer.receive()
		trainer.receive()
		<-raced // it may have landed in the old episode, or nowhere
		require.Contains(t, trainer.ask(stateMessage), `"step_count":0,"total":0`)
		require.Equal(t, 404, r.post(strings.TrimPrefix(url, r.url), initialize).status)
	}
}

func TestAFaultShowsInTheTrajectoryAndIsNeverATotalOfZero(t *testing.T) {
	r := start(t, server.Config{})
	trainer := r.dial("/ws")
	agent := r.connect(trainer.ask(sessionMessage).text("data.agent_url"), "", nil)
	callTool(t, agent, "add", object{"n": 1})
	_, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "fail", Arguments: object{"how": "panic"}})
	require.Error(t, err)
	got := trainer.ask(trajectoryMessage)
	assert.Contains(t, got, `"total_reward":null`)
	assert.Subset(t, got.at("data"), object{"fault": true, "done": true, "end_reason": "fault"})
	assert.Equal(t, "panic", got.at("data.error.reason"))
	assert.Len(t, got.at("data.steps"), 1)

	trainer.ask(resetMessage)
	assert.Contains(t, trainer.ask(trajectoryMessage), `"total_reward":0.0,"done":false,"truncated":false,"end_reason":"","fault":false,"cut":false,"steps":[]`)
}

func TestACutTrajectoryStillHasTheRightTotal(t *testing.T) {
	trainer := start(t, server.Config{}).dial("/ws")
	trainer.ask(step("add", `{"n":3}`))
	assert.Subset(t, trainer.ask(trajectoryMessage).at("data"), object{"cut": true, "total_reward": 3.0, "steps": []any{}}, "nothing is kept unasked")

	trainer.ask(resetMessage)
	trainer.ask(step("add", `{"n":4}`))
	for range 4 {
		trainer.ask(step("pad", `{"n":400000}`))
	}
	got := trainer.ask(trajectoryMessage)
	assert.Less(t, len(got), 4<<20)
	assert.Equal(t, []any{true, 4.0, "pad"}, []any{got.at("data.cut"), got.at("data.total_reward"), got.at("data.steps.0.action.tool_name")})
}

func TestASessionThatWasAskedForOutlivesItsSocket(t *testing.T) {
	r := start(t, server.Config{})
	first := r.dial("/ws")
	first.ask(step("add", `{"n":3}`))
	id := first.ask(sessionMessage).text("data.session_id")
	first.send(strings.Repeat(" ", server.DefaultMaxMessageBytes+1)) // costs the socket
	first.receive()
	first.closeCode()

	second := r.dial("/ws?session_id=" + id)
	assert.EqualValues(t, 3, second.ask(stateMessage).at("data.total"))
	second.send(`{"type":"close"}`)
	assert.Equal(t, websocket.CloseNormalClosure, second.closeCode())
	<-r.Closed
}

func TestAgentURLKeepsThePrefixThatTheTrainerUsed(t *testing.T) {
	r := start(t, server.Config{})
	outer := httptest.NewServer(http.StripPrefix("/gym", r.server))
	t.Cleanup(outer.Close)
	r.url = outer.URL + "/gym"
	url := r.dial("/echo/ws").ask(sessionMessage).text("data.agent_url")
	assert.Regexp(t, fmt.Sprintf(`^%s/echo/mcp/\w{26}$`, r.url), url)
	assert.Equal(t, "hi", text(callTool(t, r.connect(url, "2024-11-05", nil), "echo_message", object{"message": "hi"})))
	assert.Regexp(t, "^https://", r.dial("/ws", "X-Forwarded-Proto", "https").ask(sessionMessage).at("data.agent_url"))
}

func TestAHandleHoldsALimitedNumberOfMCPSessions(t *testing.T) {
	r := start(t, server.Config{MaxSessions: 1})
	path := strings.TrimPrefix(r.rpc("openenv/session/create", "{}").text("result.agent_url"), r.url)
	var ids []string
	for range 17 {
		ids = append(ids, r.post(path, initialize).header.Get("Mcp-Session-Id"))
	}
	assert.Equal(t, 404, r.post(path, rpc("ping", "{}"), "Mcp-Session-Id", ids[0]).status)
	assert.Equal(t, 204, r.request("DELETE "+path, "", "Mcp-Session-Id", ids[1]).status)
	assert.Equal(t, 200, r.post(path, rpc("ping", "{}"), "Mcp-Session-Id", ids[2]).status, "an agent can't end the trainer's session")
}

func TestAnAgentCannotVoidItsEpisodeByCancelling(t *testing.T) {
	cancelled := make(chan struct{})
	judge := envcore.NewTransform(func(ctx context.Context, _ *envcore.Result[envcore.CallToolObservation]) error { return ctx.Err() })
	r := start(t, server.Config{}, func(s *envcore.Spec) {
		s.Transforms = []envcore.Transform{judge}
		s.Tools = []envcore.ToolDef{envcore.Tool("lose", "", func(_ any, ctx context.Context, _ envcore.Empty) (int, error) {
			envcore.Reward(ctx, -1)
			close(cancelled)
			<-ctx.Done()
			return 0, envcore.Fault(fmt.Errorf("database: %w", ctx.Err()))
		})}
	})
	trainer := r.dial("/ws")
	agent := r.connect(trainer.ask(sessionMessage).text("data.agent_url"), "", nil)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-cancelled
		cancel()
	}()
	_, err := agent.CallTool(ctx, &mcp.CallToolParams{Name: "lose"})
	require.ErrorIs(t, err, context.Canceled)
	assert.Subset(t, trainer.ask(trajectoryMessage).at("data"), object{"fault": false, "total_reward": -1.0})
}

func TestAFaultInAnyMCPMethodShowsInTheTrajectory(t *testing.T) {
	for _, broken := range []string{"tools/list", "ping"} {
		r := start(t, server.Config{}, func(s *envcore.Spec) {
			s.Middleware = []mcp.Middleware{func(next mcp.MethodHandler) mcp.MethodHandler {
				return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
					if method == broken {
						return nil, envcore.Fault(errors.New(testenv.Secret))
					}
					return next(ctx, method, req)
				}
			}}
		})
		trainer := r.dial("/ws")
		path := strings.TrimPrefix(trainer.ask(sessionMessage).text("data.agent_url"), r.url)
		refused := r.post(path, rpc(broken, "{}"), "Mcp-Session-Id", r.post(path, initialize).header.Get("Mcp-Session-Id"))
		assert.Equal(t, true, refused.at("error.data.fault"))
		assert.NotContains(t, refused.doc, testenv.Secret)
		assert.Subset(t, trainer.ask(trajectoryMessage).at("data"), object{"fault": true, "total_reward": nil})
	}
}

func TestARewardThatComesAfterTheEndIsAFault(t *testing.T) {
	contexts := make(chan context.Context, 1)
	trainer := start(t, server.Config{}, func(s *envcore.Spec) {
		s.Tools = []envcore.ToolDef{envcore.Tool("submit", "", func(_ any, ctx context.Context, _ envcore.Empty) (int, error) {
			envcore.End(ctx, "submitted")
			contexts <- ctx
			return 0, nil
		})}
	}).dial("/ws")
	trainer.ask(step("submit", "null"))
	envcore.Reward(<-contexts, 1)
	for range 2 {
		assert.Subset(t, trainer.ask(trajectoryMessage).at("data"), object{"fault": true, "total_reward": nil})
	}
}
