package envfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

func TestTaskKeysDoWhatTheFlagsDo(t *testing.T) {
	data := files{"data/train-0.jsonl": `{"topic":"Peru","q":"Capital?","options":["Quito","Lima","Bogotá"],"answer":2}` + "\n{}"}
	var log logBuffer
	kind := loadPath(t, write(t, `
tasks:
  files: data/*.jsonl
  prompt_template: '{topic}: {q}'
  columns: {choices: options}
  answer_format: index1
  skip_bad: true
reward: {match: exact}`, data), envfile.Options{Logger: log.logger()}).Kind
	assert.Equal(t, envcore.Task{Prompt: "Peru: Capital?\n\nA. Quito\nB. Lima\nC. Bogotá", Answer: "B", Choices: []string{"Quito", "Lima", "Bogotá"}},
		kind.Spec().Tasks.Splits[0].Task(0))
	assert.Equal(t, 1.0, score(t, kind, "B"))
	assert.Regexp(t, `skipped a bad row.*train-0.jsonl:2.*tasks.prompt_template`, log.String())
}

func TestAdviceAboutTasksNamesKeys(t *testing.T) {
	var log logBuffer
	loadPath(t, write(t, "tasks: a.jsonl", files{"a.jsonl": `{"question":"q","choices":["a","b"]}`}), envfile.Options{Logger: log.logger()})
	assert.Regexp(t, "WARN.*tasks.columns.choices", log.String())
	assert.Contains(t, refusal(t, "tasks: [sums.csv, prompts.jsonl]\nreward: {match: exact}"), "1 of 2 rows can't be loaded: tasks.skip_bad")
}

func TestAdviceQuotesTheDataUnchanged(t *testing.T) {
	path := write(t, "tasks: a.jsonl", files{"a.jsonl": `{"--split-column":"q"}`})
	_, err := envfile.Load(t.Context(), path, envfile.Options{})
	assert.ErrorContains(t, err, `found ["--split-column"]`)
	assert.ErrorContains(t, err, "name its column with tasks.columns.prompt")
}
