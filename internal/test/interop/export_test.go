package interop_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/store/episodes"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// loadExports checks that each file loads with every value as it was written. The loader takes
// its types from the first chunk, so small chunks make a small file as hard as a large one.
const loadExports = `
import json, sys
import datasets

def without_nulls(value):
    if isinstance(value, dict):
        return {k: without_nulls(v) for k, v in value.items() if v is not None}
    return [without_nulls(v) for v in value] if isinstance(value, list) else value

for path in sys.argv[1:]:
    with open(path, encoding="utf-8") as file:
        written = [json.loads(line) for line in file]
    for options in ({}, {"chunksize": 64}):
        loaded = datasets.Dataset.from_json(path, **options)
        assert without_nulls(loaded.to_list()) == without_nulls(written), (path, loaded.to_list())
    print(len(loaded), loaded[1]["seed"], list(loaded["total_reward"])[2:])
`

func TestHuggingFaceDatasetsLoadsMixedExports(t *testing.T) {
	python, dir := peer.Python(t), t.TempDir()
	t.Setenv("HF_HOME", dir)
	t.Setenv("HF_HUB_OFFLINE", "1")
	path := filepath.Join(dir, "episodes.db")
	recording, err := store.Open(path)
	require.NoError(t, err)
	defer recording.Close()
	play := func(kind *envcore.Kind, options string, actions ...string) (err error) {
		s := engine.NewSession(kind, engine.Options{Recorder: recording.NewSession(store.SessionInfo{Env: kind.Name()}), Logger: slog.New(slog.DiscardHandler)})
		defer s.Close()
		_, err = s.Do(t.Context(), engine.Request{Op: engine.OpReset, Data: []byte(options)})
		for _, action := range actions {
			require.NoError(t, err)
			_, err = s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: []byte(action)})
		}
		return err
	}
	lab := testenv.New(t).Kind
	require.NoError(t, play(lab, `{"seed":1}`, `{"tool_name":"roll"}`))
	require.NoError(t, play(catch.Kind, `{"seed":18446744073709551615}`, `{"action_id":1}`))
	require.NoError(t, play(math.Kind, `{"task":{"question":"½+½?","answer":"1"}}`, `{"tool_name":"submit","arguments":{"answer":"1"}}`))
	require.NoError(t, play(lab, `{}`, `{"tool_name":"add","arguments":{"n":"two"}}`, `{"tool_name":"add","arguments":{"n":2}}`, `{"tool_name":"finish"}`))
	require.Error(t, play(lab, `{}`, `{"tool_name":"fail","arguments":{"how":"panic"}}`))
	require.Error(t, play(lab, `{"panic":true}`))

	reader, err := store.OpenReader(path)
	require.NoError(t, err)
	defer reader.Close()
	args := []string{"-c", loadExports}
	for _, format := range []episodes.Format{episodes.Raw, episodes.Chat} {
		var out bytes.Buffer
		require.NoError(t, episodes.Export(t.Context(), &out, reader, store.Filter{}, format))
		file := filepath.Join(dir, string(format)+".jsonl")
		require.NoError(t, os.WriteFile(file, out.Bytes(), 0o600))
		args = append(args, file)
	}
	const want = "6 18446744073709551615 [1.0, 2.5, None, None]\n"
	assert.Equal(t, want+want, peer.Run(t, python, args...))
}
