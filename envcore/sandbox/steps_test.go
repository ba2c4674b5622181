package sandbox_test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

type poller struct{ envcore.MCPEnvironment }

func (*poller) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

// sessions returns a maker of sessions in code mode, which have the tools python, long and status.
func sessions(t *testing.T, config sandbox.Config, stepTimeout time.Duration, status func()) func() *engine.Session {
	kind := envcore.MustDefine(envcore.Zero[poller], envcore.Spec{Name: "poller", Tools: envcore.Tools(
		envcore.PythonTool(),
		envcore.Tool("long", "Return 10**5000.", func(*poller, context.Context, envcore.Empty) (any, error) {
			return json.Number("1" + strings.Repeat("0", 5000)), nil
		}),
		envcore.Tool("status", "Poll.", func(_ *poller, ctx context.Context, _ envcore.Empty) (string, error) {
			status()
			envcore.Reward(ctx, -1)
			return "running", nil
		}),
	)})
	options := engine.Options{Executor: testenv.Sandbox(t, config), CodeMode: true, StepTimeout: stepTimeout}
	return func() *engine.Session {
		s := engine.NewSession(kind, options)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
}

func step(t *testing.T, s *engine.Session, code string) (engine.Outcome, error) {
	action, _ := envcore.CodeAction{Code: code}.MarshalJSON()
	return s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: action})
}

func TestPollingForEverIsScored(t *testing.T) {
	testenv.Heavy(t)
	t.Parallel()
	open := sessions(t, sandbox.Config{Timeout: 300 * time.Millisecond}, time.Second, func() { time.Sleep(10 * time.Millisecond) })
	for code, says := range map[string]string{
		"while status() != 'done': pass": "the tool calls of one step may take",
		"while True:\n    try:\n        if status() == 'done': break\n    except Exception: pass": "ran for more than 300ms",
	} {
		out, err := step(t, open(), code)
		require.NoError(t, err, code)
		assert.Negative(t, out.Reward, code)
		assert.Contains(t, string(out.AppendJSON(nil)), says)
	}
}

func TestCodeMayRunForLongerThanTheStepsTimeout(t *testing.T) {
	t.Parallel()
	s := sessions(t, sandbox.Config{Timeout: 1200 * time.Millisecond}, time.Second, nil)()
	out, err := step(t, s, "import time; time.sleep(60)")
	require.NoError(t, err)
	assert.Contains(t, string(out.AppendJSON(nil)), "ran for more than 1.2s")
}

func TestLongIntegersPassAndTheCodeKeepsPythonsLimit(t *testing.T) {
	t.Parallel()
	s, zeros := sessions(t, sandbox.Config{}, time.Minute, nil)(), strings.Repeat("0", 5000)
	for _, c := range []struct{ code, says string }{
		{"import sys; limit = getattr(sys, 'get_int_max_str_digits', int); before = limit(); result = 10**5000", `"result":1` + zeros},
		{"result = [2 * long()]", `"result":[2` + zeros + "]"},
		{"result = [10**5000, ...]", `"result":"[1` + zeros + `, Ellipsis]"`},
		{"python(10**5000)", `"arguments":{"code":1` + zeros},
		{"result = limit() == before", `"result":true`},
	} {
		out, err := step(t, s, c.code)
		require.NoError(t, err, c.code)
		assert.Contains(t, string(out.AppendJSON(nil)), c.says, c.code)
	}
}

func TestPastTheMemoryLimitStepsTakeTurns(t *testing.T) {
	var running, overlaps atomic.Int32
	linger := func() { time.Sleep(50 * time.Millisecond) }
	open := sessions(t, sandbox.Config{TotalMemoryBytes: 32 << 20}, time.Minute, func() {
		if running.Add(1) > 1 {
			overlaps.Add(1)
		}
		linger()
		running.Add(-1)
	})
	burst := func(code string) {
		var all sync.WaitGroup
		for range 4 {
			s := open()
			all.Go(func() {
				out, err := step(t, s, code)
				assert.NoError(t, err)
				assert.Contains(t, string(out.AppendJSON(nil)), `"exit_code":0`)
				assert.NoError(t, s.Close())
			})
		}
		all.Wait()
	}
	idle := open()
	_, err := step(t, idle, "hog = b'x' * (40 << 20)")
	require.NoError(t, err)
	burst("status(); assert '42' in str(python('6 * 7')); status()") // each needs two interpreters
	assert.Zero(t, overlaps.Load())

	require.NoError(t, idle.Close())
	linger = func() {
		assert.Eventually(t, func() bool { return overlaps.Load() > 0 }, 30*time.Second, time.Millisecond)
	}
	burst("status()")
	assert.Positive(t, overlaps.Load())
}

func TestClosingASessionEndsItsWait(t *testing.T) {
	polled, release := make(chan struct{}), make(chan struct{})
	open := sessions(t, sandbox.Config{TotalMemoryBytes: 1}, time.Minute, func() {
		close(polled)
		<-release
	})
	var all sync.WaitGroup
	defer all.Wait()
	defer close(release)
	first, second := open(), open()
	_, err := step(t, first, "1")
	require.NoError(t, err)
	all.Go(func() { _, _ = step(t, first, "status()") })
	<-polled

	ended := make(chan error)
	go func() {
		_, err := step(t, second, "1")
		ended <- err
	}()
	require.Eventually(t, func() bool {
		stacks := make([]byte, 1<<20)
		return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "Budget).Await")
	}, time.Minute, time.Millisecond)
	require.NoError(t, second.Close())
	assert.Error(t, <-ended)
}

func TestALongEpisodeDoesNotGrow(t *testing.T) {
	testenv.Heavy(t)
	t.Parallel()
	run := episode(t, testenv.Sandbox(t, sandbox.Config{}), 1)
	run("import sys\ndef early(): 1 / 0")
	blocks := func() (n int) {
		for i := range 300 {
			run(fmt.Sprintf("def f(): return [x for x in range(%d)]\n%s", i, []string{"f()", "f(1)", "f("}[i%3]))
		}
		_, err := fmt.Sscan(run("import gc; gc.collect(); sys.getallocatedblocks()").Stdout, &n)
		require.NoError(t, err)
		return n
	}
	before := blocks()
	assert.Less(t, blocks()-before, 150)
	assert.Contains(t, run("early()").Stderr, "def early(): 1 / 0", "a function that lives keeps its source")
}

func TestRunningOutOfMemoryIsNoSyntaxError(t *testing.T) {
	testenv.Heavy(t)
	t.Parallel()
	res := episode(t, testenv.Sandbox(t, sandbox.Config{MemoryBytes: 64 << 20}), 1)(strings.Repeat("x = [1, 2]\n", 100_000))
	assert.Contains(t, res.Stderr, "memory limit")
	assert.False(t, res.SyntaxError)
}
