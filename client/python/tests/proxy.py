"""A TCP proxy that breaks connections on demand."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Literal
from urllib.parse import urlsplit

# What becomes of some bytes. Silence swallows them and all that follow, and closes nothing.
Fate = Literal["pass", "cut", "silence"]


class Proxy:
    def __init__(self, target: str) -> None:
        self.target = target
        self.connections = 0
        self.on_request: Callable[[], Fate] = lambda: "pass"
        self.on_reply: Callable[[], Fate] = lambda: "pass"
        self.rewrite: Callable[[bytes], bytes] = lambda request: request
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def once(self, hook: Literal["on_request", "on_reply"], decide: Callable[[], Fate]) -> None:
        def decide_once() -> Fate:
            setattr(self, hook, lambda: "pass")
            return decide()

        setattr(self, hook, decide_once)

    def close(self) -> None:
        _cut(*self._sockets)
        for sock in self._sockets:
            sock.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                try:
                    server = socket.create_connection(("127.0.0.1", urlsplit(self.target).port))
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, server]
                silenced = threading.Event()
                for way in (client, server, True), (server, client, False):
                    threading.Thread(target=self._pump, args=(*way, silenced), daemon=True).start()

    def _pump(
        self, source: socket.socket, sink: socket.socket, upward: bool, silenced: threading.Event
    ) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if silenced.is_set():
                    continue
                fate = self.on_request() if upward else self.on_reply()
                if fate == "cut":
                    break
                if fate == "silence":
                    silenced.set()
                else:
                    sink.sendall(self.rewrite(data) if upward else data)
        if not silenced.is_set():
            _cut(source, sink)


def _cut(*sockets: socket.socket) -> None:
    for sock in sockets:
        with suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)
