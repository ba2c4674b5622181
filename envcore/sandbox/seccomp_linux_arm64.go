package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var (
	allowedOnArch, allowedInNamespacesOnArch []uint32
	rulesOnArch                              []rule
)
