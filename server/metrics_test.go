package server_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func (r *rig) metrics() string {
	w := httptest.NewRecorder()
	r.server.MetricsHandler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func (r *rig) metric(series string) float64 {
	r.t.Helper()
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.*)$`).FindStringSubmatch(r.metrics())
	require.NotNil(r.t, match, "there is no %s", series)
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(r.t, err)
	return value
}

func TestMetricsCountWhatHappened(t *testing.T) {
	config := stored(t)
	config.MaxSessions = 1
	r := start(t, config)
	ws := r.dial("/ws")
	for _, message := range []string{
		resetMessage, step("add", `{"n":2}`), step("add", `{"n":99}`), step("nothing", "{}"), step("finish", "{}"), step("add", `{"n":1}`),
		resetMessage, step("add", `{"n":9}`), step("fail", `{"how":"panic"}`), stateMessage, "{",
	} {
		ws.ask(message)
	}
	assert.False(t, r.hasRoom())

	for series, want := range map[string]float64{
		`gymd_sessions{env="lab"}`: 1, `gymd_sessions{env="echo"}`: 0, `gymd_sockets`: 1, `gymd_max_sessions`: 1,
		`gymd_resets_total{env="lab"}`: 2, `gymd_steps_total{env="lab"}`: 5, `gymd_step_duration_seconds_count{env="lab"}`: 5,
		`gymd_tool_errors_total{env="lab",type="invalid_args"}`: 1, `gymd_tool_errors_total{env="lab",type="tool_not_found"}`: 1,
		`gymd_tool_errors_total{env="lab",type="execution_error"}`: 0, `gymd_faults_total{env="lab",reason="panic"}`: 1,
		`gymd_episodes_total{ending="terminated",env="lab"}`: 1, `gymd_refusals_total{reason="full"}`: 1,
		`gymd_episode_reward_count{env="lab"}`: 1, `gymd_episode_reward_sum{env="lab"}`: 2.5, // the fault's 9 is in neither
	} {
		assert.Equal(t, want, r.metric(series), series)
	}
	assert.Less(t, r.metric("gymd_store_lag_seconds"), 60.0)
	problems, err := promlint.New(strings.NewReader(string(r.request("GET /metrics", "").doc))).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestLabelsComeFromNeitherClientsNorAuthors(t *testing.T) {
	r := start(t, server.Config{}, func(s *envcore.Spec) {
		s.Tools = append(s.Tools, envcore.Tool("odd", "", func(any, context.Context, envcore.Empty) (int, error) {
			return 0, &envcore.Error{Code: envcore.CodeExecution, Reason: "made_up", Fault: true}
		}))
	})
	ws := r.dial("/ws")
	ws.ask(step("made_up", "{}"))
	assert.Equal(t, "made_up", ws.ask(step("odd", "{}")).at("data.reason"))
	assert.NotContains(t, r.metrics(), "made_up")
	assert.Equal(t, 1.0, r.metric(`gymd_faults_total{env="lab",reason="environment"}`))
}

func TestRecoveryIsNotCountedAsSteps(t *testing.T) {
	config := stored(t)
	r := start(t, config)
	id := r.request("POST /reset", "").text("session_id")
	r.request("POST /step?session_id="+id, addOne)
	r.stop()

	r = start(t, config)
	assert.Equal(t, 1.0, r.request("GET /state?session_id="+id, "").at("total"))
	assert.Zero(t, r.metric(`gymd_steps_total{env="lab"}`))
}

func TestAStepsDurationIncludesItsCode(t *testing.T) {
	testenv.Sandbox(t, sandbox.Config{})
	r := start(t, server.Config{CodeMode: true})
	r.dial("/ws").ask(`{"type":"step","data":{"type":"code","code":"import time; time.sleep(0.2)"}}`)
	assert.GreaterOrEqual(t, r.metric(`gymd_step_duration_seconds_sum{env="lab"}`), 0.19)
}

func TestTheSandboxGaugeFollowsEpisodes(t *testing.T) {
	testenv.Sandbox(t, sandbox.Config{})
	r := start(t, server.Config{CodeMode: true})
	ws := r.dial("/ws")
	ws.ask(`{"type":"step","data":{"type":"code","code":"add(1)"}}`)
	assert.Equal(t, 1.0, r.metric("gymd_sandboxes"))
	ws.ask(resetMessage)
	assert.Zero(t, r.metric("gymd_sandboxes"))
	ws.play(`{"type":"step","data":{"type":"code","code":"add(1)"}}`, `{"type":"truncate"}`)
	assert.Zero(t, r.metric("gymd_sandboxes"))
}
