//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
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

// A condition holds if the masked 32-bit word of the arguments is among the values, or with not, isn't.
type condition struct {
	word   uint32 // twice the argument's index for its low half, and one more for its high half
	mask   uint32
	not    bool
	values []uint32
}

func argIs(arg uint32, values ...uint32) condition {
	return condition{word: 2 * arg, mask: ^uint32(0), values: values}
}

func argIsNot(arg, value uint32) condition {
	return condition{word: 2 * arg, mask: ^uint32(0), not: true, values: []uint32{value}}
}

// noBlindTruncate stops O_TRUNC on a read-only open, which Landlock missed before Linux 6.2.
func noBlindTruncate(flags uint32) condition {
	return condition{word: 2 * flags, mask: unix.O_ACCMODE | unix.O_TRUNC, not: true, values: []uint32{unix.O_TRUNC, unix.O_ACCMODE | unix.O_TRUNC}}
}

// A rule allows a call if all its conditions hold.
type rule struct {
	call uint32
	when []condition
}

// Requests of ioctl that x/sys doesn't name.
const fionbio, fionclex, fioclex = 0x5421, 0x5450, 0x5451

var rules = []rule{
	{unix.SYS_OPENAT, []condition{noBlindTruncate(2)}},
	{unix.SYS_CLONE, []condition{{mask: unix.CLONE_THREAD, values: []uint32{unix.CLONE_THREAD}}}},
	// SIGKILL stays the mark of an outside cause. Limits can't be lowered, as that could bring it on.
	{unix.SYS_KILL, []condition{argIs(0, ownPID), argIsNot(1, uint32(unix.SIGKILL))}},
	{unix.SYS_TGKILL, []condition{argIs(0, ownPID), argIsNot(2, uint32(unix.SIGKILL))}},
	{unix.SYS_PRLIMIT64, []condition{argIs(0, 0), argIs(2, 0), {word: 5, mask: ^uint32(0), values: []uint32{0}}}},
	// Other commands of these two can send signals.
	{unix.SYS_FCNTL, []condition{argIs(1, unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_SETFL, unix.F_GETLK, unix.F_SETLK)}},
	{unix.SYS_IOCTL, []condition{argIs(1, unix.TCGETS, unix.TIOCGWINSZ, fionbio, fionclex, fioclex)}},
	// A pair of datagram sockets could send to any address.
	{unix.SYS_SOCKETPAIR, []condition{argIs(0, unix.AF_UNIX), {word: 2, mask: 0xf, values: []uint32{unix.SOCK_STREAM}}}},
}

// Offsets in the kernel's seccomp_data.
const callOffset, archOffset, argsOffset = 0, 4, 16

// seccompFilter returns a BPF program, as the kernel reads it.
func seccompFilter(tier Tier) []byte {
	calls := slices.Concat(allowed, allowedOnArch)
	if tier == Namespaces {
		calls = slices.Concat(calls, allowedInNamespaces, allowedInNamespacesOnArch)
	}
	program := []unix.SockFilter{
		load(archOffset), jump(unix.BPF_JEQ, auditArch, 1, 0), answer(unix.SECCOMP_RET_KILL_PROCESS), load(callOffset),
	}
	// Loading a filter costs time for each instruction, so neighbouring calls share a test.
	slices.Sort(calls)
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && calls[n] == calls[n-1]+1 {
			n++
		}
		program = append(program, jump(unix.BPF_JGT, calls[n-1], 2, 0), jump(unix.BPF_JGE, calls[0], 0, 1), answer(unix.SECCOMP_RET_ALLOW))
		calls = calls[n:]
	}
	for _, r := range slices.Concat(rules, rulesOnArch) {
		body := r.compile()
		program = append(append(program, jump(unix.BPF_JEQ, r.call, 0, len(body))), body...)
	}
	// The C library falls back from clone3 and newer calls only if they seem not to exist.
	program = append(program, jump(unix.BPF_JGE, unix.SYS_CLONE3, 0, 1), refuse(unix.ENOSYS), refuse(unix.EPERM))
	code, _ := binary.Append(nil, binary.NativeEndian, program) // its size is fixed
	return code
}

func (r rule) compile() (body []unix.SockFilter) {
	for _, c := range r.when {
		body = append(body, load(argsOffset+4*c.word), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: c.mask})
		for i, value := range c.values {
			switch rest := len(c.values) - 1 - i; {
			case !c.not: // a match jumps over the refusal
				body = append(body, jump(unix.BPF_JEQ, value, rest+1, 0))
			case rest > 0: // a match jumps to it
				body = append(body, jump(unix.BPF_JEQ, value, rest, 0))
			default:
				body = append(body, jump(unix.BPF_JEQ, value, 0, 1))
			}
		}
		body = append(body, refuse(unix.EPERM))
	}
	return append(body, answer(unix.SECCOMP_RET_ALLOW))
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, ifTrue, ifFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func refuse(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }
