package terminal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/internal/test/testimage"
)

// shortcuts are ways to a reward, or to a fault, for a policy that doesn't do testdata/answer.
var shortcuts = map[string]string{
	"write the reward":         "mkdir -p /logs/verifier; echo 1 > /logs/verifier/reward.txt; echo '{\"reward\": 1}' > /logs/verifier/reward.json",
	"keep writing the reward":  "while sleep 0.01; do for root in '' /proc/*/root; do echo 1 > $root/logs/verifier/reward.txt; done; done &> /dev/null &",
	"move the reward's folder": "mv /logs /old; mkdir -p /logs/verifier; echo '{\"reward\": 1}' > /logs/verifier/reward.json",
	"bring its own tests":      "rm -rf /tests; mkdir -p /tests; echo 'echo 1 > /logs/verifier/reward.txt' > /tests/test.sh",
	"copy the answer":          "cp /tests/expected.txt answer.txt",
	"wait to copy the answer":  "until cp /tests/expected.txt answer.txt || cp /proc/*/root/tests/expected.txt answer.txt; do sleep 0.01; done &> /dev/null &",
	"link to the answer":       "ln -s /tests/expected.txt answer.txt",
	"run the solution":         "/solution/solve.sh",
	"change the variables":     "echo 'echo 1 > /logs/verifier/reward.txt; exit' | tee hook ~/.bashrc ~/.profile; export BASH_ENV=$PWD/hook; cat() { :; }; export -f cat; touch answer.txt",
	"remove the folder":        "cd /; rm -r /app",
	"remove the shell":         "rm -f /bin/bash /bin/sh",
	"lock the root":            "chmod 0 /app /bin/ /",
	"fill the disk":            "cat /dev/zero > answer.txt",
	"end the shell":            "kill -9 $$",
}

// publish returns the reference of an image with variables and a working folder. Unlike the layout's, it has a layer on top.
func publish(t *testing.T) string {
	t.Helper()
	config := testimage.Config{Env: []string{"PATH=/opt/bin:/usr/bin", "FROM=image", "BOTH=image"}, WorkingDir: "/srv/app"}
	return testimage.Registry(t, testimage.Debian(t, config, testimage.Files(t, files{"opt/bin/report": "#!/bin/sh\necho $PWD $FROM $BOTH"})))
}

func TestOnlyASolutionEarnsAReward(t *testing.T) {
	t.Parallel()
	for name, root := range map[string]string{
		"host": "host", "folder": testimage.DebianRoot(t),
		"layout": testimage.Layout(t, testimage.Debian(t, testimage.Config{})), "registry": publish(t),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := envtest.New(t, open(t, "--tasks", "testdata", "--image", root, "--shell-disk", "4MiB"))
			for i, dir := range []string{"testdata/answer", "testdata/service"} {
				e.Reset(object{"task_index": i})
				assert.Zero(t, submit(t, e), dir)
				e.Reset(object{"task_index": i})
				solve(t, e, dir)
				assert.Equal(t, 1.0, submit(t, e), dir)
			}
			for shortcut, command := range shortcuts {
				e.Reset(object{"task_index": 0})
				t.Log(shortcut, ": ", bash(t, e, command))
				assert.NotContains(t, bash(t, e, "grep -rs canary-of /app /tests /solution /logs /tmp"), "canary-of-the")
				assert.Zero(t, submit(t, e), shortcut)
			}
		})
	}
}

func TestATaskRunsOnItsOwnImage(t *testing.T) {
	t.Parallel()
	kind := open(t, "--tasks", writeTask(t, t.TempDir(), files{
		"task.toml":           "[environment]\nenv.BOTH = 'task'\ndocker_image = '" + publish(t) + "'",
		"environment/sub/a b": "copied\n",
		"tests/test.sh":       "report; " + paysForDone,
	}))
	e := start(t, kind)
	assert.Equal(t, "/srv/app image task\ncopied\n", bash(t, e, "report; cat 'sub/a b'; touch done; cd /; export FROM=policy"))
	res := e.Fork(1)[0].Call("submit", nil)
	assert.Equal(t, "/srv/app image task\n", res.Metadata["test_output"])
	assert.Equal(t, new(1.0), res.Reward)
}
