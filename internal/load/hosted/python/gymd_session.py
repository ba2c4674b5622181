"""A session's process. It reads lines of a word and JSON, and answers each with a line of JSON."""

from __future__ import annotations

import json
import os
import random
import socket
import sys
import traceback
from typing import NoReturn

import gymd_fork
from gymd_adapter import Adapter, Instance, Json, Refused, Renderer

TRACEBACK_LINES = 20


def serve(adapter: Adapter, channel: socket.socket) -> NoReturn:
    try:
        Session(adapter, channel).loop()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


class Session:
    env: Instance

    def __init__(self, adapter: Adapter, channel: socket.socket) -> None:
        self.adapter = adapter
        self.attach(channel)

    def attach(self, channel: socket.socket) -> None:
        os.setpgid(0, 0)  # so that gymd can kill it with all that it starts
        channel.set_inheritable(False)
        self.channel, self.lines = channel, channel.makefile("rb")
        channel.sendall(b'{"pid":%d}\n' % os.getpid())

    def loop(self) -> None:
        while line := self.lines.readline():
            op, _, data = line.partition(b" ")
            try:
                reply = self.adapter.encode(self.answer(op, data))
            except Refused as refusal:
                reply = json.dumps({"refused": refusal.problems}).encode()
            except BaseException:
                reply = json.dumps({"fault": last_lines()}).encode()
            self.channel.sendall(reply + b"\n")
            if op == b"fork" and reply == b"{}" and (own := gymd_fork.fork(self.channel)):
                self.lines.close()
                self.channel.close()
                self.attach(own)

    def answer(self, op: bytes, data: bytes) -> Json:
        if op == b"step":
            return self.env.step(json.loads(data))
        if op == b"call":
            return self.env.call(**json.loads(data))
        if op == b"tasks":  # only an OpenEnv environment is asked
            return self.env.tasks(**json.loads(data))  # type: ignore[attr-defined,no-any-return]
        if op == b"render" and isinstance(self.env, Renderer):
            return self.env.render()
        if op == b"state":
            return {"observation": self.env.state()}
        if op == b"reset":
            request = json.loads(data)
            seed_global_streams(request["seed"])
            return self.env.reset(
                request["seed"], request["episode_id"], request.get("options", {})
            )
        if op == b"open":
            seed_global_streams(0)  # what a constructor draws must be the same in every session
            self.env = self.adapter.open()
        elif op == b"seed":
            seed_global_streams(int(data))
            self.env.seed(int(data))
        elif op == b"fork":
            gymd_fork.check(self.channel)
        elif op == b"close":
            self.env.close()
        return {}


def seed_global_streams(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed if seed < 2**32 else divmod(seed, 2**32))


def last_lines() -> str:
    """Returns the end of the traceback of the exception that is being handled."""
    return "\n".join(traceback.format_exc().splitlines()[-TRACEBACK_LINES:])
