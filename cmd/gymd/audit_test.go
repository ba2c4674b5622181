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
	status, report, checks := audited(t, "capitals.yaml")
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

	status, report, _ = audited(t, "gated.yaml --no-audit")
	assert.Zero(t, status)
	assert.Nil(t, report.Audit)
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
		for flags, want := range map[string]int{"": 0, " --tasks capitals.csv": 2} {
			status, report, checks := audited(t, file+flags)
			assert.Equal(t, want, status)
			assert.Equal(t, "references skipped", checks[0])
			assert.Contains(t, report.Audit.Unaudited, why)
		}
	}
}
