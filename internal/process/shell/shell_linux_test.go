//go:build amd64 || arm64

package shell_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/process/shell"
)

const (
	setState  = "mkdir -p '/tmp/a b'; cd '/tmp/a b'; export A='it'\\''s\nlong'; B=2; unset USER; umask 077"
	showState = `echo "$PWD|$(sh -c 'echo "$A"')|$B|${USER-unset}|$GIVEN|$(umask)"`
	theState  = "/tmp/a b|it's\nlong|2|unset|a 'b'|0077"
)

var givenEnv = []string{"GIVEN=first", "GIVEN=a 'b'"}

func TestTheShellGoesOnWhateverACommandDoes(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		config.Env = givenEnv
		m := start(t, config)
		m.out(setState + "; sleep 1000 & SLEEPER=$!")
		for _, c := range []struct {
			command string
			end     shell.End
			code    int
		}{
			{"", shell.Finished, 0},
			{"(exit 7)", shell.Finished, 7},
			{"cat; read line", shell.Finished, 1},
			{"echo 'unclosed", shell.Finished, 2},
			{"exec >/dev/null 2>&1 </dev/null", shell.Finished, 0},
			{"set -x; continue", shell.Finished, 0},
			{"kill -9 1", shell.Finished, 0},
			{"a\x00b", shell.Finished, 126},
			{": " + strings.Repeat("x", 100_000), shell.Finished, 0},
			{"exit 3", shell.ShellExited, 3},
			{"set -e; false; echo on", shell.ShellExited, 1},
			{"kill -9 $$", shell.ShellExited, 137},
			{"exec cat", shell.ShellExited, 0},
			{"sleep 1000", shell.TimedOut, 137},
			{"trap '' TERM INT; while :; do :; done", shell.TimedOut, 137},
			{"kill -STOP $$", shell.TimedOut, 137},
		} {
			timeout, name := patience, c.command[:min(len(c.command), 40)]
			if c.end == shell.TimedOut {
				timeout = 20 * time.Millisecond
			}
			result := m.runFor(timeout, c.command)
			assert.Equal(t, []int{int(c.end), c.code}, []int{int(result.End), result.ExitCode}, "%s: %+v", name, result)
			assert.Equal(t, c.end != shell.Finished, strings.Contains(result.Notice, "new shell"), name)
			assert.Equal(t, theState, m.out("kill -0 $SLEEPER && "+showState), name)
		}
		m.out("cd /data 2>/dev/null || cd /usr; before=$PWD")
		m.run("B=3; exit")
		assert.Equal(t, "3", m.out(`[ "$PWD" = "$before" ] && echo $B`), "a shell that exits keeps what its last command set")
	})
}

func TestATimeoutKillsOnlyWhatItsCommandStarted(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	m.out("mkfifo /tmp/asked /tmp/answered; (while read word </tmp/asked; do echo $word >/tmp/answered; done) &")
	var result shell.Result
	for timeout := 50 * time.Millisecond; result.Output == ""; timeout *= 2 {
		result = m.runFor(timeout, "(setsid sleep 1000 & echo $! >/tmp/pid); echo started; sleep 1000")
	}
	assert.Equal(t, "started\n", result.Output)
	assert.Equal(t, "here", m.out("while kill -0 $(cat /tmp/pid) 2>/dev/null; do :; done; echo here >/tmp/asked; cat /tmp/answered"))
}

func TestNoPartOfACommandGoesOnAfterItsTimeout(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	result := m.runFor(300*time.Millisecond, `for i in $(seq 40); do
		(sleep 1000; echo parent went on) &
		sleep 1000 | (read line; echo reader went on) &
	done; sleep 1000; echo shell went on`)
	assert.Equal(t, shell.TimedOut, result.End)
	assert.Empty(t, result.Output)
}

func TestWreckingTheMachineIsNoFault(t *testing.T) {
	for _, wreck := range []string{
		"rm -rf /*", "chmod -R 000 /", "rm /bin/sh /bin/bash; ln -s /bin/cat /bin/bash", "readonly __gymd_id __gymd_line",
		"echo 'start 1' >/proc/1/fd/0", `printf '\000done 1 2\000\000exit x\000' >/proc/1/fd/1`, "mv /bin /app/bin; kill -9 -1",
	} {
		t.Run(wreck, func(t *testing.T) {
			t.Parallel()
			m := start(t, shell.Config{Root: smallRoot(t, "bash")})
			m.runFor(time.Second, wreck)
			m.runFor(time.Second, "exit")
			m.runFor(time.Second, "true")
			m.verify("true")
			if fork, err := m.Fork(t.Context()); err == nil {
				adopt(t, fork, nil).runFor(time.Second, "true")
			} else {
				assert.ErrorAs(t, err, new(*shell.Refusal))
			}
		})
	}
}

func TestAShellThatNoLongerStartsSaysSo(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{Root: smallRoot(t, "bash")})
	m.out("cd /tmp; declare() { echo exit; }") // no new shell survives this state
	m.run("kill -9 $$")
	result := m.run("pwd")
	assert.Equal(t, "/app\n", result.Output)
	assert.Contains(t, result.Notice, "folder and variables were reset")

	m.run("rm /bin/bash; exit")
	assert.Equal(t, "The command was not run, because /bin/bash no longer starts.", m.run("true").Notice)
	assert.Equal(t, shell.ShellExited, m.verify("echo 1 >"+reward).End)
}

func TestOutputKeepsItsStartAndItsEnd(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{Limits: shell.Limits{OutputBytes: 12}})
	assert.Equal(t, "a\nb\nc\n", m.run("echo a; echo b >&2; echo c >/dev/stderr").Output)
	assert.Equal(t, "start\n\n[1000000 bytes left out]\nending", m.run("echo start; head -c 1000000 /dev/zero; printf ending").Output)
	assert.Equal(t, "a\uFFFDb", m.run(`printf 'a\377b'`).Output)
	assert.Equal(t, shell.TimedOut, m.runFor(20*time.Millisecond, "yes").End)
}

func TestACancelledCommandIsKilled(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := m.Run(ctx, "sleep 1000", patience)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, "on", m.out("echo on"))

	time.AfterFunc(20*time.Millisecond, func() { assert.NoError(t, m.Close()) })
	_, err = m.Run(t.Context(), "sleep 1000", patience)
	assert.ErrorIs(t, err, shell.ErrClosed)
}

func TestFilesAreThoseThatTheShellSees(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		m := start(t, config)
		m.out("cd /tmp; mkfifo pipe; ln -s loop loop; ln -s /app/target link")
		require.NoError(t, m.WriteFile(t.Context(), "new/file", []byte("abcdef")))
		require.NoError(t, m.WriteFile(t.Context(), "link", []byte("g")))
		require.NoError(t, m.WriteFile(t.Context(), "/dev/shm/file", []byte("h")))
		assert.Equal(t, "abcdefghi", m.out("printf i >>/dev/shm/file; echo >>new/other; cat /tmp/new/file /app/target /dev/shm/file"))
		for offset, want := range map[int64]string{0: "abcd", 4: "ef", 99: ""} {
			data, size, err := m.ReadFile(t.Context(), "/app/../tmp/new/file", offset, 4)
			require.NoError(t, err)
			assert.Equal(t, want, string(data))
			assert.EqualValues(t, 6, size)
		}
		for _, path := range []string{"pipe", "loop", "new", "new/file/x", "/tests/x", "/proc/self/environ", "/dev/zero", "a\x00", strings.Repeat("x", 5000)} {
			_, _, err := m.ReadFile(t.Context(), path, 0, 10)
			assert.ErrorAs(t, err, new(*shell.Refusal), path)
			assert.ErrorAs(t, m.WriteFile(t.Context(), path, nil), new(*shell.Refusal), path)
		}
		_, _, err := m.ReadFile(t.Context(), "missing", 0, 10)
		assert.EqualError(t, err, "/tmp/missing: no such file or directory")
	})
}

func TestATasksFilesGoOverThoseOfTheRoot(t *testing.T) {
	t.Parallel()
	files := t.TempDir()
	require.NoError(t, os.CopyFS(files, fstest.MapFS{"note": {Data: []byte("mine\n")}, "old/new": {Data: []byte("new\n")}}))
	started, err := openHost(t).Start(t.Context(), shell.Config{Root: smallRoot(t, "sh"), Dir: "/data", Files: files})
	m := adopt(t, started, err)
	assert.Equal(t, "mine\nold\nnew", m.out("cat note old/file old/new; rm note"))
	assert.Equal(t, "old", m.fork().out("ls"))
}

func TestAForkHasTheFilesAndTheShellsState(t *testing.T) {
	onEachRoot(t, func(t *testing.T, config shell.Config) {
		config.Env = givenEnv
		m := start(t, config)
		m.out(setState + "; echo one >file; ln file hard; ln -s file soft; mkfifo pipe; mkdir shut; echo in >shut/in; chmod 0 shut; echo s >/dev/shm/s")
		if config.Root != "" {
			m.out("rm -r /data/old /bin/head; mkdir /data/old; echo more >>/data/note")
		}
		const list = "ls -lR --full-time . /data /bin/head /dev/shm 2>&1; cat shut/in /data/note 2>&1; :"
		fork := m.fork().fork()
		assert.Equal(t, theState, fork.out(showState))
		assert.Equal(t, m.out(list), fork.out(list))
		assert.Equal(t, "one\ntwo", fork.out("echo two >>soft; cat hard"))
		assert.Equal(t, "one", m.out("cat hard"))
		require.NoError(t, m.Close())
		assert.Equal(t, theState, fork.out(showState))
		if config.Root != "" {
			note, err := os.ReadFile(config.Root + "/data/note")
			require.NoError(t, err)
			assert.Equal(t, "note\n", string(note))
		}
	})
}

func TestAForkHasWhatOnlyBashKeeps(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	m.out("shopt -s extglob; set -uo pipefail; declare -A map=([a]=b); list=(1 '2 3'); alias hello='echo hi'; truncate -s 1T sparse")
	m.out("f() { case $1 in +(a)) echo matched;; esac; }")
	assert.Equal(t, "b 2 3\nhi\nmatched\n1\n0 1099511627776", m.fork().out("echo ${map[a]} ${list[1]}; hello; f aa; false | true; echo $?; stat -c '%b %s' sparse"))
}

func TestAForkIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	m := start(t, shell.Config{})
	for _, c := range []struct{ do, reason, undo string }{
		{"sleep 1000 & until [ $(cat /proc/$!/comm) = sleep ]; do :; done", `background processes are running, and a fork can't copy them: "sleep"`, "kill $!; wait"},
		{"printf -v big %1100000s", "too much to copy", "unset big"},
		{"mkdir -p $(printf 'd/%.0s' {1..300})", "nested too deeply", "rm -r d"},
	} {
		m.out(c.do)
		_, err := m.Fork(t.Context())
		assert.ErrorAs(t, err, new(*shell.Refusal))
		assert.ErrorContains(t, err, c.reason)
		m.out(c.undo)
		m.fork()
	}
	m.runFor(20*time.Millisecond, "sleep 1000 & sleep 1000")
	m.fork()
}

func TestABadConfigIsNamed(t *testing.T) {
	for want, config := range map[string]shell.Config{
		"no such file":          {Root: "/no/such/root"},
		"/no/such/files":        {Files: "/no/such/files"},
		"neither /bin/bash":     {Root: t.TempDir()},
		"clean absolute path":   {Private: []string{"tests"}},
		"apart from the others": {Private: []string{"/logs", "/logs/verifier"}},
		"can't be negative":     {Limits: shell.Limits{Files: -1}},
		"has no name":           {Env: []string{"=x"}},
		"read-only file system": {Dir: "/usr/new"},
	} {
		_, err := openHost(t).Start(t.Context(), config)
		assert.ErrorContains(t, err, want)
	}
}

func TestOpenSaysWhatIsMissing(t *testing.T) {
	openHost(t)
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	_, err := shell.Open()
	assert.ErrorContains(t, err, "install the package bubblewrap")

	require.NoError(t, os.WriteFile(folder+"/bwrap", []byte("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n"), 0o755))
	_, err = shell.Open()
	assert.ErrorContains(t, err, "bwrap: No permissions")
	assert.ErrorContains(t, err, "user namespaces")
}
