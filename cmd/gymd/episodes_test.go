package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore"
)

func TestEpisodesAreGroupedSortedAndPickedByTheirEndings(t *testing.T) {
	inFolder(t, nil)
	easy, hard := envcore.Task{Prompt: "1+1?", Answer: "2"}, envcore.Task{Prompt: "2+2?", Answer: "4"}
	record(t, easy, hard, easy, hard)
	for _, c := range [][2]string{
		{"tasks --sort mean", `(?s)2 +math +2 +0 .*all_fail +train\[1\] 2\+2\?\n1 +math +2 +1 .*all_pass`},
		{"tasks --mark all_pass", `TASK\n1 .*\ngroups 2: mixed 0, all_pass 1, all_fail 1,`},
		{"tasks --last 1", `TASK\n4 +math +1 .*\ngroups 1:`},
		{"list --sort -reward", `\n1 .*\n3 .*\n2 .*\n4 .*\n$`},
		{"export --end-reason-contains SUB --max-reward 0", `^{"id":2,.*\n{"id":4,.*\n$`},
		{"prune --end-reason sub", `deleted: episodes 0,`},
		{"prune --end-reason submitted --min-reward 1", `deleted: episodes 2,`},
	} {
		status, stdout, _ := gymd(t, "episodes "+c[0]+" --store episodes.db")
		assert.Zero(t, status, c[0])
		assert.Regexp(t, c[1], stdout, c[0])
	}
	for line, want := range map[string]string{
		"prune --env math --end-reason=": "it is empty", "prune --env math --end-reason-contains=": "it is empty",
		"list --sort mean": "use one of id, -id, reward", "tasks --last 0": "above 0", "tasks --min-reward 1": "unknown flag",
	} {
		status, _, stderr := gymd(t, "episodes "+line+" --store episodes.db")
		assert.NotZero(t, status, line)
		assert.Contains(t, stderr, want)
	}
}
