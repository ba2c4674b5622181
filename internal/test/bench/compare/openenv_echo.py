"""OpenEnv's side of the comparison: python openenv_echo.py mcp|plain PORT."""

import sys
from typing import Any

import uvicorn
from fastmcp import FastMCP
from openenv.core.env_server.http_server import create_app
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation
from openenv.core.env_server.types import Action, Observation, State

MAX_SESSIONS = 20_000


class ToolEcho(MCPEnvironment):
    """The same tool as in gymd's echo environment."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        tools = FastMCP("echo")

        @tools.tool
        async def echo_message(message: str) -> str:
            """Return the message unchanged."""
            return message

        super().__init__(tools)

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> Observation:
        return Observation(reward=0.0)

    def _step_impl(
        self, action: Action, timeout_s: float | None = None, **kwargs: Any
    ) -> Observation:
        raise ValueError("this environment takes only tool actions")

    @property
    def state(self) -> State:
        return State()


class Say(Action):
    message: str


class Heard(Observation):
    message: str


class PlainEcho(Environment[Say, Heard, State]):
    """OpenEnv's best case: no MCP, and async methods, which skip its thread pool."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any) -> Heard:
        return Heard(message="", reward=0.0)

    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> Heard:
        return self.reset()

    def step(self, action: Say, timeout_s: float | None = None, **kwargs: Any) -> Heard:
        return Heard(message=action.message)

    async def step_async(self, action: Say, timeout_s: float | None = None, **kwargs: Any) -> Heard:
        return self.step(action)

    @property
    def state(self) -> State:
        return State()


def main() -> None:
    variant, port = sys.argv[1:]
    if variant == "mcp":
        app = create_app(
            ToolEcho, CallToolAction, CallToolObservation, max_concurrent_envs=MAX_SESSIONS
        )
    else:
        app = create_app(PlainEcho, Say, Heard, max_concurrent_envs=MAX_SESSIONS)
    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")


if __name__ == "__main__":
    main()
