"""The blocking API. _async.py mirrors it."""

from collections.abc import Mapping, Sequence
from ssl import SSLContext
from typing import Any

from gymd import _episode
from gymd._batch import Batch, Indices, Items
from gymd._endpoint import BUSY_WINDOW, Endpoint
from gymd._link import Link
from gymd._messages import Json, Result
from gymd._sync_driver import Driver


class Env:
    """One session, from connect or fork. Calls that overlap take turns."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._driver = Driver(link.endpoint)

    def __repr__(self) -> str:
        return f"<gymd.Env {self._link.endpoint}>"

    def __enter__(self) -> "Env":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def session_id(self) -> str | None:
        """None if the server can't resume sessions."""
        return self._link.session_id

    def reset(self, /, **options: Any) -> Result:
        """Start an episode."""
        return self._driver.run(_episode.reset(self._link, options))

    def step(self, action: Mapping[str, Any]) -> Result:
        """Take an action."""
        return self._driver.run(_episode.step(self._link, action))

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call a tool as a step. The observation has result, or error if the call failed."""
        return self._driver.run(_episode.call(self._link, tool, arguments))

    def truncate(self, reason: str = "stopped") -> Result:
        """End the episode where the policy stopped. The reward is what ending adds."""
        return self._driver.run(_episode.truncate(self._link, reason))

    def list_tools(self) -> list[Json]:
        """Return the name, description and input_schema of each tool."""
        return self._driver.run(_episode.list_tools(self._link))

    def state(self) -> Json:
        """Return episode_id, step_count, and what the environment adds."""
        return self._driver.run(_episode.read(self._link, "state"))

    def agent_url(self) -> str:
        """Return the URL at which an MCP agent can play this episode. A reset revokes it."""
        return self._driver.run(_episode.agent_url(self._link))

    def trajectory(self) -> Json:
        """Return the episode so far, with an agent's steps and their rewards."""
        return self._driver.run(_episode.read(self._link, "trajectory"))

    def fork(self, n: int | None = None, *, seeds: Sequence[int] | None = None) -> list["Env"]:
        """Copy the session n times, or once for each seed. A copy connects on its first use."""
        ids = self._driver.run(_episode.fork(self._link, n, seeds))
        return [Env(Link(self._link.endpoint, session_id, last_seq=0)) for session_id in ids]

    def fork_vector(
        self, n: int | None = None, *, seeds: Sequence[int] | None = None
    ) -> "VectorEnv":
        """Like fork, with the copies in one vector."""
        owner = Env(Link(self._link.endpoint, near=self.session_id))
        owner._open()  # first, so that a full server leaves no copies behind
        return self._fork_into_vector(owner, n, seeds)

    def close(self) -> None:
        """End the session. If the server can't be reached, it ends there once idle."""
        try:
            self._driver.run(self._link.close())
        finally:
            self._driver.drop()

    def _open(self) -> None:
        try:
            self._driver.run(self._link.open())
        except BaseException:
            self._driver.drop()
            raise

    def _fork_into_vector(
        self, owner: "Env", n: int | None, seeds: Sequence[int] | None
    ) -> "VectorEnv":
        """Fork this session, and give the vector the socket of owner, which a failure closes."""
        try:
            ids = self._driver.run(_episode.fork(self._link, n, seeds))
        except BaseException:
            owner.close()
            raise
        return VectorEnv(Batch(owner._link, ids), owner._driver)


class VectorEnv:
    """Many sessions that step in one message, from connect_vector or fork_vector.

    A method acts on them all, or on the indices in only, and returns a list in that order.
    If some fail it raises BatchError, which holds the results of the others.
    """

    def __init__(self, batch: Batch, driver: Driver) -> None:
        self._batch = batch
        self._driver = driver

    def __repr__(self) -> str:
        return f"<gymd.VectorEnv of {len(self)} at {self._batch.link.endpoint}>"

    def __len__(self) -> int:
        return len(self._batch.session_ids)

    def __enter__(self) -> "VectorEnv":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def session_ids(self) -> list[str]:
        """The id of each session, in the order of the indices."""
        return list(self._batch.session_ids)

    def reset(self, options: Items | None = None, *, only: Indices = None) -> list[Result]:
        """Start an episode in each session, with its own options."""
        return self._driver.run(self._batch.reset(options, only))

    def step(self, actions: Items, *, only: Indices = None) -> list[Result]:
        """Take one action in each session. An episode that is done is not reset."""
        return self._driver.run(self._batch.step(actions, only))

    def truncate(self, reason: str = "stopped", *, only: Indices = None) -> list[Result]:
        """End each episode where its policy stopped. Leave out those that are done."""
        return self._driver.run(self._batch.truncate(reason, only))

    def state(self, *, only: Indices = None) -> list[Json]:
        """Return the state of each session."""
        return self._driver.run(self._batch.state(only))

    def close(self) -> None:
        """End the sessions. If the server can't be reached, they end there once idle."""
        try:
            self._driver.run(self._batch.close())
        finally:
            self._driver.drop()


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
    env = Env(Link(endpoint, session_id))
    env._open()
    return env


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
    owner = Env(Link(endpoint))
    owner._open()
    return owner._fork_into_vector(owner, n, None)
