"""OpenEnv environments that know nothing of gymd."""

import asyncio
import random
from typing import Any

from fastmcp import Context, FastMCP
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import (
    CallToolAction,
    CallToolObservation,
    ListToolsAction,
    ListToolsObservation,
    Tool,
)
from openenv.core.env_server.types import Action, Observation, State
from pydantic import BaseModel

STARTS = {"train": [10, 20, 30], "hard": [-5]}


class Move(Action):
    by: int


class Place(Observation):
    at: int


class Walk(Environment[Move, Place, State]):
    """Synchronous, with tasks. Its position is the class's, so it can't share a process."""

    at = 0

    def reset(self, seed: int | None = None, split: str = "train", index: int = 0) -> Place:
        random.seed(seed)
        Walk.at = STARTS[split][index]
        return Place(at=Walk.at)

    def step(self, action: Move) -> Place:
        Walk.at += action.by * random.randrange(1000)
        return Place(at=Walk.at, reward=random.random(), done=action.by == 0, metadata={"k": [1]})

    @property
    def state(self) -> State:
        return State()

    def list_splits(self) -> list[str]:
        return list(STARTS)

    def list_tasks(self, split: str) -> list[dict[str, int]]:
        return [{"start": start} for start in STARTS[split]]

    async def num_tasks(self, split: str) -> int:
        return len(STARTS[split])

    def get_task(self, split: str, index: int) -> dict[str, int]:
        return self.list_tasks(split)[index]

    def get_task_range(self, split: str, start: int | None, stop: int | None) -> list[Any]:
        if split == "hard":
            raise NotImplementedError
        return self.list_tasks(split)[start:stop]


class Drift(Environment[Move, Place, State]):
    """Asynchronous, with a task that lives as long as the episode, and work on a thread."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self) -> Place:
        raise AssertionError("reset_async comes first")

    def step(self, action: Move) -> Place:
        raise AssertionError("step_async comes first")

    async def reset_async(self, seed: int | None = None) -> Place:
        self.rng, self.at, self.winds = random.Random(seed), 0, asyncio.Queue(1)
        self.blowing = asyncio.create_task(self.blow(random.Random(seed)))
        return Place(at=0)

    async def blow(self, rng: random.Random) -> None:
        while True:
            await self.winds.put(rng.randrange(1000))

    async def step_async(self, action: Move) -> Place:
        self.at += action.by * await self.winds.get()
        reward = await asyncio.to_thread(self.rng.random)
        return Place(at=self.at, reward=reward, done=action.by == 0)

    @property
    def state(self) -> State:
        return State()


class Throw(BaseModel):
    pips: int


class Table(MCPEnvironment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        tools = FastMCP("dice")

        @tools.tool
        def roll(sides: int) -> Throw:
            """Roll a die."""
            return Throw(pips=self.rng.randrange(sides))

        @tools.tool
        async def shout(text: str, ctx: Context) -> str:
            """Needs an MCP session."""
            await ctx.debug(text)
            return text.upper()

        @tools.tool
        async def leave() -> int:
            """End the game."""
            return self.rng.randrange(1000)

        super().__init__(tools)

    def reset(self, seed: int | None = None) -> Observation:
        self.rng = random.Random(seed)
        return Observation()

    def score(self, action: Action, seen: Observation) -> Observation:
        if isinstance(action, CallToolAction):
            seen.done, seen.metadata = action.tool_name == "leave", {"luck": self.rng.random()}
            seen.reward = -1 if seen.error else getattr(seen.result.data, "pips", 0)
        return seen

    def _step_impl(self, action: Move, **_: Any) -> Place:
        return Place(at=action.by, reward=0.5)

    @property
    def state(self) -> State:
        return State()


class Dice(Table):
    """An MCPEnvironment that pays in step_async."""

    async def step_async(self, action: CallToolAction) -> Observation:
        return self.score(action, await super().step_async(action))


class Casino(Table):
    """Pays in step alone, and has tools by mode and an action of its own."""

    def __init__(self) -> None:
        super().__init__()
        for mode in ("simulation", "production"):

            @self.tool(mode=mode)
            def stakes(mode: str = mode) -> str:
                return mode

        @self.tool(mode="production")
        def withdraw() -> str:
            return "money"

        @self.tool()
        def sign() -> str:
            return self._mode

    def step(self, action: Move) -> Place:
        if getattr(action, "tool_name", "") == "cheat":
            raise KeyError("the dice are loaded")
        return self.score(action, super().step(action))


class Abacus(Environment[CallToolAction, CallToolObservation, State]):
    """Takes tool actions without being an MCPEnvironment."""

    def reset(self) -> Observation:
        return Observation()

    def step(self, action: CallToolAction) -> Observation:
        if isinstance(action, ListToolsAction):
            return ListToolsObservation(tools=[Tool(name="sum", description="", input_schema={})])
        total = sum(action.arguments.values())
        return CallToolObservation(tool_name="sum", result=total, reward=total)

    @property
    def state(self) -> State:
        return State()


class Usurper(Dice):
    def __init__(self) -> None:
        super().__init__()
        self.mcp_server.tool(name="Reset")(lambda: "")
