package terminal_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
)

func TestSplitsMayHoldTasksOfTheSameName(t *testing.T) {
	dir := t.TempDir()
	writeTask(t, filepath.Join(dir, "a/task"), files{"tests/test.sh": "echo 0.25 > /logs/verifier/reward.txt"})
	writeTask(t, filepath.Join(dir, "b/task"), files{"tests/test.sh": "echo 0.75 > /logs/verifier/reward.txt"})
	e := envtest.New(t, onHost(t, "test="+dir+"/a", "--tasks", dir+"/b"))
	assert.Equal(t, "train", e.Reset(nil).Metadata["split"])
	assert.Equal(t, 0.75, submit(t, e))
	e.Reset(object{"split": "test"})
	assert.Equal(t, 0.25, submit(t, e))

	_, err := e.TryReset(object{"task": object{"prompt": "Anything.", "name": "task"}})
	assert.ErrorContains(t, err, "pick one with task_index")
}

func TestATaskThatCannotRunIsRefusedOrSkipped(t *testing.T) {
	for config, want := range map[string]string{
		"environment.gpus = 1":                "a GPU",
		"agent.user = 'guest'":                "a user other than root",
		"environment.network_mode = 'public'": "--allow-network",
		"verifier.env.KEY = '${HOME}'":        "--pass-env",
	} {
		dir := t.TempDir()
		writeTask(t, filepath.Join(dir, "bad"), files{"task.toml": config})
		writeTask(t, filepath.Join(dir, "good"), nil)
		_, err := tryOpen(t, "--tasks", dir, "--image", "host")
		assert.ErrorContains(t, err, want)

		kind := onHost(t, dir, "--skip-bad-tasks")
		require.Equal(t, 1, kind.Spec().Tasks.Splits[0].Len)
		assert.Equal(t, "good", envtest.New(t, kind).Reset(nil).Metadata["task_name"])
	}
	_, err := tryOpen(t, "--tasks", writeTask(t, t.TempDir(), files{"environment/Dockerfile": "FROM scratch"}))
	assert.ErrorContains(t, err, "gymd prepare")
}

func TestOneRootForAllWarnsOfTheDockerfilesThatItReplaces(t *testing.T) {
	dir := t.TempDir()
	writeTask(t, filepath.Join(dir, "plain"), nil)
	writeTask(t, filepath.Join(dir, "unbuilt"), files{"environment/Dockerfile": "FROM scratch"})
	var log strings.Builder
	_, err := openLogged(t, &log, "--tasks", dir, "--image", "host")
	require.NoError(t, err)
	assert.Regexp(t, `replaces the tasks' Dockerfiles.* tasks=1 first=unbuilt`, log.String())
}

func TestARootMayNotHoldTheTasks(t *testing.T) {
	root := t.TempDir()
	writeTask(t, root, files{"bin/sh": ""})
	_, err := tryOpen(t, "--image", root, "--tasks", writeTask(t, filepath.Join(root, "srv/task"), nil))
	assert.ErrorContains(t, err, "could read its tests")
}

func TestARootThatCannotBeUsedStopsTheStart(t *testing.T) {
	_, err := tryOpen(t, "--image", writeTask(t, t.TempDir(), files{"bin/ls": ""}))
	assert.ErrorContains(t, err, "--image: the root has neither /bin/bash nor /bin/sh")
}

func TestEachPhaseHasItsOwnVariables(t *testing.T) {
	t.Setenv("JUDGE_KEY", "a-secret-key")
	t.Setenv("UNASKED", "x")
	e := begin(t, files{
		"task.toml":     "environment.env.BOTH = 'b'\nverifier.env.KEY = '${JUDGE_KEY}'",
		"tests/test.sh": `echo "$BOTH,$KEY,${#KEY},$POLICY"; ` + paysForDone,
	}, "--pass-env", "JUDGE_KEY")
	assert.Equal(t, "b,,,\n", bash(t, e, `export POLICY=p; echo "$BOTH,$KEY,$JUDGE_KEY,$UNASKED"`))
	assert.Equal(t, "b,[hidden],12,\n", e.Call("submit", nil).Metadata["test_output"])
}
