package envfile_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

type files map[string]string

var quiz = files{
	"tasks.jsonl":   `{"question":"Capital of Peru?","answer":"Lima","country":"PE"}`,
	"sums.csv":      "question,answer\n9*2?,18\n",
	"prompts.jsonl": `{"prompt":"Say something."}`,
}

// write makes a folder with env.yaml and the others, and returns the path of env.yaml.
func write(t *testing.T, yaml string, others ...files) string {
	dir := t.TempDir()
	for _, set := range append(others, quiz, files{"env.yaml": yaml}) {
		for name, text := range set {
			path := filepath.Join(dir, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return filepath.Join(dir, "env.yaml")
}

func loadPath(t *testing.T, path string, opts envfile.Options) *envfile.Env {
	t.Helper()
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	env, err := envfile.Load(t.Context(), path, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Close()) })
	return env
}

func load(t *testing.T, yaml string, others ...files) *envcore.Kind {
	t.Helper()
	return loadPath(t, write(t, yaml, others...), envfile.Options{}).Kind
}

func refusal(t *testing.T, yaml string) string {
	t.Helper()
	env, err := envfile.Load(t.Context(), write(t, yaml), envfile.Options{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		assert.NoError(t, env.Close())
		t.Fatalf("this was accepted:\n%s", yaml)
	}
	return err.Error()
}

type session = *envtest.Env[map[string]any]

func start(t *testing.T, kind *envcore.Kind, opts ...envtest.Option) session {
	env := envtest.New(t, kind, opts...)
	env.Reset(nil)
	return env
}

func answer(value any) map[string]any { return map[string]any{"answer": value} }

// score submits an answer in a new episode.
func score(t *testing.T, kind *envcore.Kind, value any) float64 {
	t.Helper()
	res := start(t, kind).Call("submit", answer(value))
	require.True(t, res.Done)
	require.NotNil(t, res.Reward)
	return *res.Reward
}

// faultOf submits an answer in a new episode, which must not be scored.
func faultOf(t *testing.T, kind *envcore.Kind, value any) *envcore.Error {
	t.Helper()
	_, err := start(t, kind).TryCall("submit", answer(value))
	var fault *envcore.Error
	require.ErrorAs(t, err, &fault)
	require.True(t, fault.Fault)
	return fault
}

func toolNames(env session) (names []string) {
	for _, tool := range env.ListTools() {
		names = append(names, tool.Name)
	}
	return names
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
