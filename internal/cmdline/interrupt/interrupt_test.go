package interrupt_test

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/cmdline/interrupt"
)

const childVariable = "INTERRUPT_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		m.Run()
		return
	}
	ctx, stop := interrupt.Context(context.Background())
	defer stop()
	go func() { _ = syscall.Kill(os.Getpid(), syscall.SIGINT) }()
	for ctx.Err() == nil { // spins, to react before any other goroutine can
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	<-time.After(10 * time.Second) // only a process that swallowed it gets past this
}

func TestASecondSignalEndsTheProcessHoweverSoonItComes(t *testing.T) {
	for range 20 {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), childVariable+"=1")
		require.EqualError(t, child.Run(), "signal: terminated")
	}
}
