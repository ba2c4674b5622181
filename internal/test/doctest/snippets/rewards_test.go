// The Go of docs/rewards.md.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envcore/rubric/judge"
)

func TestTheSum(t *testing.T) {
	env := start(t, envcore.Spec{
		Rubric: rubric.Sum(
			rubric.Named("correct", rubric.Numeric(rubric.Argument("submit", "answer"), 0)),
			rubric.Weight(-0.1, rubric.Named("failed_calls", rubric.FailedCall())),
		),
	})
	assert.Equal(t, new(-0.1), env.Call("submit", nil).Reward)
	assert.Equal(t, new(1.0), env.Call("submit", submitArgs{"5"}).Reward)
}

func TestTheJudge(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"content":"%s: 8"}}]}`, regexp.MustCompile(`SCORE-\w+`).Find(request))
	}))
	defer model.Close()
	base := model.URL

	polite, err := judge.New(judge.Config{
		BaseURL: base + "/v1", APIKey: os.Getenv("JUDGE_KEY"), Model: "my-model",
		Criteria: "The reply is polite and answers the question.",
	})
	require.NoError(t, err)
	assert.Equal(t, new(0.8), start(t, envcore.Spec{Rubric: polite}).Call("submit", submitArgs{"5, thank you."}).Reward)
}

type quiz struct{ envcore.MCPEnvironment }

func (*quiz) Reset(context.Context, envcore.ResetOptions) (res envcore.Result[envcore.Empty], _ error) {
	return res, nil
}

type submitArgs struct {
	Answer string `json:"answer"`
}

func (*quiz) submit(ctx context.Context, _ submitArgs) (string, error) {
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}

// start gives spec a task and a tool, and begins an episode.
func start(t *testing.T, spec envcore.Spec) *envtest.Env[map[string]any] {
	t.Helper()
	spec.Name = "quiz"
	spec.Tasks = &envcore.TaskSpec{Splits: []envcore.Split{envcore.SplitOf("train", []envcore.Task{{Prompt: "What is 2 + 3?", Answer: "5"}})}}
	spec.Tools = envcore.Tools(envcore.Tool("submit", "Give the answer.", (*quiz).submit))
	env := envtest.New(t, envcore.MustDefine(envcore.Zero[quiz], spec))
	env.Reset(nil)
	return env
}
