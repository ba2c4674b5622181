package cli_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/test/testenv"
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

func TestTLSAndTokens(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "tls.pem")
	require.NoError(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	trust := client.WithTLS(donor.Client().Transport.(*http.Transport).TLSClientConfig)

	t.Setenv("GYMD_TOKEN", "trainers")
	_, url := serve(t, "connect4", "--tls-cert", file, "--tls-key", file, "--agent-token", "agents")
	trainer, err := client.Dial(t.Context(), url, trust, client.WithToken("trainers"))
	require.NoError(t, err)
	defer trainer.Close()
	session, err := trainer.Session(t.Context())
	require.NoError(t, err)

	_, err = client.DialMCP(t.Context(), session.AgentURL, trust)
	var refused *client.StatusError
	require.ErrorAs(t, err, &refused)
	assert.Equal(t, 401, refused.StatusCode)
	agent, err := client.DialMCP(t.Context(), session.AgentURL, trust, client.WithToken("agents"))
	require.NoError(t, err)
	defer agent.Close()
	_, err = agent.Call(t.Context(), "act", map[string]any{"column": 9})
	require.NoError(t, err)

	trajectory, err := trainer.Trajectory(t.Context())
	require.NoError(t, err)
	assert.Equal(t, new(-1.0), trajectory.TotalReward)
	assert.Equal(t, "illegal_move", trajectory.EndReason)
}

func TestStdoutHoldsOnlyProtocol(t *testing.T) {
	if os.Getenv("CLI_TEST_CHILD") != "" {
		os.Args = []string{"noisy", "--stdio"}
		cli.Main(testenv.New(t, func(s *envcore.Spec) {
			s.Transforms = []envcore.Transform{envcore.NewTransform(func(context.Context, *envcore.Result[envcore.Empty]) error {
				_, err := fmt.Println("noise")
				return err
			})}
		}).Kind)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestStdoutHoldsOnlyProtocol$")
	child.Env = append(os.Environ(), "CLI_TEST_CHILD=1")
	child.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"finish","_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`)
	var stderr strings.Builder
	child.Stderr = &stderr
	stdout, err := child.Output()
	require.NoError(t, err, stderr.String())
	assert.True(t, json.Valid(stdout), "%s", stdout)
	assert.Contains(t, string(stdout), "The episode has ended", "it is in production mode")
	assert.Contains(t, stderr.String(), "noise")
}

func TestABadValueStopsTheStart(t *testing.T) {
	fails := func(want string, args ...string) {
		cmd := cli.Command(envs.All()...)
		cmd.SetArgs(append([]string{"--addr", "127.0.0.1:0"}, args...))
		cmd.SetErr(io.Discard)
		assert.ErrorContains(t, cmd.Execute(), want)
	}
	fails("use echo, ", "chess")
	fails("use simulation, production or mcp_only", "--mode", "prod")
	fails("such as 500ms", "--step-timeout", "0")
	fails("such as 32MiB", "--max-message", "big")
	fails("at least 1", "--max-sessions", "0")
	fails("--addr", "--addr", "8000")
	fails("--token is empty", "--token", "")
	fails("must differ", "--token", "a", "--agent-token", "a")
	fails("go together", "--tls-cert", "cert.pem")
	fails("no such file", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	fails("only production", "--stdio", "--mode", "simulation")
	fails("one environment", "--stdio", "echo", "catch")
	fails("use namespaces, landlock or none", "--sandbox", "docker")
	t.Setenv("GYMD_TOKEN", "")
	fails("--token is empty")
	t.Setenv("MAX_CONCURRENT_ENVS", "many")
	fails("MAX_CONCURRENT_ENVS")
}
