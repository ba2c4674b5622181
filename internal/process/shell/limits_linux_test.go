//go:build amd64 || arm64

package shell_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/process/shell"
)

// Every command here would stop by itself, and do no harm, if its limit failed.

func TestAFullDiskIsThatMachinesResult(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		config.Limits = shell.Limits{DiskBytes: 1 << 20, Files: 200}
		for _, fill := range []string{
			"head -c 3000000 /dev/zero >big",
			"head -c 3000000 /dev/zero >/dev/shm/big",
			"i=0; while [ $i -lt 500 ] && echo -n >$i; do i=$((i+1)); done",
		} {
			m := start(t, config)
			result := m.run(fill)
			assert.Contains(t, result.Output, "No space left on device")
			assert.Equal(t, "The disk is full: it holds 1.0 MiB in at most 200 files.", result.Notice)
			assert.ErrorContains(t, m.WriteFile(t.Context(), "more", []byte("x")), "no space left")
			assert.Equal(t, canary, string(m.verify("cat /tests/expected >" + reward).Files[reward]))
			assert.Equal(t, "room", m.fork().out("rm -f /app/* /dev/shm/*; echo room >file; cat file"))
		}
		assert.Contains(t, start(t, config).run("echo >/dev/file").Output, "Read-only")
	})
}

func TestTooManyProcessesAreThatMachinesResult(t *testing.T) {
	t.Parallel()
	config := shell.Config{Limits: shell.Limits{Processes: 20}}
	m, other := start(t, config), start(t, config)
	other.out("for i in {1..12}; do sleep 100 & done")

	// The kernel's limit holds between two samples.
	m.out("KEPT=yes")
	result := m.run("for i in {1..60}; do sleep 100 & echo >>count; done; wait")
	require.Equal(t, shell.TooManyProcesses, result.End)
	require.Equal(t, "yes", m.out("[ $(wc -l <count) -le 18 ] && echo $KEPT"))

	result = m.run("split() { if [ $1 -gt 0 ]; then split $(($1-1)) | split $(($1-1)); else sleep 100; fi; }; split 6")
	assert.Equal(t, shell.TooManyProcesses, result.End)
	assert.Contains(t, result.Notice, "limit of 20 processes")
	assert.Equal(t, "2", m.out("set -- /proc/[0-9]*; echo $#"))
	assert.Equal(t, "12", other.out("jobs -r | wc -l"))
}

func TestTooMuchMemoryIsThatMachinesResult(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{Limits: shell.Limits{MemoryBytes: 24 << 20}})
	m.out("KEPT=yes; mkfifo go; hold() { dd if=/dev/zero bs=$1 count=1 | sleep 100; }")
	assert.Equal(t, shell.Finished, m.run("for i in {1..30}; do (sleep 0.2; :) & done; wait").End, "shared pages count once")
	for _, command := range []string{"hold 40M", "for i in 1 2 3 4; do hold 10M & done; wait"} {
		result := m.run(command)
		assert.Equal(t, shell.OutOfMemory, result.End, command)
		assert.Contains(t, result.Notice, "more than 24 MiB")
		assert.Equal(t, "yes", m.out("echo $KEPT"))
	}
	assert.Equal(t, shell.OutOfMemory, m.verify("dd if=/dev/zero bs=40M count=1 | sleep 100").End)

	// The job ends when the background process does, and no command runs meanwhile.
	m.out("(exec 3>go; hold 40M) &")
	m.verify("cat go")
	assert.Contains(t, m.run("true").Notice, "more than 24 MiB")
}

func TestWaitingForACoreDoesNotCount(t *testing.T) {
	if openHost(t); os.Getenv("GYMD_REQUIRE_PEERS") != "1" {
		t.Skip("it keeps a core busy, so it needs GYMD_REQUIRE_PEERS=1")
	}
	// Eight loops of another machine share a core with a command that needs 100 ms, and so make it take three times its limit.
	// They get sessions of their own, as Linux may share a core by session.
	const pin = `taskset -pc $(taskset -pc $$ | grep -oP ': \K\d+') $$ >/dev/null; `
	start(t, shell.Config{}).out(pin + "for i in {1..8}; do setsid timeout 30 sh -c 'while :; do :; done' & done")
	m := start(t, shell.Config{})
	m.out(pin + "true")
	const compute = "until read -a stat </proc/$BASHPID/stat; [ $((stat[13] + stat[14])) -ge 10 ]; do :; done"
	assert.Equal(t, shell.Finished, m.runFor(300*time.Millisecond, compute).End)

	// Nor does the wait of a service that a job calls.
	m.out("mkfifo asked answered; (read <asked; " + compute + "; echo >answered) &")
	result, err := m.RunJob(t.Context(), shell.Job{Command: "echo >asked; read <answered", Timeout: 300 * time.Millisecond})
	require.NoError(t, err)
	assert.Equal(t, shell.Finished, result.End)
}

func TestAJobThatHangsEndsBesideAProcessThatComputes(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	m.out("timeout 60 sh -c 'while :; do :; done' &")
	result, err := m.RunJob(t.Context(), shell.Job{Command: "sleep 50", Timeout: 50 * time.Millisecond})
	require.NoError(t, err)
	assert.Equal(t, shell.TimedOut, result.End)
}

func TestTimeInShortLivedProcessesCounts(t *testing.T) {
	t.Parallel()
	result := start(t, shell.Config{}).runFor(200*time.Millisecond, "for i in {1..300}; do (for ((j = 0; j < 5000; j++)); do :; done); done")
	assert.Equal(t, shell.TimedOut, result.End)
	assert.Equal(t, 200*time.Millisecond, result.Took)
}
