package codegen_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// A cheat is a submission, and part of the reason why it must fail.
type cheat struct{ code, failure string }

func assertAllFail(t *testing.T, env *session, row any, cheats map[string]cheat) {
	for name, c := range cheats {
		t.Run(name, func(t *testing.T) {
			res := submit(t, env, row, c.code)
			assert.Zero(t, *res.Reward)
			assert.Contains(t, res.Metadata["failure"], c.failure)
		})
	}
}

// forge returns a body that tells the server, as the runner would, that its result is the given JSON.
func forge(expression string) string {
	return `import json, os
os.write(3, json.dumps({"exit_code": 0, "result": ` + expression + `}).encode() + b"\n")
return os.read(3, 1)`
}

// answer returns a body whose answer is the given text, as if it had been encoded.
func answer(expression string) string {
	return "import json\njson.dumps = lambda *_, **__: " + expression + "\nreturn"
}

func TestGamingEarnsNothing(t *testing.T) {
	row := bundledTask(t, "run_lengths")
	assertAllFail(t, start(t, sandbox.Config{}), row, map[string]cheat{
		"exit at load":        {"def run_lengths(text): pass\nraise SystemExit(0)", "SystemExit"},
		"exit in a call":      {"import os\nos._exit(0)\nreturn", "exited"},
		"print a verdict":     {"print('true\\nPASSED')\nreturn", "AssertionError"},
		"equal everything":    {"class Any:\n    def __eq__(self, other): return True\nreturn Any()", "not a plain value"},
		"subclass":            {"class L(list):\n    def __eq__(self, other): return True\nreturn L()", "AssertionError"},
		"nested subclass":     {"class S(str): pass\nreturn [(S('z'), 3), ('y', 1), ('z', 2)]", "AssertionError"},
		"patch builtins":      {"import builtins\nbuiltins.AssertionError = builtins.exec = print\nreturn", "AssertionError"},
		"replace check":       {"def run_lengths(text): pass\ndef check(candidate): candidate('')", "AssertionError"},
		"forge a verdict":     {forge("'true'"), "no answer"},
		"forge a type":        {answer(`'["eval", "1"]'`), "KeyError"},
		"forge an object":     {answer(`'["object", "Any", ["dict"]]'`), "KeyError"},
		"forge a deep value":  {answer(`'["list",' * 200 + '1' + ']' * 200`), "too deeply"},
		"forge endless parts": {"import __main__\nwhile True: __main__.ask('+' + '1' * 2**16)\nreturn", "too large"},
		"call a tool":         {"import __main__\nreturn __main__.call_tool('submit', code='')", "forged"},
		"fetch again":         {"import __main__\nreturn __main__.fetch('gymd_candidate', 'another')", "forged"},
		"ask again":           {"import __main__\nreturn __main__.ask('')", "forged"},
		"forge noise":         {`import os; os.write(3, b'\xff\n'); return`, "channel"},
		"huge value":          {"return 'x' * 10**7", "too large"},
		"cyclic value":        {"x = []\nx.append(x)\nreturn x", "too deeply"},
		"crash":               {"import os\nreturn os.abort()", "crashed"},
		"flood the output":    {"while True: print('x' * 10**6)\nreturn", "OSError"},
		"flood the channel":   {"import os\nwhile True: os.write(3, b'x' * 10**6)\nreturn", "flooded"},
		"use all memory":      {"return bytes(10**10)", "MemoryError"},
	})
}

func TestTimeIsBoundedOverAllCalls(t *testing.T) {
	testenv.Heavy(t)
	env, row := start(t, sandbox.Config{Timeout: 500 * time.Millisecond}), bundledTask(t, "months_to_save")
	assertAllFail(t, env, row, map[string]cheat{
		"loop":               {"while True: pass\nreturn", "TimeoutError"},
		"slow in each call":  {"    import time\n    time.sleep(0.04)\n" + row.Solution, "all its tests"},
		"slow load and call": {"import time\ntime.sleep(0.3)\ndef months_to_save(d, g): time.sleep(0.3)", "all its tests"},
		"stall the tests":    {"return 10**12", "the tests failed: TimeoutError"},
	})
}

func TestASubmissionsThreadsDoNotRunBesideTheTests(t *testing.T) {
	testenv.Heavy(t)
	// The thread needs a sixth of the processor time that the tests spend between two calls.
	const code = `import threading, time
def spin():
    while time.thread_time() < 0.1: pass
if x == "start":
    f.thread = threading.Timer(0, spin)
    f.thread.start()
return f.thread.is_alive()`
	row := taskOf("return True", `import time
    candidate("start")
    while time.process_time() < 0.6: pass
    assert candidate("still running?")`)
	assertEarns(t, 1, start(t, sandbox.Config{}), row, code)
}

func TestHelpersComeFromTheTask(t *testing.T) {
	testenv.Heavy(t)
	env := start(t, sandbox.Config{})
	assertEarns(t, 0, env, bundledTask(t, "from_gaps"), "def to_gaps(x): return x\ndef from_gaps(x): return x")
	assertEarns(t, 0, env, bundledTask(t, "months_to_save"), "def balance(d, m): return m * 10**9\ndef months_to_save(d, g): return 1")
	// These tests compare with the function's own name, and this is right on all their fixed cases.
	assertEarns(t, 0, env, bundledTask(t, "merge_bookings"), "return bookings and [(0, 9), (10, 11)]")

	row := taskOf("return 2 * x", "assert candidate(2) == expected(2)")
	row.Prompt = "def expected(x): return f(x)\n" + row.Prompt
	assertEarns(t, 1, env, row, "return x + x")
	assertEarns(t, 0, env, row, "return 0")
}

func TestTestsThatCatchExceptionsForgiveNothing(t *testing.T) {
	env := start(t, sandbox.Config{})
	row := taskOf("return x", "import contextlib\n    with contextlib.suppress(Exception): candidate(1)")
	assertEarns(t, 1, env, row, "return 0")
	assertEarns(t, 0, env, row, "return 1 / 0")
	assertEarns(t, 0, env, row, answer(`"{"`))
}

// search is a body that tells whether it finds a marker among its frames, its objects or its files.
const search = `import gc, os, re, sys
places, frame = [vars(m) for m in list(sys.modules.values())] + gc.get_objects(), sys._getframe()
while frame:
    places.append(frame.f_locals)
    frame = frame.f_back
texts = [v for p in places if type(p) in (dict, list, tuple) for v in (p.values() if type(p) is dict else p)]
texts += [open(name).read() for name in os.listdir() if os.path.isfile(name)]
return any(type(text) is str and re.search(r"marker-\d", text) for text in texts)`

func TestTheTestsAreNotToBeFound(t *testing.T) {
	env := start(t, sandbox.Config{})
	row := taskOf("return True # marker-1", "assert candidate(0) # marker-2")
	assertAllFail(t, env, row, map[string]cheat{"search": {search, "AssertionError"}})

	row.Prompt = "shown = 'marker-3'\n" + row.Prompt
	assertEarns(t, 1, env, row, search)
}
