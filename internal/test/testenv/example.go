package testenv

import (
	"context"
	"fmt"
	"slices"
	"testing"
)

// ExampleT stands in for a test's t in an Example function, which has none. A failure panics.
type ExampleT struct {
	testing.TB
	cleanups []func()
}

// Finish runs the cleanups, as the end of a test does.
func (t *ExampleT) Finish() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

// Cleanup leaves f for Finish to run.
func (t *ExampleT) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Context returns a context that never ends.
func (*ExampleT) Context() context.Context { return context.Background() }

// Helper does nothing.
func (*ExampleT) Helper() {}

// Fatal panics.
func (*ExampleT) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// Fatalf panics.
func (*ExampleT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// Errorf panics.
func (t *ExampleT) Errorf(format string, args ...any) { t.Fatalf(format, args...) }
