package rubric

import (
	"context"
	"fmt"
	"math/big"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
)

// Numeric is final. It gives 1 if the [FinalNumber] of the answer differs from that of the task's
// answer by at most tolerance, in exact arithmetic. A task with no such number is a fault.
// It panics if tolerance is negative or not finite.
func Numeric(answer Answer, tolerance float64) envcore.Rubric {
	// The decimal that the author wrote: the float 0.3 is a little less than 3/10.
	limit, ok := new(big.Rat).SetString(strconv.FormatFloat(tolerance, 'g', -1, 64))
	if !ok || limit.Sign() < 0 {
		panic(fmt.Sprintf("rubric: tolerance is %v, and must be finite and at least 0", tolerance))
	}
	return Final(func(_ context.Context, t *envcore.Transcript) (float64, error) {
		want, err := FinalNumber(t.Task.Answer)
		if err != nil {
			return 0, fmt.Errorf("the task's answer: %w", err)
		}
		text, found := answer(t)
		got, err := FinalNumber(text)
		return point(found && err == nil && got.Abs(got.Sub(got, want)).Cmp(limit) <= 0), nil
	})
}
