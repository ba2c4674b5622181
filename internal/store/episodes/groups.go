package episodes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/store"
)

// A Mark says what a trainer can learn from a group. Where all totals are the same, no rollout has an advantage.
type Mark string

// The marks. HasFaults is no group's Mark, but picks and counts groups as the others do.
const (
	Mixed     Mark = "mixed"
	AllPass   Mark = "all_pass"  // the same total, of 1 or more
	AllFail   Mark = "all_fail"  // the same total, of 0 or less
	AllEqual  Mark = "all_equal" // the same total, between those
	HasFaults Mark = "faults"
)

// Marks lists them.
var Marks = []Mark{Mixed, AllPass, AllFail, AllEqual, HasFaults}

const (
	maxTitle = 300 // characters

	// A group has so many of its latest rollouts in a table, and when it is asked for alone.
	rolloutsInTable, rolloutsAlone = 16, 1000
)

// A GroupQuery asks for a [GroupTable]. It has no filter by reward or ending, which would make the marks false.
type GroupQuery struct {
	Env     string
	Stretch store.Stretch
	Of      int64 // only the group of this episode
	Mark    Mark
	Order   Order // by id if it is empty
	Page    Page
}

// A GroupTable is a page of groups, with counts of them all.
type GroupTable struct {
	Coverage
	Episodes int          `json:"episodes"`
	Total    int          `json:"count"`
	Marks    map[Mark]int `json:"marks"`
	Matches  int          `json:"matches"` // have the mark that was asked for
	Groups   []*Group     `json:"groups"`
}

// A Group is the episodes of one task, or if they have none, of one seed with the same reset options.
type Group struct {
	ID    int64  `json:"id"` // of its first episode
	Env   string `json:"env"`
	Title string `json:"title"` // the task's place and the start of its prompt, or the seed and the options
	Figures
	Mark     Mark             `json:"mark"`     // empty if it is too early to say
	Rollouts []*store.Outcome `json:"rollouts"` // the latest, oldest first

	problem  problem
	outcomes []*store.Outcome
}

// A problem is what the episodes of a group have in common.
type problem struct{ env, taskDigest, seed, options string }

func problemOf(o *store.Outcome) problem {
	if o.TaskDigest != "" {
		return problem{env: o.Env, taskDigest: o.TaskDigest}
	}
	seed, options := o.Seed, []string{}
	_ = jsonx.Members([]byte(o.Options), func(name, value []byte) { // with no reset there are none
		switch key := string(name); {
		case jsonx.Absent(value) || key == "episode_id":
		case key == "seed":
			seed = cmp.Or(seed, string(value)) // a reset that was a fault has it only here
		default:
			options = append(options, key+"="+string(value))
		}
	})
	slices.Sort(options)
	return problem{env: o.Env, seed: seed, options: strings.Join(options, ", ")}
}

// Groups answers a query. If there is no episode Of, the error is [store.ErrNoEpisode].
func Groups(ctx context.Context, r *store.Reader, q GroupQuery) (GroupTable, error) {
	var only *problem
	shown := rolloutsInTable
	if q.Of != 0 {
		found, _, err := r.OutcomesWithProblems(ctx, store.Filter{ID: q.Of, Env: q.Env}, store.Stretch{})
		if err != nil || len(found) == 0 {
			return GroupTable{}, cmp.Or(err, store.ErrNoEpisode)
		}
		only, q.Env, shown = new(problemOf(found[0])), found[0].Env, rolloutsAlone
	}
	all, hasOlder, err := r.OutcomesWithProblems(ctx, store.Filter{Env: q.Env}, q.Stretch)
	if err != nil {
		return GroupTable{}, err
	}
	table, groups := GroupTable{Coverage: coverageOf(all, hasOlder), Episodes: len(all), Marks: map[Mark]int{}}, groupsOf(all, only)
	for _, mark := range Marks {
		table.Marks[mark] = 0
		for _, g := range groups {
			if g.has(mark) {
				table.Marks[mark]++
			}
		}
	}
	table.Total = len(groups)
	groups = slices.DeleteFunc(groups, func(g *Group) bool { return q.Mark != "" && !g.has(q.Mark) })
	sortBy(groups, q.Order, (*Group).value)
	table.Matches, table.Groups = len(groups), pageOf(groups, q.Page)
	for _, g := range table.Groups {
		g.Rollouts = g.outcomes[max(len(g.outcomes)-shown, 0):]
		if g.Title, err = g.title(ctx, r); err != nil {
			return GroupTable{}, err
		}
	}
	return table, nil
}

// groupsOf returns all groups in the order of their first episodes, or else only that of one problem.
func groupsOf(all []*store.Outcome, only *problem) (groups []*Group) {
	byProblem := map[problem]*Group{}
	for _, o := range all {
		p := problemOf(o)
		if only != nil && p != *only {
			continue
		}
		if byProblem[p] == nil {
			byProblem[p] = &Group{ID: o.ID, Env: o.Env, problem: p}
			groups = append(groups, byProblem[p])
		}
		byProblem[p].outcomes = append(byProblem[p].outcomes, o)
	}
	for _, g := range groups {
		g.Figures = figuresOf(g.outcomes)
		g.Mark = g.judge()
	}
	return groups
}

func (g *Group) judge() Mark {
	switch {
	case g.Finished < 2:
		return ""
	case *g.Min != *g.Max:
		return Mixed
	case g.hasOpenRollout():
		return ""
	case *g.Min >= 1:
		return AllPass
	case *g.Max <= 0:
		return AllFail
	}
	return AllEqual
}

// hasOpenRollout reports whether one is unfinished, and so may yet differ, or have been scored by a trainer that
// left it. An episode that was forked is usually only the start that its forks share.
func (g *Group) hasOpenRollout() bool {
	forked := map[int64]bool{}
	for _, o := range g.outcomes {
		forked[o.Parent] = true
	}
	return slices.ContainsFunc(g.outcomes, func(o *store.Outcome) bool { return o.Status == store.Unfinished && !forked[o.ID] })
}

func (g *Group) has(mark Mark) bool { return g.Mark == mark || (mark == HasFaults && g.Faults > 0) }

func (g *Group) value(key string) *float64 {
	switch key {
	case "rollouts":
		return new(float64(g.Episodes))
	case "mean":
		return g.Mean
	case "spread":
		return g.Spread
	case "faults":
		return new(float64(g.Faults))
	}
	return new(float64(g.ID))
}

func (g *Group) title(ctx context.Context, r *store.Reader) (string, error) {
	if g.problem.taskDigest == "" {
		return clip(strings.TrimSuffix("seed "+cmp.Or(g.problem.seed, "unknown")+", "+g.problem.options, ", "), maxTitle), nil
	}
	place, prompt, err := r.Prompt(ctx, g.ID, 2*maxTitle)
	return clip(strings.Join(strings.Fields(place+" "+prompt), " "), maxTitle), err
}

func clip(text string, characters int) string {
	if runes := []rune(text); len(runes) > characters {
		return string(runes[:characters]) + "…"
	}
	return text
}
