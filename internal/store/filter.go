package store

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// A Filter picks episodes. A zero field lets all pass.
type Filter struct {
	ID     int64
	Env    string
	Status Status

	// EndReason is a whole reason. EndReasonContains is any part of one, in any letter case.
	EndReason, EndReasonContains string

	// MinReward and MaxReward bound the total, inclusively. It passes as it is stored or as it is [Rounded].
	// The bounds are never rounded, so 1 is not at most 0.9999999999999. A faulted episode passes neither.
	MinReward, MaxReward *float64

	// Before passes episodes whose last entry is earlier.
	Before time.Time

	// keepsTinyTotals takes no total for 0. Nothing tells what is left of 0.3 - 0.1 - 0.2 from
	// a success that was discounted for hundreds of steps, and a prune must not guess.
	keepsTinyTotals bool
}

// Rounded returns a total without the error of adding floats: to 12 significant digits, but with 3 to 12 decimals.
func Rounded(total float64) float64 {
	if total == math.Trunc(total) {
		return total
	}
	wholeDigits := int(math.Floor(math.Log10(math.Abs(total)))) + 1
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(total, 'f', min(max(12-wholeDigits, 3), 12), 64), 64) // it is a number
	if rounded == 0 {
		return 0 // and not -0
	}
	return rounded
}

const statusOfSummary = `CASE WHEN fault THEN 'fault' WHEN done THEN 'finished' ELSE 'unfinished' END`

// condition returns SQL about a row of summaries, with its arguments.
func (f Filter) condition() (query string, args []any) {
	query = "true"
	and := func(applies bool, test string, arg any) {
		if applies {
			query, args = query+" AND "+test, append(args, arg)
		}
	}
	rounded := "gymd_rounded(total_reward)"
	if f.keepsTinyTotals {
		rounded = "coalesce(nullif(" + rounded + ", 0), total_reward)"
	}
	and(f.ID != 0, "id = ?", f.ID)
	and(f.Env != "", "env = ?", f.Env)
	and(f.Status != "", statusOfSummary+" = ?", string(f.Status))
	and(f.EndReason != "", "end_reason = ?", f.EndReason)
	and(f.EndReasonContains != "", "instr(gymd_lower(end_reason), ?)", strings.ToLower(f.EndReasonContains))
	and(f.MinReward != nil, "max(total_reward, "+rounded+") >= ?", f.MinReward)
	and(f.MaxReward != nil, "min(total_reward, "+rounded+") <= ?", f.MaxReward)
	and(!f.Before.IsZero(), "updated < ?", f.Before.UnixMicro())
	return query, args
}
