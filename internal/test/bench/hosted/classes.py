"""The environments that are measured. To serve them with OpenEnv: python classes.py PORT."""

import sys
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastmcp import FastMCP
from openenv.core.env_server.http_server import create_fastapi_app
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation
from openenv.core.env_server.types import Action, Observation, State

MAX_SESSIONS = 2000


class Move(Action):
    by: int


class Place(Observation):
    at: int


class Light(Environment[Move, Place, State]):
    """Synchronous, as most of OpenEnv's own environments are."""

    SUPPORTS_CONCURRENT_SESSIONS = True
    at = 0

    def reset(self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any) -> Place:
        self.at = 0
        return Place(at=0)

    def step(self, action: Move, timeout_s: float | None = None, **kwargs: Any) -> Place:
        self.at += action.by
        return Place(at=self.at, reward=1.0)

    @property
    def state(self) -> State:
        return State()


class Tools(MCPEnvironment):
    """Has one synchronous tool, as OpenEnv's echo environment has."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        tools = FastMCP("echo")

        @tools.tool
        def echo(message: str) -> str:
            """Return the message unchanged."""
            return message

        super().__init__(tools)

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> Observation:
        return Observation()

    def _step_impl(
        self, action: Action, timeout_s: float | None = None, **kwargs: Any
    ) -> Observation:
        raise ValueError("this environment takes only tool actions")

    @property
    def state(self) -> State:
        return State()


def main() -> None:
    app = FastAPI()
    app.mount("/Light", create_fastapi_app(Light, Move, Place, MAX_SESSIONS))
    app.mount(
        "/Tools", create_fastapi_app(Tools, CallToolAction, CallToolObservation, MAX_SESSIONS)
    )
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")


if __name__ == "__main__":
    main()
