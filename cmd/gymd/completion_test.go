package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompletions(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("mine", 0o777))
	for _, file := range []string{"cafe.yaml", "cafe.txt", "mine/notes.yml"} {
		require.NoError(t, os.WriteFile(file, nil, 0o666))
	}

	// The last word of a reply tells the shell to add files (:0), nothing (:4),
	// files with these extensions (:8) or folders (:16).
	for typed, want := range map[string]string{
		"serve ca":                  "catch cafe.yaml :4",
		"serve catch ca":            "cafe.yaml :4",
		"serve mi":                  "yaml yml :8",
		"serve mine/":               "mine/notes.yml :4",
		"check conn":                "connect4 :4",
		"check catch ":              ":4",
		"serve --mode ":             "simulation production :4",
		"serve --sandbox ":          "namespaces landlock none :4",
		"serve --tasks ":            ":0",
		"serve --store ":            ":0",
		"serve --max-steps ":        ":4",
		"episodes export --format ": "raw chat :4",
		"episodes list --status ":   "finished unfinished fault :4",
		"new x --source ":           ":16",
		"episodes ex":               "export :4",
	} {
		var reply strings.Builder
		root := rootCommand()
		root.SetOut(&reply)
		root.SetErr(io.Discard)
		root.SetArgs(append([]string{"__completeNoDesc"}, strings.Split(typed, " ")...))
		require.NoError(t, root.Execute())
		assert.Equal(t, strings.Fields(want), strings.Fields(reply.String()), "gymd %s<Tab>", typed)
	}
}
