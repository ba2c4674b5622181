package math_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func dataset(t *testing.T, file string) string {
	dir := os.Getenv("GYMD_DATASETS")
	if dir == "" {
		why := "set GYMD_DATASETS to a directory that holds " + file
		require.NotEqual(t, "1", os.Getenv("GYMD_REQUIRE_PEERS"), why)
		t.Skip(why)
	}
	return filepath.Join(dir, file)
}

func readRows(t *testing.T, path string) (rows []object) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var row object
		require.NoError(t, json.Unmarshal(line, &row))
		rows = append(rows, row)
	}
	require.NotEmpty(t, rows)
	return rows
}

// serving returns the environment with the tasks of a data set's file, as it was published.
func serving(t *testing.T, file string, opts ...envtest.Option) player {
	splits, err := taskfile.Load(math.Kind.Spec().Tasks, taskfile.Options{Logger: slog.New(slog.DiscardHandler)}, taskfile.File{Path: dataset(t, file)})
	require.NoError(t, err)
	kind, err := math.Kind.WithSplits(splits...)
	require.NoError(t, err)
	return envtest.New(t, kind, opts...)
}

func at(index int) object { return object{"task_index": index} }

func TestAgreesWithTheLabelsOfGSM8K(t *testing.T) {
	env, graded := envtest.New(t, math.Kind), 0
	for _, row := range readRows(t, dataset(t, "gsm8k/example_model_solutions.jsonl")) {
		task := inline(row["question"].(string), row["ground_truth"].(string))
		for _, column := range row {
			if sample, ok := column.(object); ok {
				assert.Equal(t, sample["is_correct"], earns(t, env, task, sample["solution"]), "%s", sample["solution"])
				graded++
			}
		}
	}
	assert.Equal(t, 2640, graded)
}

func TestARowOfGSM8KIsATask(t *testing.T) {
	env := envtest.New(t, math.Kind)
	for _, row := range readRows(t, dataset(t, "gsm8k/test.jsonl")) {
		_, answer, _ := strings.Cut(row["answer"].(string), "#### ")
		assert.True(t, earns(t, env, object{"task": row}, json.Number(strings.ReplaceAll(answer, ",", ""))), "%s", row["answer"])
	}
}

func TestEachSolutionOfMATH500EarnsOnlyForItsOwnAnswer(t *testing.T) {
	t.Parallel()
	rows := readRows(t, dataset(t, "math500/test.jsonl"))
	require.Len(t, rows, 250)
	env := serving(t, "math500/test.jsonl", envtest.WithPython(peer.Python(t)))
	for i, row := range rows {
		assert.True(t, earns(t, env, at(i), row["solution"]), "%s", row["answer"])
		assert.True(t, earns(t, env, at(i), row["answer"]), "%s alone", row["answer"])
		assert.True(t, earns(t, env, open(row["solution"].(string)), row["answer"]), "the solution of %s as the reference", row["answer"])
		other := rows[(i+1)%len(rows)]
		same := strings.TrimPrefix(row["answer"].(string), "x=") == strings.TrimPrefix(other["answer"].(string), "x=")
		assert.Equal(t, same, earns(t, env, at(i), other["solution"]), "%s for %s", other["answer"], row["answer"])
	}
}

func TestAgreesWithTheLabelsOfQwenMath(t *testing.T) {
	env, agreed := serving(t, "qwen-math/completions.jsonl", envtest.WithPython(peer.Python(t))), 0
	for i, row := range readRows(t, dataset(t, "qwen-math/completions.jsonl")) {
		for j, completion := range row["completions"].([]any) {
			if label := row["correct"].([]any)[j]; earns(t, env, at(i), completion) == label {
				agreed++
			} else {
				t.Logf("completion %d for %s is labelled %v", j, row["answer"], label)
			}
		}
	}
	assert.Equal(t, 400, agreed)
}

func TestOnlyTheRightLetterOfMMLUAndAQuAEarns(t *testing.T) {
	for _, file := range []string{"choices/mmlu_stem.jsonl", "choices/aqua.jsonl"} {
		env := serving(t, file)
		for i, row := range readRows(t, dataset(t, file)) {
			choices, _ := row["choices"].([]any)
			right, _ := row["correct"].(string)
			if index, ok := row["answer"].(float64); ok {
				right = string(rune('A' + index))
			} else {
				choices = row["options"].([]any)
			}
			prompt := env.Reset(at(i)).Metadata["prompt"]
			for n, choice := range choices {
				letter := string(rune('A' + n))
				text := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(choice.(string), letter+")"), letter+")")) // one row has each label twice
				assert.Contains(t, prompt, text)
				for _, answer := range []string{`\boxed{` + letter + `}`, "The answer is (" + letter + ") " + text, letter + ". " + text} {
					assert.Equal(t, letter == right, earns(t, env, at(i), answer), "%s:%d: %s", file, i+1, answer)
				}
				assert.False(t, earns(t, env, at(i), `\boxed{`+strconv.Itoa(n)+`}`), "%s:%d: the index %d", file, i+1, n)
			}
		}
	}
}
