"""The driver of the blocking API. Its coroutines block, and so never suspend."""

import socket
import time
from contextlib import nullcontext, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from gymd._driver import SILENT, Broken, Driver, dial_options, limit_stalled_sends
from gymd._endpoint import Endpoint


class BlockingDriver(Driver):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.answered_pings = endpoint, False
        self.turn = nullcontext()  # threads take turns before they start a coroutine
        self._socket: ClientConnection | None = None

    async def dial(self, url: str) -> None:
        self._socket = connect(url, **dial_options(self.endpoint)).__enter__()
        limit_stalled_sends(self._socket.socket, self.endpoint)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251 (no event loop runs this)

    def drop(self) -> None:
        dropped, self._socket, self.answered_pings = self._socket, None, False
        if dropped:
            with suppress(OSError):
                dropped.socket.shutdown(socket.SHUT_RDWR)  # its reading thread then closes it

    async def exchange(self, text: str) -> bytes:
        ws = self._socket
        if ws is None:
            raise Broken("the connection was dropped")
        with suppress(ConnectionClosed):  # the server may have said why before it closed
            ws.send(text)
        pong = None
        while True:
            with suppress(TimeoutError):
                return ws.recv(self.endpoint.silence_timeout / 2, decode=False)
            if pong and not pong.is_set():
                raise Broken(SILENT)
            self.answered_pings |= pong is not None
            pong = ws.ping()
