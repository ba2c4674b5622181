"""Runs operations on a blocking socket."""

import socket
import threading
import time
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from gymd import _sockets
from gymd._endpoint import Endpoint
from gymd._link import Broken, Command, Dial, Exchange, Operation, T


class Driver:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._socket: ClientConnection | None = None
        self._answered_pings = False  # on this socket
        self._turn = threading.Lock()

    def run(self, operation: Operation[T]) -> T:
        with self._turn:
            try:
                command = next(operation)
                while True:
                    try:
                        outcome = self._perform(command)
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
        """Cut the socket without waiting for the peer. Its reading thread then closes it."""
        dropped, self._socket, self._answered_pings = self._socket, None, False
        if dropped:
            with suppress(OSError):
                dropped.socket.shutdown(socket.SHUT_RDWR)

    def _perform(self, command: Command) -> bytes | None:
        if isinstance(command, Exchange):
            return self._exchange(command.text)
        if isinstance(command, Dial):
            self.drop()
            self._socket = connect(command.url, **_sockets.dial_options(self._endpoint)).__enter__()
            _sockets.limit_stalled_sends(self._socket.socket, self._endpoint)
        else:
            time.sleep(command.seconds)
        return None

    def _exchange(self, text: str) -> bytes:
        ws = self._socket
        if ws is None:
            raise Broken("the connection was dropped")
        with suppress(ConnectionClosed):  # the server may have said why before it closed
            ws.send(text)
        pong = None
        while True:
            with suppress(TimeoutError):
                return ws.recv(self._endpoint.silence_timeout / 2, decode=False)
            if pong and not pong.is_set():
                raise Broken(_sockets.SILENT)
            self._answered_pings |= pong is not None
            pong = ws.ping()
