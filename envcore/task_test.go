package envcore_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
)

type quiz struct{ envcore.MCPEnvironment }

func (*quiz) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func quizSplit(name string, n int) envcore.Split {
	return envcore.Split{Name: name, Len: n, Task: func(i int) envcore.Task {
		return envcore.Task{Prompt: fmt.Sprint(name, i), Answer: fmt.Sprint("hidden", i), Fields: map[string]string{"hint": "hidden"}}
	}}
}

var quizKind = envcore.MustDefine(envcore.Zero[quiz], envcore.Spec{
	Name: "quiz",
	Tasks: &envcore.TaskSpec{
		Splits: []envcore.Split{quizSplit("train", 10), quizSplit("test", 3)},
		Fields: []string{"answer", "hint"},
		Check: func(task envcore.Task) error {
			if task.Answer == "bad" {
				return errors.New("can't be graded")
			}
			return nil
		},
	},
	Tools: envcore.Tools(
		envcore.TaskTool(),
		envcore.Tool("reveal", "Show the whole task.", func(_ *quiz, ctx context.Context, _ envcore.Empty) (string, error) {
			task := envcore.CurrentTask(ctx)
			return task.Prompt + " " + task.Answer + " " + task.Fields["hint"], nil
		}),
		envcore.Tool("roll", "Draw a number.", func(_ *quiz, ctx context.Context, _ envcore.Empty) (string, error) {
			return fmt.Sprint(envcore.Rand(ctx).Uint64()), nil
		}),
	),
})

func askQuiz(env *envtest.Env[object], tool string) string {
	return env.Call(tool, nil).Observation.Result.Text()
}

func TestSplitAndIndexChooseTheTask(t *testing.T) {
	env := envtest.New(t, quizKind)
	res := env.Reset(object{"seed": 1, "split": "test", "task_index": 2})
	assert.Equal(t, "test2", res.Metadata["prompt"])
	assert.Equal(t, "test", res.Metadata["split"])
	assert.EqualValues(t, 2, res.Metadata["task_index"])
	assert.NotContains(t, res.Metadata, "ignored_options")
	assert.NotContains(t, fmt.Sprint(res, env.State()), "hidden")
	assert.Equal(t, "test2", askQuiz(env, "get_task"))
	assert.Equal(t, "test2 hidden2 hidden", askQuiz(env, "reveal"))

	res = env.Reset(object{"task_index": "0", "question": "q", "answer": "a"})
	assert.Equal(t, "train0 hidden0 hidden", askQuiz(env, "reveal"))
	assert.ElementsMatch(t, []string{"answer", "question"}, res.Metadata["ignored_options"])
}

func TestTheSeedPicksTheTask(t *testing.T) {
	a, b := envtest.New(t, quizKind), envtest.New(t, quizKind)
	seen := map[any]bool{}
	for seed := range 100 {
		picked := a.Reset(object{"seed": seed}).Metadata
		seen[picked["prompt"]] = true
		require.Equal(t, picked["prompt"], b.Reset(object{"seed": seed, "prompt": "a trainer's own", "task": nil}).Metadata["prompt"])
		require.Equal(t, picked["prompt"], b.Reset(object{"seed": seed, "task_index": picked["task_index"]}).Metadata["prompt"])
		require.Equal(t, askQuiz(a, "roll"), askQuiz(b, "roll"), "picking draws nothing from Rand")
	}
	assert.Len(t, seen, 10)
	assert.Regexp(t, `^train\d$`, askQuiz(envtest.New(t, quizKind), "get_task"), "an episode with no reset has a task too")
}

func TestAnInlineTask(t *testing.T) {
	env := envtest.New(t, quizKind)
	res := env.Reset(object{"task": object{"Problem": "q", "target": uint64(1<<64 - 1), "answer": nil, "hint": "h", "id": 7}})
	assert.Equal(t, "q", res.Metadata["prompt"])
	assert.NotContains(t, res.Metadata, "task_index")
	assert.Equal(t, "q 18446744073709551615 h", askQuiz(env, "reveal"))
}

func TestARefusedTaskLeavesTheEpisodeAlone(t *testing.T) {
	for want, options := range map[string]object{
		`the splits are ["train" "test"]`: {"split": "dev"},
		"must be 0 to 2":                  {"split": "test", "task_index": 3},
		"must be 0 to 9":                  {"task_index": -1},
		"task_index":                      {"task_index": 1.5},
		"question: would be ignored":      {"question": "q"},
		"Answer: would be ignored":        {"prompt": "q", "Answer": 1},
		"not both":                        {"task_index": 0, "task": object{}},
		"must be an object":               {"task": "q"},
		"needs hint":                      {"task": object{"question": "q", "answer": 1}},
		"could each be the answer":        {"task": object{"question": "q", "answer": 1, "target": 2}},
		"must be text or a number":        {"task": object{"question": []string{"q"}}},
		"can't be graded":                 {"task": object{"question": "q", "answer": "bad", "hint": "h"}},
	} {
		env, twin := envtest.New(t, quizKind), envtest.New(t, quizKind)
		for _, e := range []*envtest.Env[object]{env, twin} {
			e.Reset(object{"seed": 1, "episode_id": "e", "task_index": 4})
			askQuiz(e, "roll")
		}
		_, err := env.TryReset(options)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, envcore.CodeValidation, asError(t, err).Code, want)
		assert.Equal(t, twin.State(), env.State(), want)
		assert.Equal(t, twin.Call("roll", nil), env.Call("roll", nil), want)
		assert.Equal(t, "train4 hidden4 hidden", askQuiz(env, "reveal"), want)
	}
}

func TestWithSplitsLeavesTheOriginal(t *testing.T) {
	other, err := quizKind.WithSplits(quizSplit("mine", 1))
	require.NoError(t, err)
	assert.Equal(t, "mine0", askQuiz(envtest.New(t, other), "get_task"))
	assert.Contains(t, askQuiz(envtest.New(t, quizKind), "get_task"), "train")

	for want, splits := range map[string][]envcore.Split{
		"must be a split": nil,
		"has no tasks":    {quizSplit("a", 0)},
		"a name must be":  {quizSplit("a b", 1)},
		"two splits":      {quizSplit("a", 1), quizSplit("a", 1)},
	} {
		_, err := quizKind.WithSplits(splits...)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnInlineTaskIsReadLikeARowOfAFile(t *testing.T) {
	var got envcore.Task
	env := envtest.New(t, envcore.MustDefine(envcore.Zero[quiz], envcore.Spec{Name: "quiz", Tools: envcore.Tools(envcore.TaskTool()), Tasks: &envcore.TaskSpec{
		Splits:   []envcore.Split{quizSplit("train", 1)},
		Optional: []string{"choices", "tests"},
		Prepare:  func(task *envcore.Task) error { task.Prompt += "!"; return nil },
		Check:    func(task envcore.Task) error { got = task; return nil },
	}}))
	chat := []envcore.Message{{Role: "system", Content: "s"}, {Role: "user", Content: "q"}}
	res := env.Reset(object{"task": object{"prompt": chat, "reward_model": object{"ground_truth": "7"}, "Body": "Some words."}})
	assert.Equal(t, envcore.Task{Prompt: "s\n\nq!", Answer: "7", Messages: chat}, got)
	assert.Equal(t, "s\n\nq!", res.Metadata["prompt"])
	assert.Equal(t, []any{object{"role": "system", "content": "s"}, object{"role": "user", "content": "q"}}, res.Metadata["messages"])
	assert.ElementsMatch(t, []string{"Body"}, res.Metadata["ignored_columns"])

	res = env.Reset(object{"task": object{"text": "q", "solution": "s", "answer": 1, "tests": []string{"t"}}})
	assert.Equal(t, envcore.Task{Prompt: "q!", Answer: "1", Fields: map[string]string{"tests": `["t"]`}}, got)
	assert.NotContains(t, res.Metadata, "messages")

	words, numbers := []string{"x", "y", "z"}, []int{1, 2, 3}
	for want, task := range map[string]object{
		"B":                      {"choices": words, "answer": 1},
		"A":                      {"choices": numbers, "answer": 1, "answer_format": "text"},
		"C":                      {"choices": words, "answer": 3, "answer_format": "index1"},
		"past the last choice":   {"choices": words, "answer": 3},
		"from 0 or from 1":       {"choices": words, "answer": "1"},
		"index or its text":      {"choices": numbers, "answer": 1},
		"answer_format must be ": {"choices": words, "answer": 1, "answer_format": "index"},
	} {
		task["question"] = "q"
		if _, err := env.TryReset(object{"task": task}); len(want) > 1 {
			assert.ErrorContains(t, err, want)
		} else if assert.NoError(t, err) {
			assert.Equal(t, want, got.Answer)
		}
	}
}
