package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/agent"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// The tools through which an environment with none of its own is played.
const observeTool, actTool = "observe", "act"

// An episode is the [agent.Toolbox] of one attempt. It keeps rewards and metadata on this side.
type episode struct {
	session session
	tools   []envcore.ToolInfo

	// emulated says that the environment takes no tool calls, so observe and act are made here.
	emulated    bool
	prompt      string
	observation json.RawMessage // the latest that is not a tool's

	ignoredOptions []any // of the reset

	score
	done bool
}

// start opens a session and resets it. The caller closes the session, unless there is an error.
func (t *Target) start(ctx context.Context, options map[string]any) (*episode, error) {
	s, err := t.open(ctx)
	if err != nil {
		return nil, err
	}
	res, err := s.Reset(ctx, options)
	if err != nil {
		_ = s.Close() // the reset's error says more
		return nil, fmt.Errorf("reset: %w", explained(err))
	}
	e := &episode{session: s, observation: withoutReward(res.Observation), done: res.Done, score: score{EndReason: res.EndReason}}
	e.prompt, _ = res.Metadata["prompt"].(string)
	e.ignoredOptions, _ = res.Metadata["ignored_options"].([]any)
	return e, nil
}

// listTools asks the environment for its tools. It gives none if it doesn't know the question.
func (e *episode) listTools(ctx context.Context) ([]envcore.ToolInfo, error) {
	action, _ := envcore.ListToolsAction{}.MarshalJSON() // a constant
	res, err := e.session.Step(ctx, action)
	if refusal(err) != nil {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing the tools: %w", err)
	}
	var listing envcore.ListToolsObservation
	_ = jsonx.Unmarshal(res.Observation, &listing) // then it took the question for an action
	return listing.Tools, nil
}

func playTools(action json.RawMessage) []envcore.ToolInfo {
	var schema struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Rest       map[string]any             `json:",inline"`
	}
	if jsonx.Unmarshal(action, &schema) == nil && schema.Properties["metadata"] != nil {
		delete(schema.Properties, "metadata") // every action of OpenEnv's has it, and none acts on it
		action, _ = jsonx.Marshal(schema)     // it was JSON
	}
	return []envcore.ToolInfo{
		{Name: actTool, Description: "Take an action, and get the next observation.", InputSchema: action},
		{Name: observeTool, Description: "Look at the current observation. It changes nothing."},
	}
}

// plain reports whether the tools only stand for the environment's own actions.
func (e *episode) plain() bool {
	return len(e.tools) == 2 && !slices.ContainsFunc(e.tools, func(t envcore.ToolInfo) bool { return t.Name != actTool && t.Name != observeTool })
}

// opening is the first message: the prompt, and the observation unless that is empty or repeats the prompt.
func (e *episode) opening() string {
	var parts []string
	var shown struct {
		Prompt string `json:"prompt"`
	}
	_ = jsonx.Unmarshal(e.observation, &shown) // then it has none
	if e.prompt != "" {
		parts = append(parts, e.prompt)
	}
	if len(e.observation) > len("{}") && (e.prompt == "" || shown.Prompt != e.prompt) {
		parts = append(parts, string(e.observation))
	}
	return cmp.Or(strings.Join(parts, "\n\n"), "Begin.")
}

// Call takes a step.
func (e *episode) Call(ctx context.Context, tool, arguments string) (agent.Outcome, error) {
	action := agent.Arguments(arguments)
	switch {
	case !e.emulated:
		var err error
		if action, err = jsonx.Marshal(envcore.CallToolAction{ToolName: tool, Arguments: action}); err != nil {
			return agent.Outcome{}, err
		}
	case tool == observeTool:
		return e.view(), nil
	case tool != actTool:
		return agent.Failed(envcore.ToolNotFound, fmt.Sprintf("there is no tool named %.130q", tool)), nil
	case jsonx.Kind(action) != '{':
		return agent.Failed(envcore.ToolInvalidArgs, "the arguments must be a JSON object"), nil
	}
	res, err := e.session.Step(ctx, action)
	if refused := refusal(err); refused != nil && refused.Code == envcore.CodeExecution {
		e.Unattributed++
		return agent.Failed(envcore.ToolExecutionError, refused.Message), nil
	} else if refused != nil {
		return agent.Failed(envcore.ToolInvalidArgs, explained(refused).Error()), nil
	} else if err != nil {
		return agent.Outcome{}, err
	}
	e.count(res)
	if e.emulated {
		e.observation = withoutReward(res.Observation)
		return e.view(), nil
	}
	out, err := toolOutcome(res.Observation)
	out.Done = e.done
	return out, err
}

func (e *episode) count(res result) {
	e.Steps++
	if res.Reward != nil {
		e.Reward, e.Rewarded = e.Reward+*res.Reward, true
	}
	parts, _ := res.Metadata["reward_components"].(map[string]any)
	for name, part := range parts {
		if value, ok := part.(float64); ok {
			e.addPart(name, value)
		}
	}
	e.done, e.EndReason = res.Done, res.EndReason
}

// finish ends an episode that the policy has left, so that its final rewards are paid.
func (e *episode) finish(ctx context.Context, stop string) error {
	if e.done {
		e.Ending, e.EndReason = byEnvironment, cmp.Or(e.EndReason, "done")
		return nil
	}
	e.Ending, e.EndReason = leftOpen, stop
	s, ok := e.session.(truncater)
	if !ok {
		return nil
	}
	ending, err := s.truncate(ctx, stop)
	if err != nil {
		return err
	}
	e.Ending, e.Reward, e.Rewarded = byPolicy, e.Reward+ending.Reward, e.Rewarded || ending.Rewarded
	for name, value := range ending.Parts {
		e.addPart(name, value)
	}
	return nil
}

func (e *episode) view() agent.Outcome {
	return agent.Outcome{Result: textResult(fmt.Sprintf(`{"observation":%s,"done":%t}`, e.observation, e.done)), Done: e.done}
}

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
	switch err := jsonx.Unmarshal(observation, &call); {
	case err != nil || (call.Error == nil && call.Result == nil): // an observation of the environment's own
		return agent.Outcome{Result: textResult(string(withoutReward(observation)))}, nil
	case call.Error != nil && call.Error.Type == "transport_error":
		return agent.Outcome{}, call.Error
	case call.Error != nil:
		return agent.Outcome{Failure: call.Error}, nil
	case jsonx.Kind(call.Result) == '"':
		return agent.Outcome{Result: textResult(string(jsonx.Unquote(call.Result)))}, nil
	case jsonx.Unmarshal(call.Result, &result) != nil || (result.Content == nil && !hasMember(call.Result, "structured_content")):
		return agent.Outcome{Result: textResult(string(call.Result))}, nil
	}
	return agent.Outcome{Result: &result}, nil
}

func hasMember(object []byte, wanted string) (found bool) {
	_ = jsonx.Members(object, func(name, _ []byte) { found = found || string(name) == wanted }) // then it has none
	return found
}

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
	if ok && !e.Fault && e.Reason == "" && slices.Contains([]envcore.Code{envcore.CodeValidation, envcore.CodeInvalidJSON, envcore.CodeExecution}, e.Code) {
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
