"""Copies a session's process in mid-episode."""

from __future__ import annotations

import os
import random
import socket
import threading

import gymd_loop
from gymd_adapter import Refused


def check(channel: socket.socket) -> None:
    """Refuses if a copy would not be independent."""
    gymd_loop.rest()
    if threading.active_count() > 1:
        raise Refused.because("the environment has threads running, which a copy would lack")


def fork(channel: socket.socket) -> socket.socket | None:
    """Takes the copy's socket from the channel, and forks. Only the copy gets that socket."""
    _, fds, _, _ = socket.recv_fds(channel, 8, 1)
    own, state = socket.socket(fileno=fds[0]), random.getstate()
    pid = os.fork()
    if pid != 0:
        own.close()
        os.waitpid(pid, 0)
        return None
    if os.fork() != 0:  # twice, so that the copy is not this session's child
        os._exit(0)
    random.setstate(state)  # Python has reseeded it
    return own
