package store

import (
	"context"
	"math"
	"strconv"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// entriesPerScan is about how many entries one transaction of [Reader.SumParts] reads, unless a single episode has more.
const entriesPerScan = 1024

// SumParts adds up each named part of the reward over all steps of some episodes, with those that forks
// inherit. The parts are as in the metadata, before their weights. The file must be of the current version.
//
// It also notes each part's weight in weights, or NaN if a step gives none, or another than the one that is there.
func (r *Reader) SumParts(ctx context.Context, episodes []*Outcome, weights map[string]float64) (map[string]float64, error) {
	sums := map[string]float64{}
	for len(episodes) > 0 {
		var ids []int64
		for entries := 0; entries < entriesPerScan && len(episodes) > 0; episodes = episodes[1:] {
			ids, entries = append(ids, episodes[0].ID), entries+episodes[0].Steps+1
		}
		parts, err := r.parts(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, p := range parts {
			weight, err := strconv.ParseFloat(string(jsonx.Member(p.weights, p.name)), 64)
			if before, ok := weights[p.name]; err != nil || (ok && before != weight) {
				weight = math.NaN()
			}
			sums[p.name], weights[p.name] = sums[p.name]+p.sum, weight
		}
	}
	return sums, nil
}

// A partSum is of the steps that have the same JSON in reward_weights.
type partSum struct {
	name    string
	weights []byte
	sum     float64
}

func (r *Reader) parts(ctx context.Context, episodes []int64) (parts []partSum, err error) {
	ids, _ := jsonx.Marshal(episodes) // only numbers
	err = r.inTurn(ctx, func(v view) (err error) {
		parts, err = rowsOf(v, func(p *partSum) []any { return []any{&p.name, &p.weights, &p.sum} }, `WITH RECURSIVE line(owner, stop) AS (
				SELECT value, 1 << 62 FROM json_each(?)
				UNION ALL SELECT base, min(stop, inherited) FROM line CROSS JOIN forks ON episode = owner WHERE base < owner
			) SELECT key, coalesce(metadata -> 'reward_weights', ''), total(value)
			FROM line CROSS JOIN entries ON episode = owner AND n < stop CROSS JOIN json_each(metadata, '$.reward_components')
			WHERE kind IN ('step', 'truncate') AND instr(metadata, 'reward_components') AND typeof(key) = 'text' AND type IN ('integer', 'real')
			GROUP BY 1, 2`, text(ids))
		return err
	})
	return parts, err
}
