package mathverify

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func newGrader(t *testing.T, config sandbox.Config) *Grader {
	g := New(config, slog.New(slog.DiscardHandler))
	t.Cleanup(g.Close)
	return g
}

func started(t *testing.T) (*Grader, *sandbox.Sandbox) {
	t.Helper()
	g := Shared(peer.Python(t))
	box, err := g.start()
	require.NoError(t, err)
	return g, box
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

func TestEachTierGradesWithAPythonInAPrivateHome(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	require.NoError(t, os.Chmod(home, 0o700))
	python := newVenv(t, home)
	found, err := find(peer.Python(t))
	require.NoError(t, err)
	packages, _ := filepath.Glob(home + "/lib/*/site-packages")
	require.NoError(t, os.WriteFile(packages[0]+"/elsewhere.pth", []byte(strings.Join(found.Folders, "\n")), 0o600))

	for _, tier := range []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(tier), func(t *testing.T) {
			testenv.Sandbox(t, sandbox.Config{Tier: tier})
			g := newGrader(t, sandbox.Config{Python: python, Tier: tier})
			for _, p := range pairs {
				equal, why, err := g.Equal(t.Context(), p.reference, p.answer)
				require.NoError(t, err)
				assert.Equal(t, p.why == "", equal, p)
				assert.Equal(t, p.why, why, p)
			}

			require.NoError(t, os.WriteFile(home+"/secret", nil, 0o600))
			process := g.box.NewInterpreter(0)
			defer process.Close()
			for code, allowed := range map[string]bool{
				"import sympy.physics.optics":                      true,
				fmt.Sprintf("open(%q)", home+"/secret"):            false,
				fmt.Sprintf("open(%q, 'w')", packages[0]+"/x.pth"): false,
			} {
				res, err := run(t.Context(), process, code)
				require.NoError(t, err)
				assert.Equal(t, allowed, res.ExitCode == 0, "%s: %s", code, res.Error)
			}
		})
	}
}

func newVenv(t *testing.T, folder string) (python string) {
	t.Helper()
	require.NoError(t, exec.Command(peer.Python(t), "-m", "venv", "--without-pip", folder).Run())
	return folder + "/bin/python"
}

func TestAMissingPackageComesWithTheCommandThatInstallsIt(t *testing.T) {
	t.Parallel()
	python := newVenv(t, t.TempDir())
	_, _, err := newGrader(t, sandbox.Config{Python: python}).Equal(t.Context(), "x", "x")
	require.ErrorIs(t, err, ErrMissing)
	assert.ErrorContains(t, err, python+" -m pip install math-verify==0.9.0")
}

func TestAPythonThatIsKilledIsNotTakenForAMissingPackage(t *testing.T) {
	python := filepath.Join(t.TempDir(), "python")
	require.NoError(t, os.WriteFile(python, []byte("#!/bin/sh\nkill -9 $$\n"), 0o700))
	_, _, err := newGrader(t, sandbox.Config{Python: python}).Equal(t.Context(), "x", "x")
	assert.NotErrorIs(t, err, ErrMissing)
	assertFault(t, err)
}

func TestALostModuleIsAFault(t *testing.T) {
	t.Parallel()
	g, box := started(t)
	for range 2 { // a fault is not kept as a grade
		_, err := g.gradeOnce(t.Context(), box, `"x", __import__("sympy.removed")`)
		assertFault(t, err)
		assert.ErrorContains(t, err, "can no longer import sympy.removed")
	}
}

func TestACancelledCallerCostsTheOthersNoGrade(t *testing.T) {
	t.Parallel()
	g, box := started(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	const pair = `"x + x", "2x"`
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { _, _ = g.gradeOnce(cancelled, box, pair) })
		callers.Go(func() {
			result, err := g.gradeOnce(t.Context(), box, pair)
			assert.NoError(t, err)
			assert.True(t, result.equal)
		})
	}
	callers.Wait()
}

func assertFault(t *testing.T, err error) {
	t.Helper()
	var failure *envcore.Error
	require.ErrorAs(t, err, &failure)
	assert.True(t, failure.Fault)
}

func TestAWorkerAgreesWithAFreshProcessInAnyOrder(t *testing.T) {
	t.Parallel()
	g, box := started(t)
	random, inWorker := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 30
	for range rounds {
		pair := fmt.Sprintf("%+q, %+q", pairs[random.IntN(8)].reference, pairs[random.IntN(8)].answer)
		alone, err := g.gradeAlone(t.Context(), box, pair)
		require.NoError(t, err)
		if shared, ok := g.gradeInWorker(t.Context(), box, pair); ok {
			assert.Equal(t, alone, shared, pair)
			inWorker++
		}
	}
	assert.Greater(t, inWorker, rounds/2)
}

// No answer is known that math-verify 0.9.0 would run, so these stand in for one.
func TestAWorkerExitsBeforeAPairCanLeaveATrace(t *testing.T) {
	t.Parallel()
	_, box := started(t)
	for reading, exits := range map[string]bool{
		`sympy.sympify("1.5")`:                           false,
		`sympy.sympify("print('ran')")`:                  true,
		`sympy.lambdify([], 1)`:                          true,
		`sys.path_hooks.append(bytearray(b"x") * 10**8)`: true,
		`any(False for _ in iter(int, 1))`:               true,
	} {
		worker := box.NewInterpreter(0)
		res, err := run(t.Context(), worker, "read = lambda _: ["+reading+"]\ngrade_in_worker('a', 'b')")
		require.NoError(t, err)
		assert.Equal(t, exits, res.VariablesLost, reading)
		assert.NotContains(t, res.Stdout, "ran")
		assert.Less(t, res.TimeShare, 1.0, reading)
		require.NoError(t, worker.Close())
	}
}

func TestAnAnswerThatTakesAllMemoryIsNotEqual(t *testing.T) {
	t.Parallel()
	g, box := started(t)
	result, err := g.gradeOnce(t.Context(), box, `"x", "y" * 10**9`)
	require.NoError(t, err)
	assert.Equal(t, grade{why: "math-verify ran out of memory or crashed on it"}, result)
}
