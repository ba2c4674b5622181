package rubric

import (
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	reader "github.com/gymd-dev/gymd/internal/answer"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
)

// withMath is a rubric that is or holds [Math]. By it a server knows to check for math-verify at its start.
type withMath struct{ envcore.Rubric }

var _ mathverify.Rubric = withMath{}

func (withMath) NeedsMathVerify(task envcore.Task) bool {
	if strings.Trim(task.Answer, "0123456789") == "" { // a start asks this of every task
		return false
	}
	want, err := reader.ReferenceOf(task)
	return err == nil && want.Symbolic()
}

// madeOf returns a rubric that scores with parts, and needs what they need.
func madeOf(score scorer, parts ...envcore.Rubric) envcore.Rubric {
	for _, part := range parts {
		if _, ok := part.(withMath); ok {
			return withMath{score}
		}
	}
	return score
}
