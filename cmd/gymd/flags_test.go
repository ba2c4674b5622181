package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrongCommandLines(t *testing.T) {
	t.Setenv("GYMD_STORE", "")
	for line, want := range map[string]struct {
		text   string
		status int
	}{
		"bench --token=":                      {"--token is empty", 1},
		"check catch --token=":                {"--token is empty", 2},
		"eval catch --policy=random --token=": {"--token is empty", 1},
		"eval catch -token=hunter2":           {"unknown shorthand flag: -t", 1},
		"serve -token=hunter2":                {"unknown shorthand flag: -t", 1},
		"agent hi --step-timeout=0":           {"above zero", 1},
		"mcp ping --timeout=-1s":              {"above zero", 2},
		"replay --code-timeout=0":             {"above zero", 2},
		"replay --step-timeout=2.5":           {"name the store", 2},
		"check guess:Env --python=python3":    {"openenv:MODULE:NAME, gymnasium:ID", 2},
		"check localhost:1 --python=python3":  {"a server has its own tasks", 2},
		"serve flags_test.go":                 {"math --tasks FILE", 1},
		"check .":                             {"terminal --tasks FOLDER", 2},
		"episodes prune --older-than=30":      {"such as 90m", 1},
	} {
		root := rootCommand()
		root.SetArgs(strings.Fields(line))
		root.SetErr(io.Discard)
		cmd, err := root.ExecuteC()
		require.ErrorContains(t, err, want.text, line)
		assert.NotContains(t, err.Error(), "hunter2", line)
		assert.Equal(t, want.status, exitStatus(cmd, err), line)
		assert.Equal(t, 1, exitStatus(cmd, errFindings), line)
	}
}
