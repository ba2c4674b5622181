"""Copies a session's process in mid-episode."""

from __future__ import annotations

import json
import os
import random
import socket
import struct
import sys

import gymd_family
from gymd_adapter import Refused
from gymd_sharing import Survey

BIRTH = struct.Struct("<8sq")  # tells the warm parent of a copy: gymd's number, and its process id
HAZARDS_SHOWN = 5


def check(gymds_own: set[int]) -> Survey:
    """Refuses if a copy would not be independent."""
    if sys.platform != "linux":
        raise Refused.because("only Linux shows what a copy of a process would share")
    survey = Survey(gymds_own)
    if survey.hazards:
        hazards = "; ".join(survey.hazards[:HAZARDS_SHOWN])
        raise Refused.because(f"a copy of its process would share or lack {hazards}")
    return survey


def fork(survey: Survey, number: bytes, channel: socket.socket, births: int) -> bool:
    """Returns True in the copy. A failure is reported on the copy's channel.

    It forks twice, so that the warm parent adopts the copy, which may then outlive this session.
    """
    state, session = random.getstate(), os.getpid()
    gymd_family.adopt_orphans(False)
    try:
        if middle := os.fork():
            os.waitpid(middle, 0)
        elif copy := os.fork():
            os.write(births, BIRTH.pack(number, copy))
        else:
            gymd_family.adopt_orphans(True)
            random.setstate(state)  # Python has reseeded it
            survey.separate()
            return True
    except ChildProcessError:
        pass  # the environment ignores SIGCHLD, so the wait ended with nothing to report
    except OSError as error:
        channel.sendall(json.dumps({"failure": str(error)}).encode() + b"\n")
    if os.getpid() != session:
        os._exit(0)
    gymd_family.adopt_orphans(True)
    return False
