package bench

import (
	"fmt"
	"time"
)

// A Report is the result of a run in which every reply was right.
type Report struct {
	Scenario    string  `json:"scenario"`
	Connections int     `json:"connections"`
	Operations  int64   `json:"operations"`
	Unit        string  `json:"unit"` // what an operation is
	Seconds     float64 `json:"seconds"`
	PerSecond   float64 `json:"per_second"`
	Latency     Latency `json:"latency_ms"`
}

// Latency holds percentiles of one operation's time, or one batch's, in milliseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99.9"`
	Max  float64 `json:"max"`
}

func (r *run) report(scenario Scenario) Report {
	ms := func(share float64) float64 { return float64(r.latencies.quantile(share)) / float64(time.Millisecond) }
	operations := r.operations.Load()
	return Report{
		Scenario:    scenario.Name,
		Connections: r.Connections,
		Operations:  operations,
		Unit:        scenario.unit,
		Seconds:     r.elapsed.Seconds(),
		PerSecond:   float64(operations) / r.elapsed.Seconds(),
		Latency:     Latency{P50: ms(0.5), P90: ms(0.9), P99: ms(0.99), P999: ms(0.999), Max: ms(1)},
	}
}

// String returns the report as three lines for a terminal.
func (r Report) String() string {
	l := r.Latency
	return fmt.Sprintf(`%.0f %s/s
%d %[2]s in %.2[4]f s over %d connections, every reply checked
latency in ms: p50 %.3f  p90 %.3f  p99 %.3f  p99.9 %.3f  max %.3f`,
		r.PerSecond, r.Unit, r.Operations, r.Seconds, r.Connections, l.P50, l.P90, l.P99, l.P999, l.Max)
}
