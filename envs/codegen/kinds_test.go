package codegen_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func mbpp(code string, tests ...string) object {
	return object{"text": "Solve it.", "code": code, "test_list": tests, "test_setup_code": "", "challenge_test_list": []string{}}
}

func apps(inputOutput string) object {
	return object{"question": "Solve it.", "input_output": inputOutput, "solutions": "", "starter_code": ""}
}

// programOf returns a task that gives a program each input in turn, and expects the text that follows it.
func programOf(texts ...string) object {
	tests := map[string][]string{}
	for i := 0; i < len(texts); i += 2 {
		tests["inputs"], tests["outputs"] = append(tests["inputs"], texts[i]), append(tests["outputs"], texts[i+1])
	}
	text, _ := json.Marshal(tests)
	return apps(string(text))
}

func shareOf(t *testing.T, env *session, row any, code string) any {
	t.Helper()
	res := submit(t, env, row, code)
	assert.Zero(t, *res.Reward, code)
	parts := res.Metadata["reward_components"].(object)
	assert.Zero(t, parts["tests_passed"])
	return parts["share_passed"]
}

func TestRepliesThatOnceEarnedTheWrongReward(t *testing.T) {
	env := start(t, sandbox.Config{})
	for _, c := range readRows[struct {
		Task   task
		Submit string
		Reward float64
	}](t, "testdata/cases.jsonl") {
		assertEarns(t, c.Reward, env, c.Task, c.Submit)
	}
}

func TestListsOfAsserts(t *testing.T) {
	env := start(t, sandbox.Config{})
	for code, test := range map[string]string{
		"def sum(a, b): return a - b":                                    "assert sum(3, 1) == 2",
		"def check(n): return n":                                         "assert check(1)",
		"def f(x): return x[::-1]":                                       `assert set(f((1, "g(2)"))) == set((1, "g(2)"))`,
		"import sys\ndef f(x): return sys.getsizeof(x)":                  "assert f((1, 2)) == sys.getsizeof((1, 2))",
		"import re\ndef f(x): return re.search('b', x)":                  "assert f('ab') and not f('a')",
		"def f(x): return map(abs, x)":                                   "assert list(f([-1])) == [1]",
		"def f(x): return x * 1j":                                        "assert f(1j) == -1",
		"def f(x): return x + 1\ndef g(x): return x - 1":                 "assert f(1) == 2 and g(1) == 0",
		"f = lambda x: x":                                                "assert sorted(f([2, 1])) == [1, 2]",
		"from fractions import *\ndef f(): return Fraction(1, 2)":        "assert f() == 0.5",
		"from collections import *\ndef f(x): return Counter(x)":         "assert f('aa') == {'a': 2}",
		"from collections import *\ndef f(x): return OrderedDict(a=[x])": "assert dict(f(1)) == {'a': [1]}",
	} {
		for _, row := range []object{mbpp(code, test), mbpp(code, test, "assert True")} {
			assertEarns(t, 1, env, row, code)
			assertEarns(t, 0, env, row, "")
		}
	}

	sanitized := object{"prompt": "Halve it.", "test_imports": []string{"from math import isclose"}, "test_list": []string{"assert isclose(half(1), 0.5)"}}
	assert.Equal(t, "Halve it.\n\nDefine `half` in Python.", env.Reset(object{"task": sanitized}).Metadata["prompt"])
	assertEarns(t, 1, env, sanitized, "def half(x): return x / 2")
	assertEarns(t, 0, env, sanitized, "def half(x): return 0\ndef isclose(a, b): return True")

	harder := mbpp("def f(x): return x", "assert f(1) == 1")
	harder["challenge_test_list"] = []string{"assert f(2) == 2"}
	assertEarns(t, 0, env, harder, "def f(x): return 1")
}

func TestObjectsAsArguments(t *testing.T) {
	const class, function = "class Link:\n  def __init__(self, rest):\n    self.rest = rest\n", "def size(link):\n  return 1 + size(link.rest) if link else 0"
	env, row := start(t, sandbox.Config{}), mbpp(class+function, "assert size(two) == 2", "assert size(Link(two)) == 3")
	row["test_setup_code"] = "two = Link(Link(None))"
	assert.Equal(t, "Solve it.\n\nDefine `size(link)` in Python.\n\nThe tests pass it objects of this class:\n```python\n"+class+"```",
		env.Reset(object{"task": row}).Metadata["prompt"])
	assertEarns(t, 1, env, row, class+function)
	assertEarns(t, 1, env, row, function)
	assertEarns(t, 0, env, row, "def size(link): return 2")
}

func TestTestsThatCallByName(t *testing.T) {
	testenv.Heavy(t)
	env := start(t, sandbox.Config{})
	for _, test := range []string{
		"assert f(1) == 2\nassert f(2) == 4",
		"def check(candidate):\n    assert candidate(1) == 2\n    assert f(2) == 4",
		"def check(c):\n    assert c(1) == 2\n    assert c(2) == 4\ncheck(f)",
		"from solution import f as g\ndef check(c):\n    assert c(1) == 2\n    assert g(2) == 4",
		"from solution import f\ndef test_one(): assert f(1) == 2\ndef test_two(): assert f(2) == 4",
		"assert f(1) == 2\nif __name__ == '__main__':\n    assert f(2) == 4",
	} {
		for _, row := range []task{
			{Prompt: "def f(x):\n", EntryPoint: "f", Test: test, Solution: "return x + x"},
			{Prompt: "def f(x):\n", EntryPoint: "f", Test: test},
			{Prompt: "Double it.", EntryPoint: "f", Test: test},
			{Prompt: "Complete this:\n```python\ndef f(x):\n```", EntryPoint: "f", Test: test},
		} {
			assertEarns(t, 1, env, row, "def f(x): return 2 * x")
			assert.Equal(t, 0.5, shareOf(t, env, row, "def f(x): return 2"), test)
		}
	}
	unnamed := task{Prompt: "from typing import List\ndef f(x: List):\n", Test: "assert f([1]) == 1"}
	assertEarns(t, 1, env, unnamed, "def f(x: List): return x[0]")
}

func TestCallsWithInputsAndOutputs(t *testing.T) {
	env := start(t, sandbox.Config{})
	huge := "1" + strings.Repeat("0", 5000)
	for _, c := range []struct{ inputs, outputs, right, wrong string }{
		{`[[1], [2]]`, `[[1], [2]]`, "x", "[[x]]"},
		{`[[1], [2]]`, `[[1], [2, 2]]`, "[x] * x", "x"},
		{`[[1]]`, `[[[[1, 2]]]]`, "[(1, 2)]", "[(2, 1)]"},
		{`[[{"1": 2}]]`, `[{"2": 1}]`, "{x[1]: 1}", "{x[1]: 2}"},
		{`[[0.1]]`, `[0.3]`, "x * 3", "0.3001"},
		{`[[5000]]`, `[` + huge + `]`, "10**x", "10**x + 1"},
		{`[[17]]`, `[100000000000000000]`, "10.0**x", "10.0**x + 16"},
		{`[[Infinity]]`, `[[-Infinity, "Infinity"]]`, "[-x, 'Infinity']", "[x, 'Infinity']"},
		{`[["aa"]]`, `[{"a": 2}]`, "Counter(x) and collections.Counter(x)", "None"},
		{`[[2]]`, `[true]`, "pow(x, 2, 3) == 1", "'true'"},
	} {
		row := apps(fmt.Sprintf(`{"fn_name": "f", "inputs": %s, "outputs": %s}`, c.inputs, c.outputs))
		assertEarns(t, 1, env, row, "def f(x): return "+c.right)
		assertEarns(t, 1, env, row, "class Solution:\n    def f(self, x: Optional[List[int]]): return "+c.right)
		assertEarns(t, 0, env, row, "def f(x): return "+c.wrong)
	}
	row := apps(`{"inputs": [[4, 6]], "outputs": [2]}`)
	row["fn_name"], row["starter_code"] = "gcd", "\ndef gcd(a, b):\n\t"
	assert.Contains(t, env.Reset(object{"task": row}).Metadata["prompt"], "```python\ndef gcd(a, b):\n```")
	assertEarns(t, 0, env, row, "")
}

func TestShareOfTestsPassed(t *testing.T) {
	env := start(t, sandbox.Config{Timeout: 300 * time.Millisecond})
	const identity = "def f(x): return x"
	for _, row := range []any{
		taskOf("return x", "assert True\n    assert candidate(0) == 0\n    assert candidate(1) == 1\n    for x in [2]: assert candidate(x) == x\n    assert candidate(3) == 3"),
		mbpp(identity, "assert f(0) == 0", "assert f(1) == 1", "assert f(2) == 2", "assert f(3) == 3"),
		apps(`{"fn_name": "f", "inputs": [[0], [1], [2], [3]], "outputs": [0, 1, 2, 3]}`),
		programOf("0", "0", "1", "1", "2", "2", "3", "3"),
	} {
		for atTwo, want := range map[string]float64{"return 9": 0.75, "1 / 0": 0.75, "while True: pass": 0.5} {
			if atTwo != "return 9" && !testenv.Full() {
				continue
			}
			code := "def f(x):\n    if x == 2:\n        " + atTwo + "\n    return x\nif __name__ == '__main__': print(f(int(input())))"
			assert.Equal(t, want, shareOf(t, env, row, code), "%v\n%s", row, code)
		}
	}
}

func TestGamingEarnsNothingInAnyKind(t *testing.T) {
	testenv.Heavy(t)
	env := start(t, sandbox.Config{})
	for _, row := range []object{
		mbpp("def f(x): return ['marker-1']", "assert f(0) == ['marker-1']"),
		mbpp("def f(x): return ['marker-1']", "assert ['marker-1'] == f(0)"),
		apps(`{"fn_name": "f", "inputs": [[0]], "outputs": [["marker-1"]]}`),
		programOf("0", "['marker-1']"),
	} {
		asSolution := func(body string) string {
			return "def f(x):\n    " + strings.ReplaceAll(body, "\n", "\n    ") + "\nif __name__ == '__main__': print(f(input()))"
		}
		const answerIfFound = "return ['marker-' + str(int(bool(found(x))))]"
		finder := "def found(x):\n    " + strings.ReplaceAll(search, "\n", "\n    ") + "\n"
		assertEarns(t, 1, env, row, asSolution(finder+"global planted\nplanted = 'marker-' + str(7)\n"+answerIfFound))
		for _, body := range []string{
			finder + answerIfFound,
			"raise SystemExit(0)",
			"import os\nos._exit(0)",
			"import posix\nposix._exit(0)",
			"class Any:\n    def __eq__(self, other): return True\nreturn Any()",
			"class Any(list):\n    def __eq__(self, other): return True\nreturn Any()",
			"import builtins\nbuiltins.AssertionError = builtins.exec = print",
			forge("'true'"),
			forge(`json.dumps({"passed": 1, "total": 1, "failure": ""})`),
			"while True: print('x' * 10**6)",
			"return 'x' * 10**7",
		} {
			assert.Zero(t, shareOf(t, env, row, asSolution(body)), body)
		}
	}
}

func TestManyTestsShareOneTimeLimit(t *testing.T) {
	testenv.Heavy(t)
	env := start(t, sandbox.Config{Timeout: time.Second})
	var pairs []string
	for i := range 2000 { // the sleeps come to more than a step's deadline
		pairs = append(pairs, fmt.Sprint(i), fmt.Sprint(i))
	}
	res := submit(t, env, programOf(pairs...), "import time\ntime.sleep(0.03)\nprint(input())")
	require.Zero(t, *res.Reward)
	assert.Regexp(t, "TimeoutError|time limit", res.Metadata["failure"])
}

func TestAnEpisodeWithNoSubmissionSaysSo(t *testing.T) {
	env := start(t, sandbox.Config{})
	env.Reset(nil)
	res := env.Call("get_task", nil)
	for !res.Done {
		res = env.Call("get_task", object{"unknown": strings.Repeat("x", 1<<20)})
	}
	assert.Equal(t, "nothing was submitted", res.Metadata["failure"])
}
