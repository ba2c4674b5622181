package rubric

import (
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	reader "github.com/gymd-dev/gymd/internal/answer"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
)

// withMath is a rubric that is or holds [Math]. By it a server knows to check for math-verify at its start.
type withMath struct{ composite }

var _ mathverify.Rubric = withMath{}

func (withMath) NeedsMathVerify(task envcore.Task) bool {
	if strings.Trim(task.Answer, "0123456789") == "" { // a start asks this of every task
		return false
	}
	want, err := reader.ReferenceOf(task)
	return err == nil && want.Symbolic()
}
