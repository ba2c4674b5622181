"""The blocking API. It runs the coroutines of the asyncio API on a driver that blocks."""

import threading
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import closing
from ssl import SSLContext
from typing import Any

from gymd._async import AsyncEnv
from gymd._endpoint import BUSY_WINDOW, Endpoint
from gymd._link import Link, T
from gymd._messages import Json, Result
from gymd._sync_driver import BlockingDriver
from gymd._vector import AsyncVectorEnv, Indices, Items


def _finish(request: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends, and so needs no event loop."""
    try:
        request.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking request has suspended")


class _Turns:
    """Lets one thread at a time run a request."""

    def __init__(self) -> None:
        self._turn = threading.Lock()

    def _run(self, request: Coroutine[Any, Any, T]) -> T:
        with closing(request), self._turn:  # Ctrl-C may come before it has started
            return _finish(request)


class Env(_Turns):
    """One session, from connect or fork. Calls that overlap take turns."""

    def __init__(self, env: AsyncEnv) -> None:
        super().__init__()
        self._env, self._endpoint = env, env._link.endpoint

    def __repr__(self) -> str:
        return f"<gymd.Env {self._endpoint}>"

    def __enter__(self) -> "Env":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def session_id(self) -> str | None:
        """None if the server can't resume sessions."""
        return self._env.session_id

    def reset(self, /, **options: Any) -> Result:
        """Start an episode."""
        return self._run(self._env.reset(**options))

    def step(self, action: Mapping[str, Any]) -> Result:
        """Take an action."""
        return self._run(self._env.step(action))

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call a tool as a step. The observation has result, or error if the call failed."""
        return self._run(self._env.call(tool, arguments))

    def truncate(self, reason: str = "stopped") -> Result:
        """End the episode where the policy stopped. The reward is what ending adds."""
        return self._run(self._env.truncate(reason))

    def list_tools(self) -> list[Json]:
        """Return the name, description and input_schema of each tool."""
        return self._run(self._env.list_tools())

    def state(self) -> Json:
        """Return episode_id, step_count, and what the environment adds."""
        return self._run(self._env.state())

    def agent_url(self) -> str:
        """Return the URL at which an MCP agent can play this episode. A reset revokes it."""
        return self._run(self._env.agent_url())

    def trajectory(self) -> Json:
        """Return the episode so far, with an agent's steps and their rewards."""
        return self._run(self._env.trajectory())

    def fork(self, n: int | None = None, *, seeds: Sequence[int] | None = None) -> list["Env"]:
        """Copy the session n times, or once for each seed. A copy connects on its first use."""
        return [Env(copy) for copy in self._run(self._env.fork(n, seeds=seeds))]

    def fork_vector(
        self, n: int | None = None, *, seeds: Sequence[int] | None = None
    ) -> "VectorEnv":
        """Like fork, with the copies in one vector."""
        return VectorEnv(self._run(self._env.fork_vector(n, seeds=seeds)))

    def close(self) -> None:
        """End the session. If the server can't be reached, it ends there once idle."""
        self._run(self._env.close())


class VectorEnv(_Turns):
    """Many sessions that step in one message, from connect_vector or fork_vector.

    A method acts on them all, or on the indices in only, and returns a list in that order.
    If some fail it raises BatchError, which holds the results of the others.
    """

    def __init__(self, vector: AsyncVectorEnv) -> None:
        super().__init__()
        self._vector, self._endpoint = vector, vector._link.endpoint

    def __repr__(self) -> str:
        return f"<gymd.VectorEnv of {len(self)} at {self._endpoint}>"

    def __len__(self) -> int:
        return len(self._vector)

    def __enter__(self) -> "VectorEnv":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def session_ids(self) -> list[str]:
        """The id of each session, in the order of the indices."""
        return self._vector.session_ids

    def reset(self, options: Items | None = None, *, only: Indices = None) -> list[Result]:
        """Start an episode in each session, with its own options."""
        return self._run(self._vector.reset(options, only=only))

    def step(self, actions: Items, *, only: Indices = None) -> list[Result]:
        """Take one action in each session. An episode that is done is not reset."""
        return self._run(self._vector.step(actions, only=only))

    def truncate(self, reason: str = "stopped", *, only: Indices = None) -> list[Result]:
        """End each episode where its policy stopped. Leave out those that are done."""
        return self._run(self._vector.truncate(reason, only=only))

    def state(self, *, only: Indices = None) -> list[Json]:
        """Return the state of each session."""
        return self._run(self._vector.state(only=only))

    def close(self) -> None:
        """End the sessions. If the server can't be reached, they end there once idle."""
        self._run(self._vector.close())


def connect(
    url: str,
    *,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    ssl: SSLContext | None = None,
    resume_window: float = 120,
    silence_timeout: float = 30,
    busy_window: float = BUSY_WINDOW,
    session_id: str | None = None,
) -> Env:
    """Open a session, or take over the one with session_id.

    A request reconnects for up to resume_window seconds after a break. A server that answers
    neither it nor a ping for silence_timeout seconds counts as a break. A request that the server
    refuses as busy is sent again for up to busy_window seconds.
    """
    endpoint = Endpoint(url, token, headers, ssl, resume_window, silence_timeout, busy_window)
    return Env(AsyncEnv(_finish(Link(BlockingDriver(endpoint), session_id).open())))


def connect_vector(
    url: str,
    n: int,
    *,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    ssl: SSLContext | None = None,
    resume_window: float = 120,
    silence_timeout: float = 30,
    busy_window: float = BUSY_WINDOW,
) -> VectorEnv:
    """Open n sessions, which take n + 1 of the server's slots. The rest is as in connect."""
    endpoint = Endpoint(url, token, headers, ssl, resume_window, silence_timeout, busy_window)
    link = Link(BlockingDriver(endpoint))
    return VectorEnv(_finish(AsyncEnv(link)._fork_vector(link, n, None)))
