package peer

import (
	"regexp"
	"slices"
	"testing"
)

var startUpLine = regexp.MustCompile(`^serving .* at (http://\S+)`)

// GymdBinary builds the gymd command. See [Build].
func GymdBinary(t testing.TB) string {
	t.Helper()
	return Build(t, "github.com/gymd-dev/gymd/cmd/gymd")
}

// Gymd runs gymd serve with the given arguments, and returns its base URL.
func Gymd(t testing.TB, args ...string) string {
	t.Helper()
	return Serve(t, GymdBinary(t), append([]string{"serve"}, args...)...)
}

// Serve starts a program that has gymd's --addr flag and start-up line on a free loopback
// port, and returns its base URL.
func Serve(t testing.TB, program string, args ...string) string {
	t.Helper()
	return Start(t, startUpLine, program, slices.Concat(args, []string{"--addr", "127.0.0.1:0"})...)[1]
}
