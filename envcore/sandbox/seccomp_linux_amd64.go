package sandbox

import "golang.org/x/sys/unix"

// These are older forms of calls in the main lists, which arm64 never had.
var (
	allowedOnArch = []uint32{
		unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK, unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_UNLINK,
		unix.SYS_RENAME, unix.SYS_SYMLINK, unix.SYS_PIPE, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_WAIT,
		unix.SYS_ALARM, unix.SYS_PAUSE, unix.SYS_TIME,
	}
	allowedInNamespacesOnArch = []uint32{unix.SYS_CHMOD}
	rulesOnArch               = rule(unix.SYS_OPEN, noBlindTruncate(1))
)
