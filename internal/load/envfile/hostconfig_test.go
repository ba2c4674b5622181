package envfile_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/server"
)

func counterEntry(t *testing.T) string {
	self, err := os.Executable()
	require.NoError(t, err)
	return fmt.Sprintf(`{"command": [%q], "env": {"BE_A_SERVER": "1"}}`, self)
}

func saved(t *testing.T, name, text string) string {
	return filepath.Join(filepath.Dir(write(t, "", files{name: text})), name)
}

func TestAnMCPServersFileIsAnEnvironment(t *testing.T) {
	block := `{"mcpServers": {"My Counter": ` + counterEntry(t) + `}}`
	for name, want := range map[string]string{"mcp.json": "mcp-servers", ".mcp.json": "mcp-servers", "my tools.JSON": "my_tools", "pasted.yaml": "pasted"} {
		kind := loadPath(t, saved(t, name, block), envfile.Options{}).Kind
		assert.Equal(t, want, kind.Name())
		assert.Contains(t, toolNames(start(t, kind)), "My_Counter__add")
		s, err := server.New(server.Config{}, kind)
		require.NoError(t, err)
		require.NoError(t, s.Close())
	}
	assert.Equal(t, 1.0, score(t, load(t, "mcpServers: {c: "+counterEntry(t)+"}\ntasks: tasks.jsonl\nreward: {match: exact}"), "Lima"))
}

func TestEachHostsWayToNameAServer(t *testing.T) {
	t.Setenv("API_KEY", "k")
	t.Setenv("UNSET", "")
	command := mount.Server{Label: "a", Command: []string{"npx", "-y", "tool"}, Env: map[string]string{}}
	remote := mount.Server{Label: "a", URL: "https://example.com/mcp", Headers: http.Header{"Authorization": {"Bearer k"}}}
	const entry, bearer = `{"command": "npx", "args": ["-y", "tool"]`, `"headers": {"Authorization": "Bearer `
	for text, want := range map[string]mount.Server{
		`{"globalShortcut": "", "env": {}, "mcpServers": {"a": ` + entry + `, "timeout": 60, "autoApprove": [], "new": 1}}}`: command,
		"\ufeff{\r\n\t// mine\r\n\t\"servers\": {\"a\": " + entry + `, "type": "stdio",}}, "inputs": []} // end`:             command,
		`{"mcp": {"servers": {"a": ` + entry + `, "env": null, "tools": ["*"]}}}}`:                                           command,
		`{"a": ` + entry + `}, "b": {"url": "${NOT_SET}", "disabled": true}}`:                                                command,
		`{"mcpServers": {"a": {"command": "npx -y tool", "headers": {}}}}`:                                                   command,
		`{"mcpServers": {"a": {"command": "${UNSET:-npx}", "args": ["-y", "t\u006fol"]}}}`:                                   command,
		`{"mcpServers": {"a": {"type": "http", "url": "https:\/\/example.com/mcp", ` + bearer + `${API_KEY}"}}}}`:            remote,
		`{"mcpServers": {"a": {"serverUrl": "https://example.com/mcp", "env": {}, ` + bearer + `${env:API_KEY}"}}}}`:         remote,
		`{"servers": {"a": {"httpUrl": "https://example.com/mcp", ` + bearer + `${input:api-key}"}}}}`:                       remote,
		`{"mcpServers": {"a": {"url": "https://example.com/mcp", "auth": "k"}}}`:                                             remote,
	} {
		servers, err := envfile.Servers(saved(t, "mcp.json", text), "")
		require.NoError(t, err, text)
		require.Len(t, servers, 1)
		servers[0].Dir, servers[0].Secrets = "", nil
		assert.Equal(t, want, servers[0], text)
	}

	path := saved(t, ".vscode/mcp.json", `{"servers": {"a": {"command": "${workspaceFolder}/run", "cwd": "src", "includeTools": ["x"], "disabledTools": ["y"], "reset_tool": "z"}, "b": {"url": "${NOT_SET}"}}}`)
	servers, err := envfile.Servers(path, "a")
	require.NoError(t, err)
	s, workspace := servers[0], filepath.Dir(filepath.Dir(path))
	assert.Equal(t, []any{workspace + "/run", workspace + "/src", []string{"x"}, []string{"y"}, "z"}, []any{s.Command[0], s.Dir, s.AllowedTools.ToolNames, s.HiddenTools, s.ResetTool})
}

func TestAMistakeInAnMCPServersFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                             ":1: the file is empty",
		`[]`:                           ":1: the file names no MCP server",
		`"mcpServers": {}`:             ":1: not valid JSON: put { and } around",
		"{\"a\":\n {\"url\": s3cret}}": ":2: not valid JSON: invalid literal",
		`{"mcpServers": {}}`:           ":1: the file has no enabled server",
		"{\"mcpServers\": {\n\"a\": {\"args\": []}}}":            `:2: the server "a" needs`,
		"{\"a\": {\"url\": \"u\",\n\"resetTool\": \"r\"}}":       ":2: unknown key \"resetTool\" in the server \"a\": write reset_tool",
		"{\"a\": {\"url\": \"u\",\n\"auth\": \"oauth\"}}":        ":2: gymd has no OAuth",
		"{\"a\": {\"command\": \"c\",\n\"args\": \"-y\"}}":       ":2: args must be a list",
		"{\"a\": {\"command\": \"c\", \"args\": [\n\"${NO}\"]}}": ":2: the variable NO is not set",
		`{"mcpServers": {"a": {"url": "u"}}, "rewards": {}}`:     `:1: unknown key "rewards"`,
		`{"tasks": "t.csv", "rewrad": {}}`:                       `:1: unknown key "rewrad"`,
	} {
		_, err := envfile.Servers(saved(t, "mcp.json", text), "")
		if assert.ErrorContains(t, err, "mcp.json"+want) {
			assert.NotContains(t, err.Error(), "s3cret")
		}
	}
}

func TestOneServerCanBeReadThoughTheRewardRestsOnAnother(t *testing.T) {
	servers, err := envfile.Servers(write(t, `
mcpServers:
  notes: {command: notes}
  game: {command: game, controls_episode: true, unprefixed: true}
reward: {match: regex, pattern: won}`), "notes")
	require.NoError(t, err)
	require.Len(t, servers, 1)
	assert.Equal(t, []string{"notes"}, servers[0].Command)
}
