package codegen

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

var atoms = strings.Split(`None|True|False|0|1|-0|1.0|-0.0|.5|5e-1|0x1|9007199254740993|9007199254740992.0|9007199254740992|`+
	`'a'|"\x61"|'\141'|'é'|"\xe9"|'\u00e9'|'1'|'1/1'|''|"'"|'\''|'a","a'|()`, "|")

// randomLiteral draws its shape and its atoms apart, so that two literals are often alike.
func randomLiteral(shape, leaves *rand.Rand, depth int) string {
	atom := func() string { return atoms[(shape.IntN(len(atoms))+leaves.IntN(2))%len(atoms)] }
	if depth == 0 {
		return atom()
	}
	inner := func() string { return randomLiteral(shape, leaves, depth-1) }
	switch shape.IntN(4) {
	case 0:
		return []string{"[]", "{}", "set()", "()"}[leaves.IntN(4)]
	case 1:
		return "{" + atom() + ", " + atom() + "}"
	case 2:
		return "{" + atom() + ": " + inner() + ", " + atom() + " : 1,}"
	}
	return strings.Replace([]string{"[x]", "(x)", "(x,)", "[ x, ]"}[leaves.IntN(4)], "x", inner(), 1)
}

func TestLiteralsAreEqualAsInPython(t *testing.T) {
	leaves := rand.New(rand.NewPCG(1, 2))
	var pairs [][2]string
	var lines strings.Builder
	for seed := range uint64(5000) {
		draw := func() string { return randomLiteral(rand.New(rand.NewPCG(seed, 0)), leaves, int(seed%3)) }
		pairs = append(pairs, [2]string{draw(), draw()})
		lines.WriteString(pairs[seed][0] + " == " + pairs[seed][1] + "\n")
	}
	cmd := exec.Command(testenv.Sandbox(t, sandbox.Config{}).Python(), "-X", "utf8", "-c", "for line in open(0): print(eval(line))")
	cmd.Stdin = strings.NewReader(lines.String())
	out, err := cmd.Output()
	require.NoError(t, err)
	verdicts := strings.Fields(string(out))
	require.Len(t, verdicts, len(pairs))
	for i, pair := range pairs {
		assert.Equal(t, verdicts[i] == "True", sameLiteral(pair[0], pair[1]), pair)
	}
}

func TestOnlyPlainAssertsAreJudgedWithoutPython(t *testing.T) {
	c, ok := literalCase("assert f (1, ')==')== [2] \r\n", "f")
	assert.True(t, ok)
	assert.Equal(t, testCase{"gymd_candidate.call_literal  (1, ')==')", "[2]"}, c)
	for _, test := range []string{
		"f(1)", "f(1) == 1 or True", "f(1) == 1, 'why'", "f(1) == 1 == 2", "f(1)[0] == 1", "f(x) == 1", "fg(1) == 1", "f(1) == 01", "f(1) == 1j",
		"f(1) == 'a' 'b'", "f(1) == '''a'''", `f(1) == '\d'`, "f(1) == Nonesuch", "f(1) == {1, 2: 3}", "f(1) == [1", "f(1) == 1e999", "f(1) == 1\nassert f(2) == 2",
	} {
		_, ok := literalCase("assert "+test, "f")
		assert.False(t, ok, test)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(`{1: ('a\n', [2.5, None]), 2: {True}}`, "0.5")
	f.Add(`[{"a": [1e3, -Infinity, true]}]`, "[1]")
	f.Fuzz(func(t *testing.T, got, want string) {
		assert.Equal(t, sameLiteral(got, want), sameLiteral(want, got))
		assert.True(t, sameOutput(got+" \n", got, true))
		assert.Equal(t, sameOutput(got, want, false), sameOutput(want, got, false))
		if value, err := decodeJSON(strictJSON(got)); err == nil {
			assert.True(t, sameValue(value, value))
		}
	})
}
