package envcore_test

import (
	"context"
	"math"
	"regexp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envs/connect4"
)

func TestActIsTheSameGameAsStep(t *testing.T) {
	stepped, acted := envtest.New(t, connect4.Kind), envtest.New(t, connect4.Kind)
	assert.Equal(t, []string{"act", "observe"}, names(acted.ListTools()))
	options := object{"seed": 4, "opponent": "minimax"}
	want := stepped.Reset(options)
	acted.Reset(options)
	var seen struct {
		Observation object `json:"observation"`
		Done        bool   `json:"done"`
	}
	for !want.Done {
		look := acted.Call("observe", nil)
		require.NoError(t, look.Observation.Result.Decode(&seen))
		require.Equal(t, want.Observation, seen.Observation)
		require.Nil(t, look.Reward)
		require.Equal(t, "invalid_args", acted.Call("act", object{"column": "left"}).Observation.Error.Type)

		action := object{"column": want.Observation["legal_actions"].([]any)[0]}
		want = stepped.Step(action)
		got := acted.Call("act", action)
		require.NoError(t, got.Observation.Result.Decode(&seen))
		require.Equal(t, want, envcore.Result[object]{
			Observation: seen.Observation, Reward: got.Reward, Done: got.Done && seen.Done, EndReason: got.EndReason, Metadata: got.Metadata,
		})
	}
	assert.Equal(t, "loss", want.EndReason)
}

func TestActRunsTransformsAndObeysTheLimit(t *testing.T) {
	kind := envcore.MustDefine(envcore.Zero[plain[say]], envcore.Spec{Name: "x", MaxSteps: 1, Transforms: []envcore.Transform{
		envcore.NewTransform(func(_ context.Context, res *envcore.Result[say]) error {
			res.Observation.Text = "***"
			return nil
		}),
	}})
	res := envtest.New(t, kind).Call("act", say{"hi"})
	assert.JSONEq(t, `{"observation":{"text":"***"},"done":true}`, res.Observation.Result.Text())
	assert.True(t, res.Truncated)
	assert.Equal(t, "max_steps", res.EndReason)
}

func TestObserveAndActShowAnObservationOfTheToolCallType(t *testing.T) {
	kind := envcore.MustDefine(envcore.Zero[plain[envcore.CallToolObservation]], envcore.Spec{Name: "x", Transforms: []envcore.Transform{
		envcore.NewTransform(func(_ context.Context, res *envcore.Result[envcore.CallToolObservation]) error {
			if res.Observation.Result == nil {
				res.Observation.Error = &envcore.ToolError{Type: envcore.ToolTimeout}
			}
			return nil
		}),
	}})
	const want = `{"observation":{"tool_name":"","result":null,"error":{"error_type":"timeout","message":""}},"done":false}`
	env := envtest.New(t, kind)
	assert.Equal(t, want, env.Call("observe", nil).Observation.Result.Text())
	assert.Equal(t, want, env.Call("act", say{"hi"}).Observation.Result.Text())
	assert.Equal(t, want, env.Call("observe", nil).Observation.Result.Text())
}

func TestABroughtServerIsCheckedToo(t *testing.T) {
	with := func(names ...string) func(envcore.Mode) *mcp.Server {
		s := mcp.NewServer(&mcp.Implementation{Name: "own"}, nil)
		for _, name := range names {
			mcp.AddTool(s, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, in say) (*mcp.CallToolResult, say, error) {
				envcore.Reward(ctx, 2)
				return nil, in, nil
			})
		}
		return func(envcore.Mode) *mcp.Server { return s }
	}
	_, err := define(envcore.Spec{Server: with("Close", "one"), Tools: envcore.Tools(returning("one", 1))})
	require.ErrorContains(t, err, `reserved tool names ["Close"]`)
	require.ErrorContains(t, err, `duplicate tool names ["one"]`)
	_, err = define(envcore.Spec{Server: with(), Tools: envcore.Tools(returning("one", 1, envcore.Only(envcore.Simulation)))})
	require.ErrorContains(t, err, "another server for each")

	env := envtest.New(t, mustDefine(t, envcore.Spec{Server: with("repeat")}))
	res := env.Call("repeat", say{"hi"})
	assert.JSONEq(t, `{"text":"hi"}`, res.Observation.Result.Text())
	assert.Equal(t, new(2.0), res.Reward)
	assert.Equal(t, "invalid_args", env.Call("repeat", object{"text": 1}).Observation.Error.Type)
}

func TestSDKToolsThatCannotAnswer(t *testing.T) {
	env := envtest.New(t, mustDefine(t, envcore.Spec{Server: func(envcore.Mode) *mcp.Server {
		s := mcp.NewServer(&mcp.Implementation{Name: "own"}, nil)
		mcp.AddTool(s, &mcp.Tool{Name: "asks"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{RequestState: "waiting"}, nil, nil
		})
		mcp.AddTool(s, &mcp.Tool{Name: "nan"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return nil, object{"x": math.NaN()}, nil
		})
		return s
	}}))
	assert.Contains(t, env.Call("asks", nil).Observation.Error.Message, "only an MCP client")
	_, err := env.TryCall("nan", nil)
	assert.Equal(t, "encoding", asError(t, err).Reason)
}

func TestARubricSeesTheSameStepThroughAct(t *testing.T) {
	var seen []envcore.Step
	kind := envcore.MustDefine(envcore.Zero[parrot], envcore.Spec{Name: "parrot", Rubric: rubric.Sum(
		rubric.Regex(rubric.Argument("", "word"), regexp.MustCompile("hello")),
		rubric.EachStep(func(_ context.Context, t *envcore.Transcript) (float64, error) {
			seen = append(seen, t.Last())
			return 0, nil
		}),
	)})
	assert.Equal(t, new(1.0), envtest.New(t, kind).Step(object{"word": "hello"}).Reward)
	acted := envtest.New(t, kind)
	acted.Call("act", object{"wrod": "hello"})
	assert.Equal(t, new(1.0), acted.Call("act", object{"word": "hello"}).Reward)
	require.Len(t, seen, 3)
	assert.Equal(t, "act", seen[1].Tool, "a refused move is a failed call")
	assert.Equal(t, seen[0], seen[2])
}

// A parrot repeats one word, and is done.
type parrot struct{}

type spoken struct {
	Word string `json:"word"`
}

func (*parrot) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[spoken], _ error) {
	return res, nil
}

func (*parrot) Step(_ context.Context, in spoken) (envcore.Result[spoken], error) {
	return envcore.Result[spoken]{Observation: in, Done: true}, nil
}

func (*parrot) State() envcore.Empty { return envcore.Empty{} }

// A dice environment draws before it looks at the move.
type dice struct{}

func (dice) Reset(context.Context, envcore.ResetOptions) (envcore.Result[say], error) {
	return envcore.Result[say]{}, nil
}

func (dice) Step(ctx context.Context, move say) (envcore.Result[say], error) {
	roll := envcore.Rand(ctx).Float64()
	if move.Text == "illegal" {
		return envcore.Result[say]{}, envcore.Invalid("text", "is illegal")
	}
	return envcore.Result[say]{Reward: &roll}, nil
}

func (dice) State() envcore.Empty { return envcore.Empty{} }

func TestARefusedActGivesBackItsRandomNumbers(t *testing.T) {
	kind := envcore.MustDefine(envcore.Zero[dice], envcore.Spec{Name: "dice"})
	clean, refused := envtest.New(t, kind), envtest.New(t, kind)
	clean.Reset(object{"seed": 1})
	refused.Reset(object{"seed": 1})
	require.Equal(t, "invalid_args", refused.Call("act", say{"illegal"}).Observation.Error.Type)
	assert.Equal(t, clean.Step(say{"roll"}).Reward, refused.Call("act", say{"roll"}).Reward)
}
