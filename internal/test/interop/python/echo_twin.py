"""gymd's echo, written for OpenEnv."""

from typing import Annotated, Any
from uuid import uuid4

from fastmcp import FastMCP
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction
from openenv.core.env_server.types import Action, EnvironmentMetadata, Observation, State
from pydantic import BaseModel

Message = Annotated[str, "the text to return"]


class Measured(BaseModel, extra="forbid"):
    message: str
    length: int


def echo_message(message: Message) -> str:
    """Return the message unchanged."""
    return message


def echo_with_length(message: Message) -> Measured:
    """Return the message and its length in characters."""
    return Measured(message=message, length=len(message))


class Echo(MCPEnvironment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        super().__init__(FastMCP("echo", tools=[echo_message, echo_with_length]))
        self._state = State(episode_id=str(uuid4()))

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> Observation:
        self._state = State(episode_id=episode_id or str(uuid4()))
        return Observation(reward=0.0)

    async def step_async(
        self, action: Action, timeout_s: float | None = None, **kwargs: Any
    ) -> Observation:
        if isinstance(action, CallToolAction):
            self._state.step_count += 1
        return await super().step_async(action, timeout_s, **kwargs)

    def _step_impl(
        self, action: Action, timeout_s: float | None = None, **kwargs: Any
    ) -> Observation:
        raise ValueError("echo takes only tool actions")

    def get_metadata(self) -> EnvironmentMetadata:
        description = "Tools that return the message they are given."
        return EnvironmentMetadata(name="echo", description=description, version="1.0.0")

    @property
    def state(self) -> State:
        return self._state
