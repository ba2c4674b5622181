package interop_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

func loadPasted(t *testing.T, entries string) (*envfile.Env, error) {
	path := filepath.Join(t.TempDir(), "pasted.yaml")
	require.NoError(t, os.WriteFile(path, []byte("name: pasted\n"+entries+"max_steps: 3\n"), 0o600))
	return envfile.Load(t.Context(), path, envfile.Options{Logger: slog.New(slog.DiscardHandler)})
}

// With a variable missing, the file is read to its end and nothing is started.
func TestPastedEntriesLackOnlyTheVariablesThatTheyName(t *testing.T) {
	entries, err := os.ReadFile("../../../cmd/gymd/internal/mcpregistry/testdata/entries.yaml")
	require.NoError(t, err)
	var want []string
	for _, match := range regexp.MustCompile(`# Set (\w+)`).FindAllStringSubmatch(string(entries), -1) {
		t.Setenv(match[1], "")
		want = append(want, "the variable "+match[1]+" is empty")
	}
	require.NotEmpty(t, want)
	_, err = loadPasted(t, string(entries))
	require.Error(t, err)
	assert.ElementsMatch(t, want, strings.Split(regexp.MustCompile(`(?m)^.*pasted.yaml:\d+: `).ReplaceAllString(err.Error(), ""), "\n"))
}

func TestAPastedRemoteIsMounted(t *testing.T) {
	upstream := mcp.NewServer(&mcp.Implementation{Name: "upstream"}, nil)
	upstream.AddTool(&mcp.Tool{Name: "look", InputSchema: object{"type": "object"}}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, nil)
	url := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/acme Bearer hunter2", r.URL.Path+" "+r.Header.Get("Authorization"))
		handler.ServeHTTP(w, r)
	})
	t.Setenv("MCP_TOOL_TENANT", "acme")
	t.Setenv("MCP_TOOL_KEY", "hunter2")

	registry := serveHandler(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"servers": [{"server": {"name": "com.example/tool", "version": "1.0.0", "description": "Costs ${PRICE}: see #1",
			"remotes": [{"type": "streamable-http", "url": "%s/{tenant}", "variables": {"tenant": {"isRequired": true}}, "headers": [
				{"name": "Authorization", "value": "Bearer {key}", "isRequired": true, "isSecret": true},
				{"name": "Content-Type", "value": "application/json"}]}]}}]}`, url)
	})
	env, err := loadPasted(t, gymdMCP(t, "", "search", "tool", "--registry", registry).stdout)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Close()) })
	tools := envtest.New(t, env.Kind).ListTools()
	require.Len(t, tools, 1)
	assert.Equal(t, "tool__look", tools[0].Name)
}
