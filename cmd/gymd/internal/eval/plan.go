package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// DefaultTasks is how many tasks a run has if its [Options] don't say.
const DefaultTasks = 100

const (
	maxEpisodes = 1_000_000
	seedLimit   = 1 << 31 // NumPy refuses seeds much larger

	instructions = "Do the task by calling the tools. Only tool calls count: a reply without one ends your attempt."
)

// Options describe a run.
type Options struct {
	Model  *agent.Model // nil means the random policy
	System string       // replaces the default instructions
	Limits agent.Limits

	Tasks   int // zero means DefaultTasks, or a whole split that is smaller
	Samples int // of each task
	Split   string
	Seed    uint64         // decides the tasks and their seeds
	Reset   map[string]any // more options for each reset

	PassThreshold float64
	Concurrency   int

	// Path is the results file, which is made or resumed. With none, a temporary
	// file is used, and is kept if the run is not complete.
	Path string

	// Progress is called at the start and after each episode, one call at a time. done includes the faults, and what was resumed.
	Progress func(done, total, faults int)
}

func (o Options) check() error {
	switch {
	case o.Tasks < 0 || o.Samples < 1 || o.Concurrency < 1:
		return errors.New("-n, -k and --concurrency must be at least 1")
	case o.Samples > maxEpisodes/cmp.Or(o.Tasks, DefaultTasks):
		return fmt.Errorf("-n times -k must be at most %d", maxEpisodes)
	case math.IsNaN(o.PassThreshold) || math.IsInf(o.PassThreshold, 0):
		return errors.New("--pass-threshold must be a finite number")
	}
	for _, name := range []string{"seed", "split", "task", "task_index", "episode_id"} {
		if _, ok := o.Reset[name]; ok {
			return fmt.Errorf("--reset must not have %s: use --seed, --split and -n", name)
		}
	}
	return o.Limits.Check()
}

// Settings are all that decides a run's episodes. A results file is resumed only with the same.
type Settings struct {
	Environment string `json:"environment"`
	Version     string `json:"environment_version"`
	URL         string `json:"environment_url,omitempty"`

	// Definition covers the tools and any source, and TaskSet the chosen tasks.
	Definition string `json:"definition_digest"`
	TaskSet    string `json:"tasks_digest,omitempty"`

	Split   string         `json:"split,omitempty"`
	Tasks   int            `json:"n"`
	Samples int            `json:"k"`
	Seed    uint64         `json:"seed"`
	Reset   map[string]any `json:"reset"`

	Policy string `json:"policy"` // "model" or "random"
	*agent.Sampling
	System string `json:"system,omitempty"`
	agent.Limits
}

// A task is what the samples of one problem share.
type task struct {
	Seed  uint64 `json:"seed"`
	Index *int   `json:"task_index,omitempty"` // in the split
}

// A plan is a run before any episode.
type plan struct {
	Settings
	target *Target
	model  *agent.Model
	tasks  []task
	style  style
}

func newPlan(ctx context.Context, t *Target, o Options) (*plan, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	p := &plan{target: t, model: o.Model, Settings: Settings{
		Environment: t.name, Version: t.version, URL: t.url,
		Tasks: o.Tasks, Samples: o.Samples, Seed: o.Seed, Reset: o.Reset, Policy: "random", Limits: o.Limits,
	}}
	if o.Model != nil {
		p.Policy, p.Sampling = "model", new(o.Model.Sampling())
		p.System = cmp.Or(o.System, strings.TrimSpace(t.description+"\n\n"+instructions))
	}
	return p, p.chooseTasks(ctx, o.Split)
}

// chooseTasks draws at random, as the first tasks of a file are seldom like the rest.
func (p *plan) chooseTasks(ctx context.Context, splitName string) error {
	var indexes []int
	if p.target.tasks.Splits == nil && splitName != "" {
		return fmt.Errorf("--split: %s has no tasks", p.Environment)
	} else if p.target.tasks.Splits == nil {
		p.Tasks = cmp.Or(p.Tasks, DefaultTasks)
	} else {
		s, err := p.target.tasks.Split(splitName)
		if err == nil {
			s.Len, err = p.target.size(ctx, s)
		}
		if err != nil {
			return err
		}
		if p.Split, p.Tasks = s.Name, cmp.Or(p.Tasks, min(DefaultTasks, s.Len)); p.Tasks > s.Len || p.Tasks < 1 {
			return fmt.Errorf("-n is %d, but the split %q has %d tasks; -k repeats them", p.Tasks, s.Name, s.Len)
		}
		indexes = draw(p.Tasks, s.Len, p.Seed, "task")
		for _, index := range indexes {
			content, err := p.target.task(ctx, s, index)
			if err != nil {
				return err
			}
			p.TaskSet = digest(p.TaskSet, index, content)
		}
	}
	for i, seed := range draw(p.Tasks, seedLimit, p.Seed, "seed") {
		p.tasks = append(p.tasks, task{Seed: uint64(seed)})
		if indexes != nil {
			p.tasks[i].Index = &indexes[i]
		}
	}
	return nil
}

// draw returns the first n of a shuffle of the numbers below size. So a larger n adds to a smaller.
func draw(n, size int, seed uint64, purpose string) []int {
	drawn, moved := make([]int, n), map[int]int{}
	at := func(i int) int {
		if value, ok := moved[i]; ok {
			return value
		}
		return i
	}
	for i := range drawn {
		j := i + int(hashed(purpose, seed, i, 0)%uint64(size-i))
		drawn[i], moved[j] = at(j), at(i)
	}
	return drawn
}

// hashed is a random number that no release of Go can change.
func hashed(purpose string, seed uint64, i, j int) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %d", purpose, seed, i, j))
	return binary.BigEndian.Uint64(sum[:])
}

func digest(values ...any) string {
	data, _ := jsonx.Marshal(values) // text, numbers and decoded JSON
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:12])
}

func (p *plan) resetOptions(t task) map[string]any {
	options := map[string]any{"seed": t.Seed}
	if t.Index != nil {
		options["split"], options["task_index"] = p.Split, *t.Index
	}
	maps.Copy(options, p.Reset)
	return options
}
