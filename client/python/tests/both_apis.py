"""Lets one test run against the sync and the async API."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import pytest

import gymd


class Blocking:
    """An async Env or VectorEnv with the methods of the sync one."""

    def __init__(
        self, loop: asyncio.AbstractEventLoop, target: gymd.AsyncEnv | gymd.AsyncVectorEnv
    ) -> None:
        self._loop, self._target = loop, target

    def __getattr__(self, name: str) -> object:
        member = getattr(self._target, name)
        return _blocking(self._loop, member) if inspect.iscoroutinefunction(member) else member

    def __repr__(self) -> str:
        return repr(self._target)

    def __enter__(self) -> object:
        return _blocking(self._loop, self._target.__aenter__)()

    def __exit__(self, *exc_info: object) -> None:
        _blocking(self._loop, self._target.__aexit__)(*exc_info)


def _blocking(loop: asyncio.AbstractEventLoop, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrap(value: object) -> object:
        if isinstance(value, list):
            return [wrap(item) for item in value]
        if isinstance(value, gymd.AsyncEnv | gymd.AsyncVectorEnv):
            return Blocking(loop, value)
        return value

    return lambda *args, **kwargs: wrap(loop.run_until_complete(function(*args, **kwargs)))


@pytest.fixture(params=["sync", "async"])
def api(request: pytest.FixtureRequest) -> Iterator[object]:
    if request.param == "sync":
        yield gymd
        return
    loop = asyncio.new_event_loop()
    yield SimpleNamespace(
        connect=_blocking(loop, gymd.connect_async),
        connect_vector=_blocking(loop, gymd.connect_vector_async),
    )
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()
