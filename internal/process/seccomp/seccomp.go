//go:build linux && (amd64 || arm64)

// Package seccomp builds filters of system calls, for the kernel's BPF machine.
package seccomp

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// A Program is a filter or a part of one. A test looks at the word that was loaded last.
type Program = []unix.SockFilter

// Call loads the number of the call. The offsets here are those of the kernel's seccomp_data.
var Call = load(0)

// Arg loads the low half of an argument.
func Arg(index uint32) Program { return load(16 + 8*index) }

// HighArg loads the high half of an argument.
func HighArg(index uint32) Program { return load(20 + 8*index) }

func load(offset uint32) Program {
	return Program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// Return ends the filter with one of the SECCOMP_RET actions.
func Return(action uint32) Program { return Program{{Code: unix.BPF_RET, K: action}} }

// Allow lets the call run.
var Allow = Return(unix.SECCOMP_RET_ALLOW)

// Fail answers the call with an error, and doesn't run it.
func Fail(errno unix.Errno) Program { return Return(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// When runs then, which has at most 255 instructions, only if a test such as BPF_JEQ holds for the value.
func When(test uint16, value uint32, then ...Program) Program {
	body := slices.Concat(then...)
	return append(Program{{Code: unix.BPF_JMP | test, K: value, Jf: uint8(len(body))}}, body...)
}

// Unless is the opposite of [When].
func Unless(test uint16, value uint32, then ...Program) Program {
	p := When(test, value, then...)
	p[0].Jt, p[0].Jf = p[0].Jf, 0
	return p
}

// Filter returns a whole filter as the kernel reads it. It kills a process that makes a call of
// another architecture, whose numbers differ. Its parts start with the call's number loaded.
func Filter(parts ...Program) []byte {
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	whole := slices.Concat(load(4), Unless(unix.BPF_JEQ, arch, Return(unix.SECCOMP_RET_KILL_PROCESS)), Call, slices.Concat(parts...))
	code, _ := binary.Append(nil, binary.NativeEndian, whole) // its size is fixed
	return code
}
