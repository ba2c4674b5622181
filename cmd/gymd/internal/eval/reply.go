package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

func textResult(text string) *envcore.ToolResult {
	return &envcore.ToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// toolOutcome reads a tool call's observation. In OpenEnv's, the result may be any value.
func toolOutcome(observation []byte) (agent.Outcome, error) {
	var call struct {
		Result json.RawMessage    `json:"result"`
		Error  *envcore.ToolError `json:"error"`
	}
	var result envcore.ToolResult
	switch {
	case !decodes(observation, &call) || (call.Error == nil && call.Result == nil): // an observation of the environment's own
		return agent.Outcome{Result: textResult(string(withoutReward(observation)))}, nil
	case call.Error != nil && call.Error.Type == "transport_error":
		return agent.Outcome{}, call.Error
	case call.Error != nil:
		return agent.Outcome{Failure: call.Error}, nil //nolint:nilerr // the policy's failure is an outcome
	case jsonx.Kind(call.Result) == '"':
		return agent.Outcome{Result: textResult(string(jsonx.Unquote(call.Result)))}, nil
	case !decodes(call.Result, &result) || (result.Content == nil && jsonx.Member(call.Result, "structured_content") == nil):
		return agent.Outcome{Result: textResult(string(call.Result))}, nil
	}
	return agent.Outcome{Result: &result}, nil
}

func decodes(data []byte, v any) bool { return jsonx.Unmarshal(data, v) == nil }

// withoutReward drops the reward that some servers repeat within an observation.
func withoutReward(observation []byte) json.RawMessage {
	shown := []byte("{")
	_ = jsonx.Members(observation, func(name, value []byte) { // it was read as an object before
		if string(name) != "reward" {
			shown = append(jsonx.AppendName(shown, string(name)), value...)
		}
	})
	return append(shown, '}')
}

// refusal returns err if it leaves the episode as it was. OpenEnv has no faults:
// it refuses a move with the same EXECUTION_ERROR that any other exception gets.
func refusal(err error) *envcore.Error {
	e, ok := errors.AsType[*envcore.Error](err)
	if ok && !e.Fault && e.Reason == "" && slices.Contains([]envcore.ErrorCode{envcore.CodeValidation, envcore.CodeInvalidJSON, envcore.CodeExecution}, e.Code) {
		return e
	}
	return nil
}

// explained adds the wrong fields to an error, as OpenEnv's message leaves them out.
func explained(err error) error {
	if e, ok := errors.AsType[*envcore.Error](err); ok {
		for _, field := range e.Fields {
			if !strings.Contains(e.Message, field.Msg) {
				err = fmt.Errorf("%w; %v: %s", err, field.Loc, field.Msg)
			}
		}
	}
	return err
}
