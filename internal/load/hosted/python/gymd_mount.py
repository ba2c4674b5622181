"""A Python MCP server that is mounted. Each forked process serves it over a pair of pipes.

A process first gets a byte with three descriptors (requests, replies, printed text), and then
JSON with its folder and its variables, up to the end of its socket.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import inspect
import io
import json
import logging
import os
import random
import socket
import sys
import threading
import traceback
from typing import IO, Any, NoReturn

import anyio
from mcp.server import Server, stdio

from gymd_adapter import Json

HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "gymd", "version": "0"},
}
REHEARSAL: list[Json] = [
    {"id": 1, "method": "initialize", "params": HANDSHAKE},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "ping"},
    {"id": 3, "method": "tools/list"},
    {"id": 4, "method": "tools/call", "params": {"name": "echo", "arguments": {"text": ""}}},
]
SERVER_CLASSES = {
    "fastmcp": "FastMCP",
    "mcp.server.fastmcp": "FastMCP",
    "mcp.server.mcpserver": "MCPServer",
}


class Mounted:
    def __init__(self, target: str, import_late: bool) -> None:
        self.target, self.server, self.unforkable = target, None, ""
        if import_late:
            with contextlib.suppress(ImportError):
                importlib.import_module("fastmcp.server")
        else:
            stream, descriptors = random.getstate(), len(os.listdir("/dev/fd"))
            self.server = find(target)
            self.unforkable = what_copies_would_share(stream, descriptors)
        if not self.unforkable:
            rehearse()

    def describe(self) -> Json:
        return {"unforkable": self.unforkable}

    def encode(self, reply: Json) -> bytes:
        return json.dumps(reply).encode()

    def serve_mcp(self, channel: socket.socket) -> NoReturn:
        try:
            requests, replies = attach(channel)
            if generators := sys.modules.get("numpy.random"):
                generators.seed()  # Python reseeds only its own stream at a fork
            run(self.server or find(self.target), requests, replies)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


def load(target: str, arguments: Json) -> Mounted:
    return Mounted(target.removeprefix("mcp:"), **arguments)


def attach(channel: socket.socket) -> tuple[IO[str], IO[str]]:
    os.setpgid(0, 0)  # so that gymd can kill it with all that it starts
    channel.sendall(b'{"pid":%d}\n' % os.getpid())
    _, (requests, replies, printed), _, _ = socket.recv_fds(channel, 1, 3)
    with channel, channel.makefile("rb") as rest:
        settings = json.load(rest)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    os.close(printed)
    os.set_inheritable(requests, False)
    os.set_inheritable(replies, False)
    os.chdir(settings["dir"] or ".")
    os.environ.update(settings["env"] or {})
    return open(requests, encoding="utf-8"), open(replies, "w", encoding="utf-8")


def find(target: str) -> object:
    """Imports FILE:NAME or MODULE:NAME."""
    source, _, name = target.rpartition(":")
    sys.argv = [source]
    redirect_stdio(io.StringIO(), io.StringIO())  # a file that runs its server finds no input
    path = os.path.abspath(source)
    stem = os.path.basename(path).removesuffix(".py")
    if (spec := importlib.util.spec_from_file_location(stem, path)) and spec.loader:
        sys.path.insert(0, os.path.dirname(path))
        module = sys.modules[stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(source)
    server = getattr(module, name)
    if isinstance(server, type) or not (
        isinstance(server, Server) or hasattr(server, "run_stdio_async")
    ):
        kind = type(server).__name__
        raise TypeError(f"{name} is a {kind}, not an instance of FastMCP, MCPServer or Server")
    return server


def redirect_stdio(requests: IO[str], replies: IO[str]) -> None:
    """Gives the SDK's stdio transport other files, which leaves sys.stdout to print.

    The frameworks all call it with no arguments, so its defaults are the way in.
    """
    files = anyio.wrap_file(requests), anyio.wrap_file(replies)
    inspect.unwrap(stdio.stdio_server).__defaults__ = files


def run(server: Any, requests: IO[str], replies: IO[str]) -> None:
    async def serve() -> None:
        if isinstance(server, Server):
            async with stdio.stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
        elif "show_banner" in inspect.signature(server.run_stdio_async).parameters:
            await server.run_stdio_async(show_banner=False)  # the banner looks online for updates
        else:
            await server.run_stdio_async()

    redirect_stdio(requests, replies)
    anyio.run(serve)


def rehearse() -> None:
    """Runs an empty server of each framework in use, so that no episode pays for first uses."""

    def echo(text: str) -> str:
        return text

    script = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in REHEARSAL)
    handlers, level = logging.root.handlers[:], logging.root.level
    for module, name in SERVER_CLASSES.items():
        if module in sys.modules:
            with contextlib.suppress(Exception):  # it only saves time
                server = getattr(sys.modules[module], name)("rehearsal")
                server.tool()(echo)
                run(server, io.StringIO(script), io.StringIO())
    logging.root.handlers = handlers  # the SDK's servers set up logging as they are made
    logging.root.setLevel(level)
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(1)


def what_copies_would_share(stream: object, descriptors: int) -> str:
    """Says what an import has done that each episode must do for itself, if anything.

    The arguments are the state of random and the number of open descriptors before the import.
    """
    gc.collect()
    if threading.active_count() > 1:
        return "starts a thread"
    if len(os.listdir("/dev/fd")) > descriptors:
        return "leaves a file or a socket open"
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return "starts a process"
    if random.getstate() != stream or numpy_stream_is_used():
        return "seeds or draws random numbers"
    if "torch" in sys.modules:
        return "loads torch, which has random numbers and threads of its own"
    if count_generators() > 1 + ("numpy.random" in sys.modules):  # those of the global streams
        return "makes a random number generator"
    return ""


def numpy_stream_is_used() -> bool:
    if (generators := sys.modules.get("numpy.random")) is None:
        return False
    _, key, position, *_ = generators.get_state()
    fresh = generators.MT19937().state["state"]  # these two are the same for all entropy
    return bool((key[0], position) != (fresh["key"][0], fresh["pos"]))


def count_generators() -> int:
    numpy = sys.modules.get("numpy.random")
    kinds = (random.Random, numpy.BitGenerator) if numpy else (random.Random,)
    types = map(type, gc.get_objects())
    return sum(issubclass(t, kinds) and not issubclass(t, random.SystemRandom) for t in types)
