package envcore_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

// scoredMove earns 1 from the environment itself, as a tool call or as an action.
type scoredMove struct {
	Text string `json:"text,omitempty"`
	Last bool   `json:"last,omitempty"`
}

type scoredTools struct{ envcore.MCPEnvironment }

func (*scoredTools) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[envcore.Empty], _ error) {
	return res, nil
}

func (*scoredTools) move(ctx context.Context, in scoredMove) (string, error) {
	envcore.Reward(ctx, 1)
	if in.Last {
		envcore.End(ctx, "last")
	}
	return in.Text, nil
}

type scoredActions struct{}

func (*scoredActions) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[envcore.Empty], _ error) {
	return res, nil
}

func (*scoredActions) Step(_ context.Context, in scoredMove) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{Reward: new(1.0), Done: in.Last}, nil
}

func (*scoredActions) State() envcore.Empty { return envcore.Empty{} }

func scoredBy(r envcore.Rubric) *envcore.Kind {
	return envcore.MustDefine(envcore.Zero[scoredTools], envcore.Spec{
		Name: "scored", MaxSteps: 3, Rubric: r, Tools: envcore.Tools(envcore.Tool("move", "", (*scoredTools).move)),
	})
}

// stepsAndEnd pays 10 for each step and 100 at the end, so a total's digits count the payments.
var stepsAndEnd = rubric.Sum(
	rubric.Weight(10, rubric.Named("step", rubric.EachStep(onePoint))),
	rubric.Weight(100, rubric.Named("end", rubric.Final(onePoint))),
)

func onePoint(context.Context, *envcore.Transcript) (float64, error) { return 1, nil }

type rubricFunc func(*envcore.Transcript) (*envcore.Score, error)

func (f rubricFunc) Score(_ context.Context, t *envcore.Transcript) (*envcore.Score, error) {
	return f(t)
}

func TestEveryWayToActIsScoredAlike(t *testing.T) {
	tool := func(name string, arguments any) any {
		return envcore.CallToolAction{ToolName: name, Arguments: arguments}
	}
	code := func(code string) any { return envcore.CodeAction{Code: code} }
	tools := scoredBy(stepsAndEnd)
	actions := envcore.MustDefine(envcore.Zero[scoredActions], envcore.Spec{Name: "scored", MaxSteps: 3, Rubric: stepsAndEnd})
	next, last := scoredMove{}, scoredMove{Last: true}
	for name, tc := range map[string]struct {
		kind    *envcore.Kind
		actions []any
	}{
		"tools":                  {tools, []any{tool("move", next), tool("move", next), tool("move", last)}},
		"tools to the limit":     {tools, []any{tool("move", next), tool("move", next), tool("move", next)}},
		"actions":                {actions, []any{next, next, last}},
		"actions to the limit":   {actions, []any{next, next, next}},
		"act":                    {actions, []any{tool("act", next), tool("act", next), tool("act", last)}},
		"act to the limit":       {actions, []any{next, tool("act", next), tool("act", next)}},
		"code":                   {tools, []any{code("move()\nmove()\nmove(last=True)\nmove(last=True)")}},
		"code to the limit":      {tools, []any{code("for _ in range(9): move()")}},
		"code among tools":       {tools, []any{tool("move", next), code("move()"), tool("move", last)}},
		"code through its tool":  {tools, []any{tool("execute_code", object{"code": "for _ in range(9): move()"})}},
		"code that fails midway": {tools, []any{code("move()\nmove()\n1/0"), code("move(last=True)")}},
	} {
		t.Run(name, func(t *testing.T) {
			env := envtest.New(t, tc.kind)
			if strings.HasPrefix(name, "code") {
				env = inCodeMode(t, tc.kind)
			}
			for range 2 { // a reset must clear the account
				assert.Nil(t, env.Reset(nil).Reward)
				total, parts := 0.0, map[string]float64{}
				for _, action := range tc.actions {
					res := env.Step(action)
					total += *res.Reward
					for name, part := range res.Metadata["reward_components"].(object) {
						parts[name] += part.(float64)
					}
				}
				assert.Equal(t, 133.0, total)
				assert.Equal(t, map[string]float64{"step": 3, "end": 1}, parts)
				_, err := env.TryStep(tc.actions[0])
				assert.Equal(t, envcore.ReasonEpisodeDone, asError(t, err).Reason)
			}
		})
	}
}

func TestCodeThatCallsNothingIsScoredAsOneStep(t *testing.T) {
	env := inCodeMode(t, scoredBy(stepsAndEnd))
	env.Reset(nil)
	for _, want := range []float64{10, 10, 110} {
		assert.Equal(t, &want, env.Code("pass").Reward)
	}
}

func TestARubricSeesTheCountedStepsOfItsEpisode(t *testing.T) {
	var seen envcore.Transcript
	env := envtest.New(t, scoredBy(rubricFunc(func(t *envcore.Transcript) (*envcore.Score, error) {
		seen = *t
		return nil, nil
	})))
	env.Call("move", scoredMove{Text: "old"})
	env.Reset(nil)
	env.ListTools()
	env.Call("move", scoredMove{Text: "a"})
	failure := env.Call("missing", object{}).Observation.Error
	env.Call("move", scoredMove{Text: "b"})
	assert.Equal(t, envcore.Transcript{Done: true, Truncated: true, EndReason: "max_steps", Steps: []envcore.Step{
		{Tool: "move", Action: json.RawMessage(`{"text":"a"}`), Output: "a"},
		{Tool: "missing", Action: json.RawMessage(`{}`), Output: failure.Message, Error: failure},
		{Tool: "move", Action: json.RawMessage(`{"text":"b"}`), Output: "b"},
	}}, seen)
}

func TestARubricThatFailsIsAFault(t *testing.T) {
	for name, tc := range map[string]struct {
		score  *envcore.Score
		err    error
		reason string
	}{
		"error":         {nil, errors.New("down"), envcore.ReasonEnvironment},
		"refusal":       {nil, envcore.Invalid("x", "no"), envcore.ReasonEnvironment},
		"upstream":      {nil, &envcore.Error{Fault: true, Reason: envcore.ReasonUpstream}, envcore.ReasonUpstream},
		"NaN":           {&envcore.Score{Value: math.NaN()}, nil, envcore.ReasonBadReward},
		"infinite part": {&envcore.Score{Parts: map[string]float64{"a": math.Inf(1)}}, nil, envcore.ReasonBadReward},
		"panic":         {nil, nil, envcore.ReasonPanic},
	} {
		kind := scoredBy(rubricFunc(func(*envcore.Transcript) (*envcore.Score, error) {
			if tc.reason == envcore.ReasonPanic {
				panic("no")
			}
			return tc.score, tc.err
		}))
		check := func(t *testing.T, env *envtest.Env[object], action any) {
			_, err := env.TryStep(action)
			assert.True(t, asError(t, err).Fault)
			assert.Equal(t, tc.reason, asError(t, err).Reason)
			_, err = env.TryStep(action)
			assert.Equal(t, envcore.ReasonEpisodeDone, asError(t, err).Reason)
		}
		t.Run(name, func(t *testing.T) { check(t, envtest.New(t, kind), envcore.CallToolAction{ToolName: "move"}) })
		t.Run(name+" in code", func(t *testing.T) {
			check(t, inCodeMode(t, kind), envcore.CodeAction{Code: "try: move()\nexcept BaseException: pass"})
		})
	}
}

func TestNoRubricRunsInProduction(t *testing.T) {
	env := envtest.New(t, scoredBy(rubricFunc(func(*envcore.Transcript) (*envcore.Score, error) {
		return nil, errors.New("it ran")
	})), envtest.InMode(envcore.Production))
	_, err := env.TryCall("move", scoredMove{Last: true})
	require.NoError(t, err)
}

func TestALongTranscriptTruncatesTheEpisodeAndIsStillScored(t *testing.T) {
	env := envtest.New(t, scoredBy(stepsAndEnd))
	long := scoredMove{Text: strings.Repeat("x", 4<<20)} // it counts twice, as action and as output
	assert.False(t, env.Call("move", long).Done)
	res := env.Call("move", long)
	assert.True(t, res.Truncated)
	assert.Equal(t, "max_transcript", res.Metadata["end_reason"])
	assert.Equal(t, new(111.0), res.Reward)
}
