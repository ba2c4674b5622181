//go:build amd64 || arm64

package shell_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/internal/process/shell"
)

// openFile returns a file with the canary, which file permissions keep from no one.
func openFile(t *testing.T) string {
	folder := t.TempDir()
	name := filepath.Join(folder, "secret")
	require.NoError(t, os.WriteFile(name, []byte(canary), 0o600))
	for _, path := range []string{name, folder, filepath.Dir(folder)} {
		require.NoError(t, os.Chmod(path, 0o777))
	}
	return name
}

func TestNothingOfTheHostOrAnotherMachineIsInReach(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		secret := openFile(t)
		start(t, config).out("echo " + canary + " >/app/mine; ln /app/mine /tmp/mine; cat /app/mine >/dev/shm/mine; OTHER=" + canary + " sleep 1000 &")
		m := start(t, config)
		m.out("ln -s " + secret + " absolute; ln -s ../../../.." + secret + " relative; ln -s /proc/1/root" + secret + " magic")
		seen := m.run("set; cat " + secret + " absolute relative magic /app/mine /tmp/mine /dev/shm/mine /proc/*/environ /proc/*/cmdline").Output
		assert.NotContains(t, seen, canary)
		assert.Contains(t, seen, "HOME=")
		for _, path := range []string{secret, "absolute", "relative", "magic", "../../.." + secret} {
			_, _, err := m.ReadFile(t.Context(), path, 0, 100)
			assert.ErrorAs(t, err, new(*shell.Refusal), path)
		}
		require.NoError(t, m.WriteFile(t.Context(), secret, []byte("changed")))
		require.NoError(t, m.WriteFile(t.Context(), "relative", []byte("changed again")))
		assert.Equal(t, "changed again", m.out("cat absolute"))
		onHost, err := os.ReadFile(secret)
		require.NoError(t, err)
		assert.Equal(t, canary, string(onHost))
		assert.Equal(t, "0\n1\n2\n3", m.out("ls /proc/self/fd"))
		assert.Equal(t, "2", m.out("set -- /proc/[0-9]*; echo $#"))
	})
}

func TestTheHostsFoldersAreFewAndReadOnly(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	assert.Empty(t, m.out("find /home /root /run /var/tmp /tmp -mindepth 1; ls -d /etc/shadow /etc/ssh /etc/ssl/private /opt /sys 2>/dev/null; :"))
	assert.Empty(t, m.out(`awk '$2 ~ "^/(usr|bin|sbin|lib|etc/alternatives)" && $4 !~ "^ro,"' /proc/mounts`))
	assert.Contains(t, m.run("touch /usr/"+canary).Output, "Read-only file system")
	assert.ErrorContains(t, m.WriteFile(t.Context(), "/usr/"+canary, nil), "read-only file system")
	assert.Contains(t, m.run("mv /etc /moved").Output, "busy")
}

func TestTheNetworkIsPrivateUnlessAskedFor(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, canary)
			_ = conn.Close()
		}
	}()
	fetch := fmt.Sprintf("cat </dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	assert.Equal(t, canary, start(t, shell.Config{Network: true}).out(fetch))

	m := start(t, shell.Config{})
	assert.Contains(t, m.run(fetch).Output, "Connection refused")
	assert.Contains(t, m.verify(fetch).Output, "Connection refused")
	assert.Empty(t, m.out("tail -n +2 /proc/net/route"))

	const ask = "cat </dev/tcp/localhost/80"
	m.out("read < <(" + m.install("serve") + ")")
	assert.Equal(t, "served", m.out(ask))
	assert.Equal(t, "served\n", m.verify(ask).Output)
	assert.Contains(t, start(t, shell.Config{}).run(ask).Output, "Connection refused")
}

func init() {
	roles["calls"] = func() {
		_, memfdErr := unix.MemfdCreate("memory", 0)
		_, shmErr := unix.SysvShmGet(unix.IPC_PRIVATE, 1<<20, 0o600)
		_, smallErr := unix.SysvShmGet(unix.IPC_PRIVATE, 56, 0o600)
		_, socketErr := unix.Socket(unix.AF_ALG, unix.SOCK_SEQPACKET, 0)
		for _, err := range []error{
			unix.Unshare(unix.CLONE_NEWUSER), unix.Unmount("/tests", unix.MNT_DETACH), unix.Chroot("/tmp"),
			memfdErr, shmErr, smallErr, socketErr, unix.Chown("/app", 1000, 1000),
		} {
			fmt.Println(err)
		}
	}
	roles["owner"] = func() {
		host, err := shell.Open()
		if err != nil {
			panic(err)
		}
		m, err := host.Start(context.Background(), shell.Config{})
		if err != nil {
			panic(err)
		}
		if _, err := m.Run(context.Background(), "trap '' HUP TERM; (setsid sleep 100 &); sleep 100 &", patience); err != nil {
			panic(err)
		}
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1))
	}
}

func TestCallsThatLeadOutAreRefused(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	assert.Equal(t, []string{
		"operation not permitted", "operation not permitted", "operation not permitted",
		"function not implemented", "invalid argument", "<nil>", "address family not supported by protocol", "<nil>",
	}, strings.Split(m.out(m.install("calls")), "\n"))
}

func descendants(pid int) (found []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			found = append(append(found, child), descendants(child)...)
		}
	}
	return found
}

func TestNothingIsLeftAfterAKill(t *testing.T) {
	t.Parallel()
	openHost(t)
	temporary := t.TempDir()
	owner := exec.CommandContext(t.Context(), "/proc/self/exe")
	owner.Env, owner.Stderr = append(os.Environ(), "SHELL_TEST_ROLE=owner", "TMPDIR="+temporary, "HOME="+temporary), os.Stderr
	_, err := owner.StdinPipe()
	require.NoError(t, err)
	said, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	_, err = bufio.NewReader(said).ReadString('\n')
	require.NoError(t, err)

	var ends []*os.File
	for _, pid := range descendants(owner.Process.Pid) {
		if fd, err := unix.PidfdOpen(pid, 0); err == nil {
			ends = append(ends, os.NewFile(uintptr(fd), strconv.Itoa(pid)))
		}
	}
	require.GreaterOrEqual(t, len(ends), 6, "the helper, bubblewrap, two shells and two sleepers")
	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())
	for _, end := range ends {
		n, err := 0, error(unix.EINTR)
		for n <= 0 && err != nil {
			n, err = unix.Poll([]unix.PollFd{{Fd: int32(end.Fd()), Events: unix.POLLIN}}, int(patience.Milliseconds()))
		}
		assert.Equal(t, 1, n, "process %s is left", end.Name())
		assert.NoError(t, end.Close())
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// It is not parallel, as it tells its own helper by what has started.
func TestLosingTheHelperIsAFaultOfItsMachinesAlone(t *testing.T) {
	openHost(t)
	before := descendants(os.Getpid())
	host, err := shell.Open()
	require.NoError(t, err)
	defer host.Close()
	first, err := host.Start(t.Context(), shell.Config{})
	require.NoError(t, err)
	for _, pid := range descendants(os.Getpid()) {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); string(name) == "gymd-machines\x00" && !slices.Contains(before, pid) {
			require.NoError(t, unix.Kill(pid, unix.SIGKILL))
		}
	}
	_, err = first.Run(t.Context(), "sleep 1000", patience)
	assert.ErrorContains(t, err, "doesn't answer")
	second, err := host.Start(t.Context(), shell.Config{})
	assert.Equal(t, "on", adopt(t, second, err).out("echo on"))

	require.NoError(t, host.Close())
	_, err = second.Run(t.Context(), "true", patience)
	assert.ErrorIs(t, err, shell.ErrClosed)
}

// It is not parallel, as it counts what the whole process holds.
func TestNothingIsLeftAfterClose(t *testing.T) {
	count := func() (n int) {
		for _, pid := range append(descendants(os.Getpid()), os.Getpid()) {
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
			n += 1 + len(open)
		}
		return n
	}
	play := func() {
		m := start(t, shell.Config{})
		require.NoError(t, m.fork().Close())
		m.out("ln -s a b; sleep 1000 &")
		m.verify("sleep 1000 &")
		require.NoError(t, m.Close())
	}
	openHost(t)
	before := count()
	for range 3 {
		play()
	}
	assert.Eventually(t, func() bool { return count() <= before }, patience, 10*time.Millisecond)
}
