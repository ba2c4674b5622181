package check_test

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
)

type result = envcore.Result[object]

// A stub is a server with one tool, which can break rules that envcore would enforce.
// It has no state, so it is each of its own sessions.
type stub struct {
	tool  string
	state object
	reset func(options object) error
	step  func(*stub, envcore.CallToolAction) (result, error)

	request context.Context
	open    int
}

func said(text any, reward float64, done bool) result {
	return result{Observation: object{"tool_name": "say", "result": object{"structured_content": object{"result": text}}}, Reward: &reward, Done: done}
}

func (s *stub) target() check.Target {
	return check.Target{
		Name: "stub",
		Open: func(context.Context) (check.Session, error) { s.open++; return s, nil },
		Schemas: json.RawMessage(`{"action":{"properties":{"tool_name":{},"arguments":{}}},"observation":{},
			"state":{"properties":{"step_count":{"type":"integer"}}}}`),
		OutputSchemas: map[string]json.RawMessage{"say": json.RawMessage(`{"properties":{"result":{"type":"string"}}}`)},
	}
}

func (s *stub) check(t *testing.T, opts check.Options) *check.Report {
	t.Helper()
	report, err := check.Run(t.Context(), s.target(), opts)
	require.NoError(t, err)
	assert.Zero(t, s.open, "sessions left open")
	return report
}

func (s *stub) Reset(_ context.Context, data any) (result, error) {
	var options object
	if err := json.Unmarshal(data.(json.RawMessage), &options); err != nil || s.reset == nil {
		return result{}, err
	}
	return result{}, s.reset(options)
}

func (s *stub) Step(ctx context.Context, action any) (result, error) {
	data, name := action.(json.RawMessage), cmp.Or(s.tool, "say")
	var call envcore.CallToolAction
	switch {
	case string(data) == `{"type":"list_tools"}`:
		input := json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}}}`)
		return result{Observation: object{"tools": []any{envcore.ToolInfo{Name: "say", InputSchema: input}, envcore.ToolInfo{Name: name, InputSchema: input}}}}, nil
	case json.Unmarshal(data, &call) != nil:
		return result{}, envcore.Invalid("type", "unknown")
	case s.step != nil:
		s.request = ctx
		return s.step(s, call)
	}
	return onlySay(said("hi", 0, false))(s, call)
}

func (s *stub) State(context.Context) (object, error) { return s.state, nil }
func (s *stub) Close() error                          { s.open--; return nil }

func onlySay(res result) func(*stub, envcore.CallToolAction) (result, error) {
	return func(_ *stub, call envcore.CallToolAction) (result, error) {
		if call.ToolName != "say" {
			return result{}, envcore.Invalid("tool_name", "unknown")
		}
		return res, nil
	}
}

func TestEachBrokenServerFailsItsCheckWithTheFewestRequests(t *testing.T) {
	tests := []struct {
		name, check, message, requests string
		server                         stub
	}{
		{"a reward after done", "after-done", "paid -1", "1 reset, 1 step, 1 step", stub{step: onlySay(said("hi", -1, true))}},
		{"an infinite reward", "rewards", "+Inf", "1 reset, 1 step", stub{step: onlySay(said("hi", math.Inf(1), false))}},
		{"a result of the wrong type", "schema", "the result of say", "1 reset, 1 step", stub{step: onlySay(said(7, 0, false))}},
		{"a state of the wrong type", "schema", "the state", "1 reset, 1 state", stub{state: object{"step_count": "none"}}},
		{"a reserved name in the list", "names", `"Reset"`, "1 step", stub{tool: "Reset"}},
		{"a reserved name that is hidden", "names", `"state"`, "1 reset, 1 step", stub{
			step: func(s *stub, call envcore.CallToolAction) (result, error) {
				if call.ToolName == "state" {
					call.ToolName = "say"
				}
				return onlySay(said("hi", 0, false))(s, call)
			},
		}},
		{"a crash on an unknown tool", "bad-actions", "broke the episode", "1 reset, 1 step", stub{
			step: func(_ *stub, call envcore.CallToolAction) (result, error) {
				if call.ToolName != "say" {
					return result{}, assert.AnError
				}
				return said("hi", 0, false), nil
			},
		}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			requireFinding(t, test.server.check(t, check.Options{}), test.check, test.message, test.requests)
		})
	}
}
