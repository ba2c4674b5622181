package codegen_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/codegen"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

type (
	session = envtest.Env[map[string]any]
	object  = map[string]any
)

type task struct {
	Prompt     string `json:"prompt"`
	EntryPoint string `json:"entry_point"`
	Solution   string `json:"canonical_solution"`
	Test       string `json:"test"`
}

// taskOf returns a task for f(x), whose check has one line.
func taskOf(solution, check string) task {
	return task{Prompt: "def f(x):\n", EntryPoint: "f", Solution: solution, Test: "def check(candidate):\n    " + check}
}

func bundled(t *testing.T) []task { return readRows[task](t, "tasks.jsonl") }

func bundledTask(t *testing.T, entryPoint string) task {
	for _, row := range bundled(t) {
		if row.EntryPoint == entryPoint {
			return row
		}
	}
	require.FailNow(t, "no such task", entryPoint)
	return task{}
}

func TestMain(m *testing.M) {
	testenv.Overlap()
	m.Run()
}

func start(t *testing.T, config sandbox.Config) *session {
	t.Parallel()
	return envtest.New(t, codegen.Kind, envtest.WithExecutor(testenv.Sandbox(t, config)))
}

func submit(t *testing.T, env *session, row any, code string) envcore.Result[envcore.CallToolObservation] {
	t.Helper()
	env.Reset(object{"task": row})
	res, err := env.TryCall("submit", object{"code": code})
	require.NoError(t, err, code)
	require.True(t, res.Done, code)
	require.NotNil(t, res.Reward, code)
	return res
}

func assertEarns(t *testing.T, want float64, env *session, row any, code string) {
	t.Helper()
	res := submit(t, env, row, code)
	assert.Equal(t, want, *res.Reward, "%v\n%.2000s", res.Metadata["failure"], code)
	assert.Equal(t, want == 0, res.Metadata["failure"] != nil, "each 0 says why")
}

func TestBundledTasks(t *testing.T) {
	env := start(t, sandbox.Config{})
	rows := bundled(t)
	for i, row := range testenv.Sized(rows[:5], rows) {
		for code, want := range map[string]float64{row.Solution: 1, "": 0} {
			assert.Equal(t, row.Prompt, env.Reset(object{"task_index": i}).Metadata["prompt"])
			res := env.Call("submit", object{"code": code})
			assert.Equal(t, want, *res.Reward, row.EntryPoint)
			assert.Equal(t, object{"tests_passed": want, "share_passed": want}, res.Metadata["reward_components"])
		}
	}
}

func TestSubmissionForms(t *testing.T) {
	env := start(t, sandbox.Config{})
	row := taskOf("return 2 * x", "assert candidate(4) == 8")
	row.Prompt = "import math\n\ndef f(x):\n    '''Double x.'''\n"
	const whole, fence = "def f(x):\n    y = math.floor(x)\n    return 2 * y\n", "```"
	for _, code := range []string{
		whole,
		row.Prompt + "    return 2 * x",
		"from __future__ import annotations\n" + whole + "if __name__ == '__main__':\n    input()",
		"f = lambda x: 2 * x",
		"  def f(x):\n    return 2 * x",
		"    y = x\n    return 2 * y\n",
		"\ty = x\n\treturn 2 * y",
		"y = x\nreturn 2 * y",
		"y = x\n    return 2 * y",
		"if x:\n        return 2 * x\n    return 0",
		"    return twice(x)\n\ndef twice(x):\n    return 2 * x",
		"    def f(y):\n        return 2 * y\n    return f(x)",
		"s = '''é\n😀'''\nreturn x * (len(s) - 1)",
		"def f(x):\n    '''\n" + fence + "\nf(1)\n" + fence + "\n'''\n    return 2 * x",
		fence + "\n" + whole + fence,
		fence + "python\n" + whole,
		"Here's the body:\n" + fence + "py\n    return 2 * x\n" + fence + "\nThat's it.",
		strings.ReplaceAll("Try:\n"+fence+"Python\n"+whole+fence+"\nDone.", "\n", "\r\n"),
		"1. Like so:\n   " + fence + "python\n   def f(x):\n       return 2 * x\n   " + fence,
		fence + "sh\nls -l /\n" + fence + "\n" + fence + "python\nreturn 2 * x\n" + fence,
		"A draft:\n" + fence + "\ndef f(x): pass\n" + fence + "\nFixed:\n" + fence + "\n" + whole + fence + "\nUse:\n" + fence + "\nf(2)\n" + fence,
	} {
		assertEarns(t, 1, env, row, code)
	}
	for _, code := range []string{"I can't do that.", "return 3 * x", "def g(x):\n    return 2 * x", "return 2 * x\x00"} {
		assertEarns(t, 0, env, row, code)
	}
}

func TestChatReplies(t *testing.T) {
	testenv.Heavy(t)
	env := start(t, sandbox.Config{})
	row := taskOf("return 2 * x", "assert candidate(4) == 8")
	const right, wrong = "def f(x):\n    return 2 * x\n", "def f(x):\n    return 3 * x\n"
	const helper, caller = "def twice(x):\n    return 2 * x\n", "def f(x):\n    return twice(x)\n"
	block := func(code string) string { return "~~~python\n" + code + "~~~\n" }
	for want, replies := range map[float64][]string{
		1: {
			"<think>Hm.</think>" + block(right),
			"**Idea:** double it, since x = y isn't it.\n\n" + helper + "\nThen:\n" + caller + "\n1. It's O(1).\n- Use f(2).",
			"Sure!\ndef f(x):\n    \"\"\"\nAt the margin.\n\"\"\"\n    return 2 * x\nThat's all.",
			"First try:\n" + wrong + "Better:\n" + right,
			right + "~~~",
			"    return 2 * x~~~",
			"    return 2 * x\n~~~\nThe def f above is used so:\n" + block("print(f(2))\n"),
			"Here: " + block(right),
			"<answer>~~~python\n" + right + "~~~</answer>",
			"~~~python\n" + right + "~~~ Done.",
			"~~~python\nreturn 2 * x # twice~~~ Done.",
			"Here: ~~~python return 2 * x~~~",
			"Use ~~~ fences, and ~~~f(1)~~~\n" + block(right),
			"<think>" + block(wrong) + "</think>" + block("return 2 * x\n"),
			"<think>~~~python\ndef f(</think>" + block(right),
			"<think>Hm.</think>\n<answer>\n" + right + "</answer>",
			"<think>Hm.</think>\nreturn x * len('</think>') // 4",
			"return x * len('~~~</think>'[:2])",
			"Here: " + block("# no ~~~ here\ns = \"\"\"\n~~~\n</think>\"\"\"\nreturn 2 * x\n"),
			block("import operator\n") + block("def f(x):\n    return operator.mul(2, x)\n"),
			block("from operator import *\n") + block("return mul(2, x)\n"),
			block(helper+wrong) + block(caller),
			block(helper) + block("f = twice\n"),
			block(right) + "1. The signature:\n" + block("def f(x):\n") + "2. The result:\n" + block("return 2 * x\n"),
			block(right) + block(wrong) + block(right),
			block(caller) + block(helper+"print(f(1))\n"),
			block(helper) + block(caller) + block("twice = None\n"),
			block("T = []\nfor i in range(5):\n    T.append(2 * i)\n") + block("return T[x]\n"),
			block("import nowhere\nsum = 0\nwhile True: y = 1\n") + block("def (\n") + block("y = x\nreturn sum([y, y])\n"),
		},
		0: {
			"Here: " + block(wrong),
			"<think>" + block(right) + "</think>I give up.",
			"<think>" + block(helper) + "</think>" + block(caller),
			block(right) + "Or: " + block(wrong),
			block(right) + block("def f(x:\n"),
			"<think>Perhaps:\n" + right + "No.",
			"Like this:\n" + right + "Or rather:\n" + wrong,
			"Like this:\n" + right + "y = = 1\n",
		},
	} {
		for _, reply := range replies {
			assertEarns(t, want, env, row, strings.ReplaceAll(reply, "~", "`"))
		}
	}
}

func TestPlainValuesCrossExactly(t *testing.T) {
	env := start(t, sandbox.Config{})
	const values = `[None, True, 1, 1.0, -0.0, 0.1, float("inf"), float("-inf"), float("nan"), -2**64, "é\ud800\n", b"\0\xff",
		(), (1, [2]), {3}, frozenset([4]), {1: 2, "1": 3, (None, b""): {}}, ["int", "0x1"], 1j, range(1, 9, 2), bytearray(b"a"), {2: 0, 1: 0}.keys(), {2: []}.items(),
		__import__("collections").deque([1]), __import__("decimal").Decimal("1.10"), __import__("fractions").Fraction(1, 3)]`
	assertEarns(t, 1, env, taskOf("return x", "v = "+values+"; assert repr(candidate(x=v)) == repr(v)"), "return x")
	assertEarns(t, 1, env, taskOf("return -x", "assert candidate(7**9000) == -7**9000"), "return -x")
}

func TestTheVerdictIgnoresTheEpisodesSeed(t *testing.T) {
	env := start(t, sandbox.Config{})
	row := taskOf("return None", "import random; drawn = candidate(0); assert drawn is None, (drawn, random.random())")
	failure := func(seed int) any {
		env.Reset(object{"task": row, "seed": seed})
		return env.Call("submit", object{"code": "import random\nreturn random.random()"}).Metadata["failure"]
	}
	first := failure(1)
	assert.Contains(t, first, "AssertionError: (0.")
	assert.Equal(t, first, failure(2))
}

func TestAnAgentSeesNeitherTestsNorVerdict(t *testing.T) {
	env := start(t, sandbox.Config{})
	row := taskOf("return x # canary", "assert candidate(1) == 1, 'canary'")
	seen, err := json.Marshal([]any{env.Reset(object{"task": row}).Observation, env.ListTools(), env.Call("get_task", nil).Observation})
	require.NoError(t, err)
	assert.Contains(t, string(seen), "def f(x)")
	assert.NotContains(t, string(seen), "canary")

	right, wrong := submit(t, env, row, "return x"), submit(t, env, row, "return 0")
	assert.NotEqual(t, *right.Reward, *wrong.Reward)
	assert.Equal(t, right.Observation, wrong.Observation)
}

func TestThePythonToolsVariablesAreNotGraded(t *testing.T) {
	env := start(t, sandbox.Config{})
	env.Reset(object{"task": taskOf("return x", "assert candidate(1) == 1")})
	assert.Equal(t, "1\n", env.Call("python", object{"code": "g = lambda x: x\ng(1)"}).Observation.Result.Text())
	assert.Contains(t, env.Call("submit", object{"code": "return g(x)"}).Metadata["failure"], "NameError")
}
