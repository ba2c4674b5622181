//go:build amd64 || arm64

package shell

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/internal/process/seccomp"
)

// whenAny runs then if the word that was loaded last is one of the values.
func whenAny(then seccomp.Program, values ...uint32) (p seccomp.Program) {
	for _, value := range values {
		p = append(p, seccomp.When(unix.BPF_JEQ, value, then)...)
	}
	return p
}

// linkFilter goes with seccompFilter, which checks the architecture.
func linkFilter() seccomp.Program {
	return slices.Concat(seccomp.Call, whenAny(seccomp.Return(unix.SECCOMP_RET_USER_NOTIF), symlinkCalls...), seccomp.Allow)
}

// seccompFilter closes what namespaces and dropped capabilities leave open.
func seccompFilter() []byte {
	when, arg, fail, allow := seccomp.When, seccomp.Arg, seccomp.Fail, seccomp.Allow
	return seccomp.Filter(
		// Calls that are newer than this list seem not to exist.
		when(unix.BPF_JGT, unix.SYS_MSEAL, fail(unix.ENOSYS)),
		// A new user namespace would bring back the right to mount. A filter can't see the flags of clone3.
		whenAny(slices.Concat(arg(0), when(unix.BPF_JSET, unix.CLONE_NEWUSER, fail(unix.EPERM)), allow), unix.SYS_CLONE, unix.SYS_UNSHARE),
		whenAny(fail(unix.ENOSYS), unix.SYS_CLONE3),
		// These reach what all of the host's namespaces share, or much of the kernel.
		whenAny(fail(unix.EPERM), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_IO_URING_SETUP),
		when(unix.BPF_JEQ, unix.SYS_SOCKET, arg(0), whenAny(allow, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK), fail(unix.EAFNOSUPPORT)),
		// These hold memory that belongs to no process and no disk. PostgreSQL and Apache need small ones of the last two.
		whenAny(fail(unix.ENOSYS), unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET, unix.SYS_MSGGET),
		when(unix.BPF_JEQ, unix.SYS_SEMGET, arg(1), when(unix.BPF_JGT, 64, fail(unix.EINVAL)), allow),
		when(unix.BPF_JEQ, unix.SYS_SHMGET, seccomp.HighArg(1), when(unix.BPF_JGT, 0, fail(unix.EINVAL)),
			arg(1), when(unix.BPF_JGT, 64<<10, fail(unix.EINVAL)), allow),
		// There is only one user, and tar, cp and dpkg stop if root can't give a file to another.
		whenAny(fail(0), chownCalls...),
		allow,
	)
}
