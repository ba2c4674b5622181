package codegen_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/codegen"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// plainPython runs a program as its author would, and reports whether its exit status is 0.
func plainPython(python, code, stdin string) (stdout string, ok bool) {
	cmd := exec.Command(python, "-I", "-c", code)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.Output()
	return string(out), err == nil
}

func TestProgramsRunAsInPlainPython(t *testing.T) {
	testenv.Heavy(t)
	t.Parallel()
	box := testenv.Sandbox(t, sandbox.Config{})
	env := envtest.New(t, codegen.Kind, envtest.WithExecutor(box))
	const stdin, stdout = "1 2\né\n", "1 2\né\n"
	const echo = "print(input()); print(input())\n"
	// The last of these tests run in a process that has run another.
	row := programOf(slices.Repeat([]string{stdin, stdout}, 19)...)
	rows := map[float64]object{1: row, 0: programOf(stdin, stdout)}
	for want, programs := range map[float64][]string{
		1: {
			echo,
			"import sys\nsys.stdout.buffer.write(sys.stdin.buffer.read())",
			"from sys import stdin, stdout\nstdout.writelines(stdin)\nstdout.close()\nstdin.close()",
			"with open(0) as f: print(f.read())",
			"print(open('/dev/stdin').read())",
			"out = open(1, 'w')\ndef put(x): out.write(x)\nput(open(0).read())\nout.flush()",
			"import os\nos.write(1, os.read(0, 100))",
			"import fileinput\nfor line in fileinput.input(): print(line, end='')",
			"import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')\n" + echo,
			"import atexit, io, sys\nsys.stdout = held = io.StringIO()\natexit.register(lambda: sys.__stdout__.write(held.getvalue()))\n" + echo,
			"import builtins, sys\nlines = iter(sys.stdin.read().split('\\n'))\nbuiltins.input = lambda: next(lines)\n" + echo,
			"try:\n    while True: print(input())\nexcept EOFError: pass",
			"def main():\n    " + echo + "if __name__ == '__main__': main()",
			echo + "exit()\nprint('more')",
			echo + "import os, sys\nsys.stdout.flush()\ntry: os._exit(0)\nfinally: print('more')",
			echo + "import sys\nprint('debug', file=sys.stderr)",
			"import resource\nresource.setrlimit(resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK))\n" + echo,
			"import decimal\nassert decimal.getcontext().prec == 28\ndecimal.getcontext().prec = 5\n" + echo,
			"import sys, threading\nsys.setrecursionlimit(10**6)\nthreading.stack_size(1 << 29)\n" +
				"def deep(n): return n and deep(n - 1)\ndef main():\n    deep(50000); " + echo + "threading.Thread(target=main).start()",
		},
		0: {
			"", "print(input())", echo + "exit(1)", echo + "input()", echo + "return", echo + "print 1",
			echo + "import os, sys\nsys.stdout.flush()\nos._exit(3)",
			"import os\n" + echo + "os._exit(0)",
			"def deep(n): return n and deep(n - 1)\ndeep(2000)\n" + echo,
			"def main():\n    " + echo,
		},
	} {
		for _, code := range programs {
			out, ok := plainPython(box.Python(), code, stdin)
			assert.Equal(t, want == 1, ok && strings.TrimSpace(out) == strings.TrimSpace(stdout), "plain Python printed %q for\n%s", out, code)
			assertEarns(t, want, env, rows[want], code)
		}
	}
}

func TestOutputsAreComparedByLinesOfWords(t *testing.T) {
	env := start(t, sandbox.Config{})
	for _, c := range []struct {
		got, want string
		reward    float64
	}{
		{"1  2 \r\n\n3", "1 2\n3\n", 1},
		{"0.3333333333 2", "0.333333 2.0", 1},
		{"1e-09", "0.000000", 1},
		{"2 1", "1 2", 0},
		{"1\n2", "1 2", 0},
		{"1", "1\n1", 0},
		{"yes", "YES", 0},
		{"5.0", "5", 0},
		{"0.3334", "0.333333", 0},
		{"nan", "0.5", 0},
		{"0.5 1000000001", "0.5 1000000000", 0},
	} {
		assertEarns(t, c.reward, env, programOf(c.got, c.want), "print(open(0).read())")
	}
}

func TestLargeAndListedStreams(t *testing.T) {
	env := start(t, sandbox.Config{})
	large := strings.Repeat("123456 é\n", testenv.Sized(30_000, 300_000))
	assertEarns(t, 1, env, programOf(large, large), "print(open(0).read())")
	assertEarns(t, 1, env, programOf("5000", "1"+strings.Repeat("0", 5000)), "print(10 ** int(input()))")
	assertEarns(t, 1, env, apps(`{"inputs": [["1 2", "", [3, 4]]], "outputs": [["3 4", "1 2"]]}`), "a, _, b = input(), input(), input()\nprint(b, a, sep='\\n')")
}

func TestProgramsInReplies(t *testing.T) {
	env, row := start(t, sandbox.Config{}), programOf("2\n", "4\n")
	const right, wrong = "n = int(input())\nprint(2 * n)\n", "n = int(input())\nprint(3 * n)\n"
	for reply, want := range map[string]float64{
		"Here:\n```python\n" + right + "```\nInput:\n```\n2\n```\nOutput:\n```\n4\n```": 1,
		"```python\n" + wrong + "```\nFixed:\n```python\n" + right + "```":              1,
		"Read the input, then print twice that.\n\n" + right + "\nIt takes O(1) time.":  1,
		right + "```\nThis reads the input and calls print once.":                       1,
		"```python\n" + right + "```\nOr:\n```python\n" + wrong + "```":                 0,
		"<think>\n" + right + "</think>I give up.":                                      0,
	} {
		assertEarns(t, want, env, row, reply)
	}
	block := func(code string) string { return "Then:\n```python\n" + code + "```\n" }
	const helper, call = "K = 2\ndef solve(): return K * int(input())\n", "print(solve())  # of the input\n"
	assertEarns(t, 1, env, row, block(helper+call)+block(call))
	assertEarns(t, 1, env, row, block(helper+call)+block("import io, sys\nsys.stdin = io.StringIO('3')\n"+call))
	assertEarns(t, 1, env, row, block(wrong)+block("import io, sys\nsys.stdin = io.StringIO(sys.stdin.read())\n"+right))
	assertEarns(t, 1, env, row, block("count = int(input())\n")+block("print(4 * input().count('2'))\n"))
	assertEarns(t, 0, env, programOf("", ""), "")
}
