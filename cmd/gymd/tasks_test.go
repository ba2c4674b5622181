package main

import (
	"encoding/json"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/internal/store"
)

// gymd runs a command line, and returns its exit status, its output and its errors.
func gymd(t *testing.T, line string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	root := rootCommand()
	root.SetArgs(strings.Fields(line))
	root.SetOut(&out)
	root.SetErr(&errs)
	if cmd, err := root.ExecuteContextC(t.Context()); err != nil {
		status = exitStatus(cmd, err)
	}
	t.Logf("gymd %s\n%s%s", line, &errs, &out)
	return status, out.String(), errs.String()
}

// inFolder moves the test to a folder with these files and those of testdata.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	t.Chdir(dir)
	for name, text := range files {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestCommandsShareTheTaskFlags(t *testing.T) {
	var shared pflag.FlagSet
	new(taskfile.Flags).Register(&shared, envs.All()...)
	for _, name := range []string{"serve", "eval", "check", "replay"} {
		cmd, _, err := rootCommand().Find([]string{name})
		require.NoError(t, err)
		shared.VisitAll(func(flag *pflag.Flag) { assert.NotNil(t, cmd.Flags().Lookup(flag.Name), "%s --%s", name, flag.Name) })
	}
}

func TestAFlagThatWouldBeIgnoredIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"eval http://127.0.0.1:1 --policy random --answer-column a": "give --answer-column to gymd serve",
		"check http://127.0.0.1:1 --tasks a.csv":                    "give --tasks to gymd serve",
		"eval math --policy random --answer-column a":               "--tasks",
		"check http://127.0.0.1:1 --python python3":                 "give --python to gymd serve",
		"check math --answer-column a":                              "--tasks",
		"check catch --tasks a.csv":                                 "catch takes no tasks",
		"check catch --pass-threshold 1":                            "for the audit",
	} {
		status, _, stderr := gymd(t, line)
		assert.NotZero(t, status, line)
		assert.Contains(t, stderr, want, line)
	}
}

func TestEvalResumesOnlyWithTheSameTasks(t *testing.T) {
	inFolder(t, map[string]string{"sums.csv": "question,old,new,copy\n1+1?,3,2,2\n"})
	const line = "eval math --policy random --tasks sums.csv --out results.jsonl --json --answer-column "
	status, _, _ := gymd(t, line+"new")
	require.Zero(t, status)
	status, stdout, _ := gymd(t, line+"copy")
	assert.Zero(t, status)
	assert.Contains(t, stdout, `"resumed":1`)
	status, _, stderr := gymd(t, line+"old")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "the task flags read them differently")
}

func TestEvalResumesAReleasedResultsFile(t *testing.T) {
	inFolder(t, nil)
	status, stdout, _ := gymd(t, "eval capitals.yaml --policy random --max-rounds 1 --out results-v1.jsonl --json")
	assert.Zero(t, status)
	assert.Contains(t, stdout, `"resumed":2`)
}

// record stores an episode of math for each task, in which the policy answers 2.
func record(t *testing.T, tasks ...envcore.Task) {
	t.Helper()
	kind, err := math.Kind.WithSplits(envcore.SplitOf("train", tasks))
	require.NoError(t, err)
	db, err := store.Open("episodes.db")
	require.NoError(t, err)
	recorder := db.NewSession(store.SessionInfo{ID: "s", Env: kind.Name(), Version: kind.Spec().Version, Mode: envcore.Simulation.String()})
	s := engine.NewSession(kind, engine.Options{Recorder: recorder, Logger: slog.New(slog.DiscardHandler)})
	for i := range tasks {
		options, _ := json.Marshal(map[string]int{"task_index": i})
		_, err = s.Do(t.Context(), engine.Request{Op: engine.OpReset, Data: options})
		require.NoError(t, err)
		_, err = s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: []byte(`{"tool_name":"submit","arguments":{"answer":2}}`)})
		require.NoError(t, err)
	}
	require.NoError(t, s.Close())
	require.NoError(t, db.Close())
}

func TestReplayTakesCorrectedTasksByTheirPrompts(t *testing.T) {
	inFolder(t, map[string]string{
		"fixed.csv": "question,gold\n4/2?,2\n1+1?,2\ntwice?,5\ntwice?,6\n",
		"other.csv": "question,answer\n7+7?,14\n",
	})
	record(t, envcore.Task{Prompt: "1+1?", Answer: "3"}, envcore.Task{Prompt: "4/2?", Answer: "2"},
		envcore.Task{Prompt: "gone?", Answer: "2"}, envcore.Task{Prompt: "twice?", Answer: "2"})

	status, stdout, _ := gymd(t, "replay --store episodes.db")
	assert.Zero(t, status)
	assert.Contains(t, stdout, "4 the same")

	status, stdout, _ = gymd(t, "replay --store episodes.db --tasks fixed.csv --answer-column gold")
	assert.Equal(t, 1, status)
	assert.Contains(t, stdout, "episode 1 (math), step 1: the reward was 0 and is now 1\n1 the same, 1 different")
	assert.Contains(t, stdout, "2 whose prompt matches no single task")

	for _, flags := range []string{"--tasks other.csv", "--answer-column gold"} {
		status, _, _ = gymd(t, "replay math --store episodes.db "+flags)
		assert.Equal(t, 2, status, flags)
	}
}

func TestAChatIsExportedWithItsRoles(t *testing.T) {
	inFolder(t, nil)
	record(t, envcore.Task{Prompt: "Be brief.\n\n1+1?", Answer: "2", Messages: []envcore.Message{{Role: "system", Content: "Be brief."}, {Role: "user", Content: "1+1?"}}})
	_, stdout, _ := gymd(t, "episodes export --store episodes.db --format chat")
	assert.Contains(t, stdout, `"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"1+1?"},{"role":"assistant"`)
}
