package mount

import (
	"testing"
	"time"
)

// SetStartTimeout is for a test that is not parallel, before it opens a mount.
func SetStartTimeout(t *testing.T, limit time.Duration) {
	old := startTimeout
	startTimeout = limit
	t.Cleanup(func() { startTimeout = old })
}
