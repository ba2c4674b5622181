package answer_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/answer"
)

// The tables of what is read are with the public parts, in envcore/rubric and envs/math.
func FuzzRead(f *testing.F) {
	for _, text := range []string{
		`So $\boxed{\frac{\sqrt2}{2}}$.`, `\boxed{1}, \boxed{2}`, "#### 1,800", `The answer is \(x^2\).`, `\textbf{(C)}\ 12`,
		"Answer: (B) Paris or D", `-\$1\frac12 \text{ cm}^2`, "<think>a</think>**18**", "(4)", `\boxed 5`,
	} {
		f.Add(text, "Paris")
	}
	f.Fuzz(func(t *testing.T, text, choice string) {
		if letter, err := answer.ReadChoice(text, []string{"1", choice, ""}); err == nil {
			require.Contains(t, []string{"A", "B", "C"}, letter)
		}
		for _, read := range []func(string) (answer.Value, error){answer.Read, answer.ReadNumber} {
			if v, err := read(text); err == nil {
				require.NotEmpty(t, v.Text)
			}
		}
		if want, err := answer.ReferenceOf(envcore.Task{Answer: text}); err == nil && want.Symbolic() {
			got, err := answer.Read(text)
			require.NoError(t, err)
			same, _ := want.Same(got)
			require.True(t, same, "a reference earns its own reward")
		}
	})
}
