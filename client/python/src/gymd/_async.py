"""The asyncio API, on which the blocking one is built."""

from collections.abc import Mapping, Sequence
from ssl import SSLContext
from typing import Any

from gymd._async_driver import AsyncDriver
from gymd._endpoint import BUSY_WINDOW, Endpoint
from gymd._errors import Error
from gymd._link import Link
from gymd._messages import Json, Result, data_of, result_of
from gymd._vector import AsyncVectorEnv


class AsyncEnv:
    """One session, from connect_async or fork. Calls that overlap take turns."""

    def __init__(self, link: Link) -> None:
        self._link = link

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
        return result_of(await self._link.change("reset", options))

    async def step(self, action: Mapping[str, Any]) -> Result:
        """Take an action."""
        return result_of(await self._link.change("step", action))

    async def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call a tool as a step. The observation has result, or error if the call failed."""
        action = {"type": "call_tool", "tool_name": tool, "arguments": arguments or {}}
        return await self.step(action)

    async def truncate(self, reason: str = "stopped") -> Result:
        """End the episode where the policy stopped. The reward is what ending adds."""
        return result_of(await self._link.change("truncate", {"reason": reason}))

    async def list_tools(self) -> list[Json]:
        """Return the name, description and input_schema of each tool."""
        result = await self.step({"type": "list_tools"})
        if "tools" not in result.observation:
            raise Error("the environment has no tools")
        return list(result.observation["tools"])

    async def state(self) -> Json:
        """Return episode_id, step_count, and what the environment adds."""
        return await self._link.ask("state")

    async def agent_url(self) -> str:
        """Return the URL at which an MCP agent can play this episode. A reset revokes it."""
        return str((await self._link.ask("session"))["agent_url"])

    async def trajectory(self) -> Json:
        """Return the episode so far, with an agent's steps and their rewards."""
        return await self._link.ask("trajectory")

    async def fork(
        self, n: int | None = None, *, seeds: Sequence[int] | None = None
    ) -> list["AsyncEnv"]:
        """Copy the session n times, or once for each seed. A copy connects on its first use."""
        ids = await self._fork(n, seeds)
        return [AsyncEnv(self._link.another(session_id, last_seq=0)) for session_id in ids]

    async def fork_vector(
        self, n: int | None = None, *, seeds: Sequence[int] | None = None
    ) -> AsyncVectorEnv:
        """Like fork, with the copies in one vector."""
        return await self._fork_vector(self._link.another(near=self.session_id), n, seeds)

    async def close(self) -> None:
        """End the session. If the server can't be reached, it ends there once idle."""
        await self._link.close()

    async def _fork(self, n: int | None, seeds: Sequence[int] | None) -> list[str]:
        request = {"n": n, "seeds": None if seeds is None else list(seeds)}
        return list(data_of(await self._link.change("fork", request), "fork")["session_ids"])

    async def _fork_vector(
        self, link: Link, n: int | None, seeds: Sequence[int] | None
    ) -> AsyncVectorEnv:
        """Open link for a vector of this session's copies. A failure closes it again."""
        await link.open()  # first, so that a full server leaves no copies behind
        try:
            return AsyncVectorEnv(link, await self._fork(n, seeds))
        except BaseException:
            await link.close()
            raise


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
    return AsyncEnv(await Link(AsyncDriver(endpoint), session_id).open())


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
    link = Link(AsyncDriver(endpoint))
    return await AsyncEnv(link)._fork_vector(link, n, None)
