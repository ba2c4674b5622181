package mount_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
)

const callTimeout = 300 * time.Millisecond

// resetAtOnce returns the error of each of n resets.
func resetAtOnce(t *testing.T, kind *envcore.Kind, n int, timeout time.Duration) []error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			s := engine.NewSession(kind, engine.Options{StepTimeout: timeout})
			defer s.Close()
			_, errs[i] = s.Do(t.Context(), engine.Request{Op: engine.OpReset})
		})
	}
	all.Wait()
	return errs
}

func TestResetsOutlastTheirDeadlineWhileServersStart(t *testing.T) {
	testenv.Heavy(t)
	t.Parallel()
	const timeout = 500 * time.Millisecond
	_, far := overHTTP(t)
	slowURL := mount.Server{Label: "up", URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Session-Id") == "" {
			time.Sleep(timeout / 2)
		}
		far.ServeHTTP(w, r)
	}))}
	slowCommand := overStdio()
	slowCommand.Command = append([]string{"sh", "-c", `sleep 0.6; exec "$@"`, "sh"}, slowCommand.Command...)
	for n, s := range map[int]mount.Server{256: slowURL, 4: slowCommand} {
		require.Equal(t, make([]error, n), resetAtOnce(t, kindOf(t, s), n, timeout))
	}
}

func TestAServerThatNeverStartsFailsAllWhoWaitWithinOneLimit(t *testing.T) {
	mount.SetStartTimeout(t, time.Second)
	s, marks := overStdio(), filepath.Join(t.TempDir(), "starts")
	s.Command = append([]string{"sh", "-c", `test -e "$0" && { echo >>"$0"; exec sleep 60; }; touch "$0"; exec "$@"`, marks}, s.Command...)
	kind := kindOf(t, s)
	envtest.New(t, kind).Reset(nil)
	for _, err := range resetAtOnce(t, kind, 256, time.Minute) {
		requireFault(t, err, envcore.ReasonUpstream, "no answer to the handshake")
	}
	starts, err := os.ReadFile(marks)
	require.NoError(t, err)
	require.Less(t, len(starts), 256)
}

func TestALimitCostsOneCallOnEveryTransport(t *testing.T) {
	t.Parallel()
	streamable, _ := overHTTP(t)
	for name, s := range map[string]mount.Server{
		"stdio": overStdio(), "streamable": streamable,
		"json": {Label: "up", URL: serveSessions(t, newUpstream, &mcp.StreamableHTTPOptions{JSONResponse: true})},
		"sse":  {Label: "up", URL: serve(t, mcp.NewSSEHandler(newUpstream, nil))},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "streamable" {
				testenv.Heavy(t)
			}
			env := envtest.New(t, kindOf(t, s))
			env.Call("up__add", args{"n": 3})
			require.Contains(t, env.Call("up__flood", nil).Observation.Error.Message, "16 MiB")
			size := 5 << 20 // the SDK's servers take 4 MiB over HTTP
			if s.URL == "" {
				size = 16 << 20
			}
			require.Equal(t, envcore.ToolInvalidArgs, env.Call("up__echo", args{"text": strings.Repeat("x", size)}).Observation.Error.Type)
			require.Equal(t, 3, value[int](t, env, "up__total", nil))

			s.CallTimeout = callTimeout
			env = envtest.New(t, kindOf(t, s))
			env.Call("up__add", args{"n": 3})
			require.Equal(t, envcore.ToolTimeout, env.Call("up__hang", nil).Observation.Error.Type)
			require.Equal(t, 3, value[int](t, env, "up__total", nil))
		})
	}
}

func TestAHangIsAnObservationWhateverTheStepsTimeout(t *testing.T) {
	t.Parallel()
	for _, limit := range []time.Duration{0, time.Second} {
		up := overStdio()
		up.CallTimeout = limit
		s := engine.NewSession(kindOf(t, up), engine.Options{})
		defer s.Close()
		out, err := s.Do(t.Context(), engine.Request{Op: engine.OpCallTool, Tool: "up__hang", Timeout: 500 * time.Millisecond})
		require.NoError(t, err)
		require.Equal(t, envcore.ToolTimeout, out.ToolCall.Error.Type)
	}
}

func TestACancellationReachesAURLThatIsClosedAtOnce(t *testing.T) {
	var running atomic.Int32
	url := serveSessions(t, func(*http.Request) *mcp.Server {
		s := upstream.New()
		s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				running.Add(1)
				defer running.Add(-1)
				return next(ctx, method, req)
			}
		})
		return s
	}, nil)
	for range 20 {
		conn, err := mcpconn.Dial(t.Context(), mcpconn.Config{URL: url, PreferSession: true})
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		_, err = conn.Call(mcpconn.WithProgress(ctx, func(float64, float64, string) { cancel() }), "hang", nil)
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, conn.Close())
	}
	eventually(t, func() bool { return running.Load() == 0 })
}

func TestStateThatThePolicyLostIsNeitherGradedNorAFault(t *testing.T) {
	t.Parallel()
	for tool, want := range map[string]string{"die": envcore.ToolExecutionError, "hang": envcore.ToolTimeout} {
		t.Run(tool, func(t *testing.T) {
			if tool == "hang" {
				testenv.Heavy(t)
			}
			t.Parallel()
			m := open(t, mount.Options{}, mount.Server{Label: "up", Command: upstream.Command("serial"), CallTimeout: callTimeout, PoolSize: 1})
			env := envtest.New(t, define(m, envcore.Spec{Rubric: finalTotal(m)}))
			pid := pidOf(t, env)
			env.Call("up__add", args{"n": 1})
			failure := env.Call("up__"+tool, nil).Observation.Error
			require.Equal(t, want, failure.Type)
			require.Contains(t, failure.Message, "started again")
			require.False(t, upstream.Running(pid))
			require.Equal(t, 7, value[int](t, env, "up__add", args{"n": 7}))
			require.Equal(t, new(0.0), env.Truncate("").Reward)

			env.Reset(nil)
			env.Call("up__add", args{"n": 7})
			require.Equal(t, new(7.0), env.Truncate("").Reward)
		})
	}
}

func TestACommandThatIsKilledIsAFault(t *testing.T) {
	env := envtest.New(t, kindOf(t, overStdio()))
	require.NoError(t, syscall.Kill(pidOf(t, env), syscall.SIGKILL))
	_, err := env.TryCall("up__hang", nil)
	requireFault(t, err, envcore.ReasonUpstream, "killed")
}

func TestARubricsCallThatHangsOrCrashesIsAFault(t *testing.T) {
	t.Parallel()
	for tool, why := range map[string]string{"hang": "no answer in time", "die": "exit status 7"} {
		s := overStdio()
		s.CallTimeout = callTimeout
		m := open(t, mount.Options{}, s)
		careless := rubricFunc(func(ctx context.Context, _ *envcore.Transcript) (*envcore.Score, error) {
			_, _ = m.Call(ctx, "up", tool, nil)
			return new(envcore.Score), nil
		})
		_, err := envtest.New(t, define(m, envcore.Spec{Rubric: careless})).TryCall("up__total", nil)
		requireFault(t, err, envcore.ReasonUpstream, why)
	}
}

// beside runs bad while 15 other episodes make calls, which must all succeed.
func beside(t *testing.T, kind *envcore.Kind, bad func(session)) {
	var over atomic.Bool
	var all sync.WaitGroup
	defer all.Wait()
	defer over.Store(true)
	for i := range 15 {
		env := envtest.New(t, kind)
		env.Reset(nil)
		all.Go(func() {
			for last := false; !last; {
				last = over.Load()
				res, err := env.TryCall("up__run", args{"code": strings.Repeat("x", i), "ms": 10})
				if !assert.NoError(t, err) || !assert.Nil(t, res.Observation.Error) {
					return
				}
				assert.Equal(t, "ran "+strings.Repeat("x", i), res.Observation.Result.Text())
			}
		})
	}
	bad(envtest.New(t, kind))
}

func TestOneBadCallToASharedServerCostsOneCall(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flaw, tool string
		arguments  args
		limit      time.Duration
		want       string
	}{
		"9 MB echo":    {"", "echo", args{"text": strings.Repeat("x", 9<<20)}, 0, "16 MiB"},
		"crash":        {"", "die", nil, 0, "crashed"},
		"hang":         {"", "hang", nil, callTimeout, "out of time"},
		"hang, locked": {"locked", "hang", nil, callTimeout, "out of time"},
		"hang, serial": {"serial", "hang", nil, callTimeout, "started again"},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "crash" {
				testenv.Heavy(t)
			}
			kind := kindOf(t, mount.Server{Label: "up", Command: upstream.Command(c.flaw), Shared: true, CallTimeout: c.limit})
			beside(t, kind, func(env session) {
				require.Contains(t, env.Call("up__"+c.tool, c.arguments).Observation.Error.Message, c.want)
			})
		})
	}
}

func TestCallsThatQueueInASharedServerAreMadeOnce(t *testing.T) {
	t.Parallel()
	const calls = 12
	kind := kindOf(t, mount.Server{Label: "up", Command: upstream.Command("serial"), Shared: true, CallTimeout: callTimeout})
	var all sync.WaitGroup
	for range calls {
		env := envtest.New(t, kind)
		all.Go(func() {
			res, err := env.TryCall("up__run", args{"code": "count", "ms": 100})
			if assert.NoError(t, err) {
				assert.Nil(t, res.Observation.Error)
			}
		})
	}
	all.Wait()
	require.Equal(t, calls, value[int](t, envtest.New(t, kind), "up__total", nil))
}
