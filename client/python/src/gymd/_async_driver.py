"""The driver of the asyncio API."""

import asyncio
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from gymd._driver import SILENT, Broken, Driver, dial_options, limit_stalled_sends
from gymd._endpoint import Endpoint


class AsyncDriver(Driver):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.turn, self.answered_pings = endpoint, asyncio.Lock(), False
        self._socket: ClientConnection | None = None

    async def dial(self, url: str) -> None:
        self._socket = await connect(url, **dial_options(self.endpoint))
        limit_stalled_sends(self._socket.transport.get_extra_info("socket"), self.endpoint)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def drop(self) -> None:
        dropped, self._socket, self.answered_pings = self._socket, None, False
        if dropped:
            dropped.transport.abort()

    async def exchange(self, text: str) -> bytes:
        ws = self._socket
        if ws is None:
            raise Broken("the connection was dropped")
        with suppress(ConnectionClosed):  # the server may have said why before it closed
            await ws.send(text)
        # Not wait_for: before Python 3.12 it can swallow a cancellation.
        reply = asyncio.ensure_future(ws.recv(decode=False))
        pong = None
        try:
            while True:
                await asyncio.wait([reply], timeout=self.endpoint.silence_timeout / 2)
                if reply.done():
                    return reply.result()
                if pong and not pong.done():
                    raise Broken(SILENT)
                self.answered_pings |= pong is not None
                pong = asyncio.ensure_future(await ws.ping())
        finally:
            if not reply.cancel():
                reply.exception()  # or asyncio logs it as never retrieved
