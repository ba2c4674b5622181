package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/internal/test/agenttest"
)

func choice(members string) reply { return reply{Status: 200, Text: `{"choices":[{` + members + `}]}`} }

func ending(reason string) reply {
	return choice(`"message":{"content":"So"},"finish_reason":` + reason)
}

func incomplete(reason string) reply {
	return reply{Status: 200, Text: `{"status":"incomplete","output":[],"incomplete_details":{"reason":"` + reason + `"}}`}
}

func ollamaError(message string) reply {
	return reply{Status: 500, Text: fmt.Sprintf(`{"error":{"message":%q,"type":"api_error","param":null,"code":null}}`, message)}
}

func TestOnlyKnownEndingsAreThePolicys(t *testing.T) {
	type expectation struct {
		stop  string
		tries int
	}
	fault, retried, unreadable := expectation{agent.StopError, 1}, expectation{agent.StopError, 3}, expectation{agent.StopUnreadable, 1}
	for _, c := range []struct {
		second reply
		expectation
	}{
		{ending(`"eos"`), expectation{agent.StopAnswered, 1}},
		{choice(`"message":{"content":"So"}`), expectation{agent.StopAnswered, 1}},
		{choice(`"message":{"content":null},"finish_reason":"stop","error":null`), expectation{agent.StopAnswered, 1}},
		{ending(`"stop","native_finish_reason":"STOP"`), expectation{agent.StopAnswered, 1}},
		{ending(`"stop","native_finish_reason":"completed"`), expectation{agent.StopAnswered, 1}},
		{ending(`"stop","native_finish_reason":null`), expectation{agent.StopAnswered, 1}},
		{ending(`"repetition"`), expectation{agent.StopRepetition, 1}},
		{reply{Status: 200, Text: `{"system_fingerprint":"fp_ollama","choices":[{"message":{"content":"a a a"},"finish_reason":null}]}`}, expectation{agent.StopRepetition, 1}},
		{reply{Status: 200, Text: `{"id":"resp_71","status":"completed","incomplete_details":null,"output":[],"frequency_penalty":0,"usage":{"input_tokens":0}}`}, expectation{agent.StopRepetition, 1}},
		{ending(`"content_filter: PROHIBITED_CONTENT"`), expectation{agent.StopFiltered, 1}},
		{incomplete("content_filter"), expectation{agent.StopFiltered, 1}},
		{ending(`"model_context_window_exceeded"`), expectation{agent.StopContextFull, 1}},
		{reply{Status: 200, Text: `{"error":{"code":400,"message":"over the maximum context length"}}`}, expectation{agent.StopContextFull, 1}},

		{ending(`"network_error"`), fault},
		{ending(`"stop","native_finish_reason":"network_error"`), fault},
		{ending(`"cancelled"`), fault},
		{ending(`"a_new_reason"`), fault},
		{ending(`null`), fault},
		{incomplete("server_restart"), fault},
		{choice(`"message":{"content":null},"finish_reason":null`), fault},
		{choice(`"message":{"content":"the context length"},"finish_reason":"stop","error":{"message":"lost"}`), fault},
		{choice(`"message":{"content":""},"finish_reason":"stop","error":{"code":502,"message":"lost"}`), retried},
		{reply{Status: 200, Text: `{"system_fingerprint":"fp_ollama","choices":[{"message":{"content":null},"finish_reason":null}]}`}, fault},
		{reply{Status: 200, Text: `{"id":"resp_71","status":"failed","incomplete_details":null,"output":[],"frequency_penalty":0}`}, fault},
		{reply{Status: 400, Text: `{"error":{"message":"The project's id does not match the expected UUID format"}}`}, fault},
		{reply{Status: 413, Text: "<html>413 Request Entity Too Large</html>"}, fault},
		{reply{Status: 413, Text: `{"error":{"message":"Request too large on tokens per minute (TPM)","type":"tokens","code":"rate_limit_exceeded"}}`}, fault},

		{ending(`"function_call_filter: MALFORMED_FUNCTION_CALL"`), unreadable},
		{ending(`"error","native_finish_reason":"MALFORMED_FUNCTION_CALL"`), unreadable},
		{reply{Status: 500, Text: `{"error":{"message":"The model produced output that does not match the expected peg-native format"}}`}, unreadable},
		{ollamaError("EOF"), unreadable},
		{ollamaError("XML syntax error on line 1: unexpected EOF"), unreadable},
		{ollamaError("expected element type <function> but have <parameter>"), unreadable},
		{ollamaError("failed to parse JSON: unexpected end of JSON input"), unreadable},
		{ollamaError("invalid character '}' after object key"), unreadable},
		{ollamaError("empty function name"), unreadable},
		{ollamaError("empty Laguna tool call name"), unreadable},
		{ollamaError("incomplete GLM tool call: empty argument name"), unreadable},
		{ollamaError("error parsing tool call: raw='{', err=unexpected end of JSON input"), unreadable},
		{ollamaError("an error was encountered while running the model: unexpected EOF"), retried},
		{ollamaError("error unmarshalling llm prediction response: invalid character 'x'"), retried},
		{reply{Status: 500, Text: `{"error":{"message":"invalid character '<' looking for beginning of value","type":"gateway"}}`}, retried},
	} {
		f := newFixture(t, agent.Chat)
		if strings.Contains(c.second.Text, "incomplete_details") {
			f.config.API = agent.Responses
		}
		result, _ := f.run(agenttest.Calling("echo", "{}"), c.second) // an error shows in Stop
		got := expectation{result.Stop, len(f.endpoint.Requests()) - 1}
		assert.Equal(t, c.expectation, got, c.second.Text)
	}
}

func TestTheLimitOfTokensGoesUnderTheNamesThatTheEndpointTakes(t *testing.T) {
	const both = `{"max_tokens":77,"max_completion_tokens":77}`
	for refusal, want := range map[string][]string{
		``: {both, both},
		`{"error":{"message":"Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported."}}`: {
			both, `{"max_completion_tokens":77}`, `{"max_completion_tokens":77}`,
		},
		`{"detail":[{"type":"extra_forbidden","loc":["body","max_completion_tokens"]}]}`: {both, `{"max_tokens":77}`, `{"max_tokens":77}`},
		`{"error":{"message":"Unsupported parameter: 'max_tokens'"}}`:                    {both, `{"max_completion_tokens":77}`, `{"max_completion_tokens":77}`},
		`{"error":{"message":"max_tokens must be at most 8"}}`:                           {both},
	} {
		f := newFixture(t, agent.Chat)
		f.config.MaxTokens = 77
		limits := func(r agenttest.Request) string { return gjson.Get(r.Body, "{max_tokens,max_completion_tokens}").Raw }
		_, err := f.play(func(r agenttest.Request) reply {
			if limits(r) == both && refusal != "" {
				return reply{Status: 400, Text: refusal}
			}
			return agenttest.Replies(agenttest.Calling("echo", "{}"), reply{})(r)
		})
		assert.Equal(t, len(want) == 1, err != nil, "%v", err)
		var sent []string
		for _, r := range f.endpoint.Requests() {
			sent = append(sent, limits(r))
		}
		assert.Equal(t, want, sent)
	}
}

// counting reports a token for each bytesPerToken of text, and never more than the context holds.
func counting(bytesPerToken, context int, next reply) agenttest.Script {
	return func(r agenttest.Request) reply {
		reply, tokens := next, len(strings.Fields(r.Prompt))+len(r.Prompt)/bytesPerToken
		for _, output := range r.Outputs {
			tokens += 2 * len(output) / bytesPerToken // the call's arguments are as long
		}
		reply.InputTokens = min(tokens, context)
		return reply
	}
}

func TestAPromptThatIsCutSilentlyIsAFullContext(t *testing.T) {
	long := agenttest.Calling("echo", `{"text":"`+strings.Repeat("word ", 160)+`"}`)
	inBothAPIs(t, func(t *testing.T, f *fixture) {
		for _, context := range []int{1024, 900} {
			result, err := f.play(counting(4, context, long))
			require.NoError(t, err)
			assert.Equal(t, agent.StopContextFull, result.Stop)
			assert.Equal(t, 3, result.ToolCalls, "the call that was made without the task does not run")
		}

		result, err := f.play(counting(20, 1<<20, long)) // so few tokens look like a cut, and are none
		require.NoError(t, err)
		assert.Equal(t, agent.StopMaxRounds, result.Stop)
		assert.Greater(t, len(f.endpoint.Requests()), 5)
		assert.EqualValues(t, len(f.endpoint.Requests())*agenttest.OutputTokens, result.Usage.Output)

		_, err = f.play(counting(4, 1<<20, long))
		require.NoError(t, err)
		assert.Len(t, f.endpoint.Requests(), 5, "ordinary counts are not checked")

		f.job.Prompt[0].Content = strings.Repeat("word ", 1000)
		_, err = f.play(counting(4, 1024, long))
		assert.ErrorContains(t, err, "cut the prompt to 1024 tokens")
	})
}

// These are Ollama's counts with a context of 256 tokens. From the third on, it has dropped the task.
func TestOllamaIsCheckedBeforeItsCountStopsGrowing(t *testing.T) {
	result, err := newFixture(t, agent.Chat).play(func(r agenttest.Request) reply {
		tokens := []int{168, 217, 239, 232, 232}[r.Round]
		if r.Round < 2 {
			tokens += len(r.Prompt) - len("Go.")
		}
		return reply{Status: 200, Text: fmt.Sprintf(`{"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":%d},
			"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[{"function":{"name":"echo"}}]}}]}`, tokens)}
	})
	require.NoError(t, err)
	assert.Equal(t, agent.StopContextFull, result.Stop)
	assert.Equal(t, 2, result.ToolCalls)
}

func TestImagesReachAModelThatTakesThem(t *testing.T) {
	const first, second = "data:image/png;base64,e30=", "data:image/png;base64,eyB9"
	const shown, hidden = "[image: image/png, 3 bytes]", "[image not shown: image/png, 3 bytes]"
	script := agenttest.Replies(reply{Calls: calls{{Name: "look", Arguments: "{}"}, {Name: "echo"}}}, agenttest.Calling("look", "{ }"), reply{Text: "A cat."})
	for _, c := range []struct {
		most     int // images in a request
		refusal  reply
		noImages bool
		want     []string
		output   string
		requests int
	}{
		{2, reply{}, false, []string{first, second}, shown, 3},
		{2, reply{}, true, nil, hidden, 3},
		{1, reply{Status: 400, Text: `{"message":"At most 1 image(s) may be provided in one prompt."}`}, false, []string{second}, shown, 4},
		{1, reply{Status: 413, Text: "<html>"}, false, []string{second}, shown, 4},
		{0, reply{Status: 400, Text: `{"message":"content must be a string"}`}, false, nil, hidden, 5},
		{0, reply{Status: 404, Text: `{"error":{"message":"No endpoints found that support image input"}}`}, false, nil, hidden, 5},
		{0, reply{Status: 500, Text: `{"error":{"message":"image input is not supported"}}`}, false, nil, hidden, 5},
	} {
		inBothAPIs(t, func(t *testing.T, f *fixture) {
			f.config.NoImages = c.noImages
			result, err := f.play(func(r agenttest.Request) reply {
				if len(r.Images) > c.most {
					return c.refusal
				}
				return script(r)
			})
			require.NoError(t, err)
			assert.Equal(t, "A cat.", result.Text)
			assert.Equal(t, c.want, f.lastRequest().Images)
			assert.Equal(t, c.output, f.lastRequest().Outputs[2])
			assert.Equal(t, c.output, result.Trace[1].Calls[0].Output)
			assert.Equal(t, c.want == nil, result.MissedImages())
			assert.Len(t, f.endpoint.Requests(), c.requests)
		})
	}
}
