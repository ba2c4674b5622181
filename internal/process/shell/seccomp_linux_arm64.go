package shell

import "golang.org/x/sys/unix"

var chownCalls = []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT}

var symlinkCalls = []uint32{unix.SYS_SYMLINKAT}
