package sandbox_test

import (
	"context"
	"encoding/json"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Overlap()
	goleak.VerifyTestMain(m)
}

func inEachTier(t *testing.T, config sandbox.Config, test func(*testing.T, *sandbox.Sandbox)) {
	for _, config.Tier = range []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(config.Tier), func(t *testing.T) { test(t, testenv.Sandbox(t, config)) })
	}
}

// episode returns a function that runs code in one interpreter.
func episode(t testing.TB, box *sandbox.Sandbox, seed uint64) func(code string) envcore.CodeResult {
	in := box.NewInterpreter(seed)
	t.Cleanup(func() { _ = in.Close() })
	return func(code string) envcore.CodeResult {
		t.Helper()
		res, err := in.Run(t.Context(), envcore.Program{Code: code})
		require.NoError(t, err, code)
		res.TimeShare = 0 // it varies
		return res
	}
}

func TestOrdinaryPythonWorks(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, box *sandbox.Sandbox) {
		run := episode(t, box, 1)
		for _, c := range [][2]string{
			{"x = 6", ""},
			{"print('é🙂')\nx * 7", "é🙂\n42\n"},
			{"'text'", "'text'\n"},
			{"None", ""},
			{"import os; os.write(1, b'raw\\xff\\n');", "raw\uFFFD\n5\n"},
			{"__name__", "'__main__'\n"},
			{"import dataclasses, pickle\n@dataclasses.dataclass\nclass P:\n    x: int\npickle.loads(pickle.dumps(P(1)))", "P(x=1)\n"},
			{"import asyncio\nasyncio.run(asyncio.sleep(0, 'woke'))", "'woke'\n"},
			{"from concurrent.futures import ThreadPoolExecutor\nsum(ThreadPoolExecutor(8).map(abs, range(-9, 0)))", "45\n"},
			{"import sqlite3\ndb = sqlite3.connect('a.db')\ndb.execute('create table t(x)')\ndb.execute('select 2').fetchone()", "(2,)\n"},
			{"import tempfile, pathlib\nwith tempfile.TemporaryDirectory() as d:\n    print(pathlib.Path(d, 'f').write_text('abc'))", "3\n"},
			{"open('helper.py', 'w').write('y = 3')\nimport helper\nhelper.y", "3\n"},
			{"import hashlib, statistics, uuid\nhashlib.md5(b'').hexdigest()[:4], statistics.mean([1, 3]), uuid.uuid4().version", "('d41d', 2, 4)\n"},
		} {
			assert.Equal(t, envcore.CodeResult{Stdout: c[1]}, run(c[0]), c[0])
		}
		assert.Contains(t, episode(t, box, 1)("x").Error, "NameError", "another episode shares no variables")
	}
	inEachTier(t, sandbox.Config{}, test)
	t.Run("unconfined", func(t *testing.T) { test(t, testenv.Sandbox(t, sandbox.Config{Tier: sandbox.Unconfined})) })
}

func TestTheSeedFixesRandomNumbersAndSetOrder(t *testing.T) {
	t.Parallel()
	const code = "import random\nrandom.random(), list({'a', 'b', 'c', 'd', 'e'})"
	one, other := testenv.Sandbox(t, sandbox.Config{}), testenv.Sandbox(t, sandbox.Config{})
	assert.Equal(t, episode(t, one, 7)(code), episode(t, other, 7)(code))
	assert.NotEqual(t, episode(t, one, 7)(code), episode(t, one, 8)(code))
}

func TestErrorsShowOnlyTheModelsOwnLines(t *testing.T) {
	t.Parallel()
	run := episode(t, testenv.Sandbox(t, sandbox.Config{}), 1)
	run("import json\ndef parse(text):\n    return json.loads(text)")
	res := run("print('before')\ntry:\n    parse('{')\nexcept ValueError as e:\n    raise KeyError('k') from e")
	assert.Equal(t, "before\n", res.Stdout)
	assert.Equal(t, "KeyError: 'k'", res.Error)
	assert.Equal(t, 1, res.ExitCode)
	assert.Contains(t, res.Stderr, "File \"<step 1>\", line 3, in parse\n    return json.loads(text)")
	assert.Equal(t, strings.Count(res.Stderr, "File "), strings.Count(res.Stderr, `File "<step `), res.Stderr)
	assert.False(t, res.SyntaxError)

	res = run("print('never')\nif x\n")
	assert.True(t, res.SyntaxError)
	assert.Empty(t, res.Stdout)
	assert.Contains(t, res.Stderr, "line 2\n    if x")
	assert.NotContains(t, res.Stderr, "gymd")
}

func TestMisbehaviourIsAnObservation(t *testing.T) {
	t.Parallel()
	inEachTier(t, sandbox.Config{Timeout: 600 * time.Millisecond, ScratchBytes: 1 << 20}, func(t *testing.T, box *sandbox.Sandbox) {
		if box.Tier() == sandbox.Landlock {
			testenv.Heavy(t)
		}
		t.Parallel()
		run := episode(t, box, 1)
		for _, c := range []struct {
			code, says string
			lost       bool
		}{
			{"while True: pass", "ran for more than 600ms", true},
			{"import time; time.sleep(99)", "ran for more than 600ms", true},
			{"import os, time; os.close(3); time.sleep(99)", "ran for more than 600ms", true},
			{"import threading, time\ndef nap():\n    while True: time.sleep(.005 - time.monotonic() % .005)\n" +
				"for _ in range(50): threading.Thread(target=nap).start()\nnap()", "ran for more than 600ms", true},
			{"import sys; sys.stdin.read()", "nobody to ask", false},
			{"import io, sys; sys.stdout = io.StringIO(); 1 / 0", "ZeroDivisionError", false},
			{"bytearray(300 << 20)", "memory limit", false},
			{"hog = []\nwhile True: hog.append(bytes(1 << 20))", "memory limit", false},
			{"while True: print('x' * 999)", "limit on output", false},
			{"import sys; sys.exit(3)", "sys.exit(3)", false},
			{"exit()", "sys.exit(None)", false},
			{"input('name? ')", "nobody to ask", false},
			{"def f(): f()\nf()", "RecursionError", false},
			{"raise KeyboardInterrupt", "KeyboardInterrupt", false},
			{"import os; os.kill(os.getpid(), 9)", "PermissionError", false},
			{"import os; os._exit(0)", "exited before", true},
			{"import ctypes; ctypes.string_at(0)", "crashed with SIGSEGV", true},
			{"import os; os.abort()", "crashed with", true},
			{"import os; os.write(3, b'{\"exit_code\": \"x\"}\\n')", "own channel", true},
			{"import os\nwhile True: os.write(3, b'x' * 99999)", "own channel", true},
		} {
			run("hog, kept = None, 1")
			res := run("print('started')\n" + c.code)
			assert.True(t, strings.HasPrefix(res.Stdout, "started\n"), c.code)
			assert.Less(t, len(res.Stdout), sandbox.DefaultOutputBytes+100)
			assert.Contains(t, res.Stderr, c.says, c.code)
			assert.Equal(t, c.lost, res.VariablesLost, c.code)
			assert.Equal(t, c.lost, strings.Contains(res.Stderr, "Variables were lost"), c.code)
			assert.Equal(t, c.lost, run("kept").Stdout != "1\n", c.code)
		}
		assert.Contains(t, run("for i in range(99): open(str(i), 'wb').write(bytes(1 << 19))").Stderr, "passed its limit")
		assert.NotZero(t, episode(t, box, 1)("import threading, time\nthreading.stack_size(1 << 16)\n"+
			"for _ in range(200): threading.Thread(target=time.sleep, args=[99]).start()\ntime.sleep(0.3)").ExitCode)
	})
}

func TestWaitingForACoreOrAToolIsNotTheCodesTime(t *testing.T) {
	testenv.Heavy(t)
	box := testenv.Sandbox(t, sandbox.Config{Timeout: 300 * time.Millisecond})
	var wg sync.WaitGroup
	for range 8 * runtime.NumCPU() { // so each takes about three times its limit
		run := episode(t, box, 1)
		wg.Go(func() { assert.Empty(t, run("import time\nwhile time.process_time() < 0.12: pass").Error) })
	}
	wg.Wait()

	in := box.NewInterpreter(1)
	defer in.Close()
	slow := episode(t, box, 1)
	res, err := in.Run(t.Context(), envcore.Program{Code: "result = call_tool('slow') + call_tool('slow')", Call: func(string, json.RawMessage) (json.RawMessage, error) {
		slow("while True: pass") // takes a whole limit
		return []byte("\n2"), nil
	}})
	require.NoError(t, err)
	assert.Equal(t, "4", string(res.Result), res.Stderr)
}

func TestAnAbandonedCallsReplyReachesNoOtherCall(t *testing.T) {
	t.Parallel()
	box := testenv.Sandbox(t, sandbox.Config{})
	in, slow := box.NewInterpreter(1), episode(t, box, 1)
	defer in.Close()
	const impatient = "import signal\nsignal.signal(signal.SIGALRM, lambda *_: 1 / 0)\nsignal.setitimer(0, 0.05)\n" +
		"try:\n    call_tool('slow')\nexcept ZeroDivisionError:\n    pass\n"
	for _, code := range []string{impatient + "result = call_tool('quick')", impatient + "result = 'quick'", "result = call_tool('quick')"} {
		res, err := in.Run(t.Context(), envcore.Program{Code: code, Call: func(name string, _ json.RawMessage) (json.RawMessage, error) {
			if name == "slow" {
				slow("import time; time.sleep(0.2)")
			}
			return json.Marshal(name)
		}})
		require.NoError(t, err)
		assert.Equal(t, `"quick"`, string(res.Result), res.Stderr)
	}
}

func TestTheStepsDeadlineIsAFaultAndCancellingIsNot(t *testing.T) {
	in := testenv.Sandbox(t, sandbox.Config{}).NewInterpreter(1)
	defer in.Close()
	ctx, cancel := context.WithCancel(t.Context())
	res, err := in.Run(ctx, envcore.Program{Code: "call_tool('cancel')\nwhile True: pass", Call: func(string, json.RawMessage) (json.RawMessage, error) {
		cancel()
		return []byte("0"), nil
	}})
	require.NoError(t, err)
	assert.Equal(t, "The call was cancelled. Variables were lost.", res.Error)

	ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = in.Run(ctx, envcore.Program{Code: "while True: pass"})
	requireFault(t, err)
}

func requireFault(t *testing.T, err error) {
	var e *envcore.Error
	require.ErrorAs(t, err, &e)
	require.True(t, e.Fault)
}

func TestItFailsClosed(t *testing.T) {
	t.Parallel()
	_, err := sandbox.New(sandbox.Config{Python: "/nowhere/python"})
	require.ErrorContains(t, err, "/nowhere/python is not Python")

	box := testenv.Sandbox(t, sandbox.Config{})
	_, err = sandbox.New(sandbox.Config{MemoryBytes: 1})
	require.ErrorContains(t, err, "--sandbox none")

	require.NoError(t, box.Close())
	_, err = box.NewInterpreter(1).Run(t.Context(), envcore.Program{Code: "1"})
	requireFault(t, err)
}

// FuzzChannel has code write anything to the channel that the server reads.
func FuzzChannel(f *testing.F) {
	f.Add([]byte(`{"tool":"a","arguments":"[[["}` + "\n" + `{"exit_code":1,"result":"{\"a\":1,\"a\":2}"}` + "\n"))
	box := testenv.Sandbox(f, sandbox.Config{})
	f.Fuzz(func(t *testing.T, data []byte) {
		in := box.NewInterpreter(1)
		defer in.Close()
		encoded, err := json.Marshal(append([]byte{}, data...))
		require.NoError(t, err)
		res, err := in.Run(t.Context(), envcore.Program{
			Code: "import base64, os; os.write(3, base64.b64decode(" + string(encoded) + "))",
			Call: func(_ string, arguments json.RawMessage) (json.RawMessage, error) {
				require.True(t, arguments == nil || json.Valid(arguments))
				return []byte("1"), nil
			},
		})
		require.NoError(t, err)
		require.True(t, res.Result == nil || json.Valid(res.Result))
	})
}
