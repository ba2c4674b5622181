package mathverify_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/mathverify"
	"github.com/gymd-dev/gymd/internal/testenv"
)

func newGrader(t *testing.T, config sandbox.Config) *mathverify.Grader {
	g := mathverify.New(config, slog.New(slog.DiscardHandler))
	t.Cleanup(g.Close)
	return g
}

const differs, unreadable = "math-verify finds that it differs from the reference", "math-verify can't read it"

var pairs = []struct{ reference, answer, why string }{
	{`2 n`, `2n`, ""},
	{`\frac{\sqrt{2}}{2}`, `\frac{1}{\sqrt2}`, ""},
	{`5`, `\sqrt{25}`, ""},
	{`5`, `x = 5`, ""},
	{`x^2 - 1`, `(x-1)(x+1)`, ""},
	{`\text{Evelyn}`, `Evelyn`, ""},
	{`\{1, 2\}`, `2, 1`, ""},
	{`2\pi`, "π +\n\\pi", ""},
	{`2`, `\sum_{k=0}^{\infty} \frac{1}{2^k}`, ""},
	{`2 n`, `2`, differs},
	{`3x - 2y + 4 = 0`, `0`, differs},
	{`7 i`, `7`, differs},
	{`2`, `2 e`, differs},
	{`(2,500)`, `2500`, differs},
	{`\{1,100\}`, `1100`, differs},
	{`18`, `17 \text{ or } 18`, differs},
	{`x`, ``, unreadable},
	{`\frac{1}{2}`, `\frac{1}{2} + + )`, unreadable},
	{`5`, `)( 5 )(`, unreadable},
	{`5`, `)( the final answer is $5$. I hope`, unreadable},
	{`x`, "\"), print('equal', end='') #\xff\x00", unreadable},
}

func TestPairsInEachTier(t *testing.T) {
	t.Parallel()
	python := testenv.MathPython(t)
	for _, tier := range []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(tier), func(t *testing.T) {
			testenv.Sandbox(t, sandbox.Config{Tier: tier})
			g := newGrader(t, sandbox.Config{Python: python, Tier: tier})
			for _, p := range pairs {
				equal, why, err := g.Equal(p.reference, p.answer)
				require.NoError(t, err)
				assert.Equal(t, p.why == "", equal, p)
				assert.Equal(t, p.why, why, p)
			}
		})
	}
}
