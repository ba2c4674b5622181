package hosted_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/server"
)

func loadTarget(t *testing.T, target, python string) (*envcore.Kind, error) {
	t.Helper()
	host, err := hosted.Start(t.Context(), hosted.Config{
		Target: target, Python: python, Dir: "testdata/loading",
		Env: map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { require.NoError(t, host.Close()) })
	return host.Define(envcore.Spec{})
}

func TestLoadsAFolderAsItIs(t *testing.T) {
	t.Parallel()
	require.True(t, hosted.IsTarget("testdata/loading/tree-space"))
	kind, err := loadTarget(t, "tree-space", peer.Python(t))
	require.NoError(t, err)
	grow := map[string]any{"leaf": map[string]any{"size": 2.0}}

	env := envtest.New(t, kind)
	require.Equal(t, false, env.Reset(nil).Observation["gradio_is_loaded"])
	require.Equal(t, new(1.0), env.Step(grow).Reward, "the action's class was imported twice")

	srv, err := server.New(server.Config{}, kind)
	require.NoError(t, err)
	defer srv.Close()
	web := httptest.NewServer(srv)
	defer web.Close()

	t.Run("schemas", func(t *testing.T) {
		s := kind.Schemas()
		require.Equal(t, []string{"Grow", "Tree", "Seedling", "Age"}, []string{s.Action.Title, s.Observation.Title, s.ResetObservation.Title, s.State.Title})
	})
	t.Run("references resolve in the tools", func(t *testing.T) {
		agent, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: web.URL + "/mcp"}, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
		require.NoError(t, err)
		defer agent.Close()
		listed, err := agent.ListTools(t.Context(), nil)
		require.NoError(t, err)
		act := listed.Tools[slices.IndexFunc(listed.Tools, func(tool *mcp.Tool) bool { return tool.Name == "act" })]
		require.NoError(t, fitsSchema(t, act.InputSchema, `{"leaf":{"size":1},"then":{"leaf":{"size":2}}}`))
		require.Error(t, fitsSchema(t, act.InputSchema, `{"leaf":{"size":1},"then":{"leaf":{"size":"big"}}}`))
		require.NoError(t, fitsSchema(t, act.OutputSchema, `{"observation":{"gradio_is_loaded":false},"done":false}`))
		require.NoError(t, fitsSchema(t, act.OutputSchema, `{"observation":{"leaves":[{"size":1}]},"done":false}`))
		require.Error(t, fitsSchema(t, act.OutputSchema, `{"observation":{"leaves":[{"size":"big"}]},"done":false}`))
	})
	t.Run("metadata", func(t *testing.T) {
		reply := httptest.NewRecorder()
		srv.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/tree/metadata", nil))
		require.JSONEq(t, `{"name":"A tree","description":"It grows.","author":"gymd","version":null,"readme_content":null,"documentation_url":null}`, reply.Body.String())
	})
}

func fitsSchema(t *testing.T, listed any, instance string) error {
	t.Helper()
	text, err := json.Marshal(listed)
	require.NoError(t, err)
	var schema jsonschema.Schema
	var value any
	require.NoError(t, json.Unmarshal(text, &schema))
	require.NoError(t, json.Unmarshal([]byte(instance), &value))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	return resolved.Validate(value)
}

func TestLoadsAFactoryWithNoApp(t *testing.T) {
	t.Parallel()
	kind, err := loadTarget(t, "openenv:doubler:make", peer.Python(t))
	require.NoError(t, err)
	s := kind.Schemas()
	require.Equal(t, []string{"Number", "Doubled", "Count"}, []string{s.Action.Title, s.Observation.Title, s.State.Title})
	env := envtest.New(t, kind)
	env.Reset(nil)
	require.EqualValues(t, 6, env.Step(map[string]any{"n": 3}).Observation["n"])
}

func TestLoadShowsAnImportErrorWithoutMachinery(t *testing.T) {
	t.Parallel()
	python := peer.Python(t)
	_, err := loadTarget(t, "openenv:broken:Env", python)
	require.ErrorContains(t, err, python)
	require.Regexp(t, `:\nTraceback .*\n  File ".*broken.py", line 1, .*\n    import a_missing_library.*\n( +\^+\n)?ModuleNotFoundError: No module named 'a_missing_library'\nInstall .* --python\.$`, err.Error())
}

func TestLoadUsesAFoldersOwnVenv(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "openenv.yaml"), nil, 0o600))
	require.NoError(t, exec.CommandContext(t.Context(), peer.Python(t), "-m", "venv", "--without-pip", filepath.Join(folder, ".venv")).Run())
	_, err := loadTarget(t, folder, "")
	bare := filepath.Join(folder, ".venv/bin/python")
	require.ErrorContains(t, err, "loaded by "+bare)
	require.ErrorContains(t, err, "No module named 'openenv'\nInstall the module")
	_, err = loadTarget(t, "gymnasium:CartPole-v1", bare)
	require.ErrorContains(t, err, "No module named 'gymnasium'\nInstall the module")
}
