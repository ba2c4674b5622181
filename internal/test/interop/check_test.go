package interop_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// gymdCheck runs gymd check --json, and returns its exit status and any report.
func gymdCheck(t *testing.T, args ...string) (int, *check.Report) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), peer.GymdBinary(t), append([]string{"check", "--json"}, args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the status says it
	report := new(check.Report)
	if stdout.Len() > 0 {
		require.NoError(t, json.Unmarshal(stdout.Bytes(), report))
	}
	t.Log(report, &stderr)
	return cmd.ProcessState.ExitCode(), report
}

func checksNotPassed(report *check.Report) map[string]string {
	statuses := map[string]string{}
	for _, verdict := range report.Checks {
		if verdict.Status != check.Passed {
			statuses[verdict.Check] = verdict.Status
		}
	}
	return statuses
}

func TestCheckWorksAgainstOpenEnv(t *testing.T) {
	url := startOpenEnv(t)

	status, report := gymdCheck(t, url)
	assert.Equal(t, 0, status)
	assert.Equal(t, map[string]string{"rewards": check.Skipped, "after-done": check.Skipped}, checksNotPassed(report))

	// OpenEnv passes on a step after the end, so this game charges for an illegal move twice.
	status, report = gymdCheck(t, url+"/connect4")
	assert.Equal(t, 1, status)
	assert.Equal(t, map[string]string{"after-done": check.Failed, "names": check.Skipped}, checksNotPassed(report))
	require.Len(t, report.Findings, 1)
	assert.Equal(t, "a step after done was paid -1", report.Findings[0].Message)
}

func TestCheckSkipsIsolationOnAnOpenEnvWithOneSession(t *testing.T) {
	status, report := gymdCheck(t, startOpenEnv(t, "--max-sessions", "1"))
	assert.Equal(t, 0, status)
	assert.Equal(t, map[string]string{"isolation": check.Skipped, "rewards": check.Skipped, "after-done": check.Skipped}, checksNotPassed(report))
}

func TestCheckExitsWith2IfItCouldNotRun(t *testing.T) {
	const token = "a-token-for-trainers"
	url := peer.Gymd(t, "catch", "--token", token)
	for _, args := range [][]string{{}, {"nothing"}, {"catch", "--example", "{"}, {"connect4", "--reset", `{"opponent":"nobody"}`}, {url, "--token", "wrong"}} {
		status, _ := gymdCheck(t, args...)
		assert.Equal(t, 2, status, args)
	}
	t.Setenv("GYMD_TOKEN", token)
	status, report := gymdCheck(t, url, "--seed", "7")
	assert.Equal(t, 0, status)
	assert.Equal(t, uint64(7), report.Seed)
}
