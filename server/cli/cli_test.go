package cli_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/server/cli"
)

// serve runs the command until the test ends, and returns its start-up line and URL.
func serve(t *testing.T, args ...string) (line, url string) {
	ctx, stop := context.WithCancel(context.Background())
	log, stderr := io.Pipe()
	cmd := cli.Command(envs.All()...)
	cmd.SetArgs(append(args, "--addr", "127.0.0.1:0"))
	cmd.SetErr(stderr)
	done := make(chan error)
	go func() { done <- cmd.ExecuteContext(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-done)
	})
	line, err := bufio.NewReader(log).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, log.Close())
	return line, regexp.MustCompile(`https?://\S+`).FindString(line)
}

func status(t *testing.T, url string) int {
	res, err := http.Get(url)
	require.NoError(t, err)
	defer res.Body.Close()
	return res.StatusCode
}

func TestServesEchoByDefault(t *testing.T) {
	line, url := serve(t)
	assert.Contains(t, line, "serving echo in simulation mode")
	assert.Equal(t, 200, status(t, url+"/echo/schema"))
	assert.Equal(t, 404, status(t, url+"/catch/schema"))
}

func TestFlagsBeatVariablesAndOursBeatOpenEnvs(t *testing.T) {
	t.Setenv("OPENENV_MODE", "mcp_only")
	line, url := serve(t, "catch")
	assert.Contains(t, line, "catch in production")
	assert.Equal(t, 404, status(t, url+"/schema"))

	t.Setenv("GYMD_MODE", "simulation")
	line, _ = serve(t)
	assert.Contains(t, line, "simulation")
	line, _ = serve(t, "--mode", "production", "--step-timeout", "2.5", "--max-message", "1 MiB")
	assert.Contains(t, line, "production")
}

func TestABadValueStopsTheStart(t *testing.T) {
	fails := func(want string, args ...string) {
		cmd := cli.Command(envs.All()...)
		cmd.SetArgs(append([]string{"--addr", "127.0.0.1:0"}, args...))
		cmd.SetErr(io.Discard)
		assert.ErrorContains(t, cmd.Execute(), want)
	}
	fails("use echo, catch", "chess")
	fails("use simulation, production or mcp_only", "--mode", "prod")
	fails("such as 500ms", "--step-timeout", "0")
	fails("such as 32MiB", "--max-message", "big")
	fails("at least 1", "--max-sessions", "0")
	fails("--addr", "--addr", "8000")
	t.Setenv("MAX_CONCURRENT_ENVS", "many")
	fails("MAX_CONCURRENT_ENVS")
}
