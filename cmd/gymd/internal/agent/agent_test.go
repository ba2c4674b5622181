package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/agenttest"
)

type (
	reply = agenttest.Reply
	calls = []agenttest.Call
)

// A toolbox echoes each call, apart from those of end, fail, look and crash.
type toolbox struct{ called []string }

func (b *toolbox) Call(_ context.Context, tool, arguments string) (agent.Outcome, error) {
	b.called = append(b.called, tool+" "+arguments)
	switch tool {
	case "fail":
		return agent.Failed(envcore.ToolInvalidArgs, `n: must be "small"`), nil
	case "look":
		return agent.Outcome{Result: &envcore.ToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte(arguments)}}}}, nil
	case "crash":
		return agent.Outcome{}, errors.New("the database is down")
	}
	return agent.Outcome{Result: &envcore.ToolResult{Content: []mcp.Content{&mcp.TextContent{Text: tool + " " + arguments}}}, Done: tool == "end"}, nil
}

type fixture struct {
	t        *testing.T
	config   agent.Config
	job      agent.Job
	box      toolbox
	endpoint *agenttest.Endpoint
}

func newFixture(t *testing.T, api string) *fixture {
	f := &fixture{t: t, config: agent.Config{Sampling: agent.Sampling{Model: "m", API: api}, Retries: 2}}
	f.job = agent.Job{System: "Be brief.", Prompt: []envcore.Message{{Role: "user", Content: "Go."}}, Toolbox: &f.box, Limits: agent.Limits{Rounds: 5, ToolCalls: 10}}
	for _, name := range []string{"echo", "end", "fail", "crash"} {
		f.job.Tools = append(f.job.Tools, envcore.ToolInfo{Name: name})
	}
	return f
}

func inBothAPIs(t *testing.T, test func(*testing.T, *fixture)) {
	for _, api := range []string{agent.Chat, agent.Responses} {
		t.Run(api, func(t *testing.T) { test(t, newFixture(t, api)) })
	}
}

func (f *fixture) run(replies ...reply) (agent.Result, error) {
	return f.play(agenttest.Replies(replies...))
}

func (f *fixture) play(script agenttest.Script) (agent.Result, error) {
	f.endpoint = agenttest.Serve(f.t, script)
	return f.runAt(f.endpoint.URL)
}

func (f *fixture) runAt(url string) (agent.Result, error) {
	f.config.BaseURL = url
	model, err := agent.NewModel(f.config)
	require.NoError(f.t, err)
	defer model.Close()
	return agent.Run(f.t.Context(), model.Start, f.job)
}

func (f *fixture) lastRequest() agenttest.Request {
	requests := f.endpoint.Requests()
	return requests[len(requests)-1]
}

func TestARunCallsToolsAndPassesReasoningBack(t *testing.T) {
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		result, err := f.run(
			reply{Text: "Looking.", Reasoning: "first thought", Calls: calls{{ID: "a", Name: "echo", Arguments: `{"n":1}`}, {ID: "b", Name: "fail", Arguments: `{}`}}},
			reply{Reasoning: "second thought", Calls: calls{{ID: "a", Name: "echo"}}}, // an id that was used before
			reply{Text: "Done."},
		)
		require.NoError(t, err)
		assert.Equal(t, "Done.", result.Text)
		assert.Equal(t, agent.StopAnswered, result.Stop)
		assert.Equal(t, agent.Usage{Input: 300, Output: 30, Reasoning: 9}, result.Usage)
		assert.Equal(t, 3, result.ToolCalls)
		require.Len(t, result.Trace, 3)
		assert.Equal(t, agent.Call{ID: "a", Tool: "echo", Arguments: `{"n":1}`, Output: `echo {"n":1}`}, result.Trace[0].Calls[0])
		assert.Equal(t, envcore.ToolInvalidArgs, result.Trace[0].Calls[1].Error)

		last := f.lastRequest()
		assert.Equal(t, "Be brief.", last.System)
		assert.Equal(t, "Go.", last.Prompt)
		assert.Contains(t, last.Body, "Looking.")
		assert.Equal(t, []string{"first thought", "second thought"}, last.Reasoning)
		assert.Equal(t, []string{
			`echo {"n":1}`,
			`{"ok":false,"error":{"kind":"invalid_args","message":"n: must be \"small\"","hint":"Send one JSON object that fits the tool's parameters."}}`,
			"echo ",
		}, last.Outputs)
	})
}

func TestNamesThatFunctionsCantHaveMapBothWays(t *testing.T) {
	long := strings.Repeat("x", 64)
	tools := []string{"fs.read", "fs_read", "fs_read_2", "fs/read", long + "a", long + "b", long, "żółw"}
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		f.job.Tools = nil
		var want []string
		for _, name := range tools {
			f.job.Tools, want = append(f.job.Tools, envcore.ToolInfo{Name: name}), append(want, name+" {}")
		}
		_, err := f.play(func(r agenttest.Request) (all reply) {
			for _, name := range r.Tools[len(r.Outputs):] {
				all.Calls = append(all.Calls, agenttest.Call{Name: name, Arguments: "{}"})
			}
			return all
		})
		require.NoError(t, err)
		assert.Equal(t, want, f.box.called)
		assert.Equal(t, []string{"fs_read_3", "fs_read", "fs_read_2"}, f.lastRequest().Tools[:3])
	})
}

func TestMalformedCallsReachTheToolsAndNeverSpoilTheHistory(t *testing.T) {
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		bad := calls{{Name: "echo", Arguments: `{"n":`}, {Name: "echo", Arguments: `[1]`}, {Name: "no such<tool>", Arguments: `{}`}, {Arguments: `{}`}}
		result, err := f.run(reply{Calls: bad, CutOff: true}, reply{Text: "Sorry."})
		require.NoError(t, err)
		assert.Equal(t, agent.StopAnswered, result.Stop)
		assert.Equal(t, []string{`echo {"n":`, `echo [1]`, `no such<tool> {}`, ` {}`}, f.box.called)
		assert.Contains(t, f.lastRequest().Body, "malformed_arguments")
	})
}

func failures(round agent.Round) (kinds []string) {
	for _, call := range round.Calls {
		kinds = append(kinds, call.Error)
	}
	return kinds
}

func TestCallsPastTheLimitAreAnsweredAndNotRun(t *testing.T) {
	three := reply{Calls: calls{{Name: "echo"}, {Name: "echo"}, {Name: "echo"}}}
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		f.job.Limits.ToolCalls = 2
		result, err := f.run(three)
		require.NoError(t, err)
		assert.Equal(t, agent.StopMaxToolCalls, result.Stop)
		require.Len(t, result.Trace, 1)
		assert.Equal(t, []string{"", "", agent.KindLimit}, failures(result.Trace[0]))
		assert.Len(t, f.box.called, 2)

		f.job.LastWord = true
		result, err = f.run(three, reply{Text: "This is all I have."})
		require.NoError(t, err)
		assert.Equal(t, agent.StopMaxToolCalls, result.Stop)
		assert.Equal(t, "This is all I have.", result.Text)
		assert.Contains(t, f.lastRequest().Outputs[2], `"kind":"limit"`)
	})
}

func TestCallsAfterTheEndAreAnsweredAndNotRun(t *testing.T) {
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		result, err := f.run(reply{Calls: calls{{Name: "end"}, {Name: "echo"}}})
		require.NoError(t, err)
		assert.Equal(t, agent.StopEpisodeDone, result.Stop)
		assert.Equal(t, []string{"", agent.KindEpisodeOver}, failures(result.Trace[0]))
		assert.Equal(t, []string{"end "}, f.box.called)
		assert.Len(t, f.endpoint.Requests(), 1)
	})
}

const llamaOverflow = `{"error":{"code":400,"message":"request (13923 tokens) exceeds the available context size (2048 tokens), try increasing it","type":"exceed_context_size_error"}}`

func TestWhatThePolicyCausedIsAStopAndNoError(t *testing.T) {
	for _, c := range []struct {
		stop     string
		second   reply
		requests int
	}{
		{agent.StopMaxRounds, agenttest.Calling("echo", "{}"), 5},
		{agent.StopMaxTokens, reply{Text: "Well, well, we", CutOff: true}, 2},
		{agent.StopContextFull, reply{Status: 400, Text: llamaOverflow}, 2},
		{agent.StopContextFull, reply{Status: 400, Text: `{"error":{"code":"context_length_exceeded"}}`}, 2},
		{agent.StopContextFull, reply{Status: 400, Text: `{"error":{"message":"prompt is too long"}}`}, 2},
		{agent.StopContextFull, reply{Status: 413, Text: `{"error":{"message":"prompt is too long"}}`}, 2},
		{agent.StopUnreadable, reply{Status: 500, Text: `{"error":{"message":"Failed to parse input at pos 12"}}`}, 2}, // with no second try
	} {
		inBothAPIs(t, func(t *testing.T, f *fixture) {
			result, err := f.run(agenttest.Calling("echo", "{}"), c.second)
			require.NoError(t, err)
			assert.Equal(t, c.stop, result.Stop)
			assert.Len(t, f.endpoint.Requests(), c.requests, c.stop)
		})
	}
}

func TestAFailingEndpointIsAnError(t *testing.T) {
	for _, c := range []struct {
		first    reply
		want     string
		requests int
	}{
		{reply{Status: 400, Text: llamaOverflow}, "don't fit", 1},
		{reply{Status: 429, Text: `{"error":{"message":"too many tokens for this context window"}}`}, "HTTP 429", 3},
		{reply{Status: 503, Text: "<html>"}, "HTTP 503", 3},
		{reply{Status: 400, Text: `{"message":"start it with --enable-auto-tool-choice"}`}, "--enable-auto-tool-choice", 1},
		{reply{Status: 200, Text: `{}`}, "the response", 1},
		{reply{Status: 200, Text: `<html>`}, "the response", 1},
		{reply{Status: 200, Text: `{"choices":[{}],"status":"completed"}`}, "the response", 1},
		{reply{Status: 200, Text: `{"status":"failed","output":[],"error":{"message":"out of memory"}}`}, "out of memory", 1},
		{reply{Status: 200, Text: `{"choices":[{"finish_reason":"abort","message":{}}],"status":"cancelled","output":[]}`}, "the model's endpoint", 1},
	} {
		inBothAPIs(t, func(t *testing.T, f *fixture) {
			result, err := f.run(c.first)
			require.ErrorAs(t, err, new(*agent.ModelError), c.first.Text)
			assert.ErrorContains(t, err, c.want)
			assert.Equal(t, agent.StopError, result.Stop)
			assert.Len(t, f.endpoint.Requests(), c.requests, c.want)
		})
	}
}

func TestARefusalThatOnlySoundsLikeAFullContextIsAnError(t *testing.T) {
	for _, message := range []string{"Too many tokens, please wait before trying again.", "the request took too long", "the queue is too long"} {
		inBothAPIs(t, func(t *testing.T, f *fixture) {
			_, err := f.run(agenttest.Calling("echo", "{}"), reply{Status: 400, Text: `{"message":"` + message + `"}`})
			assert.ErrorContains(t, err, message)
		})
	}
}

func TestARateLimitThatPassesIsRetried(t *testing.T) {
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		var tries atomic.Int32
		result, err := f.play(func(agenttest.Request) reply {
			if tries.Add(1) < 3 {
				return reply{Status: 429}
			}
			return reply{Text: "Hello."}
		})
		require.NoError(t, err)
		assert.Equal(t, "Hello.", result.Text)
	})
}

func TestASilentEndpointTimesOut(t *testing.T) {
	f := newFixture(t, agent.Chat)
	f.config.Timeout, f.config.Retries = 20*time.Millisecond, 0
	_, err := f.play(func(r agenttest.Request) reply { <-r.Gone; return reply{} })
	assert.ErrorContains(t, err, "no reply within --model-timeout")
}

func TestAFaultOfTheToolsIsNotTheModels(t *testing.T) {
	result, err := newFixture(t, agent.Chat).run(agenttest.Calling("crash", "{}"))
	require.EqualError(t, err, "the database is down")
	assert.Equal(t, int64(agenttest.InputTokens), result.Usage.Input)
}

func TestTheKeyGoesOnlyToTheEndpointAndNeverIntoErrors(t *testing.T) {
	const key = "sk-Zq81vXw0TTy4Lm9P"
	t.Setenv("OPENAI_API_KEY", "from-the-process")
	t.Setenv("OPENAI_ORG_ID", "from-the-process")
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		_, err := f.run(reply{Text: "Hello."})
		require.NoError(t, err)
		assert.Empty(t, f.lastRequest().Header.Get("Authorization"))
		assert.Empty(t, f.lastRequest().Header.Get("OpenAI-Organization"))

		f.config.APIKey = key
		for _, status := range []int{200, 400, 401, 500} {
			_, err := f.run(reply{Status: status, Text: `{"error":{"message":"bad key ` + key + ` or sk-Zq8***Lm9P"}}`})
			require.Error(t, err)
			assert.NotRegexp(t, "Zq8|Lm9P", err.Error())
			assert.Equal(t, "Bearer "+key, f.lastRequest().Header.Get("Authorization"))
		}

		other := agenttest.Serve(t, agenttest.Replies(reply{}))
		redirect := httptest.NewServer(http.RedirectHandler(other.URL+"/responses", http.StatusTemporaryRedirect))
		defer redirect.Close()
		_, err = f.runAt(redirect.URL)
		assert.ErrorContains(t, err, "HTTP 307")
		assert.Empty(t, other.Requests())
	})
}

func TestOpenAIsKeyIsOnlyForOpenAI(t *testing.T) {
	variables := map[string]string{"OPENAI_API_KEY": "theirs"}
	getenv := func(name string) string { return variables[name] }
	assert.Equal(t, "theirs", agent.KeyFor("https://api.openai.com/v1", getenv))
	for _, url := range []string{"http://api.openai.com/v1", "https://api.openai.com.example/v1", "http://127.0.0.1:8080/v1", ""} {
		assert.Empty(t, agent.KeyFor(url, getenv), url)
	}
	variables["GYMD_API_KEY"] = "ours"
	assert.Equal(t, "ours", agent.KeyFor("http://127.0.0.1:8080/v1", getenv))
}

func TestSamplingSettingsAreSent(t *testing.T) {
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		f.config.Temperature, f.config.MaxTokens, f.config.Extra = new(0.0), 77, map[string]any{"top_k": 5}
		f.job.Tools = []envcore.ToolInfo{{Name: "t", InputSchema: json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}}}`)}}
		_, err := f.run(reply{})
		require.NoError(t, err)
		for _, want := range []string{`"temperature":0`, `_tokens":77`, `"top_k":5`, `{"z":{},"a":{}}`} {
			assert.Contains(t, f.lastRequest().Body, want)
		}
	})
}

func TestABadConfigIsRefused(t *testing.T) {
	for want, change := range map[string]func(*agent.Config){
		"--model":       func(c *agent.Config) { c.BaseURL = "" },
		"http or https": func(c *agent.Config) { c.BaseURL = "localhost:8080" },
		"no user":       func(c *agent.Config) { c.BaseURL = "http://me:secret@127.0.0.1/v1" },
		"API key":       func(c *agent.Config) { c.APIKey = "secret\n" },
		"--api":         func(c *agent.Config) { c.API = "completions" },
		"--temperature": func(c *agent.Config) { c.Temperature = new(-1.0) },
		"negative":      func(c *agent.Config) { c.Retries = -1 },
		`"stream"`:      func(c *agent.Config) { c.Extra = map[string]any{"stream": true} },
		"results files": func(c *agent.Config) { c.Extra = map[string]any{"api_key": "secret"} },
		`"messages.0"`:  func(c *agent.Config) { c.Extra = map[string]any{"messages.0": 1} },
	} {
		config := agent.Config{Sampling: agent.Sampling{Model: "m", BaseURL: "http://127.0.0.1/v1", API: agent.Chat}}
		change(&config)
		_, err := agent.NewModel(config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

// FuzzReply checks that whatever an endpoint sends is read or refused, and that a run always stops.
func FuzzReply(f *testing.F) {
	f.Add(`{"choices":[{"message":{"tool_calls":[{"function":{"name":"echo","arguments":{"n":1}}}]}}]}`)
	f.Add(`{"choices":[{"message":{"tool_calls":[null]}}]}`)
	f.Add(`{"status":"completed","output":[{"type":"function_call","arguments":"{"},null]}`)
	var body atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(body.Load().(string)))
	}))
	defer server.Close()
	f.Fuzz(func(t *testing.T, text string) {
		body.Store(text)
		for _, api := range []string{agent.Chat, agent.Responses} {
			result, err := newFixture(t, api).runAt(server.URL)
			require.Equal(t, err != nil, result.Stop == agent.StopError)
			require.LessOrEqual(t, result.ToolCalls, 10)
		}
	})
}
