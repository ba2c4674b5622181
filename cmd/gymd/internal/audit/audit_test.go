package audit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/audit"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

type env struct{ envcore.MCPEnvironment }

func (*env) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

type sayArgs struct {
	Text string `json:"text"`
}

// say leaves the episode open, so only a truncation pays.
func say(any, context.Context, sayArgs) (string, error) { return "Noted.", nil }

// grade pays the task's answer, unless that names a way to go wrong.
func grade(ctx context.Context, t *envcore.Transcript) (float64, error) {
	said, _ := rubric.Argument("say", "text")(t)
	switch answer := t.Task.Answer; {
	case answer == "never":
		envcore.SetMetadata(ctx, "why", "it is \x1b[2Jnever right")
		return 0, nil
	case answer == "crash" && said != "", answer == "crash on empty" && said == "":
		return 0, errors.New("the grader is down")
	case answer == "always", said != "":
		return 1, nil
	case answer == "half":
		return 0.5, nil
	}
	return 0, nil
}

func calls(task envcore.Task) (reference, empty []envcore.CallToolAction) {
	if task.Answer != "" {
		reference = []envcore.CallToolAction{{ToolName: "say", Arguments: sayArgs{task.Answer}}}
	}
	return reference, []envcore.CallToolAction{{ToolName: "say", Arguments: sayArgs{}}}
}

func kindOf(splits ...envcore.Split) *envcore.Kind {
	return envcore.MustDefine(envcore.Zero[env], envcore.Spec{
		Name: "quiz", Tools: envcore.Tools(envcore.Tool("say", "Say it.", say)), Rubric: rubric.Final(grade),
		Tasks: &envcore.TaskSpec{Splits: splits, Audit: calls},
	})
}

func withAnswers(name string, answers ...string) envcore.Split {
	return envcore.Split{Name: name, Len: len(answers), Task: func(i int) envcore.Task {
		return envcore.Task{Prompt: fmt.Sprint(name, " question ", i), Answer: answers[i]}
	}}
}

func places(attempts []audit.Attempt) (names []string) {
	for _, at := range attempts {
		names = append(names, at.Place.String())
	}
	return names
}

func statuses(r *audit.Report) (all []string) {
	for _, v := range r.Verdicts() {
		all = append(all, v.Status)
	}
	return all
}

func TestEachFlawedTaskIsListedInOrder(t *testing.T) {
	kind := kindOf(withAnswers("train", "crash", "fine", "never", "always", "half"), withAnswers("test", "", "crash on empty", "never", "fine"))
	r := audit.New(kind, audit.Options{}).Run(t.Context())
	assert.Equal(t, []int{9, 9, 1}, []int{r.Tasks, r.Graded, r.WithoutReference})
	assert.Equal(t, []string{"train[0]", "train[2]", "test[2]"}, places(r.FailedReferences))
	assert.Equal(t, []string{"train[3]", "test[1]"}, places(r.PassingEmpties))
	assert.Nil(t, r.FailedReferences[0].Reward, "a fault is not a reward")
	assert.Equal(t, []string{"failed", "failed", "passed"}, statuses(r))
	assert.Equal(t, "5 of 8 pass; rewards from 0 to 1; 1 with a fault; 1 more have no reference", r.Verdicts()[0].Reason)

	message := r.Findings(2)[0].Message
	assert.Contains(t, message, "the grader is down")
	assert.Contains(t, message, `why: it is \x1b[2Jnever right`)
	assert.Contains(t, message, "and 1 more")

	r = audit.New(kind, audit.Options{PassThreshold: new(0.5)}).Run(t.Context())
	assert.Equal(t, []string{"train[3]", "train[4]", "test[1]"}, places(r.PassingEmpties))
}

func TestWhatCannotBeAuditedDoesNotPass(t *testing.T) {
	silent := kindOf(withAnswers("train", "fine"))
	silent.Spec().Tasks.Audit = nil
	r := audit.New(silent, audit.Options{}).Run(t.Context())
	assert.Equal(t, []string{"skipped", "skipped", "passed"}, statuses(r))

	r = audit.New(kindOf(withAnswers("train", "")), audit.Options{}).Run(t.Context())
	assert.Equal(t, []string{"skipped", "passed", "passed"}, statuses(r))

	needsMore := audit.Options{AlsoReads: "the steps"}
	r = audit.New(kindOf(withAnswers("train", "never")), needsMore).Run(t.Context())
	assert.Equal(t, []string{"skipped", "passed", "passed"}, statuses(r))
	r = audit.New(kindOf(withAnswers("train", "never", "fine")), needsMore).Run(t.Context())
	assert.Equal(t, []string{"train[0]"}, places(r.FailedReferences))
}

func TestDuplicatesAreFoundWithinAndAcrossSplits(t *testing.T) {
	r := audit.New(kindOf(
		envcore.SplitOf("train", []envcore.Task{{Prompt: "a b", Answer: "1"}, {Prompt: "c", Answer: "1"}, {Prompt: "c", Answer: "2"}, {Prompt: "ab", Answer: "1"}}),
		envcore.SplitOf("test", []envcore.Task{{Prompt: "C", Answer: "1"}, {Prompt: " a\r\nb ", Answer: "1"}}),
	), audit.Options{}).Run(t.Context())
	assert.Equal(t, "[train[0] = test[1], across splits: a b train[1] = train[2], with different answers: c]", fmt.Sprint(r.Duplicates))
}

func TestAnInterruptedAuditBlamesNoTask(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	endless := envcore.Split{Name: "train", Len: 50_000, Task: func(i int) envcore.Task { return envcore.Task{Prompt: fmt.Sprint(i), Answer: "fine"} }}
	r := audit.New(kindOf(endless), audit.Options{Progress: func(done, _, _ int) {
		if done == 5 {
			cancel()
		}
	}}).Run(ctx)
	require.Less(t, r.Graded, r.Tasks)
	assert.GreaterOrEqual(t, r.Graded, 5)
	assert.Empty(t, r.Findings(1))
}
