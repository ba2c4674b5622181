"""A session's process. It reads lines of a word and JSON, and answers each with a line of JSON."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import socket
import sys
import traceback
from typing import NoReturn, cast

import gymd_failure
import gymd_fork
import gymd_random
import gymd_sharing
from gymd_adapter import Adapter, Instance, Json, Refused, Renderer

NO_EPISODES_SEED = 2**63 + 1


class Session:
    env: Instance
    drawn: set[object]  # by the first constructor; see reset

    def __init__(self, adapter: Adapter, settings: Json, births: int) -> None:
        self.adapter, self.births = adapter, births
        self.illegal_move = set(settings["illegal_move"] or ())
        self.memory: int = settings["memory"]
        self.survey: gymd_sharing.Survey | None = None  # set once a fork has been agreed to

    def serve(self, channel: socket.socket, imported: gymd_sharing.Survey) -> NoReturn:
        try:
            imported.separate()
            limit_memory(self.memory)
            sys.addaudithook(gymd_sharing.note_writes)
            self.attach(channel)
            self.loop()
        except ConnectionError:
            pass  # gymd has given up on it
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        finally:
            os._exit(0)

    def attach(self, channel: socket.socket) -> None:
        os.setpgid(0, 0)  # so that gymd can kill it with all that it starts
        channel.set_inheritable(False)
        channel.settimeout(None)  # whatever default the environment has set
        self.channel, self.lines, self.pid = channel, channel.makefile("rb"), os.getpid()
        channel.sendall(b'{"pid":%d}\n' % self.pid)

    def loop(self) -> None:
        while line := self.read():
            op, _, data = line.partition(b" ")
            try:
                reply = self.encode(self.answer(op, data))
            except Refused as refusal:
                reply = json.dumps({"refused": refusal.problems}, default=str).encode()
            except BaseException as error:
                fault = gymd_failure.last_lines()
                if isinstance(error, MemoryError):
                    fault += f"\nA session may take {self.memory >> 20} MiB: see --session-memory."
                reply = json.dumps({"fault": fault}).encode()
            if os.getpid() != self.pid:
                return  # the environment has forked, and its child has come back here
            self.channel.sendall(reply + b"\n")

    def read(self) -> bytes:
        """Returns the next request. If a fork has been agreed to, it makes the copy first."""
        survey, self.survey = self.survey, None
        if survey:
            start, fds, _, _ = socket.recv_fds(self.channel, 8, 1)
            if not fds:  # gymd could not make the copy's socket, and has gone on
                return start if start.endswith(b"\n") else start + self.lines.readline()
            own = socket.socket(fileno=fds[0])
            if gymd_fork.fork(survey, start, own, self.births):
                self.lines.close()
                self.channel.close()
                self.attach(own)
            else:
                own.close()
        return self.lines.readline()

    def answer(self, op: bytes, data: bytes) -> Json:
        if op == b"step":
            return self.step(decode(data))
        if op == b"call":
            return self.env.call(**decode(data))
        if op == b"tasks":  # only an OpenEnv environment is asked
            return self.env.tasks(**decode(data))  # type: ignore[attr-defined,no-any-return]
        if op == b"render" and isinstance(self.env, Renderer):
            return self.env.render()
        if op == b"state":
            return {"observation": self.env.state()}
        if op == b"reset":
            return self.reset(**decode(data))
        if op == b"open":
            self.env, self.drawn = self.construct(NO_EPISODES_SEED)
        elif op == b"seed":
            gymd_random.reseed_all(int(data))
            self.env.seed(int(data))
        elif op == b"fork":
            self.survey = gymd_fork.check({self.channel.fileno(), self.births})
        elif op == b"close":
            self.env.close()
        return {}

    def construct(self, seed: int) -> tuple[Instance, set[object]]:
        """Returns a new environment, and the states of the global streams that it has moved."""
        gymd_random.seed_global_streams(seed)
        before = gymd_random.global_states()
        env = self.adapter.open()
        return env, gymd_random.global_states() - before

    def reset(self, mode: str, seed: int, episode_id: str, options: Json | None = None) -> Json:
        """Makes the environment anew if its constructor draws, as to shuffle its questions.

        Otherwise every session would get the same draws, whatever its seed.
        """
        env = self.env
        if self.drawn:
            gymd_random.seed_imported(seed)
            env, drawn = self.construct(seed)
            if drawn == self.drawn:  # it has a seed of its own
                self.drawn = set()
        if not self.drawn:
            gymd_random.seed_imported(seed)
            gymd_random.seed_global_streams(seed)
        unused = env  # a refused reset leaves the old episode
        try:
            env.mode = mode
            reply = env.reset(seed, episode_id, options or {})
            unused, self.env = self.env, env
            return reply
        finally:
            if unused is not self.env:
                unused.close()

    def step(self, action: Json) -> Json:
        if not self.illegal_move:
            return self.env.step(action)
        restore_streams = gymd_random.save_global_streams()
        try:
            return self.env.step(action)
        except Exception as error:
            # pydantic's errors are ValueErrors, but here they mean a broken observation.
            kinds = type(error).__mro__[: 1 if "pydantic" in type(error).__module__ else None]
            if isinstance(error, Refused) or self.illegal_move.isdisjoint(
                kind.__name__ for kind in kinds
            ):
                raise
            restore_streams()  # a refused action is not recorded, so it must leave no trace
            raise Refused.because(str(error) or "the move is illegal") from None

    def encode(self, reply: Json) -> bytes:
        try:
            return self.adapter.encode(reply)
        except ValueError:
            if not hasattr(sys, "set_int_max_str_digits"):
                raise
        digits = sys.get_int_max_str_digits()  # a policy can often make a number longer than this
        sys.set_int_max_str_digits(0)
        try:
            return self.adapter.encode(reply)
        finally:
            sys.set_int_max_str_digits(digits)


def decode(data: bytes) -> Json:
    try:
        return cast(Json, json.loads(data))
    except (ValueError, RecursionError) as error:  # too many digits, or too deep
        raise Refused.because(f"Python can't read it: {str(error).partition(';')[0]}") from None


def limit_memory(allowance: int) -> None:
    """Past the allowance, allocations fail. Without Linux's /proc there is no limit."""
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm", "rb") as file:
        imported = int(file.read().split()[5]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]  # if this is lower, it stands
        resource.setrlimit(resource.RLIMIT_DATA, (imported + allowance, hard))
