package interop_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// closingTime is how long gymd may take to exit once it has drained.
const closingTime = 8 * time.Second

// A dockerfile holds the arguments of each kind of instruction, in order.
type dockerfile map[string][]string

func readDockerfile(t *testing.T) dockerfile {
	text, err := os.ReadFile("../../../Dockerfile")
	require.NoError(t, err)
	file := dockerfile{}
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", "")) {
		instruction, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
		file[instruction] = append(file[instruction], arguments)
	}
	return file
}

func (d dockerfile) command(t *testing.T, instruction string) (words []string) {
	require.Len(t, d[instruction], 1)
	require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(d[instruction][0], "CMD ")), &words))
	return words
}

func (d dockerfile) variables() map[string]string {
	variables := map[string]string{}
	for _, pair := range d["ENV"] {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return variables
}

// A container stands in for one. It is gymd, with a loopback address in place of each port.
type container struct {
	addrs   map[int]string
	process *os.Process
}

func newContainer(t *testing.T, ports ...int) *container {
	c := &container{addrs: map[int]string{}}
	for i, addr := range unusedAddrs(t, len(ports)) {
		c.addrs[ports[i]] = addr
	}
	return c
}

// unusedAddrs is for programs that must be told each other's address before they start.
func unusedAddrs(t *testing.T, n int) (addrs []string) {
	for range n {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs
}

func (c *container) start(t *testing.T, variables map[string]string, args []string) {
	t.Helper()
	command := []string{"-c", `echo $$; exec env "$@"`, "sh"}
	for name, value := range variables {
		if strings.HasSuffix(name, "_ADDR") {
			require.Regexp(t, `^(0\.0\.0\.0)?:\d+$`, value, "%s must be open to the outside", name)
			port, _ := strconv.Atoi(value[strings.Index(value, ":")+1:])
			require.Contains(t, c.addrs, port, "%s is not a port of the container", name)
			value = c.addrs[port]
		}
		command = append(command, name+"="+value)
	}
	command = append(append(command, peer.GymdBinary(t)), args...)
	pid, err := strconv.Atoi(peer.Start(t, regexp.MustCompile(`^\d+$`), "sh", command...)[0])
	require.NoError(t, err)
	c.process, err = os.FindProcess(pid)
	require.NoError(t, err)
}

// get returns status 0 if there is no reply.
func (c *container) get(t *testing.T, port int, path string) (status int, body string) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.addrs[port]+path, nil)
	require.NoError(t, err)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func (c *container) await(t *testing.T, port int, path string, want int) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		status, body := c.get(t, port, path)
		assert.Equal(collect, want, status, body)
	}, time.Minute, 20*time.Millisecond)
}

// OpenEnv's from_docker_image publishes port 8000, gives no arguments, polls /health, and opens /ws.
func TestTheImageServesAsOpenEnvStartsIt(t *testing.T) {
	image := readDockerfile(t)
	require.Equal(t, []string{"8000"}, image["EXPOSE"])
	require.Equal(t, []string{"tini", "--", "gymd"}, image.command(t, "ENTRYPOINT"))
	drain, err := time.ParseDuration(image.variables()["GYMD_DRAIN_TIMEOUT"])
	require.NoError(t, err)
	assert.Less(t, drain+closingTime, 10*time.Second, "OpenEnv gives docker stop no longer")

	c := newContainer(t, 8000)
	c.start(t, image.variables(), image.command(t, "CMD"))
	c.await(t, 8000, "/health", http.StatusOK)
	stepWithTools(t, "http://"+c.addrs[8000])
}

func TestTheImagesHealthCheckFollowsHealth(t *testing.T) {
	python, check := peer.Python(t), readDockerfile(t).command(t, "HEALTHCHECK")
	for status, want := range map[int]int{http.StatusOK: 0, http.StatusServiceUnavailable: 1} {
		url := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/health", r.URL.Path)
			w.WriteHeader(status)
		})
		cmd := exec.CommandContext(t.Context(), python, check[1:]...)
		require.Contains(t, check[len(check)-1], "127.0.0.1:8000")
		cmd.Args[len(check)-1] = strings.Replace(check[len(check)-1], "127.0.0.1:8000", strings.TrimPrefix(url, "http://"), 1)
		out, _ := cmd.CombinedOutput()
		assert.Equal(t, want, cmd.ProcessState.ExitCode(), "%s", out)
	}
}

func TestTheImageBuildsFromItsContextWithItsVersion(t *testing.T) {
	testenv.Heavy(t)
	image := readDockerfile(t)
	goMod, err := os.ReadFile("../../../go.mod")
	require.NoError(t, err)
	assert.Contains(t, image["FROM"][0], fmt.Sprintf(" golang:%s-", regexp.MustCompile(`\ngo (\d+\.\d+)`).FindSubmatch(goMod)[1]))

	ignore, err := os.ReadFile("../../../.dockerignore")
	require.NoError(t, err)
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	needed := peer.Run(t, "go", "list", "-buildvcs=false", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", "../../../cmd/gymd")
	for dir := range strings.Lines(needed + root + "/go.mod\n" + root + "/go.sum") {
		top, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(dir), root+"/"), "/")
		assert.Contains(t, string(ignore), "\n!"+top+"\n")
	}

	// Its other flags would make the compiler start from nothing.
	flags := regexp.MustCompile(`-ldflags "(.*?)"`).FindStringSubmatch(strings.Join(image["RUN"], "\n"))[1]
	binary := filepath.Join(t.TempDir(), "gymd")
	peer.Run(t, "go", "build", "-buildvcs=false", "-o", binary, "-ldflags", strings.ReplaceAll(flags, "$VERSION", "v9.8.7"), "../../../cmd/gymd")
	assert.Contains(t, peer.Run(t, binary, "version"), "gymd v9.8.7 ")
}
