// Package metrics holds a server's Prometheus metrics. docs/operations.md lists them.
package metrics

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
	"github.com/gymd-dev/gymd/internal/engine"
)

// Every label takes its values from the configuration or from these lists, never from a request or an author's text.
var (
	toolErrorTypes = []string{envcore.ToolNotFound, envcore.ToolInvalidArgs, envcore.ToolTimeout, envcore.ToolExecutionError}
	faultReasons   = []string{
		envcore.ReasonStore, envcore.ReasonTimeout, envcore.ReasonPanic, envcore.ReasonBadReward,
		envcore.ReasonEncoding, envcore.ReasonUpstream, envcore.ReasonSandbox, envcore.ReasonEnvironment,
	}
)

// Metrics are one server's.
type Metrics struct {
	// Each limits its own scrapes, so that the main port's clients can't fail a probe of the admin's.
	ForAdmins, ForTrainers http.Handler

	RefusedFull, RefusedDraining, RefusedMemory, SlowPeers prometheus.Counter
	Forwarded, Unreachable                                 *prometheus.CounterVec

	make      promauto.Factory
	sandboxes prometheus.Gauge
}

// New returns metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrapes := promhttp.HandlerOpts{MaxRequestsInFlight: 8}
	m := &Metrics{make: promauto.With(registry), ForAdmins: promhttp.HandlerFor(registry, scrapes), ForTrainers: promhttp.HandlerFor(registry, scrapes)}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return m.make.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.Forwarded = counter("gymd_forwarded_total", "Requests and sockets that were passed to another replica.", "peer")
	m.Unreachable = counter("gymd_forward_failures_total", "Those of them that got no answer.", "peer")
	m.sandboxes = m.make.NewGauge(prometheus.GaugeOpts{Name: "gymd_sandboxes", Help: "Python interpreters that are open."})
	refusals := counter("gymd_refusals_total", "Requests that were refused with CAPACITY_REACHED.", "reason")
	m.RefusedFull, m.RefusedDraining, m.RefusedMemory = refusals.WithLabelValues("full"), refusals.WithLabelValues("draining"), refusals.WithLabelValues("memory")
	m.SlowPeers = counter("gymd_slow_peers_total", "Connections that were cut for holding memory that others needed.").WithLabelValues()
	return m
}

// Gauge adds a gauge that calls read at each scrape.
func (m *Metrics) Gauge(name, help string, labels prometheus.Labels, read func() float64) {
	m.make.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, read)
}

// Observer returns the counters of one environment.
func (m *Metrics) Observer(env string) *engine.Observer {
	own := prometheus.Labels{"env": env}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return m.make.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: own}, labels)
	}
	histogram := func(name, help string, buckets ...float64) prometheus.Observer {
		return m.make.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, ConstLabels: own, Buckets: buckets})
	}
	steps := counter("gymd_steps_total", "Steps that were answered with an observation.").WithLabelValues()
	latency := histogram("gymd_step_duration_seconds", "Time in the environment and its rubric.", 1e-5, 1e-4, 1e-3, .01, .03, .1, .3, 1, 3, 10, 30)
	episodes := counter("gymd_episodes_total", "Episodes that ended with no fault.", "ending")
	byTruncated := map[bool]prometheus.Counter{false: episodes.WithLabelValues("terminated"), true: episodes.WithLabelValues("truncated")}
	rewards := histogram("gymd_episode_reward", "Total reward of the episodes that ended with no fault.", -10, -1, -.5, 0, .25, .5, .75, 1, 10, 100, 1000)
	busy := counter("gymd_busy_total", "Requests that were refused before they started, and may be sent again.", "queue")
	waits := m.make.NewHistogramVec(prometheus.HistogramOpts{
		Name: "gymd_queue_wait_seconds", Help: "Waits for something scarce, which count toward no deadline.",
		ConstLabels: own, Buckets: []float64{.001, .01, .1, 1, 10, 100},
	}, []string{"queue"})
	return &engine.Observer{
		Reset:         counter("gymd_resets_total", "Resets that succeeded.").WithLabelValues().Inc,
		ImplicitReset: counter("gymd_implicit_resets_total", "Episodes that began with no reset, as after a silent reconnect.").WithLabelValues().Inc,
		ToolError:     countOneOf(toolErrorTypes, counter("gymd_tool_errors_total", "Tool calls that failed through the policy's doing.", "type")),
		Fault:         countOneOf(faultReasons, counter("gymd_faults_total", "Requests that failed through the infrastructure's doing.", "reason")),
		Busy:          func(queue string) { busy.WithLabelValues(queue).Inc() },
		Wait:          func(queue string, took time.Duration) { waits.WithLabelValues(queue).Observe(took.Seconds()) },
		Step: func(took time.Duration) {
			steps.Inc()
			latency.Observe(took.Seconds())
		},
		EpisodeEnd: func(total float64, truncated bool) {
			rewards.Observe(total)
			byTruncated[truncated].Inc()
		},
	}
}

// countOneOf returns a function that counts a label. One that is not known counts as the last of known, which is the most general.
func countOneOf(known []string, counters *prometheus.CounterVec) func(label string) {
	for _, label := range known { // a series that starts at 0 lets an alert see the first event
		counters.WithLabelValues(label)
	}
	return func(label string) {
		if !slices.Contains(known, label) {
			label = known[len(known)-1]
		}
		counters.WithLabelValues(label).Inc()
	}
}

// CountInterpreters returns an executor that keeps a gauge of e's open interpreters.
func (m *Metrics) CountInterpreters(e envcore.Executor) envcore.Executor {
	return &countingExecutor{e, m.sandboxes}
}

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
