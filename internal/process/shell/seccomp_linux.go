//go:build amd64 || arm64

package shell

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data. An argument's low half comes first.
const callOffset, archOffset, argsOffset = 0, 4, 16

// A program is for the kernel's BPF machine.
type program = []unix.SockFilter

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func act(action uint32) unix.SockFilter     { return unix.SockFilter{Code: unix.BPF_RET, K: action} }
func fail(errno unix.Errno) unix.SockFilter { return act(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

var allow = act(unix.SECCOMP_RET_ALLOW)

// when skips then unless what was loaded last passes the test.
func when(test uint16, value uint32, then ...unix.SockFilter) program {
	return append(program{{Code: unix.BPF_JMP | test, K: value, Jf: uint8(len(then))}}, then...)
}

// linkFilter goes with seccompFilter, which checks the architecture.
func linkFilter() program {
	p := program{load(callOffset)}
	for _, call := range symlinkCalls {
		p = append(p, when(unix.BPF_JEQ, call, act(unix.SECCOMP_RET_USER_NOTIF))...)
	}
	return append(p, allow)
}

// seccompFilter closes what namespaces and dropped capabilities leave open.
func seccompFilter() []byte {
	var p program
	// byArgument answers a call by one word of its arguments.
	byArgument := func(call, word uint32, otherwise unix.SockFilter, cases ...program) {
		body := program{load(argsOffset + 4*word)}
		for _, c := range cases {
			body = append(body, c...)
		}
		p = append(p, when(unix.BPF_JEQ, call, append(body, otherwise)...)...)
	}
	always := func(answer unix.SockFilter, calls ...uint32) {
		for _, call := range calls {
			p = append(p, when(unix.BPF_JEQ, call, answer)...)
		}
	}

	p = program{load(archOffset), {Code: unix.BPF_JMP | unix.BPF_JEQ, K: auditArch, Jt: 1}, act(unix.SECCOMP_RET_KILL_PROCESS), load(callOffset)}
	// Calls that are newer than this list seem not to exist.
	p = append(p, when(unix.BPF_JGT, unix.SYS_MSEAL, fail(unix.ENOSYS))...)
	// A new user namespace would bring back the right to mount. A filter can't see the flags of clone3.
	for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
		byArgument(call, 0, allow, when(unix.BPF_JSET, unix.CLONE_NEWUSER, fail(unix.EPERM)))
	}
	always(fail(unix.ENOSYS), unix.SYS_CLONE3)
	// These reach what all of the host's namespaces share, or much of the kernel.
	always(fail(unix.EPERM), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_IO_URING_SETUP)
	byArgument(unix.SYS_SOCKET, 0, fail(unix.EAFNOSUPPORT), when(unix.BPF_JEQ, unix.AF_UNIX, allow),
		when(unix.BPF_JEQ, unix.AF_INET, allow), when(unix.BPF_JEQ, unix.AF_INET6, allow), when(unix.BPF_JEQ, unix.AF_NETLINK, allow))
	// These hold memory that belongs to no process and no disk. PostgreSQL and Apache need small ones of the last two.
	always(fail(unix.ENOSYS), unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET, unix.SYS_MSGGET)
	byArgument(unix.SYS_SEMGET, 2, allow, when(unix.BPF_JGT, 64, fail(unix.EINVAL)))
	byArgument(unix.SYS_SHMGET, 3, allow, when(unix.BPF_JGT, 0, fail(unix.EINVAL)),
		program{load(argsOffset + 4*2)}, when(unix.BPF_JGT, 64<<10, fail(unix.EINVAL)))
	// There is only one user, and tar, cp and dpkg stop if root can't give a file to another.
	always(fail(0), chownCalls...)

	code, _ := binary.Append(nil, binary.NativeEndian, append(p, allow)) // its size is fixed
	return code
}
