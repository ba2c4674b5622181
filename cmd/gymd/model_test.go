package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/cmd/gymd/internal/eval"
	"github.com/gymd-dev/gymd/internal/test/agenttest"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestMain(m *testing.M) { peer.Main(m) }

// A detached is gymd with no terminal, even if the tests have one.
type detached struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func startDetached(t *testing.T, args ...string) *detached {
	t.Helper()
	d := &detached{Cmd: exec.CommandContext(t.Context(), peer.GymdBinary(t), args...)}
	d.Stdout, d.Stderr, d.SysProcAttr = &d.stdout, &d.stderr, &syscall.SysProcAttr{Setsid: true}
	d.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	require.NoError(t, d.Start())
	return d
}

func (d *detached) expect(t *testing.T, status int) *detached {
	t.Helper()
	_ = d.Wait() // the status says it
	require.Equal(t, status, d.ProcessState.ExitCode(), "%s\n%s%s", d.Args, &d.stdout, &d.stderr)
	return d
}

func (d *detached) report(t *testing.T) (report eval.Report) {
	t.Helper()
	require.NoError(t, json.Unmarshal(d.stdout.Bytes(), &report))
	return report
}

func withModel(endpoint *agenttest.Endpoint, args ...string) []string {
	return append(args, "--model", "m", "--base-url", endpoint.URL)
}

// echoFile mounts gymd's own echo over stdio. more is added to the server's entry.
func echoFile(t *testing.T, more string) string {
	dir := t.TempDir()
	file := fmt.Sprintf(`name: parrot
tasks: tasks.jsonl
reward: {match: exact}
mcp_servers:
  - server_label: e
    command: [%q, serve, echo, --stdio]
    %s
`, peer.GymdBinary(t), more)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "env.yaml"), []byte(file), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tasks.jsonl"), []byte(`{"question":"a","answer":"a"}`+"\n"+`{"question":"b","answer":"c"}`), 0o600))
	return filepath.Join(dir, "env.yaml")
}

// echoThenAnswer calls echo_message under whatever name it has, and answers with its output.
func echoThenAnswer(r agenttest.Request) agenttest.Reply {
	for _, name := range r.Tools {
		if r.Round == 0 && strings.HasSuffix(name, "echo_message") {
			return agenttest.Calling(name, `{"message":"hello\u001b[2J"}`)
		}
	}
	return agenttest.Reply{Text: strings.Join(r.Outputs, "")}
}

func TestAgentAnswersThroughAURLOrAFile(t *testing.T) {
	const token = "a-token-for-agents"
	t.Setenv("SECRET", token)
	url := peer.Gymd(t, "echo", "--mode", "production", "--agent-token", token) + "/mcp"
	endpoint := agenttest.Serve(t, echoThenAnswer)
	for _, args := range [][]string{
		{"--mcp", url, "--header", "Authorization: Bearer ${SECRET}", "--yes"},
		{"--mcp", echoFile(t, ""), "--yes", "--api", "responses"},
		{"--mcp", echoFile(t, "require_approval: never")},
	} {
		run := startDetached(t, withModel(endpoint, append([]string{"agent", "Say hello."}, args...)...)...).expect(t, 0)
		assert.Equal(t, `hello\x1b[2J`+"\n", run.stdout.String())
		assert.Contains(t, run.stderr.String(), "stop: answered; rounds: 2; tool calls: 1; tokens: 200 in, 20 out")
		assert.NotContains(t, run.stderr.String(), "\x1b")
	}

	run := startDetached(t, withModel(endpoint, "agent", "Say hello.", "--mcp", echoFile(t, ""), "-y", "--json", "--max-rounds", "1")...).expect(t, 1)
	var result agent.Result
	require.NoError(t, json.Unmarshal(run.stdout.Bytes(), &result))
	assert.Equal(t, agent.StopMaxRounds, result.Stop)
	assert.Equal(t, "hello\x1b[2J", result.Trace[0].Calls[0].Output)
}

func TestAgentWithNoTerminalSaysHowToDoWithoutApprovals(t *testing.T) {
	endpoint := agenttest.Serve(t, echoThenAnswer)
	for _, tools := range []string{peer.Gymd(t, "echo") + "/mcp", echoFile(t, ""), echoFile(t, "require_approval: always")} {
		assert.Contains(t, startDetached(t, withModel(endpoint, "agent", "Say hello.", "--mcp", tools)...).expect(t, 1).stderr.String(), "give --yes")
	}
	assert.Empty(t, endpoint.Requests())
}

// onTerminal runs a command on a terminal, types the first argument at each question, and prints all that appears.
const onTerminal = `
import os, pty, sys
def read(fd):
    data = os.read(fd, 4096)
    if b"[y/N]" in data:
        os.write(fd, sys.argv[1].encode() + b"\n")
    return data
os.environ["TERM"] = "xterm"
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[2:], read)))
`

func TestATerminalGetsQuestionsAndAProgressBar(t *testing.T) {
	python, endpoint := peer.Python(t), agenttest.Serve(t, echoThenAnswer)
	for _, tools := range []string{peer.Gymd(t, "echo", "--mode", "production") + "/mcp", echoFile(t, "")} {
		for answer, want := range map[string]string{"y": "-> hello", "n": `-> {"ok":false`} {
			screen := peer.Run(t, python, withModel(endpoint, "-c", onTerminal, answer, peer.GymdBinary(t), "agent", "Say hello.", "--mcp", tools)...)
			assert.Contains(t, screen, "Allow? [y/N]")
			assert.Contains(t, screen, want)
		}
	}
	assert.Contains(t, peer.Run(t, python, "-c", onTerminal, "", peer.GymdBinary(t), "eval", "catch", "--policy", "random", "-n", "3"), "] 0/3")
}

func TestEvalScoresAFileInBothAPIs(t *testing.T) {
	endpoint := agenttest.Serve(t, func(r agenttest.Request) agenttest.Reply {
		if r.Round == 0 {
			return agenttest.Calling("e__echo_message", fmt.Sprintf(`{"message":%q}`, r.Prompt))
		}
		return agenttest.Calling("submit", fmt.Sprintf(`{"answer":%q}`, r.Outputs[0]))
	})
	for _, api := range []string{agent.Chat, agent.Responses} {
		run := startDetached(t, withModel(endpoint, "eval", echoFile(t, ""), "--api", api, "-k", "2", "--json")...).expect(t, 0)
		assert.Equal(t, 0.5, run.report(t).Reward.Mean)
		assert.Equal(t, int64(800), run.report(t).Tokens.Input)
		assert.Empty(t, run.stderr.String())
	}
}

func TestEvalResumesAfterCtrlCAndAfterAKill(t *testing.T) {
	var requests atomic.Int32
	stuck := make(chan struct{})
	endpoint := agenttest.Serve(t, func(r agenttest.Request) agenttest.Reply {
		if n := requests.Add(1); n == 3 || n == 4 {
			stuck <- struct{}{}
			<-r.Gone
		}
		return agenttest.Calling("submit", `{"answer":1}`)
	})
	args := withModel(endpoint, "eval", "math", "-n", "5", "-c", "1", "--json", "--out", filepath.Join(t.TempDir(), "results.jsonl"))

	run := startDetached(t, args...)
	<-stuck
	require.NoError(t, run.Process.Signal(os.Interrupt))
	assert.Equal(t, eval.Counts{Planned: 5, Scored: 2, NotRun: 3}, run.expect(t, 1).report(t).Episodes)
	assert.Contains(t, run.stderr.String(), "run the same command with --out")

	run = startDetached(t, args...)
	<-stuck
	require.NoError(t, run.Process.Kill())
	run.expect(t, -1)

	assert.Equal(t, eval.Counts{Planned: 5, Scored: 5, Resumed: 2}, startDetached(t, args...).expect(t, 0).report(t).Episodes)
	assert.Contains(t, startDetached(t, append(args, "--temperature", "0.5")...).expect(t, 1).stderr.String(), "temperature was null and is 0.5")
}

func TestEvalWorksAgainstOpenEnv(t *testing.T) {
	url := peer.Serve(t, peer.Python(t), "../../internal/test/interop/python/openenv_server.py", "--max-sessions", "1")

	endpoint := agenttest.Serve(t, agenttest.Replies(
		agenttest.Calling("echo_message", `{"message":"hi"}`), agenttest.Calling("echo_message", `{`), agenttest.Calling("nothing", ""), agenttest.Reply{}))
	report := startDetached(t, withModel(endpoint, "eval", url, "-n", "2", "--json")...).expect(t, 0).report(t)
	assert.Equal(t, []eval.End{{By: "left_open", Reason: agent.StopAnswered, Episodes: 2}}, report.Ends)
	assert.Contains(t, report.String(), "no final reward")
	assert.Regexp(t, `^hi .*invalid_args.*"ok":false`, strings.Join(endpoint.Requests()[7].Outputs, " "))

	// The seventh disc doesn't fit in the column.
	endpoint = agenttest.Serve(t, agenttest.Replies(agenttest.Calling("act", `{"column":"left"}`), agenttest.Calling("act", `{"column":0}`)))
	report = startDetached(t, withModel(endpoint, "eval", url+"/connect4", "-n", "1", "--json")...).expect(t, 0).report(t)
	assert.Equal(t, []eval.End{{By: "environment", Reason: "done", Episodes: 1, MeanReward: -1}}, report.Ends)
	last := endpoint.Requests()[7]
	assert.Contains(t, last.Outputs[0], "valid integer")
	assert.NotRegexp(t, "next_player|reward|metadata", last.Body)

	report = startDetached(t, "eval", url+"/connect4", "--policy", "random", "-n", "2", "--max-rounds", "40", "--json").expect(t, 0).report(t)
	assert.Equal(t, []eval.End{{By: "left_open", Reason: agent.StopMaxRounds, Episodes: 2}}, report.Ends, "it keeps to legal_actions")
}

func TestEvalNamesWhatIsWrong(t *testing.T) {
	for want, args := range map[string]string{
		"or --policy random":  "catch",
		"or a URL":            "nothing --policy random",
		"no use for --model":  "catch --policy random --model m",
		"-n must be at least": "catch --policy random -n 0",
		"has no tasks":        "catch --policy random --split test",
		"takes no tasks":      "catch --policy random --tasks t.jsonl",
		"opponent":            `connect4 --policy random --reset {"opponent":"nobody"}`,
		"production mode":     peer.Gymd(t, "echo", "--mode", "production") + " --policy random",
	} {
		assert.Contains(t, startDetached(t, append([]string{"eval"}, strings.Fields(args)...)...).expect(t, 1).stderr.String(), want)
	}
}
