"""Keeps track of all the processes that an environment starts, so that none outlives gymd."""

from __future__ import annotations

import contextlib
import glob
import os
import select
import signal
import socket
import subprocess
import sys
import threading

PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "linux":
    import ctypes

    prctl = ctypes.CDLL(None).prctl


def adopt_orphans(on: bool) -> None:
    """On Linux, makes this process the parent of its orphaned descendants, such as daemons."""
    if sys.platform == "linux":
        prctl(PR_SET_CHILD_SUBREAPER, int(on), 0, 0, 0)


def children() -> set[int]:
    """Finds none without Linux's /proc."""
    found: set[int] = set()
    for path in glob.glob("/proc/self/task/*/children"):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            found.update(map(int, file.read().split()))
    return found


def kill(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def guard(control: socket.socket) -> None:
    """Forks, and returns in the child. This process stays to kill all that the child starts.

    It does so when the child ends, at SIGTERM, and when gymd closes the socket or dies.
    It runs none of the environment's code, so a hang there can't hold it up.
    """
    adopt_orphans(True)
    child = os.fork()
    if child == 0:
        return

    def await_hangup() -> None:
        hangup = select.poll()
        hangup.register(control, getattr(select, "POLLRDHUP", select.POLLHUP))
        hangup.poll()
        stop()

    def stop(*_: object) -> None:
        stopped.set()
        kill(child)

    stopped = threading.Event()
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=await_hangup, daemon=True).start()
    while (ended := os.wait())[0] != child:
        pass
    if os.WIFSIGNALED(ended[1]) and not stopped.is_set():
        print(f"its Python was killed by {signal.Signals(os.WTERMSIG(ended[1])).name}")
    kill_descendants()
    os._exit(0)


def kill_descendants() -> None:
    if sys.platform != "linux":  # a process that has left this one's session can't be traced
        for pid in map(int, subprocess.check_output(["ps", "-axo", "pid="]).split()):
            with contextlib.suppress(OSError):
                if pid != os.getpid() and os.getsid(pid) == os.getpid():
                    kill(pid)
    while orphans := children():  # each death may bring more
        for pid in orphans:
            kill(pid)
        for pid in orphans:
            os.waitpid(pid, 0)
