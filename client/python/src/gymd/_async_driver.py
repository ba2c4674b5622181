"""Runs operations on an asyncio socket."""

import asyncio
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from gymd import _sockets
from gymd._endpoint import Endpoint
from gymd._link import Broken, Command, Dial, Exchange, Operation, T


class AsyncDriver:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._socket: ClientConnection | None = None
        self._answered_pings = False  # on this socket
        self._turn = asyncio.Lock()

    async def run(self, operation: Operation[T]) -> T:
        async with self._turn:
            try:
                command = next(operation)
                while True:
                    try:
                        outcome = await self._perform(command)
                    except _sockets.FAILURES as error:
                        failure = _sockets.translate(error, self._endpoint)
                    else:
                        command = operation.send(outcome)
                        continue
                    if isinstance(failure, Broken):
                        failure.answered_pings = self._answered_pings
                    self.drop()
                    command = operation.throw(failure)
            except StopIteration as stop:
                result: T = stop.value
                return result

    def drop(self) -> None:
        """Cut the socket without waiting for the peer."""
        dropped, self._socket, self._answered_pings = self._socket, None, False
        if dropped:
            dropped.transport.abort()

    async def _perform(self, command: Command) -> bytes | None:
        if isinstance(command, Exchange):
            return await self._exchange(command.text)
        if isinstance(command, Dial):
            self.drop()
            self._socket = await connect(command.url, **_sockets.dial_options(self._endpoint))
            sock = self._socket.transport.get_extra_info("socket")
            _sockets.limit_stalled_sends(sock, self._endpoint)
        else:
            await asyncio.sleep(command.seconds)
        return None

    async def _exchange(self, text: str) -> bytes:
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
                await asyncio.wait([reply], timeout=self._endpoint.silence_timeout / 2)
                if reply.done():
                    return reply.result()
                if pong and not pong.done():
                    raise Broken(_sockets.SILENT)
                self._answered_pings |= pong is not None
                pong = asyncio.ensure_future(await ws.ping())
        finally:
            if not reply.cancel():
                reply.exception()  # or asyncio logs it as never retrieved
