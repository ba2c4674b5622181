package terminal_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/testimage"
	"github.com/gymd-dev/gymd/server"
)

func serve(t *testing.T, config server.Config, kind *envcore.Kind) (url string, stop func()) {
	t.Helper()
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	gym, err := server.New(config, kind)
	require.NoError(t, err)
	listener := httptest.NewServer(gym)
	stop = sync.OnceFunc(func() {
		assert.NoError(t, gym.Close())
		listener.Close()
	})
	t.Cleanup(stop)
	return listener.URL, stop
}

// dial resets a new session, and runs a command in it.
func dial(t *testing.T, url, command string) *client.Untyped {
	t.Helper()
	c, err := client.Dial(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	_, err = c.Reset(t.Context(), nil)
	require.NoError(t, err)
	_, err = c.Call(t.Context(), "bash", object{"command": command})
	require.NoError(t, err)
	return c
}

func TestEpisodesThatSubmitAtOnceEarnWhatTheyEarnAlone(t *testing.T) {
	t.Parallel()
	// Together, the tests compute for longer than one may take.
	dir := writeTask(t, t.TempDir(), files{
		"task.toml":     "verifier.timeout_sec = 1",
		"tests/test.sh": "for ((i = 0; i < 30000; i++)); do :; done\n" + paysForDone,
	})
	url, _ := serve(t, server.Config{}, open(t, "--tasks", dir, "--image", testimage.DebianRoot(t)))
	sessions := make([]*client.Untyped, 64)
	for i := range sessions {
		sessions[i] = dial(t, url, []string{"true", "touch done"}[i%2])
	}
	var all sync.WaitGroup
	for i, c := range sessions {
		all.Go(func() {
			res, err := c.Call(t.Context(), "submit", nil)
			assert.NoError(t, err)
			assert.Equal(t, new(float64(i%2)), res.Reward)
			assert.NotContains(t, res.Metadata, "failure")
		})
	}
	all.Wait()
}

func TestTheStepTimeoutCutsNeitherACommandNorTheTests(t *testing.T) {
	t.Parallel()
	dir := writeTask(t, t.TempDir(), files{"tests/test.sh": "sleep 1.2\n" + paysForDone})
	url, _ := serve(t, server.Config{StepTimeout: time.Second}, onHost(t, dir))
	res, err := dial(t, url, "sleep 1.2; touch done").Call(t.Context(), "submit", nil)
	require.NoError(t, err)
	assert.Equal(t, new(1.0), res.Reward)
}

func TestTheStepLimitRunsTheTests(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, server.Config{MaxSteps: 2}, onHost(t, writeTask(t, t.TempDir(), nil)))
	res, err := dial(t, url, "touch done").Call(t.Context(), "no_such_tool", nil)
	require.NoError(t, err)
	assert.Equal(t, "max_steps", res.EndReason)
	assert.Equal(t, new(1.0), res.Reward)
}

func TestABackgroundProcessRefusesAForkAndTheEpisodeGoesOn(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, server.Config{}, onHost(t, writeTask(t, t.TempDir(), nil)))
	c := dial(t, url, `touch done; sleep 1000 & until [ "$(< /proc/$!/comm)" = sleep ]; do :; done`)
	_, err := c.Fork(t.Context(), 2)
	refusal, ok := errors.AsType[*envcore.Error](err)
	require.True(t, ok, err)
	assert.Equal(t, envcore.ReasonNotForkable, refusal.Reason)
	assert.Regexp(t, `background processes.*"sleep"`, refusal.Message)

	_, err = c.Call(t.Context(), "bash", object{"command": "kill $!; wait"})
	require.NoError(t, err)
	_, err = c.Fork(t.Context(), 2)
	require.NoError(t, err)
	res, err := c.Call(t.Context(), "submit", nil)
	require.NoError(t, err)
	assert.Equal(t, new(1.0), res.Reward)
}

func TestNoRouteShowsTheTestsOrTheSolution(t *testing.T) {
	t.Parallel()
	kind := onHost(t, "testdata/answer")
	url, _ := serve(t, server.Config{Store: filepath.Join(t.TempDir(), "store.db")}, kind)
	const hidden = `canary-of|42717|testdata`
	_, err := dial(t, url, "/solution/solve.sh").Call(t.Context(), "submit", nil)
	require.NoError(t, err)
	for route, sent := range map[string]string{
		"GET /metadata": "", "GET /splits": "", "GET /episodes/1": "", "POST /tasks": `{"split":"train"}`, "POST /task": `{"split":"train","index":0}`,
	} {
		method, path, _ := strings.Cut(route, " ")
		req, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(sent))
		require.NoError(t, err)
		req.Header.Set("Content-Type", "application/json")
		res, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		body, err := io.ReadAll(res.Body)
		require.NoError(t, errors.Join(err, res.Body.Close()))
		assert.Equal(t, http.StatusOK, res.StatusCode, route)
		assert.NotRegexp(t, hidden, string(body), route)
	}

	for _, mode := range []envcore.Mode{envcore.Simulation, envcore.Production} {
		url, _ := serve(t, server.Config{Mode: mode}, kind)
		agent, err := client.DialMCP(t.Context(), url+"/mcp")
		require.NoError(t, err)
		ask := func(tool string, arguments object) string {
			res, err := agent.Call(t.Context(), tool, arguments)
			require.NoError(t, err)
			return fmt.Sprint(res.Text(), res.Meta)
		}
		assert.Contains(t, ask("get_task", nil), "numbers.txt")
		assert.Contains(t, ask("bash", object{"command": "/solution/solve.sh"}), "No such file")
		assert.NotRegexp(t, hidden, ask("container.exec", object{"cmd": "cat answer.txt /tests/* /solution/* /proc/*/root/tests/*"}))
		assert.NotRegexp(t, `reward|test`, ask("submit", nil))
		if mode == envcore.Production {
			assert.Contains(t, ask("bash", object{"command": "ls"}), "numbers.txt")
		}
		require.NoError(t, agent.Close())
	}
}

func TestARestartDoesNotRebuildAnEpisode(t *testing.T) {
	t.Parallel()
	config, kind := server.Config{Store: filepath.Join(t.TempDir(), "store.db")}, onHost(t, writeTask(t, t.TempDir(), nil))
	url, stop := serve(t, config, kind)
	session, err := dial(t, url, "echo $RANDOM > done").Session(t.Context())
	require.NoError(t, err)
	stop()

	url, _ = serve(t, config, kind)
	_, err = client.Dial(t.Context(), url, client.WithSessionID(session.ID))
	assert.ErrorContains(t, err, "Replayable")
}

func TestOnlyTheOptInGivesTheHostsNetwork(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	connect := fmt.Sprintf(": < /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	assert.Contains(t, bash(t, begin(t, nil), connect), "refused")
	assert.Equal(t, "[exit code 0]", bash(t, begin(t, nil, "--allow-network"), connect))
	assert.Contains(t, bash(t, begin(t, files{"task.toml": "environment.allow_internet = false"}, "--allow-network"), connect), "refused")
}
