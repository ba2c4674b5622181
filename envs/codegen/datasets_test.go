package codegen_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/codegen"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func readRows[T any](t *testing.T, path string) (rows []T) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		text, err = gzip.NewReader(file)
		require.NoError(t, err)
	}
	for decoder := json.NewDecoder(text); decoder.More(); {
		var row T
		require.NoError(t, decoder.Decode(&row))
		rows = append(rows, row)
	}
	return rows
}

// A dataset is a published file, loaded as --tasks loads it.
type dataset struct {
	*session
	envcore.Split
	path, python string
}

func openDataset(t *testing.T, name string) dataset {
	dir, missing := os.Getenv("GYMD_DATASETS"), "set GYMD_DATASETS to a folder that holds "+name
	if dir == "" && os.Getenv("GYMD_REQUIRE_PEERS") == "1" {
		t.Fatal(missing)
	} else if dir == "" {
		t.Skip(missing)
	}
	t.Parallel()
	path := filepath.Join(dir, name)
	splits, err := taskfile.Load(codegen.Kind.Spec().Tasks, taskfile.Options{Logger: slog.New(slog.DiscardHandler)}, taskfile.File{Path: path})
	require.NoError(t, err)
	kind, err := codegen.Kind.WithSplits(splits...)
	require.NoError(t, err)
	box := testenv.Sandbox(t, sandbox.Config{})
	return dataset{envtest.New(t, kind, envtest.WithExecutor(box)), splits[0], path, box.Python()}
}

func (d dataset) assertEarns(t *testing.T, want float64, index int, arguments any) {
	t.Helper()
	d.Reset(object{"task_index": index})
	res := d.Call("submit", arguments)
	assert.Equal(t, want, *res.Reward, "task %d: %v\n%s", index, res.Metadata["failure"], arguments)
}

// audit submits each task's own solution, and an empty answer to every so many.
func (d dataset) audit(t *testing.T, every int) {
	for i := range d.Len {
		reference, empty := codegen.Kind.Spec().Tasks.Audit(d.Task(i))
		d.assertEarns(t, 1, i, reference[0].Arguments)
		if i%every == 0 {
			d.assertEarns(t, 0, i, empty[0].Arguments)
		}
	}
}

func TestHumanEval(t *testing.T) {
	d := openDataset(t, "humaneval/HumanEval.jsonl.gz")
	require.Equal(t, 164, d.Len)
	d.audit(t, 1)
	for i, row := range readRows[task](t, d.path) {
		fence := []string{"", "```python\n"}[i%2]
		d.assertEarns(t, 1, i, object{"code": "Here it is:\n" + fence + row.Prompt + row.Solution + "\n```\nThat's all."})
	}
}

func TestMBPP(t *testing.T) {
	d := openDataset(t, "mbpp/mbpp.jsonl")
	require.GreaterOrEqual(t, d.Len, 500)
	d.audit(t, 5)
	assert.True(t, strings.HasSuffix(d.Task(0).Prompt, "\n\nDefine `min_cost(cost, m, n)` in Python."), d.Task(0).Prompt)
}

// callInPlainPython exits with status 0 if the solution on its input returns what the tests there expect.
const callInPlainPython = `import json, sys
code, tests = json.load(sys.stdin)
tests, names = json.loads(tests), {}
exec("from typing import *\n" + code, names)
name = tests["fn_name"]
f = getattr(names["Solution"](), name) if "Solution" in names else names[name]
for arguments, want in zip(tests["inputs"], tests["outputs"]):
    got = f(*arguments)
    assert want in (got, [got])`

func TestAPPSAgreesWithPlainPython(t *testing.T) {
	d := openDataset(t, "apps/sample.jsonl")
	rewards := map[float64]int{}
	for i, row := range readRows[struct {
		Solutions   string
		InputOutput string `json:"input_output"`
	}](t, d.path) {
		var solutions []string
		var tests struct {
			Inputs, Outputs []any
			Function        string `json:"fn_name"`
		}
		require.NoError(t, json.Unmarshal([]byte(row.Solutions), &solutions))
		require.NoError(t, json.Unmarshal([]byte(row.InputOutput), &tests))
		passes := func(code string) bool {
			if tests.Function != "" {
				both, _ := json.Marshal([]string{code, row.InputOutput})
				_, ok := plainPython(d.python, callInPlainPython, string(both))
				return ok
			}
			return slices.EqualFunc(tests.Inputs, tests.Outputs, func(input, want any) bool {
				got, ok := plainPython(d.python, code, input.(string))
				return ok && slices.Equal(strings.Fields(got), strings.Fields(want.(string)))
			})
		}
		for _, code := range append(solutions, "") {
			want := map[bool]float64{true: 1}[passes(code)]
			d.assertEarns(t, want, i, object{"code": code})
			rewards[want]++
		}
	}
	t.Log(rewards)
	assert.Greater(t, rewards[1], rewards[0])
}
