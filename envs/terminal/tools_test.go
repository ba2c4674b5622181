package terminal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/terminal"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func TestTheBundledTasksPayOnlyWhenSolved(t *testing.T) {
	t.Parallel()
	testenv.Terminal(t)
	e := envtest.New(t, terminal.Kind)
	for i := range terminal.Kind.Spec().Tasks.Splits[0].Len {
		reset := e.Reset(object{"task_index": i})
		assert.Equal(t, reset.Metadata["prompt"], call(t, e, "get_task", nil))
		assert.Zero(t, submit(t, e))

		e.Reset(object{"task_index": i})
		solve(t, e, fmt.Sprint("tasks/", reset.Metadata["task_name"]))
		assert.Equal(t, 1.0, submit(t, e))
	}
}

func TestTheShellLastsFromCallToCall(t *testing.T) {
	t.Parallel()
	e := begin(t, nil)
	assert.Equal(t, "[exit code 0]", bash(t, e, "mkdir /work && cd /work; colour=red; sleep 1000 & sleeper=$!"))
	assert.Equal(t, "/work red\n", bash(t, e, `kill -0 $sleeper && echo "$PWD $colour"`))
	assert.Equal(t, "out\nerr\n[exit code 3]", bash(t, e, "echo out; echo -n err >&2; (exit 3)"))
	assert.Equal(t, "[exit code 1]", bash(t, e, "read -r answer"))
	assert.Contains(t, bash(t, e, "exit 4"), "[exit code 4]")

	long := bash(t, e, "seq 100000")
	assert.Less(t, len(long), 20_000)
	assert.True(t, strings.HasPrefix(long, "1\n2\n") && strings.HasSuffix(long, "\n100000\n"))

	e.Reset(nil)
	assert.Equal(t, "/ \n", bash(t, e, `[ ! -e /work ] && echo "$PWD $colour"`))
}

func TestACommandThatHangsIsAnObservation(t *testing.T) {
	t.Parallel()
	e := begin(t, nil, "--command-timeout", "50ms")
	assert.Regexp(t, `time limit of 50ms.*\n\[exit code 137]$`, bash(t, e, "sleep 1000"))
	assert.Equal(t, "slept\n", call(t, e, "bash", object{"command": "sleep 0.2; echo slept", "timeout": 1 << 62}))
}

func TestFilesAreReadAndWritten(t *testing.T) {
	t.Parallel()
	e := begin(t, files{"task.toml": "environment.workdir = '/app'"})
	text := "x" + strings.Repeat("é", 20_000) + "'$(end)"
	assert.Equal(t, "Wrote 40008 bytes.", call(t, e, "write_file", object{"path": "new/a b.txt", "content": text}))
	assert.Equal(t, "40008\n", bash(t, e, "cd new; wc -c < 'a b.txt'"))

	first, found := strings.CutSuffix(call(t, e, "read_file", object{"path": "a b.txt"}), "\n[the file has 40008 bytes: read on with offset 32769]")
	require.True(t, found)
	assert.Equal(t, text, first+call(t, e, "read_file", object{"path": "/app/new/a b.txt", "offset": 32769}))

	bash(t, e, "mkfifo pipe; ln -s loop loop")
	for _, path := range []string{"", "/", "pipe", "loop", "a\x00b", strings.Repeat("long", 2000), "a b.txt/x", "/tests/test.sh"} {
		assert.NotNil(t, e.Call("read_file", object{"path": path}).Observation.Error, "%.20q", path)
		assert.NotNil(t, e.Call("write_file", object{"path": path, "content": "x"}).Observation.Error, "%.20q", path)
	}
	for _, offset := range []int64{40008, 1<<63 - 1} {
		assert.Empty(t, call(t, e, "read_file", object{"path": "a b.txt", "offset": offset}))
	}
}

func TestContainerExecTakesTheArgumentsOfGptOss(t *testing.T) {
	t.Parallel()
	e := begin(t, nil)
	var names []string
	for _, tool := range e.ListTools() {
		names = append(names, tool.Name)
	}
	assert.ElementsMatch(t, []string{"get_task", "bash", "read_file", "write_file", "submit"}, names)

	exec := func(arguments object) string { return call(t, e, "container.exec", arguments) }
	assert.Equal(t, "it's $HOME; *\n", exec(object{"cmd": []string{"echo", "it's $HOME;", "*"}}))
	assert.Equal(t, "/tmp a'b\n", exec(object{
		"cmd": []string{"bash", "-c", "echo $PWD $X"}, "workdir": "/tmp", "env": object{"X": "a'b"}, "timeout": 120000, "session_name": "main", "user": "root",
	}))
	assert.Equal(t, "/\n", exec(object{"cmd": "echo $PWD $X # the last call's don't last", "workdir": nil, "env": nil, "timeout": nil}))
	assert.Contains(t, exec(object{"cmd": []string{"sleep", "1000"}, "timeout": 0.05}), "time limit of 50ms")
	assert.Contains(t, exec(object{"cmd": []string{"sleep", "1000"}, "timeout": 1000}), "time limit of 1s")
	assert.NotContains(t, exec(object{"cmd": []string{"echo", "ran"}, "workdir": "/missing"}), "ran")

	for _, arguments := range []object{{"cmd": []string{}}, {"cmd": []int{1}}, {"cmd": 1}, {"cmd": "id", "user": "nobody"}, {}} {
		failure := e.Call("container.exec", arguments).Observation.Error
		require.NotNil(t, failure, arguments)
		assert.Equal(t, envcore.ToolInvalidArgs, failure.Type)
	}
}

func TestTheTasksTimeIsForAllCommandsTogether(t *testing.T) {
	t.Parallel()
	e := begin(t, files{"task.toml": "agent.timeout_sec = 1"}, "--command-timeout", "300ms")
	call(t, e, "write_file", object{"path": "done", "content": ""})
	var last result
	for range 3 {
		last = e.Call("bash", object{"command": "sleep 1000"})
		require.False(t, last.Done)
	}
	last = e.Call("bash", object{"command": "sleep 1000", "timeout": 500})
	assert.Contains(t, last.Observation.Result.Text(), "time limit of 100ms")
	assert.True(t, last.Truncated)
	assert.Equal(t, "agent_timeout", last.EndReason)
	assert.Equal(t, new(1.0), last.Reward)

	e.Reset(nil)
	steps := 1
	for ; !e.Call("bash", object{"command": "sleep 0.2"}).Done; steps++ {
		require.Less(t, steps, 50, "commands that finish use no time")
	}
}

func TestForksBranchFromASharedPrefix(t *testing.T) {
	t.Parallel()
	parent := begin(t, files{"task.toml": "environment.workdir = '/app'"})
	bash(t, parent, "mkdir deep; cd deep; echo shared > prefix; export A=1; b=2")
	copies := parent.Fork(2)
	bash(t, copies[0], "touch ../done; echo changed > prefix; A=9")
	for _, e := range []*env{copies[1], parent} {
		assert.Equal(t, "/app/deep 1 2 shared\n", bash(t, e, `echo "$PWD $A $b $(cat prefix)"`))
	}
	assert.Zero(t, submit(t, parent))
	assert.Equal(t, 1.0, submit(t, copies[0]))
	assert.Zero(t, submit(t, copies[1]))

	ended := parent.Fork(1)[0]
	ended.Reset(nil)
	assert.Equal(t, "/app\n", bash(t, ended, "pwd"))
}
