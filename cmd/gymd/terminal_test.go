package main

import (
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envs/terminal"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/internal/test/testimage"
	"github.com/gymd-dev/gymd/server"
)

// withTerminalTasks moves the test to a folder whose tasks are a copy of the bundled ones, with some files replaced.
func withTerminalTasks(t *testing.T, files map[string]string) {
	t.Helper()
	testenv.Terminal(t)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir+"/tasks", os.DirFS("../../envs/terminal/tasks")))
	t.Chdir(dir)
	for name, text := range files {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestTerminalTasksAreAudited(t *testing.T) {
	root := testimage.DebianRoot(t)
	withTerminalTasks(t, map[string]string{
		"tasks/fix-config/solution/solve.sh": "echo no luck; exit 3",
		"tasks/remove-copies/tests/test.sh":  "echo 1 > /logs/verifier/reward.txt",
	})
	status, report, checks := audited(t, "terminal --tasks tasks --image "+root)
	assert.Equal(t, 1, status)
	assert.Equal(t, []string{"references failed", "empty-answer failed", "duplicates passed"}, checks)
	assert.Len(t, report.Findings, 2)
	require.Len(t, report.Audit.FailedReferences, 1)
	assert.Subset(t, report.Audit.FailedReferences[0].Metadata, map[string]any{"task_name": "fix-config", "solution_output": "no luck\n[exit code 3]"})
	require.Len(t, report.Audit.PassingEmpties, 1)
	assert.Equal(t, "remove-copies", report.Audit.PassingEmpties[0].Metadata["task_name"])
}

func TestTerminalTasksAreEvaluated(t *testing.T) {
	withTerminalTasks(t, nil)
	const line = "eval terminal --tasks tasks --image host --policy random --out results.jsonl"
	status, _, _ := gymd(t, line)
	assert.Zero(t, status)

	require.NoError(t, os.WriteFile("tasks/fix-config/tests/expected.ini", nil, 0o600))
	status, _, stderr := gymd(t, line)
	assert.NotZero(t, status, "the results are of other tests")
	assert.Contains(t, stderr, "tasks")
}

func TestTerminalEpisodesAreReplayed(t *testing.T) {
	testenv.Terminal(t)
	store := t.TempDir() + "/store.db"
	gym, err := server.New(server.Config{Store: store}, terminal.Kind)
	require.NoError(t, err)
	listener := httptest.NewServer(gym)
	defer listener.Close()
	env, err := client.Dial(t.Context(), listener.URL)
	require.NoError(t, err)
	_, err = env.Reset(t.Context(), map[string]any{"task_index": 1})
	require.NoError(t, err)
	_, err = env.Call(t.Context(), "bash", map[string]any{"command": ": > service.ini; ls"})
	require.NoError(t, err)
	_, err = env.Truncate(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, env.Close())
	require.NoError(t, gym.Close())

	withTerminalTasks(t, map[string]string{"tasks/fix-config/tests/expected.ini": ""})
	status, stdout, _ := gymd(t, "replay --store "+store)
	assert.Zero(t, status)
	assert.Contains(t, stdout, "1 the same")
	status, stdout, _ = gymd(t, "replay terminal --tasks tasks --image host --store "+store)
	assert.Equal(t, 1, status)
	assert.Contains(t, stdout, "the reward was 0 and is now 1")
}

func TestTerminalsFlagsAreRefusedWhereTheyCannotWork(t *testing.T) {
	for line, want := range map[string]string{
		"serve terminal --addr 127.0.0.1:0 --allow-network":                 "--allow-network needs --token",
		"serve terminal --addr 127.0.0.1:0 --allow-network --agent-token a": "--allow-network needs --token",
		"serve echo --addr 127.0.0.1:0 --image host":                        "--image is for the environment terminal",
		"check http://127.0.0.1:1 --image host":                             "give --image to gymd serve",
		"check terminal --tasks tasks --answer-column a":                    "the tasks of terminal are folders",
	} {
		status, _, stderr := gymd(t, line)
		assert.NotZero(t, status, line)
		assert.Contains(t, stderr, want)
	}
}
