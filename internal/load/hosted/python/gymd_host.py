"""The warm parent. It imports an environment, and forks a process for each session.

It speaks the protocol of process.Parent on descriptor 3. Its first line describes the environment.
gymd_session.py has what a session's process then speaks on its own socket.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import sys
import traceback
from typing import Any

import gymd_failure
import gymd_family
import gymd_fork
import gymd_random
import gymd_session
import gymd_sharing
from gymd_adapter import Adapter, Json

NUMBER, STATUS = struct.Struct("<Q"), struct.Struct("<Qq")


def serve(settings: Json) -> None:
    control = socket.socket(fileno=3)
    control.set_inheritable(False)
    for stream in (sys.stdout, sys.stderr):  # so that no text makes a print fail
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    gymd_family.guard(control)
    faulthandler.enable()  # a crash then logs its traceback
    try:
        adapter = load(settings)
        about = describe(adapter)
        imported = freeze(control)
    except BaseException:
        about = {"failure": gymd_failure.last_lines()}
    with contextlib.suppress(ConnectionError):  # gymd has died
        control.sendall(json.dumps(about).encode() + b"\n")
        if "failure" not in about:
            Parent(control, adapter, settings, imported).loop()
    os._exit(0)  # the environment's own threads and exit handlers must not hold it up


def freeze(control: socket.socket) -> gymd_sharing.Survey:
    """Notes what the import has made, and then hides it from the garbage collector."""
    gc.collect()
    imported = gymd_sharing.Survey({control.fileno()})
    for hazard in imported.hazards:
        print(f"gymd: all sessions will share or lack {hazard}, which comes from the import")
    gymd_sharing.imported_loops = imported.loops
    gymd_random.note_imported()
    gc.freeze()  # a collection in a child would copy every page that it looked at
    return imported


def load(settings: Json) -> Adapter:
    family = "gymnasium" if settings["target"].startswith("gymnasium:") else "load"
    family = "mount" if settings["target"].startswith("mcp:") else family
    module: Any = importlib.import_module("gymd_" + family)
    adapter: Adapter = module.load(settings["target"], settings["arguments"] or {})
    return adapter


def describe(adapter: Adapter) -> Json:
    """Describes the environment in a child, since an instance may leave threads and files.

    It then imports the modules that the child needed, so that no session has to.
    """
    near, far = socket.socketpair()
    known = set(sys.modules)
    pid = os.fork()
    if pid == 0:
        try:
            about = adapter.describe()
            about["imported"] = [name for name in sys.modules if name not in known]
        except BaseException:
            about = {"failure": gymd_failure.last_lines()}
        try:
            far.sendall(adapter.encode(about) + b"\n")
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    far.close()
    with near, near.makefile("rb") as lines:
        line = lines.readline()
    os.waitpid(pid, 0)
    described: Json = json.loads(line) if line else {"failure": "it crashed as it was made"}
    for name in described.pop("imported", []):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    return described


class Parent:
    def __init__(
        self,
        control: socket.socket,
        adapter: Adapter,
        settings: Json,
        imported: gymd_sharing.Survey,
    ) -> None:
        self.control, self.adapter, self.imported = control, adapter, imported
        self.services = gymd_family.children()  # what the import has started
        self.born, births = os.pipe()  # tells of the sessions' copies
        self.session = gymd_session.Session(adapter, settings, births)
        self.sessions: dict[int, int] = {}  # numbers by process id
        self.woken, self.wake = os.pipe()

    def loop(self) -> None:
        gymd_family.adopt_orphans(True)
        os.set_blocking(self.born, False)
        os.set_blocking(self.wake, False)
        signal.set_wakeup_fd(self.wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while True:
            ready, _, _ = select.select([self.control.fileno(), self.woken, self.born], [], [])
            if self.born in ready:
                self.note_copies()
            if self.woken in ready:
                os.read(self.woken, 4096)
                self.reap()
            if self.control.fileno() in ready:
                message, fds, _, _ = socket.recv_fds(self.control, NUMBER.size, 1)
                if not message:
                    return
                with socket.socket(fileno=fds[0]) as channel:
                    self.start(NUMBER.unpack(message)[0], channel)

    def start(self, number: int, channel: socket.socket) -> None:
        try:
            pid = os.fork()
        except OSError as error:
            channel.sendall(json.dumps({"failure": str(error)}).encode() + b"\n")
            return
        if pid == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self.control.close()
            os.close(self.woken)
            os.close(self.wake)
            os.close(self.born)
            gymd_family.adopt_orphans(True)
            if serve_mcp := getattr(self.adapter, "serve_mcp", None):  # it never returns
                serve_mcp(channel)
            self.session.serve(channel, self.imported)
        self.sessions[pid] = number

    def note_copies(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while birth := os.read(self.born, gymd_fork.BIRTH.size):
                number, pid = gymd_fork.BIRTH.unpack(birth)
                self.sessions[pid] = NUMBER.unpack(number)[0]

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                self.note_copies()
                with contextlib.suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)
                if pid in self.sessions:
                    self.control.sendall(STATUS.pack(self.sessions.pop(pid), status))
        children = gymd_family.children()
        self.note_copies()  # a copy is announced before it is adopted
        for orphan in children - self.sessions.keys() - self.services:
            gymd_family.kill(orphan)  # its session has ended
