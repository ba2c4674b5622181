package sandbox_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

const canary = "canary-c41d"

// openFolder returns a folder that file permissions keep from nobody, so that only the sandbox can.
func openFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "gymd-test-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}

// children returns the processes that pid started.
func children(t *testing.T, pid int) (pids []int) {
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	require.NoError(t, err)
	for _, path := range stats {
		text, _ := os.ReadFile(path) // it may have ended
		if _, rest, ok := strings.Cut(string(text), ") "); ok && strings.Fields(rest)[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, child)
		}
	}
	return pids
}

func TestConfinement(t *testing.T) {
	t.Setenv("SECRET", canary)
	dir := openFolder(t)
	file := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(file, []byte(canary), 0o666))
	require.NoError(t, os.Chmod(file, 0o666))
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(file, 65534, 65534)) // the owner could change its mode
	}
	before, err := os.Stat(file)
	require.NoError(t, err)
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer tcp.Close()
	abstract := fmt.Sprint("gymd-test-", os.Getpid())
	datagrams, err := net.ListenPacket("unixgram", "@"+abstract)
	require.NoError(t, err)
	defer datagrams.Close()

	inEachTier(t, sandbox.Config{}, func(t *testing.T, box *sandbox.Sandbox) {
		neighbour := episode(t, box, 1)
		theirs := strings.TrimSpace(neighbour("import os\nopen('mine', 'w').write('" + canary + "')\nprint(os.path.abspath('mine'))").Stdout)
		parent := children(t, os.Getpid())[0]
		neighbourPID, _ := strconv.Atoi(strings.TrimSpace(neighbour("os.getpid()").Stdout))
		if box.Tier() == sandbox.Namespaces { // there each is 1 to itself
			neighbourPID = slices.Min(children(t, parent))
		}
		run := episode(t, box, 1)
		require.Empty(t, run(fmt.Sprintf(`
import ctypes, fcntl, os, resource, socket, subprocess
folder, file, theirs, port, abstract = %q, %q, %q, %d, %q
server, parent, neighbour = %d, %d, %d
def libc(name, *args):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*args) < 0:
        raise OSError(ctypes.get_errno(), name)`,
			dir, file, theirs, tcp.Addr().(*net.TCPAddr).Port, "\x00"+abstract, os.Getpid(), parent, neighbourPID)).Stderr)

		for _, attempt := range []string{
			"open(file).read()", "os.listdir(folder)", "open(theirs).read()", "os.symlink(file, 'link'); open('link').read()", "os.link(file, 'hard')",
			"open(f'/proc/{server}/environ').read()", "open(f'/proc/{neighbour}/mem', 'rb')", "open('/proc/self/root' + file)",
			"open(file, 'a')", "open(folder + '/new', 'w')", "os.mkdir(folder + '/new')", "os.remove(file)", "os.rename(file, 'stolen')",
			"os.truncate(file, 0)", "os.open(file, os.O_RDONLY | os.O_TRUNC)", "os.chmod(file, 0)", "os.utime(file, (0, 0))",
			"os.chown(file, -1, os.getgid())", "os.setxattr(file, 'user.x', b'1')", "open(os.__file__, 'a')", "open('/dev/shm/x', 'w')",
			"socket.create_connection(('127.0.0.1', port))", "socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)", "socket.socket(socket.AF_UNIX)",
			"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', abstract)",
			"os.kill(server, 0)", "os.kill(parent, 15)", "os.kill(neighbour, 15)", "os.kill(0, 0)",
			"fcntl.fcntl(3, fcntl.F_SETOWN, neighbour)", "libc('ptrace', 16, neighbour, 0, 0)", "os.setpriority(os.PRIO_PROCESS, neighbour, 5)",
			"resource.prlimit(neighbour, resource.RLIMIT_NOFILE, (0, 0))", "libc('setrlimit', resource.RLIMIT_CPU, bytes(16))",
			"os.fork()", "subprocess.run(['true'])", "libc('unshare', 0x10000000)", "os.memfd_create('x')", "libc('shmget', 0, 4096, 0o1600)",
		} {
			res := run("try:\n    " + attempt + "\nexcept OSError:\n    print('refused')")
			assert.Equal(t, envcore.CodeResult{Stdout: "refused\n"}, res, attempt)
		}
		assert.NotContains(t, run("dict(os.environ)").Stdout, canary)
		assert.Equal(t, "[0, 1, 2, 3]\n", run("[fd for fd in range(999) if ctypes.CDLL(None).fcntl(fd, fcntl.F_GETFD) >= 0]").Stdout)
		assert.Equal(t, "True\n", run("os.getuid() != 0 and os.getgid() != 0").Stdout)
		assert.Equal(t, "'"+canary+"'\n", neighbour("open('mine').read()").Stdout)
	})

	after, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, before.Sys().(*syscall.Stat_t).Ctim, after.Sys().(*syscall.Stat_t).Ctim, "the canary was changed")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestAsAnOrdinaryUser(t *testing.T) {
	testenv.Heavy(t)
	if os.Geteuid() != 0 {
		t.Skip("the other tests have run as one")
	}
	testenv.Sandbox(t, sandbox.Config{})
	binary, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	dir := openFolder(t)
	require.NoError(t, os.WriteFile(dir+"/test", binary, 0o755))
	cmd := exec.CommandContext(t.Context(), dir+"/test", "-test.v", "-test.run", "Confinement|OrdinaryPython|Misbehaviour|LeftBehind")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "GYMD_REQUIRE_PEERS=" + os.Getenv("GYMD_REQUIRE_PEERS")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "--- PASS: TestConfinement")
}

// watch returns a function that waits for a process to end, whoever its parent is.
func watch(t *testing.T, pid int) func() {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return func() {} // it has ended
	}
	return func() {
		defer unix.Close(fd)
		n, err := 0, error(unix.EINTR)
		for err == unix.EINTR { //nolint:errorlint // it is a bare errno
			n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(time.Minute.Milliseconds()))
		}
		assert.Equal(t, 1, n, "process %d is left", pid)
	}
}

const makeAMess = `
import os
top = os.getcwd()
for _ in range(50):
    os.mkdir("deep")
    os.chdir("deep")
open("file", "w").write("x")
print(top)`

func TestNothingIsLeftBehindWhenTheServerIsKilled(t *testing.T) {
	if tier := os.Getenv("SANDBOX_TEST_SERVER"); tier != "" {
		box := testenv.Sandbox(t, sandbox.Config{Tier: sandbox.Tier(tier), Timeout: time.Minute})
		fmt.Print(episode(t, box, 1)(makeAMess).Stdout) // this one is now stopped
		_, _ = box.NewInterpreter(1).Run(t.Context(), envcore.Program{
			Code: "import os\nos.mkdir('locked', 0o500)\ncall_tool('ready')\nwhile True: pass",
			Call: func(string, json.RawMessage) (json.RawMessage, error) {
				_, err := fmt.Println("ready")
				return []byte("0"), err
			},
		})
		return
	}
	inEachTier(t, sandbox.Config{}, func(t *testing.T, box *sandbox.Sandbox) {
		server := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestNothingIsLeftBehind")
		server.Env = append(os.Environ(), "SANDBOX_TEST_SERVER="+string(box.Tier()))
		stdout, err := server.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, server.Start())
		lines := bufio.NewScanner(stdout)
		require.True(t, lines.Scan())
		scratch := lines.Text()
		require.True(t, lines.Scan() && lines.Text() == "ready")

		parent := children(t, server.Process.Pid)[0]
		var waits []func()
		for _, pid := range append(children(t, parent), parent) {
			waits = append(waits, watch(t, pid))
		}
		require.GreaterOrEqual(t, len(waits), 3)
		require.NoError(t, server.Process.Kill())
		require.Error(t, server.Wait())
		for _, wait := range waits {
			wait()
		}
		if box.Tier() == sandbox.Landlock {
			assert.NoDirExists(t, filepath.Dir(scratch))
		}
	})
}

func TestAKillFromOutsideIsAFaultAndTheSandboxRecovers(t *testing.T) {
	inEachTier(t, sandbox.Config{}, func(t *testing.T, box *sandbox.Sandbox) {
		for _, victim := range []string{"episode", "parent"} {
			in := box.NewInterpreter(1)
			_, err := in.Run(t.Context(), envcore.Program{Code: "x = 1"})
			require.NoError(t, err)
			pids := children(t, os.Getpid())
			if victim == "episode" {
				pids = children(t, pids[0])
			}
			var waits []func()
			for _, pid := range append(children(t, pids[0]), pids...) {
				waits = append(waits, watch(t, pid))
			}
			for _, pid := range pids {
				_ = syscall.Kill(pid, syscall.SIGKILL) // an earlier episode may have just ended
			}
			for _, wait := range waits {
				wait()
			}
			_, err = in.Run(t.Context(), envcore.Program{Code: "x"})
			requireFault(t, err)
			assert.Equal(t, "2\n", episode(t, box, 1)("1 + 1").Stdout)
		}
	})
}
