package eval

import "math"

// An Estimate is a mean over tasks. Each task counts once, as its samples are not independent.
type Estimate struct {
	Mean  float64 `json:"mean"`
	Tasks int     `json:"tasks"`

	// Interval is a 95% confidence interval. It is nil if the values can't give one.
	Interval *[2]float64 `json:"ci95"`
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v
	}
	return m / float64(len(values))
}

// squaredError is the variance of the values' mean. Rounding is not taken for spread.
func squaredError(values []float64) float64 {
	m, n, squares := mean(values), float64(len(values)), 0.0
	for _, v := range values {
		if d := v - m; math.Abs(d) > 1e-12*math.Abs(m) {
			squares += d * d
		}
	}
	return squares / (n - 1) / n
}

// estimateMean gives Student's interval, from one value for each task. Values that are
// all the same give none: a width of 0 would claim a certainty that they don't show.
func estimateMean(values []float64) Estimate {
	e := Estimate{Mean: mean(values), Tasks: len(values)}
	if variance := squaredError(values); variance > 0 && !math.IsInf(variance, 0) {
		margin := studentT(len(values)-1) * math.Sqrt(variance)
		e.Interval = &[2]float64{e.Mean - margin, e.Mean + margin}
	}
	return e
}

// estimateRate gives Wilson's interval for values from 0 to 1, which holds near both ends. A task
// counts as one trial if the values are all 0 or 1, and as more the closer they lie together.
// Their spread is taken with a 0 and a 1 added, since a few tasks can miss the rare kind.
func estimateRate(values []float64) Estimate {
	p := mean(values)
	e := Estimate{Mean: p, Tasks: len(values)}
	if len(values) < 2 {
		return e
	}
	padded := append([]float64{0, 1}, values...)
	spread, widest := squaredError(padded)*float64(len(padded)-1), mean(padded)*(1-mean(padded))
	n := float64(len(values)) * widest / spread
	const z = 1.959964
	centre, margin := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	low, high := (centre-margin)/(1+z*z/n), (centre+margin)/(1+z*z/n)
	e.Interval = &[2]float64{max(min(low, p), 0), min(max(high, p), 1)} // against rounding
	return e
}

// studentT is the 97.5% quantile of Student's t. Beyond the table, the Cornish-Fisher series is within 0.001.
func studentT(degrees int) float64 {
	if table := []float64{12.7062, 4.3027, 3.1824, 2.7764}; degrees <= len(table) {
		return table[degrees-1]
	}
	x := 1 / float64(degrees)
	return 1.959964 + x*(2.372272+x*(2.822499+x*(2.555850+x*1.589534)))
}

// passAt is the chance that k samples, drawn from n of which some passed, hold one that passed.
// As an estimate of a task's pass@k it has no bias.
func passAt(k, n, passed int) float64 {
	allFail := 1.0
	for i := range k {
		allFail *= float64(max(n-passed-i, 0)) / float64(n-i)
	}
	return 1 - allFail
}
