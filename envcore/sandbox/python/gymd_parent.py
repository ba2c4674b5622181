"""The warm parent. It forks a process for each episode, and never sees a model's code.

The server sends an episode's number with three descriptors: its channel, stdout and stderr.
The parent answers with the number and the wait status once that process is gone. When the
server's end closes, even by kill -9, the parent ends every episode and removes their files.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import sys
from collections import Counter
from typing import Any, NoReturn

import gymd_confine
import gymd_runner

CONTROL = 3
NUMBER, STATUS = struct.Struct("<Q"), struct.Struct("<Qq")

# Imported once here, these cost an episode neither time nor memory.
PRELOADED = "bisect collections datetime functools heapq itertools math re string typing"


def serve(settings: dict[str, Any]) -> None:
    for name in PRELOADED.split():
        importlib.import_module(name)
    runner = gymd_runner.Runner()
    standard = Counter(sys.path)
    exec(compile(settings["preload"], "<preload>", "exec", dont_inherit=True), vars(runner.main))
    jail = gymd_confine.Jail(settings, set(Counter(sys.path) - standard))
    folder = "" if jail.tier == "namespaces" else make_folder(settings["temp"])
    parent = Parent(jail, runner, folder)
    try:
        parent.control.sendall(json.dumps({"folder": folder}).encode() + b"\n")
        gc.freeze()  # a collection in a child would copy every page that it looked at
        parent.loop()
    finally:
        parent.clean_up()


def make_folder(preferred: str) -> str:
    """Makes a private folder without tempfile, whose imports every fork would pay for."""
    usable = os.access(preferred, os.W_OK | os.X_OK)
    folder = os.path.join(preferred if usable else "/tmp", "gymd-sandbox-" + os.urandom(8).hex())
    os.mkdir(folder, 0o700)
    return folder


class Parent:
    def __init__(self, jail: gymd_confine.Jail, runner: gymd_runner.Runner, folder: str) -> None:
        self.jail, self.runner, self.folder = jail, runner, folder
        self.control = socket.socket(fileno=CONTROL)
        self.episodes: dict[int, int] = {}  # numbers by process id

    def loop(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while True:
            ready, _, _ = select.select([CONTROL, woken], [], [])
            if woken in ready:
                os.read(woken, 4096)
                self.reap()
            if CONTROL in ready:
                message, fds, _, _ = socket.recv_fds(self.control, NUMBER.size, 3)
                if not message:
                    return
                self.start(NUMBER.unpack(message)[0], fds)

    def scratch(self, number: int) -> str:
        return os.path.join(self.folder, str(number)) if self.folder else gymd_confine.SCRATCH

    def start(self, number: int, fds: list[int]) -> None:
        try:
            pid = self.jail.fork()
            if pid == 0:
                self.become_episode(self.scratch(number), fds)
            self.episodes[pid] = number
        except OSError as error:
            with contextlib.suppress(OSError):
                os.write(fds[0], json.dumps({"failure": str(error)}).encode() + b"\n")
            self.control.sendall(STATUS.pack(number, 0))
        for fd in fds:
            os.close(fd)

    def become_episode(self, scratch: str, fds: list[int]) -> NoReturn:
        channel = fds[0]
        try:
            signal.set_wakeup_fd(-1)
            pid = self.jail.host_pid()
            for target, fd in enumerate(
                [os.open(os.devnull, os.O_RDONLY), fds[1], fds[2], channel]
            ):
                os.dup2(fd, target)
            channel = gymd_runner.CHANNEL
            os.closerange(channel + 1, 256)  # the parent never has more than a dozen
            if self.folder:
                os.mkdir(scratch, 0o700)
            self.jail.enter(scratch)
            os.write(channel, b'{"pid":%d}\n' % pid)
        except BaseException as error:
            with contextlib.suppress(OSError):
                os.write(channel, json.dumps({"failure": str(error)}).encode() + b"\n")
            os._exit(1)
        try:
            self.runner.serve(scratch)
        finally:
            os._exit(70)

    def reap(self) -> None:
        while self.episodes:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            number = self.episodes.pop(pid)
            self.sweep(pid, number)
            self.control.sendall(STATUS.pack(number, status))

    def sweep(self, pid: int, number: int) -> None:
        if self.jail.tier == "none":  # only there can code start processes
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
        if self.folder:
            with contextlib.suppress(OSError):  # it may have died before it had a folder
                remove_tree(self.scratch(number))

    def clean_up(self) -> None:
        for pid in self.episodes:
            os.kill(pid, signal.SIGKILL)
        for pid, number in self.episodes.items():
            os.waitpid(pid, 0)
            self.sweep(pid, number)
        if self.folder:
            remove_tree(self.folder)


def remove_tree(top: str) -> None:
    """Removes a folder of any depth and permissions, by moving its subfolders to the top."""
    os.chmod(top, 0o700)
    folders = [top]
    while folders:
        folder = folders.pop()
        for entry in list(os.scandir(folder)):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            os.chmod(entry.path, 0o700)
            folders.append(os.path.join(top, os.urandom(8).hex()))
            os.rename(entry.path, folders[-1])
        if folder != top:
            os.rmdir(folder)
    os.rmdir(top)
