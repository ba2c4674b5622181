"""What the host needs of each family of environments, such as OpenEnv's or Gymnasium's."""

from __future__ import annotations

from typing import Any, Protocol, runtime_checkable

Json = dict[str, Any]


class Refused(Exception):
    """A request that is wrong, and has changed nothing. problems are in pydantic's form."""

    def __init__(self, problems: list[Json]) -> None:
        super().__init__(problems)
        self.problems = problems

    @classmethod
    def because(cls, message: str, *loc: str) -> Refused:
        return cls([{"type": "value_error", "loc": loc, "msg": message}])


class Instance(Protocol):
    """One session's environment. Replies have the members of reply in session.go."""

    mode: str | None  # "simulation" or "production", from the first reset on

    def reset(self, seed: int, episode_id: str, options: Json) -> Json: ...
    def step(self, action: Json) -> Json: ...
    def call(self, name: str, arguments: Json) -> Json: ...
    def state(self) -> Json: ...
    def close(self) -> None: ...

    def seed(self, seed: int) -> None:
        """Gives a copy new randomness, beyond the global streams, which the host has seeded."""


@runtime_checkable
class Renderer(Protocol):
    """An instance whose description says that it renders."""

    def render(self) -> Json: ...


class Adapter(Protocol):
    """An environment that has been imported."""

    def open(self) -> Instance: ...

    def describe(self) -> Json:
        """Returns the members of description in driver.go. It runs in a process of its own."""

    def encode(self, reply: Json) -> bytes:
        """Returns a reply as one line of JSON."""


def reward_text(reward: object) -> str:
    return "" if reward is None else repr(float(reward))  # type: ignore[arg-type]
