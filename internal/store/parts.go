package store

import (
	"context"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// entriesPerScan is about how many entries one transaction of [Reader.SumParts] reads, unless a single episode has more.
const entriesPerScan = 1024

// SumParts adds up each named part of the reward over all steps of some episodes, with those that forks
// inherit. The parts are as in the metadata, before their weights. The file must be of the current version.
func (r *Reader) SumParts(ctx context.Context, episodes []*Outcome) (map[string]float64, error) {
	sums := map[string]float64{}
	for len(episodes) > 0 {
		var ids []int64
		for entries := 0; entries < entriesPerScan && len(episodes) > 0; episodes = episodes[1:] {
			ids, entries = append(ids, episodes[0].ID), entries+episodes[0].Steps+1
		}
		if err := r.addNumbers(ctx, sums, ids, "reward_components", "total(value)"); err != nil {
			return nil, err
		}
	}
	return sums, nil
}

// PartWeights returns the weights that the steps of an episode give for their parts.
func (r *Reader) PartWeights(ctx context.Context, id int64) (map[string]float64, error) {
	weights := map[string]float64{}
	return weights, r.addNumbers(ctx, weights, []int64{id}, "reward_weights", "max(value)")
}

// addNumbers reads a member of the steps' metadata that holds named numbers, and adds an SQL aggregate of each name's to sums.
func (r *Reader) addNumbers(ctx context.Context, sums map[string]float64, episodes []int64, member, aggregate string) error {
	type number struct {
		name  string
		value float64
	}
	ids, _ := jsonx.Marshal(episodes) // only numbers
	return r.inTurn(ctx, func(v view) error {
		numbers, err := rowsOf(v, func(n *number) []any { return []any{&n.name, &n.value} }, `WITH RECURSIVE line(owner, stop) AS (
				SELECT value, 1 << 62 FROM json_each(?1)
				UNION ALL SELECT base, min(stop, inherited) FROM line CROSS JOIN forks ON episode = owner WHERE base < owner
			) SELECT key, `+aggregate+` FROM line CROSS JOIN entries ON episode = owner AND n < stop CROSS JOIN json_each(metadata, '$.' || ?2)
			WHERE kind IN ('step', 'truncate') AND instr(metadata, ?2) AND typeof(key) = 'text' AND type IN ('integer', 'real')
			GROUP BY key`, text(ids), member)
		for _, n := range numbers {
			sums[n.name] += n.value
		}
		return err
	})
}
