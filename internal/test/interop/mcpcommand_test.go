package interop_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

type mcpOutcome struct {
	status         int
	stdout, stderr string
}

// gymdMCP runs gymd mcp with the variable SECRET set to hunter2.
func gymdMCP(t *testing.T, stdin string, args ...string) mcpOutcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), peer.GymdBinary(t), append([]string{"mcp"}, args...)...)
	cmd.Env = append(os.Environ(), "SECRET=hunter2")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, err)
	assert.NotContains(t, stderr.String(), "hunter2")
	return mcpOutcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func serveHandler(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestGymdMCPWorksOnEveryTransport(t *testing.T) {
	url := peer.Gymd(t, "echo", "--agent-token", "hunter2")
	token := []string{"--header", "Authorization: Bearer ${SECRET}"}
	for _, tc := range []struct {
		transport     string
		before, after []string
	}{
		{"streamable-http", []string{url + "/mcp"}, token},
		{"sse", []string{url + "/mcp/sse", "--transport", "sse"}, token},
		{"stdio", nil, []string{"--", peer.GymdBinary(t), "serve", "echo", "--stdio"}},
	} {
		t.Run(tc.transport, func(t *testing.T) {
			run := func(stdin, command string, args ...string) mcpOutcome {
				return gymdMCP(t, stdin, slices.Concat([]string{command}, tc.before, args, tc.after)...)
			}
			ping := run("", "ping")
			assert.Regexp(t, `^0 echo \S+ over `+tc.transport+`, MCP 20\d\d-\d\d-\d\d\nanswered in [\d.]+ ms\n$`, fmt.Sprint(ping.status, " ", ping.stderr, ping.stdout))
			assert.Contains(t, run("", "tools").stdout, "echo_message(message: string)\n    ")
			assert.Equal(t, mcpOutcome{0, `hi\x1b[2J` + "\n", ping.stderr}, run(`{"message":"hi\u001b[2J"}`, "call", "echo_message", "-"))
			assert.Equal(t, 1, run("", "call", "echo_message").status, "it needs a message")

			refused := run("", "call", "missing", "--json")
			assert.Equal(t, 1, refused.status)
			var report struct {
				Transport, Revision string
				Error               struct{ Code int }
			}
			require.NoError(t, json.Unmarshal([]byte(refused.stdout), &report))
			assert.Contains(t, ping.stderr, "over "+report.Transport+", MCP "+report.Revision+"\n")
			assert.Equal(t, -32602, report.Error.Code)
		})
	}
	denied := gymdMCP(t, "", "ping", url+"/mcp")
	assert.Equal(t, 2, denied.status)
	assert.Contains(t, denied.stderr, "401")
}

func TestGymdMCPDetectsSSEAndReadsEveryPage(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "odd\x1b[2J"}, &mcp.ServerOptions{PageSize: 1})
	const schema = `{"type":"object","properties":{"a":{"type":["null","string"]},"b":{}},"required":["b"]}`
	for name, result := range map[string]*mcp.CallToolResult{
		"draw":  {Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")}}},
		"count": {StructuredContent: json.RawMessage(`{"n":9007199254740993}`)},
	} {
		server.AddTool(&mcp.Tool{Name: name, Description: "One.\nTwo\u202e", InputSchema: json.RawMessage(schema)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, nil })
	}
	url := serveHandler(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil).ServeHTTP)

	const rest = "(b, a?: null|string)\n    One.\n    Two\\u202e\n"
	tools := gymdMCP(t, "", "tools", url)
	assert.Equal(t, "count"+rest+"draw"+rest, tools.stdout)
	assert.Contains(t, tools.stderr, `odd\x1b[2J over sse, MCP `)
	assert.Contains(t, gymdMCP(t, "", "tools", url, "--json").stdout, `"One.\nTwo\u202e"`)
	assert.Equal(t, "[image content, which --json shows]\n", gymdMCP(t, "", "call", url, "draw").stdout)
	assert.Equal(t, `{"n":9007199254740993}`+"\n", gymdMCP(t, "", "call", url, "count").stdout)
}

func TestGymdMCPCallsTheMemoryServer(t *testing.T) {
	node, modules := peer.Node(t)
	memory := filepath.Join(t.TempDir(), "memory.jsonl")
	got := gymdMCP(t, "", "call", "create_entities", `{"entities":[{"name":"Vega","entityType":"star","observations":[]}]}`,
		"--env", "MEMORY_FILE_PATH="+memory, "--", node, filepath.Join(modules, "@modelcontextprotocol/server-memory/dist/index.js"))
	require.Zero(t, got.status, got.stderr)
	saved, err := os.ReadFile(memory)
	require.NoError(t, err)
	assert.Contains(t, string(saved), "Vega")
}

func TestGymdMCPExitsWith2IfThereIsNoAnswer(t *testing.T) {
	url := serveHandler(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	for want, args := range map[string][]string{
		"502":                      {"tools", url + "?key=hunter2"},
		"--timeout of 100ms":       {"ping", "--timeout", "100ms", "--", "sleep", "60"},
		"length 7":                 {"ping", "--env", "SECRET", "--", "sh", "-c", "echo length ${#SECRET} $SECRET >&2"},
		"a command after --":       {"ping", "--"},
		"give one URL":             {"ping", url, "--", "true"},
		"give the tool's name":     {"call", url},
		"not JSON":                 {"call", url, "add", "{"},
		"must be a JSON object":    {"call", url, "add", "[]"},
		"'Name: value'":            {"ping", url, "--header", "Bearer hunter2"},
		"needs ${NO_SUCH_SECRET}":  {"ping", url, "--header", "Key: ${NO_SUCH_SECRET}"},
		"a variable that is set":   {"ping", "--env", "NO_SUCH_SECRET", "--", "true"},
		"for a URL, not a command": {"ping", "--header", "Key: 1", "--", "true"},
		"above zero":               {"ping", url, "--timeout", "0"},
		"502 Bad Gateway":          {"search", "tool", "--registry", url},
		"unknown command":          {"list"},
	} {
		got := gymdMCP(t, "", args...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}

func TestGymdMCPSearchKeepsItsNotesOutOfTheEntries(t *testing.T) {
	listings, err := os.ReadFile("../../../cmd/gymd/internal/mcpregistry/testdata/servers.json")
	require.NoError(t, err)
	url := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"servers":%s}`, map[bool][]byte{true: listings, false: []byte("[]")}[r.FormValue("search") == "example"])
	})
	found := gymdMCP(t, "", "search", "example", "--limit", "1", "--registry", url)
	assert.Zero(t, found.status)
	assert.Regexp(t, `^mcp_servers:\n(  .*\n)+$`, found.stdout)
	assert.Contains(t, found.stderr, "there are more")
	assert.Equal(t, mcpOutcome{1, "", "no server's name contains \"nothing\"\n"}, gymdMCP(t, "", "search", "nothing", "--registry", url))
}
