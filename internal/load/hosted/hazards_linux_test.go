package hosted_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

const hazardsTarget = "environment: gymnasium:hazards:Hazards-v0\n"

// loadHazards loads an environment file that can import testdata/hazards. The folder has it, its tasks and its log.
func loadHazards(ctx context.Context, t *testing.T, keys string) (_ *envcore.Kind, folder string, _ error) {
	t.Helper()
	modules, _ := filepath.Abs("testdata/hazards")
	folder = t.TempDir()
	t.Setenv("HAZARDS_KEY", "hunter2-hunter2")
	keys += fmt.Sprintf("\nenv: {PYTHONPATH: %q, SCRATCH: %q, KEY: '${HAZARDS_KEY}', OMP_NUM_THREADS: 2, PYTHONDONTWRITEBYTECODE: 1}", modules, folder)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "env.yaml"), []byte(keys), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "tasks.csv"), []byte("question,answer,level\none,1,easy\ntwo,2,hard\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "cost.py"), []byte("def cost(): return -0.25"), 0o600))
	log, err := os.Create(filepath.Join(folder, "printed"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	env, err := envfile.Load(ctx, filepath.Join(folder, "env.yaml"), envfile.Options{Python: new(peer.Python(t)), Logger: slog.New(slog.NewTextHandler(log, nil))})
	if err != nil {
		return nil, folder, err
	}
	t.Cleanup(func() { assert.NoError(t, env.Close()) })
	return env.Kind, folder, nil
}

// A hazardSession plays testdata/hazards.
type hazardSession struct {
	*engine.Session
	t    *testing.T
	kind *envcore.Kind
}

func emptyHazardSession(t *testing.T, kind *envcore.Kind) hazardSession {
	s := engine.NewSession(kind, engine.Options{Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = s.Close() })
	return hazardSession{s, t, kind}
}

func startHazards(t *testing.T, kind *envcore.Kind) hazardSession {
	s := emptyHazardSession(t, kind)
	_, err := s.send(engine.Request{Op: engine.OpReset, Data: []byte(`{"seed":1}`)})
	require.NoError(t, err)
	return s
}

func (s hazardSession) send(req engine.Request) (string, error) {
	out, err := s.Do(s.t.Context(), req)
	if err != nil {
		return "", err
	}
	return string(jsonx.Unquote(jsonx.Member(out.Observation(), "observation"))), nil
}

func (s hazardSession) try(action string, timeout time.Duration) (string, error) {
	return s.send(engine.Request{Op: engine.OpStep, Data: fmt.Appendf(nil, `{"action":%q}`, action), Timeout: timeout})
}

func (s hazardSession) do(action string) string {
	s.t.Helper()
	observation, err := s.try(action, 0)
	require.NoError(s.t, err)
	return observation
}

func (s hazardSession) fork(seeds ...uint64) (hazardSession, error) {
	twin := emptyHazardSession(s.t, s.kind)
	return twin, s.Fork(s.t.Context(), []*engine.Session{twin.Session}, seeds)
}

func (s hazardSession) mustFork(seeds ...uint64) hazardSession {
	s.t.Helper()
	twin, err := s.fork(seeds...)
	require.NoError(s.t, err)
	return twin
}

func awaitGone(t *testing.T, pids ...string) {
	t.Helper()
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		require.NoError(t, err)
		assert.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, 10*time.Second, 5*time.Millisecond, "process %d lives", pid)
	}
}

func awaitPrinted(t *testing.T, folder, text string) (log string) {
	t.Helper()
	require.Eventually(t, func() bool {
		data, _ := os.ReadFile(filepath.Join(folder, "printed"))
		log = string(data)
		return strings.Contains(log, text)
	}, 20*time.Second, 5*time.Millisecond)
	return log
}

func TestTheImportsGeneratorsFollowTheEpisodesSeed(t *testing.T) {
	load := func() hazardSession {
		kind, _, err := loadHazards(t.Context(), t, hazardsTarget)
		require.NoError(t, err)
		return emptyHazardSession(t, kind)
	}
	draw := func(s hazardSession, seed int) string {
		_, err := s.send(engine.Request{Op: engine.OpReset, Data: fmt.Appendf(nil, `{"seed":%d}`, seed)})
		require.NoError(t, err)
		return s.do("imported")
	}
	s := load()
	first, other := draw(s, 1), draw(emptyHazardSession(t, s.kind), 2)
	for _, number := range strings.Fields(first) {
		assert.NotContains(t, other, number)
		assert.Equal(t, 1, strings.Count(first, number))
	}
	assert.Equal(t, first, draw(s, 1), "in a later episode")
	assert.Equal(t, first, draw(load(), 1), "after a restart")
}

func TestForksAreIndependentOrRefused(t *testing.T) {
	kind, _, err := loadHazards(t.Context(), t, hazardsTarget)
	require.NoError(t, err)

	t.Run("a copy has the same future, and outlives its original", func(t *testing.T) {
		s := startHazards(t, kind)
		future := func(s hazardSession) string { return s.do("draw") + s.do("read") + s.do("wait") + s.do("blas") }
		s.do("log")
		assert.Equal(t, future(s), future(startHazards(t, kind)))
		twin := s.mustFork()
		want, pid := future(s), s.do("pid")
		require.NoError(t, s.Close())
		awaitGone(t, pid)
		assert.Equal(t, want, future(twin.mustFork()))
		assert.Equal(t, want, future(twin))
		_, err := twin.try("crash", 0)
		assert.ErrorContains(t, err, "SIGSEGV")
	})
	t.Run("a new seed reaches every generator", func(t *testing.T) {
		s := startHazards(t, kind)
		first, again, other := s.mustFork(1).do("draw"), s.mustFork(1).do("draw"), s.mustFork(2).do("draw")
		assert.Equal(t, first, again)
		for _, number := range strings.Fields(first) {
			assert.NotContains(t, other, number)
		}
	})
	for action, cause := range map[string]string{
		"thread": "the thread ticker", "native": "(native)", "database": "rows.db", "reopened": "notes.txt",
		"connection": "a socket", "memory": "shared memory", "daemon": "the child process",
	} {
		t.Run(action, func(t *testing.T) {
			s := startHazards(t, kind)
			s.do(action)
			_, err := s.fork()
			assert.ErrorContains(t, err, cause)
			s.do("draw")
		})
	}
}

func TestARefusedForkIsReplayedIfThatIsAllowed(t *testing.T) {
	kind, _, err := loadHazards(t.Context(), t, hazardsTarget+"replayable: true")
	require.NoError(t, err)
	s := startHazards(t, kind)
	s.do("draw")
	s = s.mustFork(5) // live
	s.do("thread")
	twin := s.mustFork()
	assert.Equal(t, s.do("draw"), twin.do("draw"))
}

func TestAFailureCostsOneSession(t *testing.T) {
	kind, folder, err := loadHazards(t.Context(), t, hazardsTarget+"illegal_move: ValueError\nsession_memory: 400MiB")
	require.NoError(t, err)
	bystander := startHazards(t, kind)
	for action, want := range map[string]string{
		"crash": "killed by SIGSEGV", "leave": "exited with status 3", "hoard": "may take 400 MiB", "flood": "larger than 64 MiB", "leak": "KeyError: '[secret]'",
	} {
		t.Run(action, func(t *testing.T) {
			s := startHazards(t, kind)
			daemon := s.do("daemon")
			_, err := s.try(action, 0)
			var failure *envcore.Error
			require.ErrorAs(t, err, &failure)
			assert.True(t, failure.Fault)
			assert.Contains(t, failure.Message, want)
			awaitGone(t, daemon)
		})
	}
	assert.NotContains(t, awaitPrinted(t, folder, "the key is"), "hunter2")
	for _, action := range []string{"hang", "sleep"} {
		s := startHazards(t, kind)
		pid := s.do("pid")
		_, err := s.try(action, 100*time.Millisecond)
		require.Error(t, err)
		awaitGone(t, pid)
	}

	_, err = bystander.try("illegal", 0)
	assert.EqualError(t, err, "that square is taken, True")
	_, err = bystander.send(engine.Request{Op: engine.OpStep, Data: []byte(`{"action":` + strings.Repeat("9", 5000) + `}`)})
	assert.Error(t, err)
	assert.Equal(t, "''", bystander.do("chatter"))
	bystander.do("power")
	assert.Equal(t, startHazards(t, kind).do("draw"), bystander.do("draw"), "a refused move has left a trace")

	t.Run("waiting for a core is no timeout", func(t *testing.T) {
		sessions := make([]hazardSession, min(16*runtime.NumCPU(), 64)) // 0.8 s of work for each core
		for i := range sessions {
			sessions[i] = startHazards(t, kind)
		}
		var steps sync.WaitGroup
		for _, s := range sessions {
			steps.Go(func() {
				_, err := s.try("work", 500*time.Millisecond)
				assert.NoError(t, err)
			})
		}
		steps.Wait()
	})
}

func TestNoProcessOutlivesAKilledServer(t *testing.T) {
	if os.Getenv("HAZARDS_SERVER") != "" {
		kind, folder, err := loadHazards(t.Context(), t, hazardsTarget)
		require.NoError(t, err)
		s := startHazards(t, kind).mustFork()
		fmt.Println(s.do("pid"), s.do("daemon"))
		go func() { _, _ = s.try("hang", 0) }()
		awaitPrinted(t, folder, "hanging")
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	peer.Python(t)
	server := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), "HAZARDS_SERVER=1", "TMPDIR="+t.TempDir())
	pids, err := server.Output()
	require.ErrorContains(t, err, "killed")
	require.Len(t, strings.Fields(string(pids)), 2)
	awaitGone(t, strings.Fields(string(pids))...)
}

func TestASlowImportIsInterrupted(t *testing.T) {
	folder := t.TempDir()
	slow := fmt.Sprintf("#!/bin/sh\ncd %q\nPYTHONPATH=. exec %q \"$@\"\n", folder, peer.Python(t))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "python"), []byte(slow), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "gymnasium.py"), []byte("import os, time\nopen('printed', 'w').write(f'{os.getpid()} importing')\ntime.sleep(60)"), 0o600))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	loaded := make(chan error, 1)
	go func() {
		_, _, err := loadHazards(ctx, t, hazardsTarget+"interpreter: "+filepath.Join(folder, "python")) //nolint:testifylint // Only its set-up requires, and awaitPrinted then ends the test.
		loaded <- err
	}()
	pid := strings.Fields(awaitPrinted(t, folder, "importing"))[0]
	interrupt()
	require.ErrorIs(t, <-loaded, context.Canceled)
	awaitGone(t, pid)
}

func TestAFileGivesArgumentsTasksAndRewards(t *testing.T) {
	kind, _, err := loadHazards(t.Context(), t, hazardsTarget+`arguments: {greeting: "hello "}
tasks: tasks.csv
reset_with: {problem: prompt, difficulty: level}
reward: {python: cost.py:cost, each_step: true}`)
	require.NoError(t, err)
	s := emptyHazardSession(t, kind)
	observation, err := s.send(engine.Request{Op: engine.OpReset, Data: []byte(`{"task_index":1}`)})
	require.NoError(t, err)
	assert.Equal(t, "hello {'difficulty': 'hard', 'problem': 'two'}", observation)
	out, err := s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: []byte(`{"action":"draw"}`)})
	require.NoError(t, err)
	assert.Equal(t, 0.75, out.Reward)

	for keys, want := range map[string]string{
		"tasks: tasks.csv\narguments: {}":            "arguments goes with environment",
		hazardsTarget + "reset_with: {q: prompt}":    "reset_with needs tasks",
		hazardsTarget + "tasks: tasks.csv":           "would never see its task",
		hazardsTarget + "interpreter: ./":            "is a folder",
		hazardsTarget + "interpreter: server/app.py": "is a script",
	} {
		_, _, err := loadHazards(t.Context(), t, keys)
		assert.ErrorContains(t, err, want)
	}
}

func TestCheckAdvisesOnAnUnrepeatableEnvironment(t *testing.T) {
	kind, _, err := loadHazards(t.Context(), t, "environment: gymnasium:hazards:Unrepeatable-v0")
	require.NoError(t, err)
	report, err := check.RunKind(t.Context(), kind, inproc.Python{}, check.Options{})
	require.NoError(t, err)
	assert.Regexp(t, `(?s)determinism: the same seed.*uuid4`, report.String())
}
