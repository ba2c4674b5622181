package rubric

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
	reader "github.com/gymd-dev/gymd/internal/answer"
)

// Numeric is final. It gives 1 if the [FinalNumber] of the answer differs from the task's answer by at
// most tolerance, in exact arithmetic. For a 0, metadata.failure says why. A task that [CheckNumeric]
// refuses is a fault. It panics if tolerance is negative or not finite.
func Numeric(answer Answer, tolerance float64) envcore.Rubric {
	// The decimal that the author wrote: the float 0.3 is a little less than 3/10.
	limit, ok := new(big.Rat).SetString(strconv.FormatFloat(tolerance, 'g', -1, 64))
	if !ok || limit.Sign() < 0 {
		panic(fmt.Sprintf("rubric: tolerance is %v, and must be finite and at least 0", tolerance))
	}
	return graded(answer, numericReference, func(_ context.Context, want reader.Reference, text string) (string, error) {
		got, err := finalNumber(text)
		if err != nil {
			return unreadable(text, err), nil
		}
		if gap := new(big.Rat).Sub(got.Number, want.Number); gap.Abs(gap).Cmp(limit) > 0 {
			return failure(got.Text, differs), nil
		}
		return "", nil
	})
}

// CheckNumeric is the [envcore.TaskSpec] Check for [Numeric]. It refuses a task unless all of
// its answer is one number, or the answer is a worked solution that marks such a number.
// So "2 n", "(2,500)" and "1,2" are formulas, which only [Math] takes.
func CheckNumeric(task envcore.Task) error {
	_, err := numericReference(task)
	return err
}

func numericReference(task envcore.Task) (reader.Reference, error) {
	want, err := reference(task)
	if err == nil && want.Number == nil {
		if _, err = reader.ReadNumber(want.Text); err == nil {
			err = errors.New("not all of it is one number")
		}
		err = ungradable(task, err)
	}
	return want, err
}

// FinalNumber returns the one number that a text gives as its answer. The text may be a bare number
// or a whole solution. The error says why there is none.
//
// Text up to the last </think> is not read, and a text that leaves <think> open has no answer.
// The answer is the last \boxed{...}. With no box it is what follows ####, <answer>, "answer is",
// "Answer:" or "A:", which must all agree. Failing those it is a number in bold, then the result
// of the last calculation, then the only number.
//
// After "Final answer:" the number may be anywhere in the sentence. Only the last 64 marks are compared. A mark's number
// is refused if "or", "maybe", "perhaps" or a denial is in its clause or in the rest of its sentence, or if the next
// sentence offers another. With no mark, that goes for all the text after the number. The numbers of a list that
// counts up from 1 are not read. A box over 4 KiB gives no answer, and neither does a text over 256 KiB with no box.
func FinalNumber(text string) (*big.Rat, error) {
	got, err := finalNumber(text)
	return got.Number, err
}

func finalNumber(text string) (reader.Value, error) {
	got, err := reader.ReadNumber(text)
	if err == nil && got.Number == nil {
		err = errors.New(failure(got.Text, "it is not one number"))
	}
	return got, err
}
