package eval

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
)

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestAFileThatIsCutAnywhereResumesToTheSameResults(t *testing.T) {
	target, o := local(quiz(t, 3, 0)), options(t, 3, 1)
	o.Concurrency = 1
	mustRun(t, target, o)
	whole := readFile(t, o.Path)
	cuts, at := []int{0, 5}, 0
	for line := range strings.Lines(whole) {
		at += len(line)
		cuts = append(cuts, at-len(line)/2, at-1, at)
	}
	for _, cut := range cuts {
		require.NoError(t, os.WriteFile(o.Path, []byte(whole[:cut]), 0o600))
		assert.Equal(t, max(strings.Count(whole[:cut], "\n")-1, 0), mustRun(t, target, o).Episodes.Resumed)
		require.Equal(t, whole, readFile(t, o.Path), cut)
	}
}

func TestAFileWithOtherSettingsIsRefusedAndKept(t *testing.T) {
	first := options(t, 3, 1)
	mustRun(t, local(quiz(t, 3, 0)), first)
	before := readFile(t, first.Path)
	for want, change := range map[string]func(*Options, *Target){
		"k was 1 and is 2":    func(o *Options, _ *Target) { o.Samples = 2 },
		"seed was 0 and is 1": func(o *Options, _ *Target) { o.Seed = 1 },
		"max_rounds was":      func(o *Options, _ *Target) { o.Limits.Rounds++ },
		"model was unset":     func(o *Options, _ *Target) { o.script(t, agent.Chat, say) },
		"definition_digest":   func(_ *Options, target *Target) { target.Source = []byte("reward: other") },
		"tasks_digest":        func(_ *Options, target *Target) { *target = *local(quiz(t, 3, 1)) },
	} {
		o, target := first, local(quiz(t, 3, 0))
		change(&o, target)
		_, err := Run(t.Context(), target, o)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, before, readFile(t, first.Path))
	}

	first.Concurrency, first.PassThreshold = 1, 0
	r := mustRun(t, local(quiz(t, 3, 0)), first)
	assert.Equal(t, 3, r.Episodes.Resumed)
	assert.Equal(t, 1.0, r.Pass[0].Mean)
}

func TestAnyOtherFileIsRefusedAndKept(t *testing.T) {
	target, o := local(quiz(t, 3, 0)), options(t, 3, 1)
	mustRun(t, target, o)
	whole := readFile(t, o.Path)
	lines := slices.Collect(strings.Lines(whole))
	for content, want := range map[string]string{
		"my notes, with no line break":                          "not a results file",
		`{"question":"2+2?","answer":4}` + "\n":                 "not a results file",
		strings.Replace(whole, `"version":1`, `"version":2`, 1): "format version 2",
		lines[0] + lines[1][:20] + "\n" + lines[2]:              "line 2 is damaged",
		lines[0] + "{}\n":                                       "a score or a fault",
		lines[0] + `{"task":3,"score":{}}` + "\n":               "no such task",
		whole + lines[1]:                                        "scored before",
	} {
		require.NoError(t, os.WriteFile(o.Path, []byte(content), 0o600))
		_, err := Run(t.Context(), target, o)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, content, readFile(t, o.Path))
	}
}

func TestTwoRunsCantShareAFile(t *testing.T) {
	target, o := local(quiz(t, 1, 0)), options(t, 1, 1)
	second := o
	var err error
	o.Progress = func(_, _, _ int) { _, err = Run(t.Context(), target, second) }
	mustRun(t, target, o)
	assert.ErrorContains(t, err, "another run is writing it")
}

// The file is as the first release wrote it, and must stay readable.
const versionOne = `{"format":"gymd-eval","version":1,"gymd":"any","settings":{"k":2}}
{"task":0,"sample":0,"seed":1,"fault":{"source":"model","message":"down"},"text":"","stop_reason":"error","tool_calls":0,"usage":{"input_tokens":7},"trace":[]}
{"task":0,"sample":0,"seed":1,"task_index":4,"score":{"reward":0.5,"rewarded":true,"reward_parts":{"a":2},"ended_by":"policy","end_reason":"answered","steps":1},"usage":{"input_tokens":9}}
`

func TestVersionOneIsRead(t *testing.T) {
	settings := Settings{Tasks: 1, Samples: 2}
	tally := newTally(settings)
	_, err := tally.read(strings.NewReader(versionOne), []byte(`{"k":2}`))
	require.NoError(t, err)
	r := summarize(settings, tally, 1)
	assert.Equal(t, Counts{Planned: 2, Scored: 1, NotRun: 1, Retried: 1}, r.Episodes)
	assert.Equal(t, []End{{byPolicy, "answered", 1, 0.5}}, r.Ends)
	assert.Equal(t, map[string]float64{"a": 2}, r.Parts)
	assert.Equal(t, []int64{9, 7}, []int64{r.Tokens.Input, r.WastedTokens.Input})
}

func FuzzResults(f *testing.F) {
	f.Add([]byte(versionOne))
	f.Fuzz(func(t *testing.T, data []byte) {
		settings := Settings{Tasks: 2, Samples: 2}
		tally := newTally(settings)
		if whole, err := tally.read(bytes.NewReader(data), []byte(`{"k":2}`)); err == nil {
			require.Equal(t, int64(bytes.LastIndexByte(data, '\n')+1), whole)
			require.NotContains(t, summarize(settings, tally, 1).String(), "\x1b")
		}
	})
}
