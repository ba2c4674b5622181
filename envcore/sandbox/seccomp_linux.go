//go:build amd64 || arm64

package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/internal/process/seccomp"
)

// ownPID stands in the filter for the id of the process, which puts it there before loading it.
const ownPID uint32 = 0x7e57c0de

// allowed are the calls that touch only the process itself, or files that the tier lets it open.
// All others fail, among them socket, fork, execve, ptrace, truncate, chown and the xattr calls.
var allowed = []uint32{
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_LSEEK,
	unix.SYS_CLOSE, unix.SYS_CLOSE_RANGE, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_SENDFILE,
	unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT,
	unix.SYS_GETDENTS64, unix.SYS_GETCWD, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_UMASK,
	unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_SYMLINKAT,
	unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC,
	unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MSYNC,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPENDING, unix.SYS_RT_SIGSUSPEND,
	unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SIGALTSTACK, unix.SYS_SETITIMER, unix.SYS_GETITIMER, unix.SYS_RESTART_SYSCALL,
	unix.SYS_FUTEX, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_GETCPU,
	unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY,
	unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
	unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_GETSOCKNAME, unix.SYS_SHUTDOWN, // asyncio uses a socket pair
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_GETPPID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
	unix.SYS_GETRUSAGE, unix.SYS_TIMES, unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_GETRANDOM, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
}

// allowedInNamespaces change a file's attributes. Landlock can't confine that, and a read-only root can.
var allowedInNamespaces = []uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_UTIMENSAT}

// rule allows a call if it gets past all the conditions.
func rule(call uint32, conditions ...seccomp.Program) seccomp.Program {
	return seccomp.When(unix.BPF_JEQ, call, slices.Concat(conditions...), seccomp.Allow)
}

// oneOf refuses a call unless a word has one of the values.
func oneOf(word seccomp.Program, values ...uint32) seccomp.Program {
	refusal := seccomp.Fail(unix.EPERM)
	for _, value := range values {
		refusal = seccomp.Unless(unix.BPF_JEQ, value, refusal)
	}
	return slices.Concat(word, refusal)
}

// not refuses a call if a word has the value.
func not(word seccomp.Program, value uint32) seccomp.Program {
	return slices.Concat(word, seccomp.When(unix.BPF_JEQ, value, seccomp.Fail(unix.EPERM)))
}

// bitsOf loads some bits of an argument.
func bitsOf(arg, mask uint32) seccomp.Program {
	return append(seccomp.Arg(arg), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: mask})
}

// noBlindTruncate stops O_TRUNC on a read-only open, which Landlock missed before Linux 6.2.
func noBlindTruncate(flags uint32) seccomp.Program {
	mode := bitsOf(flags, unix.O_ACCMODE|unix.O_TRUNC)
	return slices.Concat(not(mode, unix.O_TRUNC), not(mode, unix.O_ACCMODE|unix.O_TRUNC))
}

// Requests of ioctl that x/sys doesn't name.
const fionbio, fionclex, fioclex = 0x5421, 0x5450, 0x5451

var rules = slices.Concat(
	rule(unix.SYS_OPENAT, noBlindTruncate(2)),
	rule(unix.SYS_CLONE, oneOf(bitsOf(0, unix.CLONE_THREAD), unix.CLONE_THREAD)),
	// SIGKILL stays the mark of an outside cause. Limits can't be lowered, as that could bring it on.
	rule(unix.SYS_KILL, oneOf(seccomp.Arg(0), ownPID), not(seccomp.Arg(1), uint32(unix.SIGKILL))),
	rule(unix.SYS_TGKILL, oneOf(seccomp.Arg(0), ownPID), not(seccomp.Arg(2), uint32(unix.SIGKILL))),
	rule(unix.SYS_PRLIMIT64, oneOf(seccomp.Arg(0), 0), oneOf(seccomp.Arg(2), 0), oneOf(seccomp.HighArg(2), 0)),
	// Other commands of these two can send signals.
	rule(unix.SYS_FCNTL, oneOf(seccomp.Arg(1), unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_SETFL, unix.F_GETLK, unix.F_SETLK)),
	rule(unix.SYS_IOCTL, oneOf(seccomp.Arg(1), unix.TCGETS, unix.TIOCGWINSZ, fionbio, fionclex, fioclex)),
	// A pair of datagram sockets could send to any address.
	rule(unix.SYS_SOCKETPAIR, oneOf(seccomp.Arg(0), unix.AF_UNIX), oneOf(bitsOf(1, 0xf), unix.SOCK_STREAM)),
)

// seccompFilter returns a BPF program, as the kernel reads it.
func seccompFilter(tier Tier) []byte {
	calls := slices.Concat(allowed, allowedOnArch)
	if tier == Namespaces {
		calls = slices.Concat(calls, allowedInNamespaces, allowedInNamespacesOnArch)
	}
	// Loading a filter costs time for each instruction, so neighbouring calls share a test.
	var ranges seccomp.Program
	slices.Sort(calls)
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && calls[n] == calls[n-1]+1 {
			n++
		}
		ranges = append(ranges, seccomp.Unless(unix.BPF_JGT, calls[n-1], seccomp.When(unix.BPF_JGE, calls[0], seccomp.Allow))...)
		calls = calls[n:]
	}
	// The C library falls back from clone3 and newer calls only if they seem not to exist.
	newer := seccomp.When(unix.BPF_JGE, unix.SYS_CLONE3, seccomp.Fail(unix.ENOSYS))
	return seccomp.Filter(ranges, rules, rulesOnArch, newer, seccomp.Fail(unix.EPERM))
}
