package interop_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

const (
	scriptPath = "testdata/script.txt"
	manualPath = "../../../docs/openenv.md"
)

func TestRepliesAgreeExceptWhereTheScriptSays(t *testing.T) {
	peer.Python(t)
	script := readScript(t, scriptPath)
	unseen, played := script.anywhere, 0
	for _, scene := range script.scenes {
		t.Run(strings.Join(scene.flags, " "), func(t *testing.T) {
			openenv := newCaller(t, startOpenEnv(t, scene.flags...))
			gymd := newCaller(t, peer.Gymd(t, append([]string{"echo", "connect4"}, scene.flags...)...))
			for _, e := range scene.exchanges {
				found := compareReplies(openenv.play(e), gymd.play(e))
				for _, missing := range notFound(e.expected, found) {
					t.Errorf("%s:%d: no longer differs: %s | %s", scriptPath, e.line, missing.topic, missing)
				}
				for _, extra := range unexplained(slices.Concat(e.expected, script.anywhere), found) {
					t.Errorf("%s:%d: unlisted difference: %s", scriptPath, e.line, extra)
				}
				unseen = notFound(unseen, found)
			}
			played++
		})
	}
	if played == len(script.scenes) { // -run may have left some out
		assert.Empty(t, unseen, "these no longer differ anywhere")
	}
}

func TestTheManualListsTheDifferencesOfTheScript(t *testing.T) {
	script := readScript(t, scriptPath)
	expected := script.anywhere
	for _, scene := range script.scenes {
		for _, e := range scene.exchanges {
			expected = append(expected, e.expected...)
		}
	}
	topics := map[string]bool{}
	for _, e := range expected {
		topics[e.topic] = true
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(topics)), manualTopics(t), "A is %s, B is %s", scriptPath, manualPath)
}

// manualTopics returns the first cell of each row in the manual's section on replies.
func manualTopics(t *testing.T) []string {
	page, err := os.ReadFile(manualPath)
	require.NoError(t, err)
	_, section, found := strings.Cut(string(page), "\n## Differences in replies\n")
	require.True(t, found, "%s has lost its heading", manualPath)
	section, _, _ = strings.Cut(section, "\n## ")
	var topics []string
	for line := range strings.Lines(section) {
		row, isRow := strings.CutPrefix(line, "| ")
		if topic, _, _ := strings.Cut(row, " |"); isRow && topic != "Topic" && topic != "---" {
			topics = append(topics, topic)
		}
	}
	return topics
}

func notFound(expected []expectation, found []difference) []expectation {
	return slices.DeleteFunc(slices.Clone(expected), func(e expectation) bool {
		return slices.ContainsFunc(found, e.covers)
	})
}

func unexplained(expected []expectation, found []difference) []difference {
	return slices.DeleteFunc(slices.Clone(found), func(d difference) bool {
		return slices.ContainsFunc(expected, func(e expectation) bool { return e.covers(d) })
	})
}
