package sandbox

import "github.com/gymd-dev/gymd/internal/process/seccomp"

var (
	allowedOnArch, allowedInNamespacesOnArch []uint32
	rulesOnArch                              seccomp.Program
)
