package cli

import (
	"os"
	"runtime"
)

// heapFloor is how much garbage may gather before a collection, beyond Go's own rule. An idle server has
// so little live data that it would otherwise collect every few thousand steps.
const heapFloor = 16 << 20

// raiseHeapFloor leaves the collector alone if the user has tuned it. The ballast is never touched, so it takes no memory itself.
func raiseHeapFloor() (undo func()) {
	var ballast []byte
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, heapFloor)
	}
	return func() { runtime.KeepAlive(ballast) }
}
