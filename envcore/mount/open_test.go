package mount_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
)

func only(names ...string) *mount.Filter { return &mount.Filter{ToolNames: names} }

func TestOpenNamesWhatIsWrong(t *testing.T) {
	first, _ := overHTTP(t)
	first.Label, first.Unprefixed, first.AllowedTools = "first", true, only("total")
	url, command := first.URL, upstream.Command()
	for _, c := range []struct {
		server            mount.Server
		field, name, text string
	}{
		{mount.Server{Label: "a b", URL: url}, "server_label", "", "letters"},
		{mount.Server{Label: "first", URL: url}, "server_label", "", "another server"},
		{mount.Server{Label: "s"}, "command", "", "either"},
		{mount.Server{Label: "s", Command: upstream.Command("crash")}, "command", "", "exit status 3"},
		{mount.Server{Label: "s", Command: command, Env: map[string]string{"A=B": ""}}, "env", "A=B", "variable"},
		{mount.Server{Label: "s", Command: command, EpisodeFiles: "."}, "episode_files", "", "EPISODE_DIR"},
		{mount.Server{Label: "s", Command: command, ForwardHeaders: []string{"A"}}, "forward_headers", "", "only a URL"},
		{mount.Server{Label: "s", URL: "localhost"}, "server_url", "", "must look like"},
		{mount.Server{Label: "s", URL: url, PoolSize: -1}, "pool_size", "", "from 1"},
		{mount.Server{Label: "s", URL: url, Headers: http.Header{"key": {"a\nb"}}}, "headers", "Key", "line break"},
		{mount.Server{Label: "s", URL: url, ForwardHeaders: []string{"mcp-session-id"}}, "forward_headers", "Mcp-Session-Id", "belongs"},
		{mount.Server{Label: "s", URL: url, ForwardHeaders: []string{"x-session-ID"}}, "forward_headers", "X-Session-Id", "belongs"},
		{mount.Server{Label: "s", URL: url, ForwardHeaders: []string{"HOST"}}, "forward_headers", "Host", "belongs"},
		{mount.Server{Label: "s", URL: url, ForwardHeaders: []string{"A"}, Shared: true}, "shared", "", "can't be shared"},
		{mount.Server{Label: "s", URL: url, AllowedTools: only("ad")}, "allowed_tools", "ad", `it has ["add"`},
		{mount.Server{Label: "s", URL: url, AllowedTools: &mount.Filter{ToolNames: []string{"add"}, ReadOnly: new(true)}}, "allowed_tools", "", "no tool is selected"},
		{mount.Server{Label: "s", URL: url, HiddenTools: []string{"grade"}}, "hidden_tools", "grade", "no tool"},
		{mount.Server{Label: "s", URL: url, RequireApproval: &mount.Approval{Always: only("rm")}}, "require_approval", "rm", "no tool"},
		{mount.Server{Label: "s", URL: url, RequireApproval: &mount.Approval{}}, "require_approval", "add", "nobody to ask"},
		{mount.Server{Label: "s", URL: url, Unprefixed: true, AllowedTools: only("reset")}, "unprefixed", "reset", "reserved"},
		{mount.Server{Label: "s", URL: url, Unprefixed: true, AllowedTools: only("total")}, "unprefixed", "total", `server "first" has`},
		{mount.Server{Label: "code_interpreter", URL: url, AllowedTools: only("add")}, "server_label", "", "a string named code"},
	} {
		_, err := mount.Open(t.Context(), mount.Options{BuiltinLabels: []string{"code_interpreter"}}, first, c.server)
		require.ErrorContains(t, err, c.text)
		e, _ := errors.AsType[*mcpconn.MountError](err)
		require.Equal(t, &mcpconn.MountError{Index: 1, Label: c.server.Label, Field: c.field, Name: c.name, Err: e.Err}, e)
	}
	_, err := mount.Open(t.Context(), mount.Options{BuiltinLabels: []string{"python"}}, first)
	require.ErrorContains(t, err, "code_interpreter, container, browser")
}

func namesOf(env session) (names []string) {
	for _, tool := range env.ListTools() {
		names = append(names, tool.Name)
	}
	return names
}

func TestLabelsTakeOverBuiltInNamesOnlyIfListed(t *testing.T) {
	s, _ := overHTTP(t)
	servers := []mount.Server{
		{Label: "code_interpreter", URL: s.URL, AllowedTools: only("run", "add")},
		{Label: "container", URL: s.URL, AllowedTools: only("echo")},
		{Label: "browser", URL: s.URL, AllowedTools: &mount.Filter{ReadOnly: new(true)}},
	}
	plain := open(t, mount.Options{}, servers...)
	require.Equal(t, []string{"browser__total", "code_interpreter__add", "code_interpreter__run", "container__echo"}, namesOf(envtest.New(t, define(plain, envcore.Spec{}))))

	env := envtest.New(t, define(open(t, mount.Options{BuiltinLabels: []string{"code_interpreter", "container"}}, servers...), envcore.Spec{}))
	require.Equal(t, []string{"browser__total", "code_interpreter__add", "container.echo", "python"}, namesOf(env))
}

func TestAServerBacksThePythonTool(t *testing.T) {
	s, _ := overHTTP(t)
	s.Label, s.AllowedTools = "code_interpreter", only("run")
	m := open(t, mount.Options{BuiltinLabels: []string{s.Label}}, s)
	for _, ownCode := range []bool{true, false} {
		local := envcore.MustDefine(newHost, envcore.Spec{Name: "host", RunsCode: ownCode, Tools: envcore.Tools(envcore.PythonTool())})
		replaced, err := engine.ReplacePython(local, m.Tools()[0])
		require.NoError(t, err)
		backed := replaced
		require.True(t, local.Spec().RunsCode)
		if require.Equal(t, ownCode, backed.Spec().RunsCode); ownCode {
			continue
		}
		env := envtest.New(t, backed)
		require.Equal(t, []string{"python"}, namesOf(env))
		for _, name := range []string{"python", "code_interpreter", "code_interpreter.run"} {
			require.Equal(t, "ran 1+1", value[string](t, env, name, args{"code": "1+1"}))
		}
	}
}

func TestAServerWithNoSessionsIsWarnedOf(t *testing.T) {
	stateful, _ := overHTTP(t)
	stateless := mount.Server{Label: "up", URL: serve(t, mcp.NewStreamableHTTPHandler(newUpstream, &mcp.StreamableHTTPOptions{Stateless: true}))}
	var log logBook
	open(t, mount.Options{Logger: log.logger()}, stateful)
	require.NotContains(t, log.String(), "no sessions")
	open(t, mount.Options{Logger: log.logger()}, stateless)
	require.Contains(t, log.String(), "no sessions")
}
