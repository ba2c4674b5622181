package load_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

var full = flag.Bool("full", false, "keep the default limits, and send the whole load")

func TestMain(m *testing.M) { peer.Main(m) }

type object = map[string]any

func sized[T any](scaled, whole T) T {
	if *full {
		return whole
	}
	return scaled
}

func codeTimeout() time.Duration { return sized(300*time.Millisecond, sandbox.DefaultTimeout) }

func serve(t *testing.T, args ...string) (url string) {
	testenv.Heavy(t)
	t.Parallel()
	testenv.Sandbox(t, sandbox.Config{}) // skips the test without Python
	return peer.Gymd(t, append(args, sized([]string{"--step-timeout", "2s", "--code-timeout", codeTimeout().String()}, nil)...)...)
}

func atOnce(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

// play returns the reward for one call after a reset, or -1 if the test has failed.
func play(t *testing.T, url string, reset object, tool string, arguments object) float64 {
	env, err := client.Dial(t.Context(), url)
	if !assert.NoError(t, err) {
		return -1
	}
	defer env.Close()
	if _, err := env.Reset(t.Context(), reset); !assert.NoError(t, err) {
		return -1
	}
	res, err := env.Call(t.Context(), tool, arguments)
	if !assert.NoError(t, err, arguments) || !assert.Nil(t, res.Observation.Error) || !assert.NotNil(t, res.Reward) {
		return -1
	}
	return *res.Reward
}

// Bodies of the function that submit asks for.
const (
	correct = "return 2 * x"
	loop    = "while True: pass"
)

func submit(t *testing.T, url, body string) float64 {
	task := object{
		"prompt": "def double(x):\n", "entry_point": "double", "canonical_solution": "    " + correct,
		"test": "def check(candidate):\n    assert candidate(2) == 4\n    assert candidate(-7) == -14",
	}
	return play(t, url, object{"task": task}, "submit", object{"code": "import os, time\ndef double(x):\n    " + body})
}

func submitAtOnce(t *testing.T, url string, bodies []string) []float64 {
	rewards := make([]float64, len(bodies))
	atOnce(len(bodies), func(i int) { rewards[i] = submit(t, url, bodies[i]) })
	return rewards
}

func loops() int { return sized(8*runtime.NumCPU(), 64) }

func TestLoopsEarnZeroAndHoldUpNoCorrectAnswer(t *testing.T) {
	url := serve(t, "codegen")
	n, began := loops(), time.Now()
	rewards, took := make([]float64, 4*n), make([]time.Duration, 4*n)
	atOnce(4*n, func(i int) {
		body := correct
		if i < n {
			body = loop
		}
		rewards[i], took[i] = submit(t, url, body), time.Since(began)
	})
	assert.Equal(t, slices.Concat(make([]float64, n), slices.Repeat([]float64{1}, 3*n)), rewards)
	t.Logf("%d correct answers took %v, and %d loops %v", 3*n, slices.Max(took[n:]), n, slices.Max(took[:n]))
	if *full { // scaled down, a loop is hardly longer than a correct answer
		assert.Less(t, slices.Max(took[n:]), slices.Max(took[:n]))
	}
}

func TestAMixEarnsTheSameWithAndWithoutLoad(t *testing.T) {
	url := serve(t, "codegen")
	limit := codeTimeout().Seconds()
	earns := map[string]float64{
		correct: 1,
		fmt.Sprintf("while time.process_time() < %v: pass\n    %s", limit/3, correct): 1,
		fmt.Sprintf("time.sleep(%v); %s", limit/8, correct):                           1,
		"open('notes', 'w').write('x'); " + correct:                                   1,
		loop:                             0,
		"time.sleep(999)":                0,
		"return x + 2":                   0,
		"return (":                       0,
		"os._exit(0)":                    0,
		"bytearray(1 << 30); " + correct: 0,
	}
	mix := slices.Sorted(maps.Keys(earns))
	random := rand.New(rand.NewPCG(1, 2))
	for range sized(2, 22) {
		mix = append(mix, mix[random.IntN(len(earns))])
	}
	random.Shuffle(len(mix), func(i, j int) { mix[i], mix[j] = mix[j], mix[i] })

	var alone []float64
	for i, body := range mix {
		alone = append(alone, submit(t, url, body))
		require.Equal(t, earns[body], alone[i], body)
	}
	loaded := submitAtOnce(t, url, slices.Concat(mix, slices.Repeat([]string{loop}, loops()/2)))
	assert.Equal(t, alone, loaded[:len(mix)])
}

// environment writes files into a folder, and returns the path of its env.yaml.
func environment(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return filepath.Join(dir, "env.yaml")
}

func TestASlowPythonRewardPaysEveryAnswer(t *testing.T) {
	url := serve(t, environment(t, map[string]string{
		"env.yaml":    "name: slow\ntasks: tasks.jsonl\nreward: {python: 'reward.py:score'}\n",
		"tasks.jsonl": `{"prompt": "Say anything.", "answer": "anything"}`,
		"reward.py":   fmt.Sprintf("import time\ndef score(submitted_answer):\n    time.sleep(%v)\n    return 1\n", sized(0.25, 1.0)),
	}))
	atOnce(sized(48, 256), func(int) { assert.Equal(t, 1.0, play(t, url, nil, "submit", object{"answer": "x"})) })
}

func TestResetsOfASlowServerAllSucceed(t *testing.T) {
	script, err := filepath.Abs("testdata/slow_server.py")
	require.NoError(t, err)
	url := serve(t, environment(t, map[string]string{"env.yaml": fmt.Sprintf(
		"name: slow\nmcp_servers: [{server_label: slow, command: [python3, -S, %q, '%v']}]\nreward: {failed_call: true}\n", script, sized(0.25, 0.5))}))
	atOnce(sized(12*runtime.NumCPU(), 256), func(int) { assert.Zero(t, play(t, url, nil, "slow__status", nil)) })
}
