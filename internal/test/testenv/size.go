package testenv

import (
	"flag"
	"os"
	"testing"
)

// Full reports whether tests run at their full size: with GYMD_REQUIRE_PEERS=1 or under the race
// detector, and so in both of CI's runs. A plain go test ./... has to be quick.
func Full() bool { return os.Getenv("GYMD_REQUIRE_PEERS") == "1" || race }

// Sized returns whole if tests are [Full], and otherwise quick.
func Sized[T any](quick, whole T) T {
	if Full() {
		return whole
	}
	return quick
}

// Heavy skips a test that has no quick form, unless tests are [Full].
func Heavy(t testing.TB) {
	t.Helper()
	if !Full() {
		t.Skip("it is slow: to run it, set GYMD_REQUIRE_PEERS=1")
	}
}

// Overlap lets more parallel tests run at once than there are cores, unless tests are [Full] or -parallel
// is given. It is for the TestMain of a package whose tests mostly wait.
func Overlap() {
	if !Full() {
		_ = flag.Set("test.parallel", "6") // the flag exists
	}
}
