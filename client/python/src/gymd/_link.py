"""Exactly-once requests over a socket that may break.

A request may be abandoned at any point, as on KeyboardInterrupt or a cancellation, so the
state here is always written in an order from which the next request can go on.
"""

import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from gymd._driver import FAILURES, Broken, Driver, translate
from gymd._errors import ConnectionFailed, Error
from gymd._json import encode
from gymd._messages import Json, Unreadable, data_of, decode, is_busy

_CLOSE = '{"type":"close"}'
_SESSION = '{"type":"session"}'
_NORMAL_CLOSURE, _POLICY_VIOLATION = 1000, 1008  # close codes
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0
_CLOSING_WINDOW = 1.0  # a session that stays open ends by itself once idle

T = TypeVar("T")
NoteSeq = Callable[[Json | None], None]


class Backoff:
    """The pauses of one request that the server refuses as busy."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._deadline: float | None = None
        self._factor = 1

    async def wait(self, refusal: Json) -> bool:
        """Wait as long as the server asks, and later up to 8 times that. False means give up."""
        now = time.monotonic()
        if self._deadline is None:
            self._deadline = now + self._driver.endpoint.busy_window
        if now >= self._deadline:
            return False
        pause = (refusal["data"].get("retry_after_s") or 1) * self._factor
        self._factor = min(2 * self._factor, 8)
        await self._driver.sleep(min(pause * random.uniform(1, 1.5), self._deadline - now))
        return True


class Link:
    """One session, and the socket that is attached to it."""

    def __init__(
        self,
        driver: Driver,
        session_id: str | None = None,
        last_seq: int | None = None,
        *,
        near: str | None = None,
    ) -> None:
        self.driver, self.endpoint = driver, driver.endpoint
        self.session_id = session_id  # stays None on a server that can't resume
        self._last_seq = last_seq
        self._near = near  # a session whose replica must have this one too
        # A failed dial is retried only once the server is known to exist.
        self._reached = last_seq is not None or near is not None
        self._ready = False  # the socket is attached, and no reply is outstanding
        self._pending: tuple[str, NoteSeq] | None = None
        self._ended: str | None = None  # why no further socket may be opened
        self._closed = False

    def another(self, session_id: str | None = None, **known: Any) -> "Link":
        """Return a link to the same server, with a driver of its own."""
        return Link(type(self.driver)(self.endpoint), session_id, **known)

    async def open(self) -> "Link":
        try:
            await self._deliver(None, self.endpoint.resume_window)
        except BaseException:
            self.driver.drop()
            raise
        return self

    async def ask(self, kind: str) -> Json:
        """Send a request that changes nothing, and return the data of its reply."""
        async with self.driver.turn:
            await self.finish_pending()
            reply = await self._deliver(encode({"type": kind}), self.endpoint.resume_window)
        return data_of(reply, kind)

    async def change(self, kind: str, data: object) -> Json:
        """Send a request that must run only once."""
        body = encode(data)
        async with self.driver.turn:
            await self.finish_pending()
            if self._last_seq is None and not self._ready:
                await self.open()
            backoff = Backoff(self.driver)
            while True:
                seq = "" if self._last_seq is None else f'"seq":{self._last_seq + 1},'
                text = f'{{"type":"{kind}",{seq}"data":{body}}}'
                reply = await self.send_numbered(text, self._seq_noter())
                if not is_busy(reply) or not await backoff.wait(reply):
                    return reply

    async def send_numbered(self, text: str, note_seq: NoteSeq) -> Json:
        """Send a message that has a seq. Take the turn and call finish_pending first.

        note_seq may run twice. It gets None for a reply that can't be read, whose request is
        taken to have run. To ask again would only bring the same reply.
        """
        self._pending = text, note_seq
        try:
            reply = await self._deliver(text, self.endpoint.resume_window)
        except Unreadable:
            if self._ready:  # or else it was the reply to attaching
                note_seq(None)
                self._pending = None
            raise
        note_seq(reply)
        self._pending = None
        return reply

    async def finish_pending(self) -> None:
        """Finish an abandoned request and discard its reply, to learn the last seq."""
        if self._closed:
            raise Error("the environment is closed")
        if self._pending:
            await self.send_numbered(*self._pending)

    async def close(self, last_message: str | None = None) -> None:
        """End the session if the server can be reached, after sending last_message."""
        try:
            async with self.driver.turn:
                if self._closed:
                    return
                self._closed = True
                with suppress(Error):
                    for text in filter(None, [last_message, _CLOSE]):
                        await self._deliver(text, min(self.endpoint.resume_window, _CLOSING_WINDOW))
        finally:
            self.driver.drop()

    def _seq_noter(self) -> NoteSeq:
        sent = None if self._last_seq is None else self._last_seq + 1

        def note_seq(reply: Json | None) -> None:
            self._last_seq = sent if reply is None else reply.get("seq", self._last_seq)

        return note_seq

    async def _deliver(self, text: str | None, window: float) -> Json:
        """Send text until it is answered. With None, only attach."""
        deadline, pause = None, _FIRST_PAUSE
        while True:
            try:
                if not self._ready:
                    await self._attach()
                if text is None:
                    return {}
                self._ready = False
                payload = await self._on_socket(self.driver.exchange(text))
                self._ready = True
                reply = decode(payload)
                self._retry_if_full(reply)
                return reply
            except Broken as broken:
                if broken.close_code == _NORMAL_CLOSURE and text == _CLOSE:
                    return {}
                cause, new_outage = str(broken), broken.answered_pings
                if broken.close_code == _POLICY_VIOLATION:
                    cause = self._ended = "the session has ended, or another client has taken it"
            now = time.monotonic()
            if deadline is None or new_outage:
                deadline, pause = now + window, _FIRST_PAUSE
            if now >= deadline or not self._reached or self._ended:
                raise ConnectionFailed(f"{self.endpoint}: {cause}")
            await self.driver.sleep(min(pause * random.uniform(0.5, 1), deadline - now))
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _on_socket(self, work: Awaitable[T]) -> T:
        """Await the driver. If that fails, drop the socket and raise Broken or ConnectionFailed."""
        try:
            return await work
        except FAILURES as error:
            failure = translate(error, self.endpoint)
        if isinstance(failure, Broken):
            failure.answered_pings = self.driver.answered_pings
        self.driver.drop()
        raise failure

    def _retry_if_full(self, reply: Json) -> None:
        """Raise Broken if the server had no room for the session, so that the request is retried.

        A new session is retried only if the server is shutting down.
        """
        refused = reply["type"] == "error" and reply["data"].get("code") == "CAPACITY_REACHED"
        if not refused or "seq" in reply or is_busy(reply):
            return
        if self._last_seq is not None or reply["data"].get("reason") == "draining":
            self._ready = False
            raise Broken(reply["data"].get("message", "the server has no room"))

    async def _attach(self) -> None:
        if self._ended:
            raise ConnectionFailed(f"{self.endpoint}: {self._ended}")
        self.driver.drop()
        url = self.endpoint.socket_url(self.session_id, self._near)
        await self._on_socket(self.driver.dial(url))
        self._reached = True
        if not self._closed:  # the reply would wait for a step that is still running
            self._read_session(decode(await self._on_socket(self.driver.exchange(_SESSION))))
        self._ready = True

    def _read_session(self, reply: Json) -> None:
        """Take in the reply to session, unless it shows that the session is not as we left it."""
        self._retry_if_full(reply)
        unknown = reply["type"] == "error" and reply["data"].get("code") == "UNKNOWN_TYPE"
        if unknown and self.session_id is None:
            self._ended = "a request broke off, and this server can't resume a session"
            return
        info = {} if unknown else data_of(reply, "session")
        in_doubt = 1 if self._pending else 0
        if self.session_id not in (None, info.get("session_id")):
            self._ended = "the server gave a new session in place of ours"
        elif self._last_seq is None:
            self.session_id, self._last_seq = info["session_id"], info["last_seq"]
        elif not 0 <= info["last_seq"] - self._last_seq <= in_doubt:
            self._ended = "the session is not where we left it: another client may have used it"
        if self._ended:
            raise ConnectionFailed(f"{self.endpoint}: {self._ended}")
