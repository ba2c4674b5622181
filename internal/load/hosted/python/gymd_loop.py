"""A session's event loop, which runs during requests and can be forked between them."""

from __future__ import annotations

import asyncio
import inspect
import os
import selectors
import threading
from collections.abc import Awaitable
from typing import Any

from gymd_sharing import THREAD_PATIENCE


class Loop:
    """Awaits everything in one task, as OpenEnv's server does for a session.

    So a context variable or a connection that one request sets up is there for the next.
    """

    def __init__(self) -> None:
        # Unlike epoll, poll has no descriptor that a copy would share.
        self.loop: Any = asyncio.SelectorEventLoop(selectors.PollSelector())
        self.next: asyncio.Future[Awaitable[Any]] = self.loop.create_future()
        self.outcome: tuple[Any, BaseException | None] | None = None
        self.task = self.loop.create_task(self.serve())
        # AnyIO keeps its threads for as long as the task with this callback lives.
        self.task.add_done_callback(asyncio.base_events._run_until_complete_cb)  # type: ignore[attr-defined]
        self.resting = False

    async def serve(self) -> None:
        while True:
            work = await self.next
            try:
                self.outcome = await work, None
            except BaseException as error:
                self.outcome = None, error
            self.next = self.loop.create_future()
            self.loop.stop()

    def run(self, work: Awaitable[Any]) -> Any:
        if self.resting:
            self.loop._make_self_pipe()
            self.resting = False
        self.next.set_result(work)
        while self.outcome is None:
            if self.task.done():
                raise RuntimeError("the environment has cancelled the task that runs it")
            self.loop.run_forever()
        (value, error), self.outcome = self.outcome, None
        if error is not None:
            raise error
        return value

    def rest(self) -> None:
        if self.resting:
            return
        workers: list[Any] = [t for t in threading.enumerate() if t.name == "AnyIO worker thread"]
        for worker in workers:
            if worker in worker.idle_workers:
                worker.stop()
        if (pool := self.loop._default_executor) is not None:
            self.loop._default_executor = None
            pool.shutdown(wait=False)
            workers += pool._threads
        for worker in workers:
            worker.join(THREAD_PATIENCE)
        if not any(worker.is_alive() for worker in workers):  # a busy one will wake the loop
            self.loop._close_self_pipe()
            self.resting = True


current: Loop | None = None


def run(value: Any) -> Any:
    """Returns a value, and first awaits it if it is awaitable."""
    global current
    if not inspect.isawaitable(value):
        return value
    current = current or Loop()
    return current.run(value)


def rest() -> None:
    """Ends the loop's idle threads and closes its descriptors, so that a fork shares neither.

    The next run makes new ones. Tasks and timers stay.
    """
    if current is not None and is_free():
        current.rest()


def is_free() -> bool:
    """Reports whether the caller is on the main thread and in no coroutine."""
    on_main = threading.current_thread() is threading.main_thread()
    return on_main and asyncio._get_running_loop() is None


os.register_at_fork(before=rest)  # an import may have used the loop in the warm parent
