"""The asyncio API. It mirrors _sync.py."""

from collections.abc import Mapping, Sequence
from ssl import SSLContext
from typing import Any

from gymd import _episode
from gymd._async_driver import AsyncDriver
from gymd._batch import Batch, Indices, Items
from gymd._endpoint import BUSY_WINDOW, Endpoint
from gymd._link import Link
from gymd._messages import Json, Result


class AsyncEnv:
    """One session, from connect_async or fork. Calls that overlap take turns."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._driver = AsyncDriver(link.endpoint)

    def __repr__(self) -> str:
        return f"<gymd.AsyncEnv {self._link.endpoint}>"

    async def __aenter__(self) -> "AsyncEnv":
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    @property
    def session_id(self) -> str | None:
        """None if the server can't resume sessions."""
        return self._link.session_id

    async def reset(self, /, **options: Any) -> Result:
        """Start an episode."""
        return await self._driver.run(_episode.reset(self._link, options))

    async def step(self, action: Mapping[str, Any]) -> Result:
        """Take an action."""
        return await self._driver.run(_episode.step(self._link, action))

    async def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call a tool as a step. The observation has result, or error if the call failed."""
        return await self._driver.run(_episode.call(self._link, tool, arguments))

    async def truncate(self, reason: str = "stopped") -> Result:
        """End the episode where the policy stopped. The reward is what ending adds."""
        return await self._driver.run(_episode.truncate(self._link, reason))

    async def list_tools(self) -> list[Json]:
        """Return the name, description and input_schema of each tool."""
        return await self._driver.run(_episode.list_tools(self._link))

    async def state(self) -> Json:
        """Return episode_id, step_count, and what the environment adds."""
        return await self._driver.run(_episode.read(self._link, "state"))

    async def agent_url(self) -> str:
        """Return the URL at which an MCP agent can play this episode. A reset revokes it."""
        return await self._driver.run(_episode.agent_url(self._link))

    async def trajectory(self) -> Json:
        """Return the episode so far, with an agent's steps and their rewards."""
        return await self._driver.run(_episode.read(self._link, "trajectory"))

    async def fork(
        self, n: int | None = None, *, seeds: Sequence[int] | None = None
    ) -> list["AsyncEnv"]:
        """Copy the session n times, or once for each seed. A copy connects on its first use."""
        ids = await self._driver.run(_episode.fork(self._link, n, seeds))
        return [AsyncEnv(Link(self._link.endpoint, session_id, last_seq=0)) for session_id in ids]

    async def fork_vector(
        self, n: int | None = None, *, seeds: Sequence[int] | None = None
    ) -> "AsyncVectorEnv":
        """Like fork, with the copies in one vector."""
        owner = AsyncEnv(Link(self._link.endpoint, near=self.session_id))
        await owner._open()  # first, so that a full server leaves no copies behind
        return await self._fork_into_vector(owner, n, seeds)

    async def close(self) -> None:
        """End the session. If the server can't be reached, it ends there once idle."""
        try:
            await self._driver.run(self._link.close())
        finally:
            self._driver.drop()

    async def _open(self) -> None:
        try:
            await self._driver.run(self._link.open())
        except BaseException:
            self._driver.drop()
            raise

    async def _fork_into_vector(
        self, owner: "AsyncEnv", n: int | None, seeds: Sequence[int] | None
    ) -> "AsyncVectorEnv":
        """Fork this session, and give the vector the socket of owner, which a failure closes."""
        try:
            ids = await self._driver.run(_episode.fork(self._link, n, seeds))
        except BaseException:
            await owner.close()
            raise
        return AsyncVectorEnv(Batch(owner._link, ids), owner._driver)


class AsyncVectorEnv:
    """Many sessions that step in one message, from connect_vector_async or fork_vector.

    A method acts on them all, or on the indices in only, and returns a list in that order.
    If some fail it raises BatchError, which holds the results of the others.
    """

    def __init__(self, batch: Batch, driver: AsyncDriver) -> None:
        self._batch = batch
        self._driver = driver

    def __repr__(self) -> str:
        return f"<gymd.AsyncVectorEnv of {len(self)} at {self._batch.link.endpoint}>"

    def __len__(self) -> int:
        return len(self._batch.session_ids)

    async def __aenter__(self) -> "AsyncVectorEnv":
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    @property
    def session_ids(self) -> list[str]:
        """The id of each session, in the order of the indices."""
        return list(self._batch.session_ids)

    async def reset(self, options: Items | None = None, *, only: Indices = None) -> list[Result]:
        """Start an episode in each session, with its own options."""
        return await self._driver.run(self._batch.reset(options, only))

    async def step(self, actions: Items, *, only: Indices = None) -> list[Result]:
        """Take one action in each session. An episode that is done is not reset."""
        return await self._driver.run(self._batch.step(actions, only))

    async def truncate(self, reason: str = "stopped", *, only: Indices = None) -> list[Result]:
        """End each episode where its policy stopped. Leave out those that are done."""
        return await self._driver.run(self._batch.truncate(reason, only))

    async def state(self, *, only: Indices = None) -> list[Json]:
        """Return the state of each session."""
        return await self._driver.run(self._batch.state(only))

    async def close(self) -> None:
        """End the sessions. If the server can't be reached, they end there once idle."""
        try:
            await self._driver.run(self._batch.close())
        finally:
            self._driver.drop()


async def connect_async(
    url: str,
    *,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    ssl: SSLContext | None = None,
    resume_window: float = 120,
    silence_timeout: float = 30,
    busy_window: float = BUSY_WINDOW,
    session_id: str | None = None,
) -> AsyncEnv:
    """Open a session, or take over the one with session_id.

    A request reconnects for up to resume_window seconds after a break. A server that answers
    neither it nor a ping for silence_timeout seconds counts as a break. A request that the server
    refuses as busy is sent again for up to busy_window seconds.
    """
    endpoint = Endpoint(url, token, headers, ssl, resume_window, silence_timeout, busy_window)
    env = AsyncEnv(Link(endpoint, session_id))
    await env._open()
    return env


async def connect_vector_async(
    url: str,
    n: int,
    *,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    ssl: SSLContext | None = None,
    resume_window: float = 120,
    silence_timeout: float = 30,
    busy_window: float = BUSY_WINDOW,
) -> AsyncVectorEnv:
    """Open n sessions, which take n + 1 of the server's slots. The rest is as in connect_async."""
    endpoint = Endpoint(url, token, headers, ssl, resume_window, silence_timeout, busy_window)
    owner = AsyncEnv(Link(endpoint))
    await owner._open()
    return await owner._fork_into_vector(owner, n, None)
