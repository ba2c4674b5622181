package envfile_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

func TestTasksBringGetTaskAndSubmit(t *testing.T) {
	env := envtest.New(t, load(t, "tasks: tasks.jsonl\nreward: {match: exact}"))
	assert.Equal(t, "Capital of Peru?", env.Reset(nil).Metadata["prompt"])
	assert.Equal(t, []string{"get_task", "submit"}, toolNames(env))
	assert.Equal(t, "Capital of Peru?", env.Call("get_task", nil).Observation.Result.Text())

	assert.Contains(t, string(env.ListTools()[1].InputSchema), `"type":["string","number"]`)
	res := env.Call("submit", answer([]string{"Lima"}))
	assert.Equal(t, envcore.ToolInvalidArgs, res.Observation.Error.Type)
	assert.False(t, res.Done)
	res = env.Call("submit", answer(" Lima\n"))
	assert.Equal(t, new(1.0), res.Reward)
	assert.Equal(t, "submitted", res.EndReason)
}

func TestEachPartAndCombinator(t *testing.T) {
	for reward, want := range map[string]map[any]float64{
		"{match: exact}":                                            {"18": 1, 18: 1, "18.0": 0, -18: 0},
		"{match: numeric}":                                          {"The answer is 18.0": 1, 18.1: 0},
		"{match: numeric, tolerance: 0.25}":                         {18.25: 1, 18.26: 0},
		"{match: math}":                                             {`\boxed{\frac{36}{2}} of 25`: 1, 18: 1, 17: 0},
		`{match: regex, pattern: '^\d+$'}`:                          {"7": 1, "seven": 0},
		"{called: submit, weight: 3}":                               {"x": 3},
		"{called: get_task}":                                        {"x": 0},
		"{sum: [{match: exact}, {called: submit, weight: 0.5}]}":    {"18": 1.5, "17": 0.5},
		"{sum: [{match: exact}, {called: submit}], gate: 2}":        {"18": 2, "17": 0},
		"{match: exact, gate: 1, weight: 0.5}":                      {"18": 0.5},
		"{sequence: [{match: exact}, {called: submit, weight: 4}]}": {"18": 4, "17": 0},
	} {
		kind := load(t, "tasks: sums.csv\nreward: "+reward)
		for given, value := range want {
			assert.Equal(t, value, score(t, kind, given), "%s of %v", reward, given)
		}
	}
}

func TestChoicesAreShownAndGraded(t *testing.T) {
	data := files{"quiz.jsonl": `{"question":"The capital of Peru?","choices":["Quito","Lima"],"answer":"B"}`}
	for _, how := range []string{"choice", "math"} {
		kind := load(t, "tasks: quiz.jsonl\nreward: {match: "+how+"}", data)
		assert.Contains(t, kind.Spec().Tasks.Splits[0].Task(0).Prompt, "Quito")
		for given, value := range map[any]float64{"B": 1, "Lima": 1, "A": 0, 1: 0} {
			assert.Equal(t, value, score(t, kind, given), "%s of %v", how, given)
		}
	}
	assert.Contains(t, refusal(t, "tasks: tasks.jsonl\nreward: {match: choice}"), `"Lima" can't be graded: it is not a letter`)
	assert.Contains(t, refusal(t, "tasks: tasks.jsonl\nreward: {sum: [{match: numeric}, {match: math}]}"), `"Lima" can't be graded`)
}

func TestAZeroSaysWhy(t *testing.T) {
	res := start(t, load(t, "tasks: sums.csv\nreward: {match: numeric}")).Call("submit", answer("#### 17"))
	assert.Equal(t, "read `17`: it is not the task's answer", res.Metadata["failure"])
}

func TestNamesWeightsDiscountsAndPenalties(t *testing.T) {
	env := start(t, load(t, `
tasks: tasks.jsonl
reward:
  sum:
    - {match: exact, discount: 0.5, name: correct, weight: 2}
    - {failed_call: true, name: failed, weight: -0.25}
`))
	assert.Equal(t, new(-0.25), env.Call("nothing", nil).Reward)
	res := env.Call("submit", answer("Lima"))
	assert.Equal(t, new(1.0), res.Reward)
	parts, err := json.Marshal(res.Metadata["reward_components"])
	require.NoError(t, err)
	assert.JSONEq(t, `{"correct":0.5,"failed":0}`, string(parts))
}

func TestAnEpisodeWithNoSubmitScoresZero(t *testing.T) {
	res := start(t, load(t, "tasks: tasks.jsonl\nmax_steps: 1\nreward: {match: exact}")).Call("get_task", nil)
	assert.True(t, res.Truncated)
	assert.Equal(t, new(0.0), res.Reward)
}

func TestTasksNeedAnAnswerOnlyIfTheRewardDoes(t *testing.T) {
	assert.Nil(t, start(t, load(t, "tasks: prompts.jsonl")).Call("submit", answer("hi")).Reward)
	assert.Equal(t, 1.0, score(t, load(t, "tasks: prompts.jsonl\nreward: {match: regex, pattern: hi}"), "hi"))
	assert.Regexp(t, `env.yaml:1: tasks: .*prompts.jsonl:1: .*no answer.*tasks.columns.answer`, refusal(t, "tasks: prompts.jsonl\nreward: {match: exact}"))
	assert.Contains(t, refusal(t, "tasks: tasks.jsonl\nreward: {match: numeric}"), `tasks.jsonl:1: row 1: the answer "Lima" can't be graded`)
}

func TestSplitsAndColumns(t *testing.T) {
	data := files{"data/a.csv": "text,gold,split\nq1,1,test\nq2,2,train\n", "data/b.jsonl": `{"text":"q3","gold":3}`}
	sizes := func(source string) (described string) {
		kind := load(t, "tasks: {columns: {prompt: text, answer: gold}, "+source+"}\nreward: {match: exact}", data)
		for _, split := range kind.Spec().Tasks.Splits {
			described += fmt.Sprintf("%s:%d:%s ", split.Name, split.Len, split.Task(0).Answer)
		}
		return described
	}
	assert.Equal(t, "train:3:1 test:1:3 ", sizes("splits: {test: data/b.jsonl, train: [data/a.csv, data/b.jsonl]}"))
	assert.Equal(t, "train:1:2 test:1:1 ", sizes("files: data/a.csv, split_column: split"))

	var log logBuffer
	loadPath(t, write(t, "tasks: {files: data/a.csv, columns: {prompt: text}}", data), envfile.Options{Logger: log.logger()})
	assert.Contains(t, log.String(), "tasks.split_column would divide them")
}

func TestJudge(t *testing.T) {
	requests := make(chan string, 1)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.Header.Get("Authorization") + string(body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"content":"%s: 7"}}]}`, regexp.MustCompile(`SCORE-\w+`).Find(body))
	}))
	defer model.Close()
	t.Setenv("JUDGE_URL", model.URL)
	t.Setenv("JUDGE_KEY", "key-of-the-judge")
	const judge = `{judge: {base_url: "${JUDGE_URL}", api_key: "${JUDGE_KEY}", model: m, criteria: Be kind., temperature: 0, timeout: 30`

	assert.Equal(t, 0.7, score(t, load(t, "tasks: tasks.jsonl\nreward: "+judge+"}}"), "Cusco"))
	request := <-requests
	for _, want := range []string{"Bearer key-of-the-judge", "Be kind.", "Lima", `"temperature":0`} {
		assert.Contains(t, request, want)
	}
	assert.Equal(t, 0.7, score(t, load(t, "tasks: tasks.jsonl\nreward: {sum: [{match: exact}, "+judge+", reference_answer: false}}]}"), "Cusco"))
	assert.NotContains(t, <-requests, "Lima")
}
