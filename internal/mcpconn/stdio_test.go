package mcpconn_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
)

func TestMain(m *testing.M) {
	upstream.Main()
	if os.Args[len(os.Args)-1] == "victim" {
		beVictim()
	}
	goleak.VerifyTestMain(m)
}

func dial(t *testing.T, config mcpconn.Config) *mcpconn.Conn {
	t.Helper()
	conn, err := mcpconn.Dial(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func textOf(res *mcp.CallToolResult) string { return res.Content[0].(*mcp.TextContent).Text }

func call(t *testing.T, conn *mcpconn.Conn, tool, arguments string) string {
	t.Helper()
	res, err := conn.Call(t.Context(), tool, []byte(arguments))
	require.NoError(t, err)
	return textOf(res)
}

func twoPIDs(t *testing.T, text string) (child, grandchild int) {
	t.Helper()
	_, err := fmt.Sscan(text, &child, &grandchild)
	require.NoError(t, err)
	require.True(t, upstream.Running(child) && upstream.Running(grandchild))
	return child, grandchild
}

func requireGone(t *testing.T, pid int) {
	t.Helper()
	require.Eventually(t, func() bool { return !upstream.Running(pid) }, 20*time.Second, time.Millisecond)
}

func TestACommandSeesOnlyTheVariablesItIsGiven(t *testing.T) {
	t.Setenv("GYMD_TOKEN", "the trainer's")
	seen := call(t, dial(t, mcpconn.Config{Command: upstream.Command(), Env: map[string]string{"REGION": "eu"}}), "environ", "")
	require.Contains(t, seen, "REGION=eu")
	require.Contains(t, seen, "PATH=")
	require.NotContains(t, seen, "GYMD_TOKEN")
}

func TestACommandThatCannotStartSaysWhy(t *testing.T) {
	for want, command := range map[string][]string{
		"executable file not found":                  {"no-such-mcp-server"},
		"exit status 3":                              upstream.Command("crash"),
		"bad key [hidden]":                           upstream.Command("crash"),
		`"Listening on port 8080 with key [hidden]"`: upstream.Command("banner"),
	} {
		_, err := mcpconn.Dial(t.Context(), mcpconn.Config{Command: command, Env: map[string]string{"API_KEY": "sk-secret"}, PreferSession: true})
		require.ErrorContains(t, err, want)
		require.Less(t, len(err.Error()), 3000)
	}
	_, err := mcpconn.Dial(t.Context(), mcpconn.Config{Command: upstream.Command(), Dir: "no-such-folder"})
	require.ErrorContains(t, err, "stat no-such-folder")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = mcpconn.Dial(ctx, mcpconn.Config{Command: upstream.Command("mute")})
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestACommandThatFailsInACallSaysWhy(t *testing.T) {
	for tool, want := range map[string]string{"die": "out of memory", "babble": "not JSON-RPC"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			conn := dial(t, mcpconn.Config{Command: upstream.Command()})
			_, grandchild := twoPIDs(t, call(t, conn, "spawn", "")) // it keeps stdout open
			_, err := conn.Call(t.Context(), tool, nil)
			require.ErrorContains(t, err, want)
			require.Nil(t, mcpconn.Answer(err))
			require.True(t, conn.Crashed())
			requireGone(t, grandchild)
		})
	}
}

func TestCloseLeavesNoChildOrGrandchild(t *testing.T) {
	for _, arguments := range []string{`{}`, `{"detach":true}`} {
		t.Run(arguments, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat("/proc/thread-self/children"); err != nil && strings.Contains(arguments, "detach") {
				t.Skipf("this %s can't list a process's children", runtime.GOOS)
			}
			conn := dial(t, mcpconn.Config{Command: upstream.Command()})
			child, grandchild := twoPIDs(t, call(t, conn, "spawn", arguments))
			closing := mcpconn.WithProgress(t.Context(), func(float64, float64, string) { go conn.Close() })
			_, err := conn.Call(closing, "hang", nil)
			require.ErrorContains(t, err, "closed")
			require.NotErrorIs(t, err, context.Canceled)
			requireGone(t, child)
			requireGone(t, grandchild)
		})
	}
}

// beVictim starts a server with a child, names them, and waits to be killed.
func beVictim() {
	conn, err := mcpconn.Dial(context.Background(), mcpconn.Config{Command: upstream.Command()})
	if err != nil {
		panic(err)
	}
	res, err := conn.Call(context.Background(), "spawn", nil)
	if err != nil {
		panic(err)
	}
	fmt.Println(textOf(res))
	time.Sleep(time.Minute)
	os.Exit(1)
}

func TestAKilledProcessLeavesNoChildOrGrandchild(t *testing.T) {
	victim := exec.Command(upstream.Command()[0], "victim")
	out, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	child, grandchild := twoPIDs(t, line)
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	requireGone(t, child)
	requireGone(t, grandchild)
}
