package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// The tools through which an environment with none of its own is played.
const observeTool, actTool = "observe", "act"

// A style is how an environment takes calls.
type style int

const (
	ownTools  style = iota
	playTools       // it has only actions, and serves observe and act for them
	noTools         // it has only actions, and takes no tool calls at all
)

// An episode is the [agent.Toolbox] of one attempt. It keeps rewards and metadata on this side.
type episode struct {
	session session
	tools   []envcore.ToolInfo

	style       style
	opening     []envcore.Message
	observation json.RawMessage // the latest that is not a tool's

	ignoredOptions []any // of the reset
	disturbed      bool  // the environment may have taken the request for its tools for an action

	score
	done bool
}

// start opens a session and resets it. The caller closes the session, unless there is an error.
func (t *Target) start(ctx context.Context, options map[string]any) (*episode, error) {
	s, err := t.open(ctx)
	if err != nil {
		return nil, err
	}
	res, err := s.do(ctx, engine.OpReset, options)
	if err != nil {
		_ = s.Close() // the reset's error says more
		return nil, fmt.Errorf("reset: %w", explained(err))
	}
	e := &episode{session: s, observation: withoutReward(res.Observation), done: res.Done, score: score{EndReason: res.EndReason}}
	metadata, _ := jsonx.Marshal(res.Metadata) // it was JSON
	e.opening = wire.OpeningChat(metadata, e.observation)
	if len(e.opening) == 1 && e.opening[0].Content == "" {
		e.opening[0].Content = "Begin."
	}
	e.ignoredOptions, _ = res.Metadata["ignored_options"].([]any)
	return e, nil
}

// listTools asks the environment for its tools. It gives none if it doesn't know the question.
func (e *episode) listTools(ctx context.Context) ([]envcore.ToolInfo, error) {
	action, _ := envcore.ListToolsAction{}.MarshalJSON() // a constant
	res, err := e.session.do(ctx, engine.OpStep, json.RawMessage(action))
	if refused := refusal(err); refused != nil {
		e.disturbed = refused.Code == envcore.CodeExecution
		return nil, nil //nolint:nilerr // it takes no tool calls
	} else if err != nil {
		return nil, fmt.Errorf("listing the tools: %w", err)
	}
	var listing envcore.ListToolsObservation
	_ = jsonx.Unmarshal(res.Observation, &listing) // then it took the question for an action
	e.disturbed = listing.Tools == nil
	return listing.Tools, nil
}

func observeAndAct(action json.RawMessage) []envcore.ToolInfo {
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

func styleOf(listed []envcore.ToolInfo, actionSchema []byte) style {
	isOwn := func(t envcore.ToolInfo) bool { return t.Name != actTool && t.Name != observeTool }
	if len(listed) == 0 {
		return noTools
	} else if slices.ContainsFunc(listed, isOwn) || bytes.Contains(actionSchema, []byte(`"tool_name"`)) {
		return ownTools
	}
	return playTools
}

// Call takes a step. A move goes as the environment's own action, so that it earns what it would for a
// trainer. One that is refused then goes as a tool call, if the environment takes those, to be scored.
func (e *episode) Call(ctx context.Context, tool, arguments string) (agent.Outcome, error) {
	object := agent.Arguments(arguments)
	switch {
	case e.style != ownTools && tool == observeTool:
		return e.view(), nil
	case e.style != ownTools && tool == actTool && jsonx.Kind(object) == '{':
		res, err := e.session.do(ctx, engine.OpStep, object)
		if err == nil {
			e.count(res)
			e.observation = withoutReward(res.Observation)
			return e.view(), nil
		} else if e.style == noTools || refusal(err) == nil {
			return e.refused(err)
		}
	case e.style == noTools && tool == actTool:
		return agent.Failed(envcore.ToolInvalidArgs, "the arguments must be a JSON object"), nil
	case e.style == noTools:
		return agent.Failed(envcore.ToolNotFound, fmt.Sprintf("there is no tool named %.130q", tool)), nil
	}
	action, err := jsonx.Marshal(envcore.CallToolAction{ToolName: tool, Arguments: object})
	if err != nil {
		return agent.Outcome{}, err
	}
	res, err := e.session.do(ctx, engine.OpStep, json.RawMessage(action))
	if err != nil {
		return e.refused(err)
	}
	e.count(res)
	out, err := toolOutcome(res.Observation)
	out.Done = e.done
	return out, err
}

// refused shows the policy an error that leaves the episode as it was, and returns any other.
func (e *episode) refused(err error) (agent.Outcome, error) {
	refused := refusal(err)
	if refused == nil {
		return agent.Outcome{}, err
	} else if refused.Code == envcore.CodeExecution {
		e.Unattributed++
		return agent.Failed(envcore.ToolExecutionError, refused.Message), nil
	}
	return agent.Failed(envcore.ToolInvalidArgs, explained(refused).Error()), nil
}

func (e *episode) count(res result) {
	e.Steps++
	e.add(res.Reward, res.Metadata)
	e.done, e.EndReason = res.Done, res.EndReason
}

// finish ends an episode that the policy has left, so that its final rewards are paid.
func (e *episode) finish(ctx context.Context, stop string) error {
	if e.done {
		e.Ending, e.EndReason = byEnvironment, cmp.Or(e.EndReason, "done")
		return nil
	}
	res, err := e.session.do(ctx, engine.OpTruncate, wire.TruncateRequest{Reason: stop})
	if refused, ok := errors.AsType[*envcore.Error](err); ok && refused.Code == envcore.CodeUnknownType { // OpenEnv's answer
		e.Ending, e.EndReason = leftOpen, stop
		return nil
	} else if err != nil {
		return fmt.Errorf("truncate: %w", err)
	}
	e.Ending, e.EndReason = byPolicy, stop
	e.add(res.Reward, res.Metadata)
	return nil
}

func (e *episode) view() agent.Outcome {
	return agent.Outcome{Result: textResult(fmt.Sprintf(`{"observation":%s,"done":%t}`, e.observation, e.done)), Done: e.done}
}
