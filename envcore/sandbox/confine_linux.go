//go:build amd64 || arm64

package sandbox

import (
	"encoding/hex"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// nobody is the user that code runs as under a root server. Root would ignore some limits.
const nobody = 65534

// confine sets how the parent starts, and adds to its settings what it needs to confine its children.
func confine(tier Tier, keepUser bool, attr *syscall.SysProcAttr, settings map[string]any) error {
	uid, gid, root := os.Geteuid(), os.Getegid(), os.Geteuid() == 0
	if root && !keepUser {
		uid, gid = nobody, nobody
		attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if tier == Namespaces {
		// The parent is the first process of its namespace, so the kernel ends the rest with it.
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: gid, Size: 1}}
		attr.GidMappingsEnableSetgroups = root
		attr.Credential = &syscall.Credential{NoSetGroups: !root}
	}
	settings["filter"], settings["own_pid_mark"] = hex.EncodeToString(seccompFilter(tier)), ownPID
	settings["syscalls"] = map[string]int{
		"capset": unix.SYS_CAPSET, "prctl": unix.SYS_PRCTL, "setns": unix.SYS_SETNS, "unshare": unix.SYS_UNSHARE,
		"mount": unix.SYS_MOUNT, "mount_setattr": unix.SYS_MOUNT_SETATTR, "pivot_root": unix.SYS_PIVOT_ROOT, "umount2": unix.SYS_UMOUNT2,
		"landlock_create_ruleset": unix.SYS_LANDLOCK_CREATE_RULESET, "landlock_add_rule": unix.SYS_LANDLOCK_ADD_RULE,
		"landlock_restrict_self": unix.SYS_LANDLOCK_RESTRICT_SELF,
	}
	return nil
}

func newOutputFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "output"), nil
}
