package server

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gymd-dev/gymd/envcore"
)

// Every label takes its values from the configuration or from these lists, never from a request or an author's text.
var (
	toolErrorTypes = []string{envcore.ToolNotFound, envcore.ToolInvalidArgs, envcore.ToolTimeout, envcore.ToolExecutionError}
	faultReasons   = []string{
		envcore.ReasonStore, envcore.ReasonTimeout, envcore.ReasonPanic, envcore.ReasonBadReward,
		envcore.ReasonEncoding, envcore.ReasonUpstream, envcore.ReasonSandbox, envcore.ReasonEnvironment,
	}
)

// metrics are one server's. docs/operations.md lists them.
type metrics struct {
	make promauto.Factory

	// Each limits its own scrapes, so that the main port's clients can't fail a probe of the admin's.
	forAdmins, forTrainers http.Handler

	resets, steps, episodes, toolErrors, faults *prometheus.CounterVec
	forwarded, unreachable                      *prometheus.CounterVec
	latency, rewards                            *prometheus.HistogramVec
	sandboxes                                   prometheus.Gauge

	refusedFull, refusedDraining, refusedMemory, slowPeers prometheus.Counter
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrapes := promhttp.HandlerOpts{MaxRequestsInFlight: 8}
	m := &metrics{make: promauto.With(registry), forAdmins: promhttp.HandlerFor(registry, scrapes), forTrainers: promhttp.HandlerFor(registry, scrapes)}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return m.make.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return m.make.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"env"})
	}
	m.resets = counter("gymd_resets_total", "Resets that succeeded.", "env")
	m.steps = counter("gymd_steps_total", "Steps that were answered with an observation.", "env")
	m.episodes = counter("gymd_episodes_total", "Episodes that ended with no fault.", "env", "ending")
	m.toolErrors = counter("gymd_tool_errors_total", "Tool calls that failed through the policy's doing.", "env", "type")
	m.faults = counter("gymd_faults_total", "Requests that failed through the infrastructure's doing.", "env", "reason")
	m.forwarded = counter("gymd_forwarded_total", "Requests and sockets that were passed to another replica.", "peer")
	m.unreachable = counter("gymd_forward_failures_total", "Those of them that got no answer.", "peer")
	m.latency = histogram("gymd_step_duration_seconds", "Time in the environment and its rubric.", 1e-5, 1e-4, 1e-3, .01, .03, .1, .3, 1, 3, 10, 30)
	m.rewards = histogram("gymd_episode_reward", "Total reward of the episodes that ended with no fault.", -10, -1, -.5, 0, .25, .5, .75, 1, 10, 100, 1000)
	m.sandboxes = m.make.NewGauge(prometheus.GaugeOpts{Name: "gymd_sandboxes", Help: "Python interpreters that are open."})
	refusals := counter("gymd_refusals_total", "Requests that were refused with CAPACITY_REACHED.", "reason")
	m.refusedFull, m.refusedDraining, m.refusedMemory = refusals.WithLabelValues("full"), refusals.WithLabelValues("draining"), refusals.WithLabelValues("memory")
	m.slowPeers = counter("gymd_slow_peers_total", "Connections that were cut for holding memory that others needed.").WithLabelValues()
	return m
}

// watch adds the gauges that are read from the server when they are asked for.
func (m *metrics) watch(s *Server) {
	gauge := func(name, help string, labels prometheus.Labels, read func() float64) {
		m.make.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, read)
	}
	inTable := func(read func() int) func() float64 {
		return func() float64 {
			s.sessions.mu.Lock()
			defer s.sessions.mu.Unlock()
			return float64(read())
		}
	}
	for _, env := range s.sessions.envs {
		gauge("gymd_sessions", "Sessions that are open.", prometheus.Labels{"env": env.kind.Name()}, inTable(func() int { return env.open }))
	}
	gauge("gymd_max_sessions", "The most sessions that the server takes.", nil, func() float64 { return float64(s.config.MaxSessions) })
	gauge("gymd_sockets", "WebSockets that are open.", nil, inTable(func() int { return len(s.sessions.sockets) }))
	gauge("gymd_buffered_bytes", "Size of the large messages in flight.", nil, func() float64 { return float64(s.budget.inUse()) })
	if s.store != nil {
		gauge("gymd_store_lag_seconds", "Age of the oldest write that is not yet committed.", nil, func() float64 { return s.store.Lag().Seconds() })
	}
}

// MetricsHandler returns the server's Prometheus metrics, for a listener of their own. It asks
// for no token. Simulation mode also serves them to trainers, at /metrics.
func (s *Server) MetricsHandler() http.Handler { return s.metrics.forAdmins }

func (c caller) serveMetrics(w http.ResponseWriter, r *http.Request) {
	setWriteDeadline(w, transferPatience)
	c.metrics.forTrainers.ServeHTTP(w, r)
}

// An observer counts what the sessions of one environment do.
type observer struct {
	resets, steps, terminated, truncated prometheus.Counter
	latency, rewards                     prometheus.Observer
	toolErrors, faults                   *prometheus.CounterVec
}

func (m *metrics) observer(env string) *observer {
	own := prometheus.Labels{"env": env}
	o := &observer{
		resets: m.resets.With(own), steps: m.steps.With(own),
		terminated: m.episodes.WithLabelValues(env, "terminated"), truncated: m.episodes.WithLabelValues(env, "truncated"),
		latency: m.latency.With(own), rewards: m.rewards.With(own),
		toolErrors: m.toolErrors.MustCurryWith(own), faults: m.faults.MustCurryWith(own),
	}
	// A series that starts at 0 lets an alert see the first event.
	for _, typ := range toolErrorTypes {
		o.toolErrors.WithLabelValues(typ)
	}
	for _, reason := range faultReasons {
		o.faults.WithLabelValues(reason)
	}
	return o
}

func (o *observer) Reset() { o.resets.Inc() }

func (o *observer) Step(took time.Duration) {
	o.steps.Inc()
	o.latency.Observe(took.Seconds())
}

func (o *observer) EpisodeEnd(total float64, truncated bool) {
	if o.rewards.Observe(total); truncated {
		o.truncated.Inc()
	} else {
		o.terminated.Inc()
	}
}

func (o *observer) ToolError(typ string) {
	o.toolErrors.WithLabelValues(oneOf(toolErrorTypes, typ)).Inc()
}
func (o *observer) Fault(reason string) { o.faults.WithLabelValues(oneOf(faultReasons, reason)).Inc() }

// oneOf returns value if it is known, and otherwise the last of known, which is the most general.
func oneOf(known []string, value string) string {
	if slices.Contains(known, value) {
		return value
	}
	return known[len(known)-1]
}

// A countingExecutor keeps a gauge of its open interpreters.
type countingExecutor struct {
	envcore.Executor
	open prometheus.Gauge
}

func (e *countingExecutor) NewInterpreter(seed uint64) envcore.Interpreter {
	e.open.Inc()
	return countedInterpreter{e.Executor.NewInterpreter(seed), sync.OnceFunc(e.open.Dec)}
}

type countedInterpreter struct {
	envcore.Interpreter
	closed func()
}

func (i countedInterpreter) Close() error {
	i.closed()
	return i.Interpreter.Close()
}
