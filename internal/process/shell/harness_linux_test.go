//go:build amd64 || arm64

package shell_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/process/shell"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

const (
	canary = "canary-5d1c07"

	// patience is never reached by a test that passes.
	patience = time.Minute
)

var private = []string{"/tests", "/logs/verifier"}

var sharedHost = sync.OnceValues(shell.Open)

// roles are what the test program can be besides the tests, on the host or inside a machine.
var roles = map[string]func(){}

func TestMain(m *testing.M) {
	if role := roles[os.Getenv("SHELL_TEST_ROLE")]; role != nil {
		role()
		return
	}
	if err := os.Setenv("HOST_SECRET", canary); err != nil {
		panic(err)
	}
	testenv.Overlap()
	m.Run()
}

func openHost(t testing.TB) *shell.Host {
	t.Helper()
	host, err := sharedHost()
	if err != nil && os.Getenv("GYMD_REQUIRE_PEERS") != "1" {
		t.Skip(err)
	}
	require.NoError(t, err)
	return host
}

// A machine fails its test at any error.
type machine struct {
	*shell.Machine
	t *testing.T
}

func start(t *testing.T, config shell.Config) machine {
	t.Helper()
	config.Dir, config.Private = "/app", private
	m, err := openHost(t).Start(t.Context(), config)
	return adopt(t, m, err)
}

func adopt(t *testing.T, m *shell.Machine, err error) machine {
	t.Helper()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return machine{m, t}
}

func (m machine) fork() machine {
	m.t.Helper()
	fork, err := m.Fork(m.t.Context())
	return adopt(m.t, fork, err)
}

func (m machine) runFor(timeout time.Duration, command string) shell.Result {
	m.t.Helper()
	result, err := m.Run(m.t.Context(), command, timeout)
	require.NoError(m.t, err, command)
	return result
}

func (m machine) run(command string) shell.Result {
	m.t.Helper()
	return m.runFor(patience, command)
}

// out returns the output of a command that must succeed.
func (m machine) out(command string) string {
	m.t.Helper()
	result := m.run(command)
	require.Zero(m.t, result.ExitCode, "%s\n%+v", command, result)
	return strings.TrimSpace(result.Output)
}

const reward = "/logs/verifier/reward.txt"

// verify runs a job whose /tests/expected holds the canary.
func (m machine) verify(command string) shell.JobResult {
	m.t.Helper()
	tests := m.t.TempDir()
	require.NoError(m.t, os.WriteFile(filepath.Join(tests, "expected"), []byte(canary), 0o600))
	result, err := m.RunJob(m.t.Context(), shell.Job{
		Command: command, Timeout: patience, Folders: map[string]string{"/tests": tests, "/logs/verifier": ""}, Collect: []string{reward},
	})
	require.NoError(m.t, err)
	return result
}

// onEachRoot runs a test on the host's folders, and on roots with bash and with only sh.
func onEachRoot(t *testing.T, test func(*testing.T, shell.Config)) {
	for _, name := range []string{"host", "bash", "sh"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var config shell.Config
			if name != "host" {
				config.Root = smallRoot(t, name)
			}
			test(t, config)
		})
	}
}

var libraries = sync.OnceValues(func() (files map[string]string, _ error) {
	files = map[string]string{}
	args := []string{}
	for _, name := range strings.Fields("bash sh cat chmod head ln ls mkdir mkfifo mv rm sleep") {
		program, err := exec.LookPath(name)
		if err != nil {
			return nil, err
		}
		files["/bin/"+name], args = program, append(args, program)
	}
	listing, err := exec.Command("ldd", args...).Output()
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(listing), -1) {
		files[match[1]] = match[1]
	}
	return files, err
})

// smallRoot makes a root of a few of the host's programs, with /data/old/file and /data/note.
func smallRoot(t *testing.T, shellName string) string {
	t.Helper()
	openHost(t)
	files, err := libraries()
	require.NoError(t, err)
	root := t.TempDir()
	write := func(name string, data []byte) {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+name), 0o755))
		require.NoError(t, os.WriteFile(root+name, data, 0o755))
	}
	for name, source := range files {
		if name != "/bin/bash" || shellName == "bash" {
			data, err := os.ReadFile(source)
			require.NoError(t, err)
			write(name, data)
		}
	}
	write("/data/old/file", []byte("old\n"))
	write("/data/note", []byte("note\n"))
	return root
}

// install puts the test program into a machine on the host's folders, and returns the command for a role.
func (m machine) install(role string) string {
	m.t.Helper()
	program, err := os.ReadFile("/proc/self/exe")
	require.NoError(m.t, err)
	require.NoError(m.t, m.WriteFile(m.t.Context(), "/tmp/program", program))
	m.out("chmod +x /tmp/program")
	return "SHELL_TEST_ROLE=" + role + " /tmp/program"
}

func init() {
	roles["serve"] = func() {
		listener, err := net.Listen("tcp", "127.0.0.1:80")
		if err != nil {
			panic(err)
		}
		fmt.Println("listening")
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "served\n")
			_ = conn.Close()
		}
	}
}

func TestAllOfThisHoldsForAnOrdinaryUser(t *testing.T) {
	if openHost(t); os.Geteuid() != 0 || os.Getenv("GYMD_REQUIRE_PEERS") != "1" {
		t.Skip("it takes root and GYMD_REQUIRE_PEERS=1 to run the tests again as another user")
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.timeout=5m")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "GYMD_REQUIRE_PEERS=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "PASS")
}
