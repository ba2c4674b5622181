package rubric

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	reader "github.com/gymd-dev/gymd/internal/answer"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
)

// Math is final. It gives 1 if the answer's last \boxed{...}, or else what it marks as final, equals the
// task's answer. Numbers and choices are graded in Go, and anything symbolic by Python's math-verify.
// For a 0, metadata.failure says what was read and why it failed.
//
// A task that [CheckMath] refuses is a fault, and so is a symbolic one if math-verify is not installed.
//
// Units are dropped before math-verify is asked, because it would take the t of "4t" for one. By its conventions a list
// has no order, "a + b = 18" answers 18, "52" answers "52_8", and a decimal matches a formula to six places. "x = 18"
// differs from "y = 18", and 50% equals both 50 and 0.5. Two answers that are only words are compared whatever their case.
func Math(answer Answer) envcore.Rubric {
	return withMath{composite{Rubric: graded(answer, reference, gradeMath)}}
}

// CheckMath is the [envcore.TaskSpec] Check for [Math]. It refuses a task whose answer is empty, is
// ambiguous, or is a worked solution that marks no answer.
//
// Ambiguous are "(4)" and "4-", which may be 4 or an accountant's -4, and numbers with a decimal comma, such
// as "0,5", "3,05" and "1.234,5", unless the prompt speaks of commas. Any other pair, such as "3,5", is a list.
func CheckMath(task envcore.Task) error {
	_, err := reference(task)
	return err
}

// Choice is final. It gives 1 if the answer names the right one of the task's choices, and no other,
// by its letter or by all of its text. For a 0, metadata.failure says why. A task that [CheckChoice]
// refuses is a fault.
//
// With no box, the marks such as "answer is" must name the same choice. With no mark, so must the lines that start
// with one. A whole number from 0 to the count of choices earns 0 even if it is a choice's text, since it could be an index.
func Choice(answer Answer) envcore.Rubric { return graded(answer, choiceReference, gradeChoice) }

// CheckChoice is the [envcore.TaskSpec] Check for [Choice]. It refuses a task whose answer is not a
// letter. A task with no Choices is taken to have them in its prompt, from A to at most J.
func CheckChoice(task envcore.Task) error {
	_, err := choiceReference(task)
	return err
}

// A grader returns why a text earns 0, or "" if it earns 1. An error is a fault.
type grader func(ctx context.Context, want reader.Reference, text string) (why string, err error)

func graded(answer Answer, referenceOf func(envcore.Task) (reader.Reference, error), grade grader) envcore.Rubric {
	return Final(func(ctx context.Context, t *envcore.Transcript) (float64, error) {
		want, err := referenceOf(t.Task)
		if err != nil {
			return 0, err
		}
		why := "no answer was given"
		if text, found := answer(t); found {
			if why, err = grade(ctx, want, text); err != nil {
				return 0, err
			}
		}
		if _, inStep := envcore.Instance[any](ctx); inStep && why != "" { // a test may call Score by itself
			envcore.SetMetadata(ctx, "failure", why)
		}
		return point(why == ""), nil
	})
}

func gradeMath(ctx context.Context, want reader.Reference, text string) (string, error) {
	if want.Letter != "" {
		return gradeChoice(ctx, want, text)
	}
	read := reader.ReadNumberOrFormula
	if want.Symbolic() {
		read = reader.Read
	}
	got, err := read(text)
	if err != nil {
		return unreadable(text, err), nil
	}
	if same, sure := want.Same(got); same {
		return "", nil
	} else if sure {
		return failure(got.Text, differs), nil
	}
	equal, why, err := mathverify.Equal(ctx, want.LaTeX(), got.LaTeX())
	switch {
	case errors.Is(err, mathverify.ErrMissing) && !want.Symbolic():
		return failure(got.Text, "it is not one number, and "+err.Error()), nil
	case err != nil || equal:
		return "", err
	}
	return failure(got.Text, why), nil
}

func gradeChoice(_ context.Context, want reader.Reference, text string) (string, error) {
	letter, err := reader.ReadChoice(text, want.Choices)
	if err != nil {
		return unreadable(text, err), nil
	} else if letter != want.Letter {
		return failure(letter, differs), nil
	}
	return "", nil
}

const differs = "it is not the task's answer"

func failure(read, why string) string { return fmt.Sprintf("read `%.200s`: %s", read, why) }

// unreadable shows where an answer was looked for, in a text that gave none.
func unreadable(text string, why error) string {
	const shown = 80
	return fmt.Sprintf("%v; the text ends with `%s`", why, strings.ToValidUTF8(text[max(0, len(text)-shown):], ""))
}

func reference(task envcore.Task) (reader.Reference, error) {
	want, err := reader.ReferenceOf(task)
	if err != nil {
		err = ungradable(task, err)
	}
	return want, err
}

func choiceReference(task envcore.Task) (reader.Reference, error) {
	want, err := reference(task)
	if err == nil && want.Letter == "" {
		err = ungradable(task, errors.New("it is not a letter, and the task has no choices"))
	}
	return want, err
}

func ungradable(task envcore.Task, why error) error {
	return fmt.Errorf("the answer %.80q can't be graded: %w", task.Answer, why)
}
