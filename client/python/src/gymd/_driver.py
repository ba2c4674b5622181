"""What the asyncio driver and the blocking one have in common."""

import asyncio
import socket
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, Protocol

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from gymd._endpoint import Endpoint
from gymd._errors import ConnectionFailed


class Broken(Exception):
    """The socket failed, and another might not. close_code is the server's, if it sent one."""

    def __init__(self, cause: str, *, close_code: int | None = None) -> None:
        super().__init__(cause)
        self.close_code = close_code
        self.answered_pings = False


FAILURES = (Broken, OSError, EOFError, WebSocketException, asyncio.TimeoutError)
SILENT = "the server has stopped answering pings"


class Driver(Protocol):
    """One socket at a time, and every wait that a request has to make."""

    endpoint: Endpoint
    turn: AbstractAsyncContextManager[Any]  # held for a whole request
    answered_pings: bool  # on this socket

    def __init__(self, endpoint: Endpoint) -> None: ...
    async def dial(self, url: str) -> None: ...
    async def sleep(self, seconds: float) -> None: ...
    async def exchange(self, text: str) -> bytes:
        """Send a message, and return the next one that arrives."""

    def drop(self) -> None:
        """Cut the socket, if there is one, without waiting for the peer."""


def dial_options(endpoint: Endpoint) -> dict[str, Any]:
    options = {
        "additional_headers": endpoint.headers,
        "open_timeout": endpoint.silence_timeout,
        "close_timeout": 1,
        "compression": None,
        "max_size": None,
        # The drivers ping only while they wait, so a trainer that is busy elsewhere loses nothing.
        "ping_interval": None,
    }
    return options | {"ssl": endpoint.ssl} if endpoint.ssl else options


def limit_stalled_sends(sock: socket.socket | None, endpoint: Endpoint) -> None:
    """No ping gets past a send that is stuck, so ask the kernel to give up, where it can."""
    if sock and (option := getattr(socket, "TCP_USER_TIMEOUT", None)):
        milliseconds = int(min(endpoint.silence_timeout * 1000, 2**31 - 1))
        with suppress(OSError):  # it may be closed already, which the next exchange reports
            sock.setsockopt(socket.IPPROTO_TCP, option, milliseconds)


def translate(failure: Exception, endpoint: Endpoint) -> Broken | ConnectionFailed:
    """Say whether to retry. The library's own text is left out, since it may quote a secret."""
    if isinstance(failure, Broken):
        return failure
    if isinstance(failure, InvalidStatus):
        status = failure.response.status_code
        if b'"reason":"unreachable"' in (failure.response.body or b""):
            return Broken(f"HTTP {status}: the replica that has the session is down")
        if status >= 500 or status in (408, 429):
            return Broken(f"HTTP {status}")
        hint = ": the token is missing or wrong" if status == 401 else ""
        return ConnectionFailed(f"{endpoint}: refused with HTTP {status}{hint}")
    if isinstance(failure, ConnectionClosed):
        code = failure.rcvd.code if failure.rcvd else 1006
        return Broken(f"the connection closed with code {code}", close_code=code)
    return Broken(getattr(failure, "strerror", None) or type(failure).__name__)
