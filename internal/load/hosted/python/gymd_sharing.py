"""Finds what a forked process would share with this one, or would lack. It needs Linux's /proc."""

from __future__ import annotations

import contextlib
import fcntl
import gc
import os
import stat
import sys
import threading
from typing import Any

import gymd_family

PF_EXITING = 0x4
HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
JEMALLOC_THREAD = "jemalloc_bg_thd"  # pyarrow starts it, and jemalloc does without it in a child
THREAD_PATIENCE = 5  # seconds for a thread that has been told to stop

imported_loops: list[Any] = []  # gc lists no object of the warm parent's, once they are frozen
written: set[str] = set()  # the paths that this session has written to


def note_writes(event: str, args: tuple[Any, ...]) -> None:
    """An audit hook. A file that is opened by its path at each use has no descriptor to find."""
    if event == "open":
        if not args[2] & os.O_ACCMODE:
            return
    elif event != "sqlite3.connect" and event != "tempfile.mkdtemp":
        return
    path = os.fsdecode(args[0]) if isinstance(args[0], (str, bytes, os.PathLike)) else ""
    if path and "__pycache__" not in path:
        written.add(os.path.abspath(path))


class Survey:
    """Lists in hazards what can't be copied. A child calls separate for the rest."""

    def __init__(self, gymds_own: set[int]) -> None:
        self.hazards: list[str] = []
        self.loops: list[Any] = []
        self.offsets: dict[int, int] = {}  # of the files that are open for reading
        if not os.path.isdir("/proc/self/fd"):
            return
        self.logs = log_files()
        python_threads = {thread.native_id for thread in threading.enumerate()}
        if gymd_loop := sys.modules.get("gymd_loop"):
            gymd_loop.rest()
        self.find_descriptors(gymds_own)
        self.find_threads(python_threads)
        self.find_children()
        self.find_shared_memory()
        written.intersection_update([path for path in written if os.path.exists(path)])
        for path in sorted(written - self.logs):
            if not path.startswith((*HARMLESS_DEVICES, "/dev/std", "/proc/")):
                self.hazards.append(f"the path {path}, which it has written to")

    def find_descriptors(self, gymds_own: set[int]) -> None:
        names = {}
        for fd in set(map(int, os.listdir("/proc/self/fd"))) - gymds_own:
            with contextlib.suppress(OSError):  # the listing's own is closed
                names[fd] = os.readlink(f"/proc/self/fd/{fd}")
        harmless = {*HARMLESS_DEVICES, *self.logs, *map(names.get, (0, 1, 2))}
        names = {fd: name for fd, name in names.items() if name not in harmless}
        self.loops = event_loops() if names else []
        for loop in self.loops:
            for part in (loop._selector, loop._ssock, loop._csock):
                if hasattr(part, "fileno"):
                    names.pop(part.fileno(), None)
        for fd, name in names.items():
            reads_only = fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if reads_only and stat.S_ISREG(os.fstat(fd).st_mode):
                self.offsets[fd] = os.lseek(fd, 0, os.SEEK_CUR)
            else:
                self.hazards.append(f"the open file {name}" if name[0] == "/" else f"a {name}")

    def find_threads(self, python_threads: set[int | None]) -> None:
        stopping: list[threading.Thread] = []
        for loop in self.loops:  # asyncio makes another pool when it next needs one
            if pool := loop._default_executor:
                loop._default_executor = None
                pool.shutdown(wait=False)
                stopping += pool._threads
        for thread in stopping:
            thread.join(THREAD_PATIENCE)
        running = [t.name for t in threading.enumerate() if t is not threading.current_thread()]
        if not running and native_threads(python_threads):
            # A library that is ready for forks, as OpenBLAS is, stops its pool before each.
            if (pid := os.fork()) == 0:
                os._exit(0)
            os.waitpid(pid, 0)
            running = [f"{name} (native)" for name in native_threads(python_threads)]
        self.hazards += [f"the thread {name}" for name in running]

    def find_children(self) -> None:
        for pid in gymd_family.children():
            if name := name_if_alive(f"/proc/{pid}"):
                self.hazards.append(f"the child process {name}")

    def find_shared_memory(self) -> None:
        with open("/proc/self/maps", "rb") as file:
            maps = file.read()
        for rest in maps.split(b" rw-s ")[1:]:
            name = os.fsdecode(rest.partition(b"\n")[0].split(None, 3)[-1])
            if not name.startswith("/dev/shm/sem."):  # a lock, such as tqdm's, holds no state
                self.hazards.append(f"the shared memory {name}")

    def separate(self) -> None:
        """Gives a new child its own place in each file, and its own descriptors for each loop."""
        for fd, offset in self.offsets.items():
            own = os.open(f"/proc/self/fd/{fd}", os.O_RDONLY)
            os.lseek(own, offset, os.SEEK_SET)
            os.dup2(own, fd, os.get_inheritable(fd))
            os.close(own)
        for loop in self.loops:
            for part in (loop._selector, loop._ssock, loop._csock):
                part.close()  # to unregister would change the other process's epoll too
            loop._selector = type(loop._selector)()
            loop._internal_fds -= 1
            loop._make_self_pipe()


def event_loops() -> list[Any]:
    """Returns those of asyncio's loops that hold descriptors."""
    module = sys.modules.get("asyncio.selector_events")
    base = module.BaseSelectorEventLoop if module else ()
    loops = [each for each in gc.get_objects() if issubclass(type(each), base)]
    return [loop for loop in loops + imported_loops if getattr(loop, "_ssock", None)]


def log_files() -> set[str]:
    """Returns the files of logging's handlers, which processes can share."""
    handlers = getattr(sys.modules.get("logging"), "_handlerList", [])
    paths = [getattr(handler(), "baseFilename", "") for handler in handlers]
    return {form for path in paths if path for form in (path, os.path.realpath(path))}


def native_threads(python_threads: set[int | None]) -> list[str]:
    """The system may still list a Python thread that has been joined, so those are left out."""
    others = set(map(int, os.listdir("/proc/self/task"))) - {os.getpid()} - python_threads
    names = [name_if_alive(f"/proc/self/task/{tid}") for tid in others]
    return [name for name in names if name and name != JEMALLOC_THREAD]


def name_if_alive(folder: str) -> str:
    with contextlib.suppress(OSError), open(folder + "/stat", errors="replace") as file:
        name, _, rest = file.read().partition("(")[2].rpartition(")")
        return "" if int(rest.split()[6]) & PF_EXITING else name
    return ""
