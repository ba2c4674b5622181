package interop_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// A trainer shares its episodes with agents, by plain messages on /ws.
type trainer struct{ *caller }

type trajectory struct {
	TotalReward *float64 `json:"total_reward"`
	EndReason   string   `json:"end_reason"`
	Done, Cut   bool
	Steps       []struct {
		Action struct {
			ToolName  string `json:"tool_name"`
			Arguments object
		}
		Reward *float64
	}
}

type sharedSession struct {
	AgentURL string `json:"agent_url"`
}

func newTrainer(t *testing.T, url string) trainer {
	tr := trainer{newCaller(t, url)}
	tr.open("trainer", "/ws")
	return tr
}

// startEpisode resets the session and returns its agent_url.
func (tr trainer) startEpisode() string {
	ask[any](tr, "reset", "observation")
	return ask[sharedSession](tr, "session", "session").AgentURL
}

func (tr trainer) trajectory() trajectory { return ask[trajectory](tr, "trajectory", "trajectory") }

func ask[Data any](tr trainer, requestType, replyType string) Data {
	text := encode(tr.play(&exchange{verb: "send", target: "trainer", body: encode(object{"type": requestType})}))
	var reply struct {
		Type string
		Data Data
	}
	require.NoError(tr.t, json.Unmarshal([]byte(text), &reply))
	require.Equal(tr.t, replyType, reply.Type, text)
	return reply.Data
}

// createHandle returns the agent_url of a new session that has no trainer.
func createHandle(t *testing.T, url string) string {
	text := encode(newCaller(t, url).request(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"openenv/session/create"}`))
	var reply struct {
		Body struct{ Result sharedSession }
	}
	require.NoError(t, json.Unmarshal([]byte(text), &reply))
	require.NotEmpty(t, reply.Body.Result.AgentURL, text)
	return reply.Body.Result.AgentURL
}
