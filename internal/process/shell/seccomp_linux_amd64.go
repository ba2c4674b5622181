package shell

import "golang.org/x/sys/unix"

var chownCalls = []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_CHOWN, unix.SYS_LCHOWN}

var symlinkCalls = []uint32{unix.SYS_SYMLINKAT, unix.SYS_SYMLINK}
