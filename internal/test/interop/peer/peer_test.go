package peer_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// A spy is a test that records how it was stopped.
type spy struct {
	testing.TB
	verdict string
}

func (s *spy) Fatalf(format string, args ...any) { s.stop("fail: "+format, args) }
func (s *spy) Skipf(format string, args ...any)  { s.stop("skip: "+format, args) }

func (s *spy) stop(format string, args []any) {
	s.verdict = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func verdictOf(t *testing.T, test func(testing.TB)) string {
	s, done := &spy{TB: t, verdict: "pass"}, make(chan struct{})
	go func() {
		defer close(done)
		test(s)
	}()
	<-done
	return s.verdict
}

func TestAMissingPeerSkipsUnlessRequired(t *testing.T) {
	for _, tc := range []struct{ python, required, want string }{
		{"", "", "^skip: .*set GYMD_PYTHON"},
		{"", "1", "^fail: .*set GYMD_PYTHON"},
		{"/no/such/python", "", "^fail: GYMD_PYTHON=/no/such/python"},
		{"sh", "1", "^pass$"},
	} {
		t.Setenv("GYMD_PYTHON", tc.python)
		t.Setenv("GYMD_REQUIRE_PEERS", tc.required)
		assert.Regexp(t, tc.want, verdictOf(t, func(t testing.TB) { peer.Python(t) }))
	}
}

func TestRunFailsWithTheProgramsOutput(t *testing.T) {
	verdict := verdictOf(t, func(t testing.TB) { peer.Run(t, "sh", "-c", "echo $((6*7)) >&2; exit 3") })
	assert.Regexp(t, "^fail: .*exit status 3\n42", verdict)
}

func TestServerSettingsDoNotReachAPeer(t *testing.T) {
	t.Setenv("GYMD_MODE", "production")
	t.Setenv("OTHER", "kept")
	assert.Equal(t, "kept\n", peer.Run(t, "sh", "-c", "echo $GYMD_MODE$OTHER"))
}

func TestStartFailsIfTheProgramEndsBeforeItIsReady(t *testing.T) {
	verdict := verdictOf(t, func(t testing.TB) { peer.Start(t, regexp.MustCompile("ready"), "echo", "broken") })
	assert.Regexp(t, "^fail: .*ended with no line", verdict)
}

func TestAStartedProgramEndsWithItsTest(t *testing.T) {
	var pid int
	t.Run("owner", func(t *testing.T) {
		match := peer.Start(t, regexp.MustCompile(`^ready (\d+)$`), "sh", "-c", "echo loading; echo ready $$ >&2; exec tail -f /dev/null")
		var err error
		pid, err = strconv.Atoi(match[1])
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(pid, 0))
	})
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}
