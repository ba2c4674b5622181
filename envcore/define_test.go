package envcore_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// mixed has tools and actions of its own.
type mixed struct{ envcore.MCPEnvironment }

type say struct {
	Text string `json:"text" validate:"max=5"`
}

func (*mixed) Reset(context.Context, envcore.ResetOptions) (envcore.Result[say], error) {
	return envcore.Result[say]{Observation: say{"hello"}}, nil
}

func (*mixed) Step(_ context.Context, a say) (envcore.Result[say], error) {
	switch a.Text {
	case "bad":
		return envcore.Result[say]{}, envcore.Invalid("text", "is bad")
	case "broke":
		return envcore.Result[say]{}, errors.New("disk on fire")
	}
	return envcore.Result[say]{Observation: a, Reward: new(1.0)}, nil
}

func returning[Out any](name string, out Out, opts ...envcore.ToolOption) envcore.ToolDef {
	return envcore.Tool(name, "", func(*mixed, context.Context, envcore.Empty) (Out, error) { return out, nil }, opts...)
}

func define(spec envcore.Spec) (*envcore.Kind, error) {
	spec.Name = "mixed"
	return envcore.Define(envcore.Zero[mixed], spec)
}

func mustDefine(t *testing.T, spec envcore.Spec) *envcore.Kind {
	kind, err := define(spec)
	require.NoError(t, err)
	return kind
}

func names(tools []envcore.ToolInfo) (list []string) {
	for _, tool := range tools {
		list = append(list, tool.Name)
	}
	return list
}

func TestBadNamesAreAllListed(t *testing.T) {
	var tools []envcore.ToolDef
	for _, name := range []string{"Reset", "step", "STATE", "close", "twice", "twice", "has space", "", "fine"} {
		tools = append(tools, returning(name, 1))
	}
	tools = append(tools, returning("fine", 2, envcore.Only(envcore.Production)))
	_, err := define(envcore.Spec{Tools: tools})
	require.ErrorContains(t, err, `reserved tool names ["Reset" "step" "STATE" "close"]`)
	require.ErrorContains(t, err, `malformed tool names ["has space" ""]`)
	require.ErrorContains(t, err, `duplicate tool names ["twice" "fine"]`)
	assert.PanicsWithError(t, errors.Unwrap(err).Error(), func() { envcore.Tools(tools...) })
}

type plain[O any] struct{}

func (*plain[O]) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[O], _ error) {
	return res, nil
}
func (*plain[O]) Step(context.Context, say) (res envcore.Result[O], _ error) { return res, nil }
func (*plain[O]) State() envcore.Empty                                       { return envcore.Empty{} }

func TestDefineRefusesWhatWouldFailLater(t *testing.T) {
	type hasReward struct {
		Reward float64 `json:"reward"`
	}
	type misspelt struct {
		N int `json:"n" validate:"mni=1"`
	}
	second := func(_ *envcore.Kind, err error) error { return err }
	for want, err := range map[string]error{
		"the name must be":         second(envcore.Define(envcore.Zero[mixed], envcore.Spec{Name: "a/b"})),
		`a field named "reward"`:   second(envcore.Define(envcore.Zero[plain[hasReward]], envcore.Spec{Name: "x"})),
		"must be a struct":         second(envcore.Define(envcore.Zero[plain[int]], envcore.Spec{Name: "x"})),
		"must embed":               second(envcore.Define(envcore.Zero[plain[say]], envcore.Spec{Name: "x", Tools: envcore.Tools(returning("a", 1))})),
		"is a method of *envcore_": second(envcore.Define(envcore.Zero[plain[say]], envcore.Spec{Name: "x", Tools: envcore.Tools(returning("a", 1))})),
		"bad validate tag": second(define(envcore.Spec{Tools: []envcore.ToolDef{
			envcore.Tool("a", "", func(*mixed, context.Context, misspelt) (int, error) { return 0, nil }),
		}})),
		"transform 0": second(define(envcore.Spec{Transforms: []envcore.Transform{
			envcore.NewTransform(func(context.Context, *envcore.Result[hasReward]) error { return nil }),
		}})),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestToolsFollowTheMode(t *testing.T) {
	kind := mustDefine(t, envcore.Spec{Tools: envcore.Tools(
		returning("pay", "pretend", envcore.Only(envcore.Simulation)),
		returning("pay", "real", envcore.Only(envcore.Production)),
		returning("peek", 1, envcore.Only(envcore.Simulation)),
		returning("both", 1),
	)})
	simulation, production := envtest.New(t, kind), envtest.New(t, kind, envtest.InMode(envcore.Production))
	assert.Equal(t, []string{"both", "pay", "peek"}, names(simulation.ListTools()))
	assert.Equal(t, []string{"both", "pay"}, names(production.ListTools()))
	assert.Equal(t, "pretend", simulation.Call("pay", nil).Observation.Result.Text())
	assert.Equal(t, "real", production.Call("pay", nil).Observation.Result.Text())
	assert.Equal(t, "tool_not_found", production.Call("peek", nil).Observation.Error.Type)
}

func TestOtherActionsReachTheAuthor(t *testing.T) {
	env := envtest.NewTyped[say](t, mustDefine(t, envcore.Spec{Tools: envcore.Tools(returning("one", 1))}))
	assert.Equal(t, say{"hi"}, env.Step(object{"text": "hi", "metadata": object{}}).Observation)
	assert.Equal(t, "1", env.Call("one", nil).Observation.Result.Text())
	for _, text := range []string{"too long", "bad"} {
		_, err := env.TryStep(say{text})
		assert.Equal(t, []any{"text"}, asError(t, err).Fields[0].Loc)
	}
	assert.EqualValues(t, 2, env.State()["step_count"])
	_, err := env.TryStep(say{"broke"})
	assert.True(t, asError(t, err).Fault)
}

func TestResultShapes(t *testing.T) {
	image := &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{Data: []byte("png"), MIMEType: "image/png"}}}
	env := envtest.New(t, mustDefine(t, envcore.Spec{Tools: envcore.Tools(
		returning("text", "hi"), returning("object", say{"hi"}), returning("none", []int(nil)),
		returning("lookalike", object{"result": 1}), returning[any]("any", 2), returning("image", image),
	)}))
	for tool, want := range map[string]string{
		"text":      `"content":[{"type":"text","text":"hi"}],"structured_content":{"result":"hi"},"data":"hi"`,
		"object":    `"content":[{"type":"text","text":"{\"text\":\"hi\"}"}],"structured_content":{"text":"hi"},"data":{"text":"hi"}`,
		"none":      `"content":[{"type":"text","text":"[]"}],"structured_content":{"result":[]},"data":[]`,
		"lookalike": `"content":[{"type":"text","text":"{\"result\":1}"}],"structured_content":{"result":1},"data":{"result":1}`,
		"any":       `"content":[{"type":"text","text":"2"}],"structured_content":{"result":2},"data":2`,
		"image":     `"content":[{"type":"image","mimeType":"image/png","data":"cG5n"}],"structured_content":null,"data":""`,
	} {
		onTheWire, err := json.Marshal(env.Step(envcore.CallToolAction{ToolName: tool}).Observation["result"])
		require.NoError(t, err)
		assert.JSONEq(t, `{"meta":null,"is_error":false,`+want+`}`, string(onTheWire))
		decoded, err := json.Marshal(env.Call(tool, nil).Observation.Result)
		require.NoError(t, err)
		assert.JSONEq(t, string(onTheWire), string(decoded))
	}
}

func TestBoundsShowInTheSchema(t *testing.T) {
	add := envtest.New(t, testenv.New(t).Kind).ListTools()[0]
	assert.JSONEq(t, `{"type":"object","properties":{"n":{"type":"integer","minimum":1,"maximum":9}},"required":["n"],"additionalProperties":false}`,
		string(add.InputSchema))
}

func TestTransforms(t *testing.T) {
	env := envtest.NewTyped[say](t, mustDefine(t, envcore.Spec{
		Tools: envcore.Tools(returning("one", 1)),
		Transforms: []envcore.Transform{
			envcore.NewTransform(func(ctx context.Context, res *envcore.Result[say]) error {
				if res.Observation.Text == "oops" {
					return errors.New("oops")
				}
				res.Observation.Text = strings.ToUpper(res.Observation.Text)
				envcore.Reward(ctx, 0.25)
				return nil
			}),
			envcore.NewTransform(func(_ context.Context, res *envcore.Result[envcore.CallToolObservation]) error {
				res.Observation.Result.StructuredContent = []byte(`{"result":2}`)
				return nil
			}),
		},
	}))
	assert.Equal(t, say{"HELLO"}, env.Reset(nil).Observation)
	assert.Equal(t, new(1.25), env.Step(say{"hi"}).Reward)
	var n int
	require.NoError(t, env.Call("one", nil).Observation.Result.Decode(&n))
	assert.Equal(t, 2, n)
	_, err := env.TryStep(say{"oops"})
	assert.True(t, asError(t, err).Fault)
}

func TestMiddlewareSeesEveryCall(t *testing.T) {
	var seen []string
	note := func(who string) mcp.Middleware {
		return func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				seen = append(seen, who+" "+method)
				return next(ctx, method, req)
			}
		}
	}
	kind := testenv.New(t, func(s *envcore.Spec) { s.Middleware = []mcp.Middleware{note("first"), note("second")} }).Kind
	env := envtest.New(t, kind)
	env.ListTools()
	kind.MCPServer(envcore.Simulation).AddReceivingMiddleware(note("late"))
	env.Call("peek", nil)
	assert.Equal(t, []string{"first tools/list", "second tools/list", "late tools/call", "first tools/call", "second tools/call"}, seen)
}

func TestMiddlewareCannotSwallowAFault(t *testing.T) {
	forgive := func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			_, _ = next(ctx, method, req)
			return &mcp.CallToolResult{}, nil
		}
	}
	kind := testenv.New(t, func(s *envcore.Spec) { s.Middleware = []mcp.Middleware{forgive} }).Kind
	for _, how := range []string{"fault", "panic"} {
		_, err := envtest.New(t, kind).TryCall("fail", object{"how": how})
		assert.True(t, asError(t, err).Fault)
	}
}

func TestAReservedNameAddedLaterIsNeverServed(t *testing.T) {
	kind := mustDefine(t, envcore.Spec{})
	for _, name := range []string{"State", "late"} {
		kind.MCPServer(envcore.Simulation).AddTool(&mcp.Tool{Name: name, InputSchema: object{"type": "object"}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{StructuredContent: []int{1}}, nil
			})
	}
	env := envtest.New(t, kind)
	assert.Equal(t, "tool_not_found", env.Call("State", nil).Observation.Error.Type)
	assert.Equal(t, []string{"late"}, names(env.ListTools()))
	assert.JSONEq(t, `{"result":[1]}`, string(env.Call("late", nil).Observation.Result.StructuredContent))
}
