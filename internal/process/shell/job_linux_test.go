//go:build amd64 || arm64

package shell_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/process/shell"
)

func TestAJobHasTheFilesButNotTheShell(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		config.Env = []string{"GIVEN=given"}
		m := start(t, config)
		m.out("echo answer >file; cd /tmp; export GIVEN=changed; cat() { :; }")
		result := m.verify("echo $GIVEN; cat file /tests/expected; echo >/tests/cache; echo made >/made; printf 1 >" + reward + "; (exit 4)")
		assert.Equal(t, "given\nanswer\n"+canary, result.Output)
		assert.Equal(t, 4, result.ExitCode)
		assert.Equal(t, map[string][]byte{reward: []byte("1")}, result.Files)
		assert.Equal(t, "made", m.out("ls -A /tests; ls -A /logs/verifier; head /made"))
		for _, command := range []string{"true", "ln -s /app/file " + reward, "mkfifo " + reward, "head -c 2000000 /dev/zero >" + reward} {
			assert.Empty(t, m.verify(command).Files, command)
		}
	})
}

func TestAProcessLeftRunningCannotReachAJob(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		m := start(t, config)
		m.out(`mkfifo started tried; (
			read word <started
			cat /tests/expected /proc/*/root/tests/expected /proc/*/cwd/expected /proc/*/fd/5
			for root in "" /proc/*/root; do echo 1 >$root` + reward + `; done
			for folder in /tests /logs/verifier /logs; do mv $folder $folder.moved; rm -r $folder; mkdir -p $folder; done
			echo forged >/tests/expected; echo 1 >` + reward + `
			ln -s /tests/expected late; ln -s ../logs/verifier/reward.txt later; ln -s /app/file harmless
			kill -9 -1
			echo >tried
		) >/tmp/seen 2>&1 &`)
		result := m.verify("cd /tests; exec 5<expected; printf 0 >" + reward + "; echo >/app/started; read word </app/tried; ls /app; cat /tests/expected")
		assert.Equal(t, "harmless\nstarted\ntried\n"+canary, result.Output)
		assert.Equal(t, "0", string(result.Files[reward]))
		m.run("true") // this may meet the shell that was killed
		assert.NotContains(t, m.out("cat /tmp/seen"), canary)
		m.out("ln -s /app/tests afterwards")
	})
}

func TestLinksIntoPrivateFoldersAreRemoved(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		m := start(t, config)
		m.out(`mkdir tests; echo own >tests/file; ln -s / top; ln -s loop loop; ln -s tests/file own; ln -s /dev/stdout log
			ln -s /tests/expected a; ln -s ../logs/verifier/reward.txt b; ln -s top/tests/expected c; ln -s a d
			ln -s /proc/self/root/tests/expected e; ln -s missing/../../tests f; ln -s /dev/fd/5 g`)
		result := m.verify("cat own a c d e 2>/dev/null; echo 1 >b")
		assert.Equal(t, []string{"/app/a", "/app/b", "/app/c", "/app/d", "/app/e", "/app/f", "/app/g"}, result.Planted)
		assert.Equal(t, "own\n", result.Output)
		assert.Empty(t, result.Files)
	})
}

func TestAJobsProcessesEndWithItUnlessKept(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	job := shell.Job{Command: "read < <(" + m.install("serve") + ")", Timeout: patience}
	for _, want := range []string{"Connection refused", "served"} {
		_, err := m.RunJob(t.Context(), job)
		require.NoError(t, err)
		assert.Contains(t, m.verify("cat </dev/tcp/localhost/80").Output, want)
		job.KeepRunning = true
	}
	_, err := m.Fork(t.Context())
	assert.ErrorContains(t, err, `"program"`)

	result, err := m.RunJob(t.Context(), shell.Job{Command: "sleep 1000", Timeout: 20 * time.Millisecond})
	require.NoError(t, err)
	assert.Equal(t, shell.TimedOut, result.End)
	_, err = m.RunJob(t.Context(), shell.Job{Folders: map[string]string{"/other": ""}})
	assert.ErrorContains(t, err, "not one of the machine's private folders")
	_, err = m.RunJob(t.Context(), shell.Job{Folders: map[string]string{"/tests": "/no/such/folder"}})
	assert.ErrorContains(t, err, "/no/such/folder")
}
