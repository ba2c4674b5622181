package envfile_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_A_SERVER") != "" {
		_ = counter().Run(context.Background(), new(mcp.StdioTransport)) // until its input ends
		return
	}
	m.Run()
}

func addTool[In any](s *mcp.Server, name string, readOnly bool, run func(In) (string, error)) {
	mcp.AddTool(s, &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}},
		func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			text, err := run(in)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
}

func counter() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	var total atomic.Int64
	addTool(s, "add", false, func(struct{}) (string, error) { return fmt.Sprint(total.Add(1)), nil })
	addTool(s, "total", true, func(struct{}) (string, error) { return fmt.Sprint(total.Load()), nil })
	addTool(s, "reset", false, func(struct{}) (string, error) { return "", nil })
	addTool(s, "submit", false, func(struct{}) (string, error) { return "", nil })
	addTool(s, "read", true, func(in struct {
		Path string `json:"path"`
	}) (string, error) {
		text, err := os.ReadFile(os.ExpandEnv(in.Path))
		return string(text), err
	})
	addTool(s, "run", false, func(in struct {
		Code string `json:"code"`
	}) (string, error) {
		if in.Code == "exit" {
			fmt.Fprintln(os.Stderr, os.Args)
			os.Exit(1)
		}
		return "ran " + in.Code, nil
	})
	addTool(s, "grade", true, func(in struct {
		Answer  string `json:"submitted_answer"`
		Country string `json:"country"`
	}) (string, error) {
		if in.Answer == "fail" || in.Country != "PE" {
			return "", errors.New("no grade")
		}
		return strings.ReplaceAll(in.Answer, "TOTAL", fmt.Sprint(total.Load())), nil
	})
	return s
}

// remote serves a counter for each session, and returns the start of a file that mounts it.
func remote(t *testing.T) string {
	sessions := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return counter() }, nil)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/guarded" && r.Header.Get("Authorization")+r.Header.Get("X-Team") != "Bearer the-right-token$ ${x}" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		sessions.ServeHTTP(w, r)
	}))
	t.Cleanup(upstream.Close)
	t.Setenv("UPSTREAM", upstream.URL)
	return "mcp_servers:\n- server_label: c\n  server_url: ${UPSTREAM}\n"
}

func TestAllowedToolsInEachForm(t *testing.T) {
	file := remote(t)
	for keys, want := range map[string]string{
		"allowed_tools: null":                                        "c__add c__grade c__read c__reset c__run c__submit c__total",
		"allowed_tools: [total, add]":                                "c__add c__total",
		"allowed_tools: {read_only: true}":                           "c__grade c__read c__total",
		"allowed_tools: {read_only: true, tool_names: [add, total]}": "c__total",
		"allowed_tools: [add]\n  unprefixed: true\n  type: mcp":      "add",
		"allowed_tools: []\n" + withTasks:                            "get_task submit",
	} {
		assert.Equal(t, want, strings.Join(toolNames(start(t, load(t, file+"  "+keys))), " "), keys)
	}
}

func TestWhatTheServerShowsToBeWrongHasItsLine(t *testing.T) {
	file := remote(t)
	for rest, want := range map[string]string{
		"  allowed_tools:\n  - add\n  - sub":                                `6: server "c": allowed_tools: the server has no tool "sub"`,
		"  allowed_tools: []":                                               "1: the agent would have no tools",
		"  unprefixed: true":                                                `4: server "c": unprefixed: tool "reset" can't be offered: reserved`,
		"  allowed_tools: [submit]\n  unprefixed: true\n" + withTasks:       `5: server "c": unprefixed: tool "submit" can't be offered`,
		"  require_approval: always":                                        `4: server "c": require_approval: "add" needs approval, and there is nobody to ask`,
		withTasks + "reward: {tool: c__mark}":                               `5: server "c": tool: the server has no tool "mark"`,
		withTasks + "reward: {sum: [{tool: total}, {called: c__total}]}":    `5: the agent has no tool "c__total"`,
		withTasks + "reward: {tool: grade, inputs: {country: {tool: x}}}":   `5: the server "c" has no tool "x"`,
		withTasks + "reward: {tool: grade, inputs: {country: {tool: run}}}": "5: the arguments don't fit run",
		"  allowed_tools: []\n  forward_headers: [A]\n" + withTasks:         `5: server "c": forward_headers: headers are passed on only if`,
		"max_steps: 1\nreward: {match: regex, pattern: a}":                  "5: this part scores submit's answer, and only tasks bring submit",
	} {
		assert.Contains(t, refusal(t, file+rest), "env.yaml:"+want, rest)
	}
}

func TestRequireApprovalInEachForm(t *testing.T) {
	file := remote(t)
	deny := envfile.Options{Approver: func(context.Context, mount.ApprovalRequest) (bool, error) { return false, nil }}
	for form, want := range map[string][]string{
		"never":                           nil,
		"always":                          {"add", "total"},
		"{always: {tool_names: [total]}}": {"total"},
		"{never: {tool_names: [add]}}":    {"total"},
		"{never: {read_only: true}, always: null}": {"add"},
	} {
		env := start(t, loadPath(t, write(t, file+"  require_approval: "+form), deny).Kind)
		var denied []string
		for _, tool := range []string{"add", "total"} {
			if env.Call("c__"+tool, nil).Observation.Error != nil {
				denied = append(denied, tool)
			}
		}
		assert.Equal(t, want, denied, form)
	}
}

func TestVariablesReachTheServerAndNoMessage(t *testing.T) {
	file := strings.Replace(remote(t), "}", "}/${ROUTE}", 1) + "  authorization: ${TOKEN}\n  headers: {x-team: '$ $${x}'}"
	t.Setenv("ROUTE", "guarded")
	t.Setenv("TOKEN", "the-right-token")
	assert.Equal(t, "1", start(t, load(t, file)).Call("c__add", nil).Observation.Result.Text())

	t.Setenv("TOKEN", "a-wrong-token")
	message := refusal(t, file)
	assert.Regexp(t, `env.yaml:3: server "c": server_url: .*401`, message)
	assert.NotRegexp(t, "wrong-token|guarded", message)

	t.Setenv("TOKEN", "")
	assert.Contains(t, refusal(t, file), "env.yaml:4: the variable TOKEN is empty")
}

func TestNoFaultQuotesAVariableInAURL(t *testing.T) {
	for _, address := range []string{"${WHOLE}", "http://${HOST}/${KEY}"} {
		upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return counter() }, nil))
		host := upstream.Listener.Addr().String()
		t.Setenv("HOST", host)
		t.Setenv("KEY", "a private key")
		t.Setenv("WHOLE", upstream.URL+"/private/mcp?team=1")
		env := start(t, load(t, "mcp_servers:\n- server_label: c\n  pool_size: 1\n  server_url: "+address))
		upstream.Close()

		_, err := env.TryCall("c__add", nil)
		require.ErrorContains(t, err, `MCP server "c" failed in "add"`)
		assert.NotContains(t, err.Error(), "private")
		assert.NotContains(t, err.Error(), host)
	}
}

func TestNoErrorOfACommandQuotesAVariable(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	t.Setenv("SELF", self)
	t.Setenv("DATA", dir)
	t.Setenv("KEY", "private-key")
	t.Setenv("TOKEN", "private-token")
	var log logBuffer
	env := start(t, loadPath(t, write(t, `
mcp_servers:
- server_label: c
  command: ["${SELF}", "--token=${TOKEN}"]
  env: {BE_A_SERVER: 1, KEY: "${KEY}", DATA: "${DATA}"}
  pool_size: 1`), envfile.Options{Logger: log.logger()}).Kind)
	assert.Contains(t, env.Call("c__read", map[string]any{"path": "$DATA/$KEY"}).Observation.Error.Message, dir+"/[hidden]:")

	env.Call("c__run", map[string]any{"code": "exit"})
	assert.Contains(t, log.String(), "--token=[hidden]")
}

func TestACommandRunsBesideTheFileWithFilesOfItsOwn(t *testing.T) {
	path := write(t, `
mcp_servers:
- server_label: c
  command: [./server]
  env: {BE_A_SERVER: 1, DATA: "${EPISODE_DIR}/data"}
  episode_files: start
  pool_size: 1`, files{"start/data/a.txt": "copied", "b.txt": "beside"})
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(filepath.Dir(path), "server")))
	t.Chdir(filepath.Dir(filepath.Dir(path)))

	env := start(t, loadPath(t, filepath.Join(filepath.Base(filepath.Dir(path)), "env.yaml"), envfile.Options{}).Kind)
	for name, want := range map[string]string{"$DATA/a.txt": "copied", "b.txt": "beside"} {
		assert.Equal(t, want, env.Call("c__read", map[string]any{"path": name}).Observation.Result.Text())
	}
}

func TestAToolGivesTheRewardAndIsHidden(t *testing.T) {
	kind := load(t, remote(t)+withTasks+"reward: {tool: c__grade}")
	env := start(t, kind)
	env.Call("c__add", nil)
	assert.Equal(t, 0.0, score(t, kind, "TOTAL"), "another episode has another session")
	assert.Equal(t, new(1.5), env.Call("submit", answer("TOTAL.5")).Reward)
	assert.Equal(t, 1.0, score(t, kind, "true"))

	assert.Contains(t, faultOf(t, kind, "fail").Message, "no grade")
	for _, text := range []string{"NaN", "Infinity", "1e999", "", "null", "0x1p2", "1 point", `{"score":1}`} {
		assert.Equal(t, envcore.ReasonBadReward, faultOf(t, kind, text).Reason, text)
	}

	for _, mode := range []envcore.Mode{envcore.Simulation, envcore.Production} {
		env := start(t, kind, envtest.InMode(mode))
		assert.NotContains(t, strings.Join(toolNames(env), " "), "grade")
		for _, name := range []string{"grade", "c__grade"} {
			assert.Equal(t, envcore.ToolNotFound, env.Call(name, nil).Observation.Error.Type)
		}
	}
}

func TestAGraderMustTakeAnyAnswer(t *testing.T) {
	for property, refused := range map[string]bool{
		`{"type":"number"}`:                  true,
		`{"type":"string","enum":["A","B"]}`: true,
		`{"type":"string","minLength":1}`:    true,
		`{"type":"string","maxLength":100}`:  true,
		`{"type":["number","string"]}`:       false,
		`{}`:                                 false,
	} {
		s := mcp.NewServer(&mcp.Implementation{Name: "grader"}, nil)
		s.AddTool(&mcp.Tool{Name: "grade", InputSchema: json.RawMessage(`{"type":"object","properties":{"x":` + property + `}}`)}, nil)
		upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, nil))
		t.Cleanup(upstream.Close)
		file := "mcp_servers: [{server_label: c, server_url: " + strconv.Quote(upstream.URL) + "}]\n" + withTasks + "reward: {tool: grade, inputs: {x: submitted_answer}}"
		if refused {
			assert.Contains(t, refusal(t, file), "c__grade must take any string for x", property)
		} else {
			load(t, file)
		}
	}
}

func TestAServerMayBeOnlyAGrader(t *testing.T) {
	assert.Equal(t, 0.25, score(t, load(t, remote(t)+"  allowed_tools: []\n"+withTasks+"reward: {tool: grade}"), "0.25"))
}

func TestAnswerFromAMountedToolWithNoTasks(t *testing.T) {
	env := start(t, load(t, remote(t)+"max_steps: 2\nreward: {match: regex, pattern: ^x, answer_from: {tool: c__run, argument: code}}"))
	env.Call("c__run", map[string]any{"code": "x = 1"})
	assert.Equal(t, new(1.0), env.Call("c__add", nil).Reward)
}

func TestEachStepPaysAnAnswerOnce(t *testing.T) {
	env := start(t, load(t, remote(t)+withTasks+"reward: {tool: grade, each_step: true, answer_from: {tool: c__run, argument: code}}"))
	assert.Equal(t, new(1.0), env.Call("c__run", map[string]any{"code": "1"}).Reward)
	assert.Equal(t, new(0.0), env.Call("c__add", nil).Reward)
}

func TestPythonReadsTheEpisodesServer(t *testing.T) {
	kind := load(t, remote(t)+withTasks+`
reward:
  python: r.py:f
  interpreter: `+strconv.Quote(peer.Python(t))+`
  inputs:
    total: {tool: c__total}
    missing: {tool: c__read, arguments: {path: no-such-file}}
`, files{"r.py": "def f(total, missing): return int(total) + 0.5 * (missing is None)"})
	env := start(t, kind)
	env.Call("c__add", nil)
	assert.Equal(t, new(1.5), env.Call("submit", answer("")).Reward)
}

func TestABuiltinLabelTakesOverOnlyIfListed(t *testing.T) {
	path := write(t, strings.Replace(remote(t), ": c", ": code_interpreter", 1)+"  allowed_tools: [run]")
	assert.Equal(t, []string{"code_interpreter__run"}, toolNames(start(t, loadPath(t, path, envfile.Options{}).Kind)))

	var log logBuffer
	env := loadPath(t, path, envfile.Options{BuiltinLabels: []string{"code_interpreter"}, Logger: log.logger()})
	assert.Equal(t, []string{"python"}, toolNames(start(t, env.Kind)))
	assert.Contains(t, log.String(), "python runs on the mounted server")
}

func TestMCPServerURLBacksPython(t *testing.T) {
	routes := http.NewServeMux()
	routes.Handle("/sse", mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return counter() }, nil))
	routes.Handle("/v1/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return counter() }, nil))
	upstream := httptest.NewServer(routes)
	t.Cleanup(upstream.Close)
	open := func(name, base, endpoint string) (*envcore.Kind, string, error) {
		t.Setenv("MCP_SERVER_URL", base)
		t.Setenv("MCP_SSE_ENDPOINT", endpoint)
		var log logBuffer
		env, err := envfile.Open(t.Context(), name, envs.All(), envfile.Options{Logger: log.logger()})
		if err != nil {
			return nil, "", err
		}
		t.Cleanup(func() { assert.NoError(t, env.Close()) })
		return env.Kind, log.String(), nil
	}

	for _, c := range [][2]string{{"", ""}, {"/", ""}, {"/v1/mcp", ""}, {"/v1/", "/mcp"}} {
		kind, log, err := open("python", upstream.URL+c[0], c[1])
		require.NoError(t, err, c)
		assert.Contains(t, log, "python runs on the server at MCP_SERVER_URL")
		assert.Equal(t, "ran 1", start(t, kind).Call("python", map[string]any{"code": "1"}).Observation.Result.Text())
	}
	_, log, err := open("python", "", "")
	require.NoError(t, err)
	assert.Contains(t, log, "python runs in the local sandbox")

	_, _, err = open("python", upstream.URL, "/absent")
	assert.ErrorContains(t, err, "MCP_SERVER_URL is set, and can't back python")
	_, _, err = open("coding", upstream.URL, "/absent")
	assert.NoError(t, err, "it has no such tool")
}

func TestPythonServerTakesItsInterpreterFromTheKeyOrTheFlag(t *testing.T) {
	source := files{"server.py": "from mcp.server.fastmcp import FastMCP\nmcp = FastMCP()\nmcp.add_tool(lambda: 7, 'seven')\n"}
	const entry = "mcp_servers:\n- server_label: a\n  python: server.py:mcp\n"
	opts := envfile.Options{Python: new(peer.Python(t))}
	assert.Equal(t, []string{"a__seven"}, toolNames(start(t, loadPath(t, write(t, entry, source), opts).Kind)))
	assert.Regexp(t, `:3: server "a": python: .*/no/such/python`, refusal(t, entry+"  interpreter: no/such/python"))
}
