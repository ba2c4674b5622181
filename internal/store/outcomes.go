package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
)

// An Outcome is the little of an episode that it takes to sort, group, plot and list it. Its JSON has the names of an export's.
type Outcome struct {
	ID          int64     `json:"id"`
	Parent      int64     `json:"parent"`
	Env         string    `json:"env"`
	Seed        string    `json:"seed"`
	Started     UnixMilli `json:"started"`
	Status      Status    `json:"status"`
	Steps       int       `json:"steps"`
	TotalReward *float64  `json:"total_reward"` // nil after a fault
	Truncated   bool      `json:"truncated"`
	EndReason   string    `json:"end_reason"`

	// Only [Reader.OutcomesWithProblems] sets these. TaskDigest is empty if there is no task.
	// Options is then the JSON of the reset's options, or empty if there was no reset.
	TaskDigest, Options string `json:"-"`
}

// A UnixMilli is a time in milliseconds since 1970.
type UnixMilli int64

// MarshalText gives the time in UTC, as RFC 3339 has it.
func (t UnixMilli) MarshalText() ([]byte, error) { return time.UnixMilli(int64(t)).UTC().MarshalText() }

// A Stretch is a part of a run. A zero field sets no bound.
type Stretch struct {
	Below int64 // only lower ids
	Last  int   // only so many of the latest
}

// idsPerScan is how many episodes one transaction of a scan looks at, which takes a few milliseconds.
const idsPerScan = 512

// Outcomes returns all that pass the filter within a stretch, oldest first, and whether Last left out any.
func (r *Reader) Outcomes(ctx context.Context, filter Filter, stretch Stretch) (all []*Outcome, hasOlder bool, err error) {
	return r.scan(ctx, filter, stretch, false)
}

// OutcomesWithProblems is [Reader.Outcomes] with what each episode was set to solve, which takes longer.
func (r *Reader) OutcomesWithProblems(ctx context.Context, filter Filter, stretch Stretch) (all []*Outcome, hasOlder bool, err error) {
	return r.scan(ctx, filter, stretch, true)
}

func (r *Reader) scan(ctx context.Context, filter Filter, stretch Stretch, withProblems bool) (all []*Outcome, hasOlder bool, err error) {
	below, last := cmp.Or(stretch.Below, math.MaxInt64), cmp.Or(stretch.Last, math.MaxInt)
	if filter.ID != 0 {
		below, last = min(below-1, filter.ID)+1, 1
	}
	for below > max(filter.ID, 1) && len(all) <= last {
		err := r.inTurn(ctx, func(v view) error {
			var from int64
			err := v.QueryRow(`SELECT coalesce((SELECT id FROM episodes WHERE id < ? ORDER BY id DESC LIMIT 1 OFFSET ?), 0)`, below, idsPerScan-1).Scan(&from)
			if err != nil {
				return err
			}
			found, err := v.outcomes(filter, from, below, withProblems)
			all, below = append(all, found...), from
			return err
		})
		if err != nil {
			return nil, false, err
		}
	}
	all, hasOlder = all[:min(len(all), last)], len(all) > last
	slices.Reverse(all)
	return all, hasOlder, nil
}

// outcomes returns those with from <= id < below, newest first.
func (v view) outcomes(filter Filter, from, below int64, withProblems bool) (found []*Outcome, err error) {
	// Each source has the columns of summaries that a filter needs, with task_digest.
	sources := []string{`SELECT *, gymd_digest((SELECT task FROM entries WHERE episode = id AND n = 0)) AS task_digest FROM summaries`}
	root := "id"
	if v.sharesEntries() {
		root = "coalesce((SELECT root FROM forks WHERE episode = id), id)"
		sources = []string{
			`SELECT id, parent, e.env, started, seed, total_reward IS NULL AS fault, true AS done, step_count, total_reward, truncated, end_reason, updated, task_digest
				FROM episodes e CROSS JOIN outcomes ON episode = id WHERE NOT EXISTS (SELECT 1 FROM drafts WHERE e.id BETWEEN first_episode AND last_episode)`,
			`SELECT *, gymd_digest(task) AS task_digest FROM summaries WHERE NOT EXISTS (SELECT 1 FROM outcomes WHERE episode = id)`,
		}
	}
	columns := `id, coalesce(parent, 0), env, coalesce(seed, ''), started / 1000, ` + statusOfSummary + `, step_count, total_reward, truncated, end_reason`
	if withProblems {
		columns += `, hex(task_digest), coalesce(iif(task_digest IS NULL, (SELECT request FROM entries WHERE episode = ` + root + ` AND n = 0)), '')`
	}
	fields := func(o *Outcome) []any {
		fields := []any{&o.ID, &o.Parent, &o.Env, &o.Seed, (*int64)(&o.Started), (*string)(&o.Status), &o.Steps, &o.TotalReward, &o.Truncated, &o.EndReason, &o.TaskDigest, &o.Options}
		if !withProblems {
			return fields[:len(fields)-2]
		}
		return fields
	}
	condition, args := filter.condition()
	for _, source := range sources {
		rows, err := rowsOf(v, fields, `SELECT `+columns+` FROM (`+source+`) WHERE `+condition+` AND id >= ? AND id < ?`, append(args, from, below)...)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			found = append(found, &rows[i])
		}
	}
	slices.SortFunc(found, func(a, b *Outcome) int { return cmp.Compare(b.ID, a.ID) })
	return found, nil
}

// Prompt returns the start of an episode's prompt, or of its last message if it is a chat, since those before are often the same for
// all tasks. place is such as train[7], if the task came from a split. Both are empty if there is no task, or no such episode.
func (r *Reader) Prompt(ctx context.Context, id int64, maxCharacters int) (place, prompt string, err error) {
	err = r.inTurn(ctx, func(v view) error {
		spans, err := v.spans(id, 0, 1)
		if err != nil || len(spans) == 0 {
			return err
		}
		return v.QueryRow(`SELECT coalesce((metadata ->> 'split') || '[' || (metadata ->> 'task_index') || ']', ''),
			substr(coalesce(task ->> '$.messages[#-1].content', task ->> 'prompt', ''), 1, ?)
			FROM entries WHERE episode = ? AND n = 0`, maxCharacters, spans[0].owner).Scan(&place, &prompt)
	})
	return place, prompt, err
}
