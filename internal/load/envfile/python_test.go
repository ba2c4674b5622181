package envfile_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// pythonFile writes an environment whose reward is f in source, with more keys beside python.
func pythonFile(t *testing.T, keys, source string, others ...files) string {
	t.Setenv("PYTHON", peer.Python(t))
	yaml := "tasks: tasks.jsonl\nmax_steps: 3\nreward: {python: 'lib/r.py:f', interpreter: '${PYTHON}', " + keys + "}"
	return write(t, yaml, append(others, files{"lib/r.py": source})...)
}

func loadPython(t *testing.T, keys, source string, others ...files) *envcore.Kind {
	return loadPath(t, pythonFile(t, keys, source, others...), envfile.Options{}).Kind
}

func TestPythonGetsWhatItsParametersName(t *testing.T) {
	env := start(t, loadPython(t, "", `
from helper import HALF
def f(submitted_answer, reference_answer, prompt, country, steps, end_reason, truncated):
    print("printing is harmless")
    assert (submitted_answer, reference_answer, prompt, country) == ("1.50", "Lima", "Capital of Peru?", "PE")
    assert (end_reason, truncated) == ("submitted", False)
    assert [s["error"] for s in steps] == ["tool_not_found", None]
    assert steps[1] == {"tool": "submit", "arguments": {"answer": "1.50"}, "output": "Submitted.", "error": None}
    return HALF
`, files{"lib/helper.py": "HALF = 0.5"}))
	assert.Nil(t, env.Call("nothing", map[string]any{"huge": jsonNumber(strings.Repeat("9", 5000))}).Reward)
	assert.Equal(t, new(0.5), env.Call("submit", answer("1.50")).Reward)
}

type jsonNumber string

func (n jsonNumber) MarshalJSON() ([]byte, error) { return []byte(n), nil }

func TestPythonWithInputsAsyncAndEachStep(t *testing.T) {
	kind := loadPython(t, "inputs: {completion: submitted_answer, answer: reference_answer, strict: null}",
		"\ufeffasync def f(completion, answer, strict=True, **rest):\r\n    return completion == answer\r\n")
	assert.Equal(t, 1.0, score(t, kind, "Lima"))
	assert.Equal(t, 0.0, score(t, kind, "Cusco"))

	env := start(t, loadPython(t, "each_step: true", "def f(steps): return len(steps)"))
	assert.Equal(t, new(1.0), env.Call("get_task", nil).Reward)
	assert.Equal(t, new(2.0), env.Call("get_task", nil).Reward)
}

func TestPythonAtTheStepLimit(t *testing.T) {
	for source, want := range map[string]float64{"def f(submitted_answer): return 5": 0, "def f(truncated): return -truncated": -1} {
		env := start(t, loadPython(t, "", source))
		env.Call("get_task", nil)
		env.Call("get_task", nil)
		assert.Equal(t, &want, env.Call("get_task", nil).Reward, source)
	}
}

const evaluator = "import os, subprocess, sys, time\ndef f(submitted_answer): return eval(submitted_answer)"

func TestAFailingPythonIsAFaultAndTheNextEpisodeIsScored(t *testing.T) {
	kind := loadPython(t, "workers: 1", evaluator)
	for code, want := range map[string][2]string{
		"1/0":          {envcore.ReasonEnvironment, "lib/r.py:f: line 2: ZeroDivisionError"},
		"sys.exit(0)":  {envcore.ReasonEnvironment, "SystemExit"},
		"input()":      {envcore.ReasonEnvironment, "EOFError"},
		"os._exit(3)":  {envcore.ReasonEnvironment, "exit status 3"},
		"os._exit(0)":  {envcore.ReasonEnvironment, "no reply"},
		"10**400":      {envcore.ReasonEnvironment, "OverflowError"},
		"float('nan')": {envcore.ReasonBadReward, "returned nan"},
		"-1e999":       {envcore.ReasonBadReward, "returned -inf"},
		"None":         {envcore.ReasonBadReward, "returned a NoneType"},
		"'1'":          {envcore.ReasonBadReward, "returned a str"},
		"[1.0]":        {envcore.ReasonBadReward, "returned a list"},
	} {
		fault := faultOf(t, kind, code)
		assert.Equal(t, want[0], fault.Reason, code)
		assert.Contains(t, fault.Message, want[1])
		assert.Equal(t, 0.25, score(t, kind, "0.25"), "after %s", code)
	}

	fault := faultOf(t, loadPython(t, "timeout: 50ms", evaluator), "time.sleep(600)")
	assert.Equal(t, envcore.ReasonTimeout, fault.Reason)
	assert.Contains(t, fault.Message, "longer than 50ms")
}

func TestAProcessThatTheRewardForksSendsNoReply(t *testing.T) {
	kind := loadPython(t, "workers: 1", `
import os, sys
def f(submitted_answer):
    if os.fork() == 0:
        return eval(submitted_answer)
    return os.waitstatus_to_exitcode(os.wait()[1])
`)
	for code, status := range map[string]float64{"sys.exit(3)": 3, "1/0": 1, "99": 0, "os._exit(4)": 4} {
		assert.Equal(t, status, score(t, kind, code), code)
	}
}

func TestWorkersLastAndKeepTheSourceOfTheStart(t *testing.T) {
	path := pythonFile(t, "workers: 2", evaluator)
	env := loadPath(t, path, envfile.Options{})
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "lib/r.py"), []byte("def f(submitted_answer): return -1"), 0o600))

	var pids sync.Map
	var episodes sync.WaitGroup
	for i := range 40 {
		episodes.Go(func() {
			value := int(score(t, env.Kind, "os.getpid()*100+"+strconv.Itoa(i)))
			assert.Equal(t, i, value%100, "each reply goes to its own episode")
			pids.Store(value/100, true)
		})
	}
	episodes.Wait()
	var all []int
	for pid := range pids.Range {
		all = append(all, pid.(int))
	}
	assert.LessOrEqual(t, len(all), 2)

	all = append(all, int(score(t, env.Kind, "subprocess.Popen(['sleep', '600']).pid")))
	require.NoError(t, env.Close())
	for _, pid := range all {
		assert.Eventually(t, func() bool { return hasEnded(pid) }, time.Minute, 10*time.Millisecond)
	}
}

// hasEnded counts a zombie, which a container's first process may never collect.
func hasEnded(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return len(state) == 0 || strings.Contains(string(state), "Z")
}

func TestPythonSeesOnlyNamedVariablesAndNeverShowsThem(t *testing.T) {
	t.Setenv("NAMED", "a-named-secret")
	t.Setenv("UNNAMED", "1")
	var log logBuffer
	env := loadPath(t, pythonFile(t, "env: {KEY: '${NAMED}'}", evaluator), envfile.Options{Logger: log.logger()})
	assert.Equal(t, 1.0, score(t, env.Kind, "'UNNAMED' not in os.environ and len(os.environ['KEY']) == 14"))
	assert.Contains(t, faultOf(t, env.Kind, "print(os.environ['KEY']) or int(os.environ['KEY'])").Message, "base 10: '${NAMED}'")
	require.NoError(t, env.Close())
	assert.Contains(t, log.String(), "text=${NAMED}")
}

func TestAPythonThatCannotScoreStopsTheStart(t *testing.T) {
	for _, c := range []struct{ keys, source, want string }{
		{"", "def g(): pass", "env.yaml:3: lib/r.py:f: NameError: there is no function f"},
		{"", "\ndef f(:", "SyntaxError: invalid syntax (r.py, line 2)"},
		{"", "import absent_module", "line 1: ModuleNotFoundError"},
		{"", "def f(answer): pass", "answer could be the policy's or the task's"},
		{"", "def f(city='Lima'): pass", "no city: found"},
		{"", "def f(steps, **kwargs): pass", "would get none of them"},
		{"", "def f(*args): pass", "args can't be given by name"},
		{"inputs: {a: steps, b: null}", "def f(a, b): pass", "needs b"},
		{"inputs: {c: steps}", "def f(steps): pass", "no parameter c"},
	} {
		_, err := envfile.Load(t.Context(), pythonFile(t, c.keys, c.source), envfile.Options{})
		assert.ErrorContains(t, err, c.want)
	}
}
