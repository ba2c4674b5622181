"""Confinement by Linux system calls. The server supplies their numbers and the seccomp filter."""

from __future__ import annotations

import ctypes
import os
import resource
import signal
import struct
import sys
from typing import Any

CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWUSER, CLONE_NEWPID = 0x20000, 0x8000000, 0x10000000, 0x20000000
MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_BIND, MS_REC, MS_PRIVATE = 2, 4, 8, 0x1000, 0x4000, 0x40000
MNT_DETACH, AT_FDCWD, AT_RECURSIVE, READ_ONLY_NO_SUID = 2, -100, 0x8000, 3
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 1, 22, 38, 2
CAPABILITY_VERSION_3 = 0x20080522

# Landlock's rights on files. Each version of its ABI knows the lowest so many bits.
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
KNOWN_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15}
ALL_RIGHTS = 16

DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"]
SCRATCH = "/scratch"


def readable_paths(libraries: set[str]) -> list[str]:
    """Returns what Python needs to import modules: libraries, and nothing else of the host's."""
    prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix, sys.base_exec_prefix}
    wanted = {os.path.join(prefix, lib) for prefix in prefixes for lib in ("lib", "lib64")}
    paths: list[str] = []
    for path in sorted(wanted | libraries | {"/etc/ld.so.cache", "/usr/share/zoneinfo"}):
        if os.path.exists(path) and not any(path.startswith(outer + "/") for outer in paths):
            paths.append(path)
    return paths


class Jail:
    """Prepared once in the warm parent, and entered by each episode's process."""

    def __init__(self, settings: dict[str, Any], libraries: set[str]) -> None:
        self.tier: str = settings["tier"]
        self.limits: dict[str, int] = settings["limits"]
        if self.tier == "none":
            return
        self.numbers: dict[str, int] = settings["syscalls"]
        self.filter = ctypes.create_string_buffer(code := bytes.fromhex(settings["filter"]))
        self.program = struct.pack("HP", len(code) // 8, ctypes.addressof(self.filter))
        words = memoryview(code).cast("I")
        self.pid_offsets = [4 * i for i, w in enumerate(words) if w == settings["own_pid_mark"]]
        self.raw_syscall = ctypes.CDLL(None, use_errno=True).syscall
        self.raw_syscall.restype = ctypes.c_long
        self.readable = readable_paths(libraries)
        self.rules = [(p, READ_FILE | READ_DIR * os.path.isdir(p)) for p in self.readable]
        self.rules += [(path, READ_FILE | WRITE_FILE) for path in DEVICES]
        try:
            self.landlock_abi = self.syscall("landlock_create_ruleset", 0, 0, 1)
        except OSError:
            if self.tier == "landlock":
                raise
            self.landlock_abi = 0
        if self.tier == "namespaces":
            self.host_proc = os.open("/proc", os.O_PATH)
            self.own_pid_namespace = os.open("/proc/self/ns/pid", os.O_RDONLY)
            self.replace_root()

    def syscall(self, name: str, *args: int | bytes) -> int:
        words = [ctypes.c_long(a) if isinstance(a, int) else a for a in args]
        result: int = self.raw_syscall(ctypes.c_long(self.numbers[name]), *words)
        if result < 0:
            code = ctypes.get_errno()
            raise OSError(code, f"{name}: {os.strerror(code)}")
        return result

    def replace_root(self) -> None:
        """Swaps the host's files for a read-only root that holds only the readable paths."""
        self.syscall("mount", 0, b"/", 0, MS_REC | MS_PRIVATE, 0)
        sources = {path: os.open(path, os.O_PATH) for path in self.readable + DEVICES}
        root = "/dev"  # any folder will do, now that the sources are open
        self.syscall("mount", b"tmpfs", root.encode(), b"tmpfs", MS_NOSUID, b"mode=755,size=1m")
        for path, fd in sources.items():
            source, target = f"/proc/self/fd/{fd}", root + path
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if os.path.isdir(source):
                os.mkdir(target)
            else:
                os.close(os.open(target, os.O_CREAT))
            self.syscall("mount", source.encode(), os.fsencode(target), 0, MS_BIND | MS_REC, 0)
            os.close(fd)
        os.mkdir(root + SCRATCH)
        if not os.path.exists(root + "/tmp"):  # it exists if Python is installed there
            os.symlink(SCRATCH, root + "/tmp")
        os.chdir(root)
        self.syscall("pivot_root", b".", b".")
        self.syscall("umount2", b".", MNT_DETACH)
        os.chdir("/")
        attributes = struct.pack("4Q", READ_ONLY_NO_SUID, 0, 0, 0)
        self.syscall("mount_setattr", AT_FDCWD, b"/", AT_RECURSIVE, attributes, len(attributes))

    def fork(self) -> int:
        if self.tier != "namespaces":
            return os.fork()
        self.syscall("unshare", CLONE_NEWPID)
        pid = -1
        try:
            pid = os.fork()
        finally:
            if pid != 0:
                self.syscall("setns", self.own_pid_namespace, CLONE_NEWPID)
        return pid

    def host_pid(self) -> int:
        """Returns the id by which the server knows this process."""
        if self.tier == "namespaces":
            return int(os.readlink("self", dir_fd=self.host_proc))
        return os.getpid()

    def enter(self, scratch: str) -> None:
        """Confines this process for good. Only the descriptors that it may keep are open."""
        os.setsid()
        if self.tier == "namespaces":
            self.enter_namespaces()
        os.chdir(scratch)
        self.set_limits()
        if self.tier == "none":
            return
        self.syscall("capset", struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24))
        self.syscall("prctl", PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        self.syscall("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if self.landlock_abi:
            self.restrict_files(scratch)
        self.restrict_syscalls()

    def enter_namespaces(self) -> None:
        self.syscall("unshare", CLONE_NEWNS | CLONE_NEWIPC)
        options = b"size=%d,nr_inodes=%d,mode=700" % (self.limits["scratch"], self.limits["files"])
        flags = MS_NOSUID | MS_NODEV | MS_NOEXEC
        self.syscall("mount", b"tmpfs", SCRATCH.encode(), b"tmpfs", flags, options)
        # With no ids mapped, the process is nobody here, and has no rights over the mounts above.
        self.syscall("unshare", CLONE_NEWUSER)
        resource.setrlimit(resource.RLIMIT_NPROC, (self.limits["threads"],) * 2)

    def set_limits(self) -> None:
        for kind, limit in (
            (resource.RLIMIT_AS, self.limits["memory"]),
            (resource.RLIMIT_FSIZE, self.limits["scratch"]),
            (resource.RLIMIT_NOFILE, self.limits["descriptors"]),
            (resource.RLIMIT_CORE, 0),
        ):
            try:
                resource.setrlimit(kind, (limit, limit))
            except (ValueError, OSError):
                if self.tier != "none":  # macOS refuses some
                    raise

    def restrict_files(self, scratch: str) -> None:
        handled = (1 << KNOWN_RIGHTS.get(self.landlock_abi, ALL_RIGHTS)) - 1
        ruleset = self.syscall("landlock_create_ruleset", struct.pack("Q", handled), 8, 0)
        for path, rights in [*self.rules, (scratch, handled & ~EXECUTE)]:
            fd = os.open(path, os.O_PATH)
            self.syscall("landlock_add_rule", ruleset, 1, struct.pack("=Qi", rights, fd), 0)
            os.close(fd)
        self.syscall("landlock_restrict_self", ruleset, 0)
        os.close(ruleset)

    def restrict_syscalls(self) -> None:
        for offset in self.pid_offsets:
            struct.pack_into("I", self.filter, offset, os.getpid())
        self.syscall("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, self.program, 0, 0)
