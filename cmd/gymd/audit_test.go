package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// audited runs gymd check --json, and returns the statuses of the audit's checks too.
func audited(t *testing.T, args string) (status int, report checkReport, checks []string) {
	t.Helper()
	status, stdout, _ := gymd(t, "check --json "+args)
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	assert.Equal(t, status == 0, report.Passed)
	for _, v := range report.Checks[9:] {
		checks = append(checks, v.Check+" "+v.Status)
	}
	return status, report, checks
}

func TestAFileIsAuditedWithItsOwnTasksOrOthers(t *testing.T) {
	inFolder(t, map[string]string{
		"test.csv":   "question,answer\nCapital of  Peru?,Cusco\n",
		"gated.yaml": "name: gated\ntasks: capitals.csv\nreward: {sequence: [{match: regex, pattern: '^.{0,5}$'}, {match: exact}]}\n",
	})
	status, report, checks := audited(t, "capitals.yaml --audit")
	assert.Zero(t, status)
	assert.Equal(t, []string{"references passed", "empty-answer passed", "duplicates passed"}, checks)
	assert.Equal(t, 3, report.Audit.Graded)

	status, report, checks = audited(t, "gated.yaml --tasks capitals.csv --tasks test=test.csv")
	assert.Equal(t, 1, status)
	assert.Equal(t, []string{"references failed", "empty-answer passed", "duplicates failed"}, checks)
	require.Len(t, report.Audit.FailedReferences, 1)
	assert.Equal(t, "Nairobi", report.Audit.FailedReferences[0].Answer)
	assert.JSONEq(t, `{"seed":0,"split":"train","task_index":2}`, string(report.Findings[0].Requests[0].Data))

	status, stdout, _ := gymd(t, "check gated.yaml --tasks capitals.csv --tasks test=test.csv")
	assert.Equal(t, 1, status)
	assert.Contains(t, stdout, "train[0], as the model sees it\n       user | Capital of France?\n")
	assert.Contains(t, stdout, "train[2] earns 0: Capital of Kenya?\n")
	assert.Contains(t, stdout, "train[1] = test[0], across splits, with different answers: Capital of Peru?\n")

	status, stdout, stderr := gymd(t, "check gated.yaml")
	assert.Zero(t, status)
	assert.NotContains(t, stdout, "references")
	assert.Contains(t, stderr, "add --audit")

	for _, target := range []string{"catch", "http://127.0.0.1:1"} {
		status, _, stderr = gymd(t, "check --audit "+target)
		assert.Equal(t, 2, status)
		assert.Contains(t, stderr, "--audit: ")
	}
}

func TestARepeatWithinASplitIsListedAndPasses(t *testing.T) {
	inFolder(t, map[string]string{"twice.csv": "question,answer\nCapital of Peru?,Lima\nCapital of Peru?,Cusco\n"})
	status, stdout, _ := gymd(t, "check capitals.yaml --tasks twice.csv")
	assert.Zero(t, status)
	assert.Contains(t, stdout, "within one split\n  train[0] = train[1], with different answers: Capital of Peru?\n")
	assert.Contains(t, stdout, "duplicates   passed   0 across splits and 1 within one")
}

func TestTheAuditShowsAChatWithItsRoles(t *testing.T) {
	inFolder(t, map[string]string{
		"chat.jsonl": `{"prompt":[{"role":"system","content":"Box it."},{"role":"user","content":"1+1?"}],"reward_model":{"ground_truth":"2"}}`,
	})
	status, stdout, _ := gymd(t, "check math --tasks chat.jsonl")
	assert.Zero(t, status)
	assert.Contains(t, stdout, "     system | Box it.\n       user | 1+1?\n  hidden answer: 2\n")
	assert.Contains(t, stdout, "references   passed   1 of 1 pass; each earns 1\n")
}

func TestARewardThatNeedsMoreThanAnAnswerIsSaidSo(t *testing.T) {
	inFolder(t, map[string]string{
		"none.yaml": "name: none\ntasks: capitals.csv\nreward: {called: get_task}\n",
		"more.yaml": "name: more\ntasks: capitals.csv\nreward: {sequence: [{called: get_task}, {match: exact}]}\n",
	})
	for file, why := range map[string]string{"none.yaml": "doesn't say how to hand in", "more.yaml": "whether get_task was called"} {
		for _, flags := range []string{" --audit", " --tasks capitals.csv"} {
			status, report, checks := audited(t, file+flags)
			assert.Equal(t, 2, status)
			assert.Equal(t, "references skipped", checks[0])
			assert.Contains(t, report.Audit.Unaudited, why)
		}
	}
}
