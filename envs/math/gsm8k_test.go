package math_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/math"
)

func gsm8k(t *testing.T, file string) (rows []object) {
	dir := os.Getenv("GYMD_DATASETS")
	if dir == "" {
		const why = "set GYMD_DATASETS to a directory that holds gsm8k/"
		require.NotEqual(t, "1", os.Getenv("GYMD_REQUIRE_PEERS"), why)
		t.Skip(why)
	}
	data, err := os.ReadFile(filepath.Join(dir, "gsm8k", file))
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var row object
		require.NoError(t, json.Unmarshal(line, &row))
		rows = append(rows, row)
	}
	require.NotEmpty(t, rows)
	return rows
}

func TestAgreesWithTheLabelsOfGSM8K(t *testing.T) {
	env, graded := envtest.New(t, math.Kind), 0
	for _, row := range gsm8k(t, "example_model_solutions.jsonl") {
		for _, column := range row {
			if sample, ok := column.(object); ok {
				env.Reset(inline(row["question"].(string), row["ground_truth"].(string)))
				res := env.Call("submit", object{"answer": sample["solution"]})
				assert.Equal(t, sample["is_correct"], *res.Reward == 1, "%s", sample["solution"])
				graded++
			}
		}
	}
	assert.Equal(t, 2640, graded)
}

func TestARowOfGSM8KIsATask(t *testing.T) {
	env := envtest.New(t, math.Kind)
	for _, row := range gsm8k(t, "test.jsonl") {
		env.Reset(object{"task": row})
		_, answer, _ := strings.Cut(row["answer"].(string), "#### ")
		res := env.Call("submit", object{"answer": json.Number(strings.ReplaceAll(answer, ",", ""))})
		assert.Equal(t, new(1.0), res.Reward, "%s", row["answer"])
	}
}
