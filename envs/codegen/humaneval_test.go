package codegen_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/sandbox"
)

func humanEval(t *testing.T) []task {
	dir := os.Getenv("GYMD_DATASETS")
	const missing = "set GYMD_DATASETS to a folder that holds humaneval/HumanEval.jsonl.gz"
	if dir == "" && os.Getenv("GYMD_REQUIRE_PEERS") == "1" {
		t.Fatal(missing)
	} else if dir == "" {
		t.Skip(missing)
	}
	file, err := os.Open(filepath.Join(dir, "humaneval", "HumanEval.jsonl.gz"))
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	rows, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	return parseTasks(t, rows)
}

func TestHumanEval(t *testing.T) {
	tasks := humanEval(t)
	require.Len(t, tasks, 164)
	env := start(t, sandbox.Config{})
	for _, row := range tasks {
		assertEarns(t, 1, env, row, row.Solution)
		assertEarns(t, 1, env, row, "Here it is:\n```python\n"+row.Prompt+row.Solution+"\n```")
		assertEarns(t, 0, env, row, "")
	}
}
