package eval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
)

// A Report sums up a run. Its figures are of the scored episodes only.
type Report struct {
	Settings Settings `json:"settings"`
	File     string   `json:"results_file,omitempty"`

	// Complete says that every sample has a score. Stopped says why some were not tried.
	Complete bool   `json:"complete"`
	Stopped  string `json:"stopped,omitempty"`
	Episodes Counts `json:"episodes"`

	Reward        *Estimate          `json:"reward"` // nil with no scored episode
	PassThreshold float64            `json:"pass_threshold"`
	Pass          []Pass             `json:"pass_at_k"`
	Parts         map[string]float64 `json:"reward_parts"`
	Ends          []End              `json:"end_reasons"`
	Faults        []Fault            `json:"faults"`

	Tokens       agent.Usage `json:"tokens"`
	WastedTokens agent.Usage `json:"tokens_of_faults"`

	// Warnings say what a reader must know to trust the figures.
	Warnings []string `json:"warnings"`
}

// Counts are a run's samples. Scored, Faults and NotRun add up to Planned.
type Counts struct {
	Planned int `json:"planned"`
	Scored  int `json:"scored"`
	Faults  int `json:"faults"`
	NotRun  int `json:"not_run"`
	Resumed int `json:"resumed"` // scored by an earlier run
	Retried int `json:"retried"` // scored after a fault
}

// A Pass is pass@K, over the tasks that have K scored samples or more.
type Pass struct {
	K int `json:"k"`
	Estimate
}

// An End counts the episodes that ended in one way.
type End struct {
	By         string  `json:"ended_by"`
	Reason     string  `json:"reason"`
	Episodes   int     `json:"episodes"`
	MeanReward float64 `json:"mean_reward"`
}

// A Fault counts the samples whose latest attempt failed in one way.
type Fault struct {
	Source   string `json:"source"`
	Message  string `json:"message"`
	Episodes int    `json:"episodes"`
}

func summarize(settings Settings, t *tally, threshold float64) *Report {
	r := &Report{Settings: settings, PassThreshold: threshold, WastedTokens: t.wasted, Parts: map[string]float64{}}
	var tasks [][]*score // those with any
	faults, models := map[fault]int{}, map[string]bool{}
	for _, samples := range t.samples {
		var scores []*score
		for _, s := range samples {
			switch r.Episodes.Planned++; {
			case s.score != nil:
				r.Episodes.Scored++
				r.Episodes.Retried += min(s.faults, 1)
				r.Tokens.Add(s.usage)
				scores, models[s.model] = append(scores, s.score), true
			case s.fault != nil:
				r.Episodes.Faults++
				faults[*s.fault]++
			default:
				r.Episodes.NotRun++
			}
		}
		if scores != nil {
			tasks = append(tasks, scores)
		}
	}
	r.Complete = r.Episodes.Scored == r.Episodes.Planned
	for f, count := range faults {
		r.Faults = append(r.Faults, Fault{f.Source, f.Message, count})
	}
	slices.SortFunc(r.Faults, func(a, b Fault) int {
		return cmp.Or(b.Episodes-a.Episodes, cmp.Compare(a.Source, b.Source), cmp.Compare(a.Message, b.Message))
	})
	if tasks != nil {
		delete(models, "")
		r.addRewards(tasks)
		r.addPasses(tasks)
		r.addEnds(slices.Concat(tasks...))
		r.addWarnings(slices.Concat(tasks...), slices.Sorted(maps.Keys(models)))
	}
	return r
}

// taskMeans gives each task one value, so that one which lost samples to faults keeps its weight.
func taskMeans(tasks [][]*score, value func(*score) float64) []float64 {
	means := make([]float64, len(tasks))
	for i, scores := range tasks {
		for _, s := range scores {
			means[i] += value(s)
		}
		means[i] /= float64(len(scores))
	}
	return means
}

func (r *Report) addRewards(tasks [][]*score) {
	binary := true
	for _, s := range slices.Concat(tasks...) {
		binary = binary && (s.Reward == 0 || s.Reward == 1)
		maps.Copy(r.Parts, s.Parts) // for the names
	}
	for name := range r.Parts {
		r.Parts[name] = mean(taskMeans(tasks, func(s *score) float64 { return s.Parts[name] }))
	}
	if rewards := taskMeans(tasks, func(s *score) float64 { return s.Reward }); binary {
		r.Reward = new(estimateRate(rewards))
	} else {
		r.Reward = new(estimateMean(rewards))
	}
}

// addPasses gives pass@k for the powers of two, and for the run's own k.
func (r *Report) addPasses(tasks [][]*score) {
	for k := 1; ; k = min(2*k, r.Settings.Samples) {
		var rates []float64
		for _, scores := range tasks {
			if len(scores) >= k {
				passed := count(scores, func(s *score) bool { return s.Reward >= r.PassThreshold-1e-9 }) // ten rewards of 0.1 add up to just under 1
				rates = append(rates, passAt(k, len(scores), passed))
			}
		}
		if rates != nil {
			r.Pass = append(r.Pass, Pass{k, estimateRate(rates)})
		}
		if k == r.Settings.Samples {
			return
		}
	}
}

func (r *Report) addEnds(scores []*score) {
	rewards := map[End][]float64{}
	for _, s := range scores {
		end := End{By: s.Ending, Reason: s.EndReason}
		rewards[end] = append(rewards[end], s.Reward)
	}
	for end, values := range rewards {
		end.Episodes, end.MeanReward = len(values), mean(values)
		r.Ends = append(r.Ends, end)
	}
	slices.SortFunc(r.Ends, func(a, b End) int {
		return cmp.Or(b.Episodes-a.Episodes, cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.By, b.By))
	})
}

func (r *Report) addWarnings(scores []*score, models []string) {
	warn := func(applies bool, format string, args ...any) {
		if applies {
			r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
		}
	}
	warnOf := func(is func(*score) bool, what string) {
		n := count(scores, is)
		warn(n > 0, "In %d of %d episodes %s", n, len(scores), what)
	}
	warn(!r.Complete, "The figures leave out %d of %d episodes, which may be the longer or harder ones.", r.Episodes.Planned-r.Episodes.Scored, r.Episodes.Planned)
	warnOf(func(s *score) bool { return s.Ending == leftOpen },
		"the policy stopped before the end, and this server can't truncate an episode. They have the rewards of their steps, and no final reward or penalty.")
	warnOf(func(s *score) bool { return s.Steps == 0 && s.Ending != byEnvironment },
		"the policy took no step. Check that the endpoint has tool calling turned on.")
	warnOf(func(s *score) bool { return s.Unattributed > 0 },
		"the server failed a step without saying who is to blame. That was taken for the policy's failure.")
	warnOf(func(s *score) bool { return s.missedImages },
		"a tool returned an image that the model was not shown.")
	warnOf(func(s *score) bool { return s.Ending != byEnvironment && s.EndReason == agent.StopContextFull },
		"the conversation outgrew the context. Check that the endpoint gives the model all of its context, which Ollama does not by default.")
	warn(count(scores, func(s *score) bool { return s.Rewarded }) == 0, "The environment gave no reward in any episode, so each counts as 0.")
	warn(len(models) > 1, "The endpoint answered as more than one model: %q.", models)

	var stopped, worst End // the commonest way in which the policy stopped first, and the worst penalty if it didn't
	for _, end := range r.Ends {
		if end.By != byEnvironment {
			stopped = cmp.Or(stopped, end)
		} else if end.MeanReward < worst.MeanReward {
			worst = end
		}
	}
	warn(stopped.Episodes > 0 && worst.Episodes > 0 && stopped.MeanReward > worst.MeanReward,
		"Episodes that stopped with %q earned more than those that ended with %q, so giving up can raise the mean.", stopped.Reason, worst.Reason)
}

func count(scores []*score, is func(*score) bool) (n int) {
	for _, s := range scores {
		if is(s) {
			n++
		}
	}
	return n
}
