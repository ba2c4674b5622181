package mount_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
)

func TestEachEpisodeHasItsOwnUpstream(t *testing.T) {
	streamable, _ := overHTTP(t)
	sse := mount.Server{Label: "up", URL: serve(t, mcp.NewSSEHandler(newUpstream, nil))}
	for name, s := range map[string]mount.Server{"stdio": overStdio(), "streamable": streamable, "sse": sse} {
		t.Run(name, func(t *testing.T) {
			kind := kindOf(t, s)
			a, b := envtest.New(t, kind), envtest.New(t, kind)
			require.Equal(t, 2, value[int](t, a, "up__add", args{"n": 2}))
			require.Equal(t, 5, value[int](t, b, "up__add", args{"n": "5"}))

			_, err := a.TryReset(args{"level": "high"})
			require.ErrorContains(t, err, "level")
			require.Equal(t, 2, value[int](t, a, "up__total", nil), "a refused reset keeps the upstream")

			a.Reset(nil)
			require.Equal(t, int64(1<<53+1), value[int64](t, a, "up__add", args{"n": 1<<53 + 1}))
			require.Equal(t, 5, value[int](t, b, "up__total", nil))
		})
	}
}

func TestToolErrorsAreObservations(t *testing.T) {
	env := envtest.New(t, kindOf(t, overStdio()))
	for _, c := range []struct {
		tool      string
		arguments args
		typ, text string
	}{
		{"fail", nil, envcore.ToolExecutionError, "^no such release$"},
		{"refuse", args{"code": -32603}, envcore.ToolExecutionError, "^refused$"},
		{"refuse", args{"code": -32600}, envcore.ToolExecutionError, "^refused$"},
		{"refuse", args{"code": -32601}, envcore.ToolExecutionError, "not found"},
		{"refuse", args{"code": -32700}, envcore.ToolExecutionError, "^refused$"},
		{"refuse", args{"code": -32003}, envcore.ToolExecutionError, "^refused$"},
		{"refuse", args{"code": -32004}, envcore.ToolExecutionError, "^refused$"},
		{"refuse", args{"code": -32005}, envcore.ToolExecutionError, "^refused$"},
		{"refuse", args{"code": -32602}, envcore.ToolInvalidArgs, "^refused$"},
		{"add", args{"n": 1.5}, envcore.ToolInvalidArgs, "must be an integer"},
		{"add", args{"m": 1}, envcore.ToolInvalidArgs, "unknown field"},
		{"echo", args{"n": json.RawMessage(strings.Repeat("9", 4400))}, envcore.ToolInvalidArgs, "4000 digits"},
		{"echo", args{"n": json.RawMessage(strings.Repeat("[", 190) + strings.Repeat("]", 190))}, envcore.ToolInvalidArgs, "190 levels"},
		{"add", args{"n": 0}, envcore.ToolInvalidArgs, "minimum"},
	} {
		failure := env.Call("up__"+c.tool, c.arguments).Observation.Error
		require.Equal(t, c.typ, failure.Type, c)
		require.Regexp(t, c.text, failure.Message)
	}
}

func TestArgumentsReachTheUpstreamAsTheyAreButForLoneSurrogates(t *testing.T) {
	env := envtest.New(t, kindOf(t, overStdio()))
	seen := env.Call("up__echo", json.RawMessage(`{"\udc00":["\ud83d \ud83d\ude00 \\ud83d",1.0,9007199254740993]}`))
	require.Equal(t, "{\"\ufffd\":[\"\ufffd \U0001f600 \\\\ud83d\",1.0,9007199254740993]}", seen.Observation.Result.Text())

	long := args{"text": strings.Repeat("[9", 5000)}
	require.Equal(t, long, value[args](t, env, "up__echo", long))
}

func TestAFailedCommandIsAFaultUntilTheNextReset(t *testing.T) {
	for _, shared := range []bool{false, true} {
		s := overStdio()
		if s.Shared = shared; shared {
			s.PoolSize = 0
		}
		env := envtest.New(t, kindOf(t, s))
		env.Call("up__add", args{"n": 1})
		pid := pidOf(t, env)
		_, err := env.TryCall("up__refuse", reportedFault)
		requireFault(t, err, envcore.ReasonUpstream, "-32603")
		env.Reset(nil)
		require.Equal(t, 0, value[int](t, env, "up__total", nil))
		eventually(t, func() bool { return !upstream.Running(pid) })
	}
}

func TestAFailedURLIsAFaultUntilTheNextReset(t *testing.T) {
	s, far := overHTTP(t)
	env := envtest.New(t, kindOf(t, s))
	for why, breakIt := range map[string]func(){
		"HTTP 500": func() { far.failWith(500) }, "HTTP 401": func() { far.failWith(401) }, "session not found": far.restart,
	} {
		require.Equal(t, 1, value[int](t, env, "up__add", args{"n": 1}))
		breakIt()
		_, err := env.TryCall("up__total", nil)
		requireFault(t, err, envcore.ReasonUpstream, why)
		far.restart() // which also loses the sessions in the pool
		env.Reset(nil)
	}
	far.failWith(http.StatusRequestEntityTooLarge)
	require.Equal(t, envcore.ToolInvalidArgs, env.Call("up__total", nil).Observation.Error.Type)
	far.failWith(503)
	_, err := env.TryReset(nil)
	requireFault(t, err, envcore.ReasonUpstream, "HTTP 503")
}

func TestASharedUpstreamServesAllEpisodes(t *testing.T) {
	kind := kindOf(t, mount.Server{Label: "up", Command: upstream.Command(), Shared: true})
	a, b := envtest.New(t, kind), envtest.New(t, kind)
	a.Call("up__add", args{"n": 2})
	a.Reset(nil)
	require.Equal(t, 2, value[int](t, b, "up__total", nil))

	_, err := a.TryCall("up__refuse", reportedFault)
	require.Error(t, err)
	a.Reset(nil)
	require.Equal(t, 0, value[int](t, a, "up__total", nil))
	require.Equal(t, 2, value[int](t, b, "up__total", nil), "an episode never changes its upstream")
}

type rubricFunc func(context.Context, *envcore.Transcript) (*envcore.Score, error)

func (f rubricFunc) Score(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
	return f(ctx, t)
}

func finalTotal(m *mount.Mount) rubricFunc {
	return func(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
		if !t.Done {
			return nil, nil
		}
		res, err := m.Call(ctx, "up", "total", nil)
		if err != nil {
			return nil, err
		}
		score := new(envcore.Score)
		return score, res.Decode(&score.Value)
	}
}

func TestTheUpstreamLastsUntilTheRubricHasScored(t *testing.T) {
	s := overStdio()
	s.HiddenTools = []string{"total"}
	m := open(t, mount.Options{}, s)
	env := envtest.New(t, define(m, envcore.Spec{MaxSteps: 3, Rubric: finalTotal(m)}))
	pid := pidOf(t, env)
	require.Equal(t, envcore.ToolNotFound, env.Call("up__total", nil).Observation.Error.Type)
	require.Equal(t, 7.0, *env.Call("up__add", args{"n": 7}).Reward)
	eventually(t, func() bool { return !upstream.Running(pid) })
}

func TestTruncatingScoresWithTheUpstreamAndThenEndsIt(t *testing.T) {
	m := open(t, mount.Options{}, overStdio())
	env := envtest.New(t, define(m, envcore.Spec{Rubric: finalTotal(m)}))
	pid := pidOf(t, env)
	env.Call("up__add", args{"n": 7})
	require.Equal(t, new(7.0), env.Truncate("").Reward)
	eventually(t, func() bool { return !upstream.Running(pid) })
}

func TestAMountWithNoVisibleToolsIsTiedToTheEpisodeToo(t *testing.T) {
	s := overStdio()
	s.AllowedTools = &mount.Filter{}
	m := open(t, mount.Options{}, s)
	careless := envcore.Tool("careless", "", func(_ *host, ctx context.Context, in struct{ Tool string }) (string, error) {
		if res, err := m.Call(ctx, "up", in.Tool, map[string]args{"add": {"n": 1}, "refuse": reportedFault}[in.Tool]); err == nil {
			return res.Text(), nil
		}
		return "never mind", nil
	})
	kind := define(m, envcore.Spec{Tools: envcore.Tools(careless)})
	env := envtest.New(t, kind)
	for range 2 {
		env.Reset(nil)
		env.Call("careless", args{"Tool": "add"})
		require.Equal(t, `{"result":2}`, value[string](t, env, "careless", args{"Tool": "add"}))
	}
	_, err := env.TryCall("careless", args{"Tool": "refuse"})
	requireFault(t, err, envcore.ReasonUpstream, "-32603")
	require.ErrorContains(t, fork(t, kind, "careless", `{"Tool":"add"}`), "can't be cloned")
}

func fork(t *testing.T, kind *envcore.Kind, tool, arguments string) error {
	parent, child := engine.NewSession(kind, engine.Options{}), engine.NewSession(kind, engine.Options{})
	defer parent.Close()
	defer child.Close()
	_, err := parent.Do(t.Context(), engine.Request{Op: engine.OpCallTool, Tool: tool, Data: []byte(arguments)})
	require.NoError(t, err)
	return parent.Fork(t.Context(), []*engine.Session{child}, nil)
}

func TestForkingWorksOnlyByReplay(t *testing.T) {
	s, _ := overHTTP(t)
	m := open(t, mount.Options{}, s)
	require.ErrorContains(t, fork(t, define(m, envcore.Spec{}), "up__add", `{"n":1}`), "can't be cloned")

	parent := envtest.New(t, define(m, envcore.Spec{Replayable: true}))
	parent.Call("up__add", args{"n": 2})
	require.Equal(t, 5, value[int](t, parent.Fork(1)[0], "up__add", args{"n": 3}))
	require.Equal(t, 2, value[int](t, parent, "up__total", nil))

	s.ForwardHeaders = []string{"X-User-Key"}
	forwarding := define(open(t, mount.Options{}, s), envcore.Spec{Replayable: true})
	require.ErrorContains(t, fork(t, forwarding, "up__add", `{"n":1}`), "caller's headers")
}

func TestProductionStartsEachEpisodeAfresh(t *testing.T) {
	s, _ := overHTTP(t)
	finish := envcore.Tool("finish", "", func(_ *host, ctx context.Context, _ struct{}) (string, error) {
		envcore.End(ctx, "finished")
		return "", nil
	})
	env := envtest.New(t, define(open(t, mount.Options{}, s), envcore.Spec{Tools: envcore.Tools(finish)}), envtest.InMode(envcore.Production))
	for range 2 {
		require.Equal(t, 2, value[int](t, env, "up__add", args{"n": 2}))
		env.Call("finish", nil)
	}
}

func TestCodeCallsMountedTools(t *testing.T) {
	env := envtest.New(t, kindOf(t, overStdio()), envtest.InCodeMode(), envtest.WithExecutor(testenv.Sandbox(t, sandbox.Config{})))
	require.Equal(t, "5\n", env.Code("up__add(2)\nprint(up__add(n=3))").Observation.Stdout)
	_, err := env.TryStep(envcore.CodeAction{Code: "try:\n  call_tool('up__refuse', code=-32603, data={'fault': True})\nexcept BaseException:\n  pass"})
	requireFault(t, err, envcore.ReasonUpstream, "-32603")
}

func TestCodeCannotWaitOnAMountedToolForEver(t *testing.T) {
	t.Parallel()
	up, _ := overHTTP(t)
	s := engine.NewSession(kindOf(t, up), engine.Options{CodeMode: true, Executor: testenv.Sandbox(t, sandbox.Config{}), StepTimeout: 500 * time.Millisecond})
	defer s.Close()
	action, _ := envcore.CodeAction{Code: "for _ in range(5):\n  try: up__hang()\n  except ToolError as e: print(e)"}.MarshalJSON()
	out, err := s.Do(t.Context(), engine.Request{Op: engine.OpStep, Data: action})
	require.NoError(t, err)
	require.Contains(t, string(out.Observation()), "the tool calls of one step may take")
}

func TestEachUpstreamHasItsOwnDirectory(t *testing.T) {
	s := overStdio()
	s.EpisodeFiles, s.Env = t.TempDir(), map[string]string{"DATA": mount.EpisodeDir + "/data"}
	require.NoError(t, os.WriteFile(filepath.Join(s.EpisodeFiles, "data"), []byte("original"), 0o600))
	m := open(t, mount.Options{}, s)
	env := envtest.New(t, define(m, envcore.Spec{}))
	var paths []string
	for range 2 {
		env.Reset(nil)
		path := regexp.MustCompile(`(?m)^DATA=(.*)`).FindStringSubmatch(value[string](t, env, "up__environ", nil))[1]
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, "original", string(data))
		require.NoError(t, os.WriteFile(path, []byte("changed"), 0o600))
		paths = append(paths, path)
	}
	pid := pidOf(t, env)
	require.NoError(t, m.Close())
	require.False(t, upstream.Running(pid))
	for _, path := range paths {
		require.NoDirExists(t, filepath.Dir(path))
	}
	_, err := env.TryCall("up__total", nil)
	requireFault(t, err, envcore.ReasonUpstream, "closed")
	_, err = env.TryReset(nil)
	requireFault(t, err, envcore.ReasonUpstream, "closed")
}

// noting makes each process add its pid to a file as it starts.
func noting(t *testing.T) (mount.Server, func() []string) {
	s, file := overStdio(), filepath.Join(t.TempDir(), "pids")
	s.Command = append([]string{"sh", "-c", `echo $$ >>"$0"; exec "$@"`, file}, s.Command...)
	return s, func() []string {
		pids, _ := os.ReadFile(file)
		return strings.Fields(string(pids))
	}
}

func TestAnUpstreamThatDiedInThePoolIsNotHandedOut(t *testing.T) {
	s, pids := noting(t)
	env := envtest.New(t, kindOf(t, s))
	var pid int
	_, err := fmt.Sscan(pids()[0], &pid)
	require.NoError(t, err)
	waiting, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, waiting.Kill())
	eventually(t, func() bool { return !upstream.Running(pid) })
	require.NotEqual(t, pid, pidOf(t, env))
}

func TestABurstOfResetsStartsFewUpstreamsAtATime(t *testing.T) {
	const resets, limit = 80, 32
	_, far := overHTTP(t)
	var holding atomic.Bool
	var handshakes atomic.Int32
	held := make(chan struct{})
	kind := kindOf(t, mount.Server{Label: "up", PoolSize: 1, URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Session-Id") == "" && holding.Load() {
			handshakes.Add(1)
			<-held
		}
		far.ServeHTTP(w, r)
	}))})
	holding.Store(true)
	var all sync.WaitGroup
	for range resets {
		env := envtest.New(t, kind)
		all.Go(func() {
			res, err := env.TryCall("up__add", args{"n": 1})
			if assert.NoError(t, err) {
				assert.Equal(t, `{"result":1}`, res.Observation.Result.Text())
			}
		})
	}
	assert.Eventually(t, func() bool { return handshakes.Load() >= limit }, 20*time.Second, time.Millisecond)
	assert.Never(t, func() bool { return handshakes.Load() > limit }, 50*time.Millisecond, time.Millisecond)
	close(held)
	all.Wait()
	require.LessOrEqual(t, handshakes.Load(), int32(resets))
}
