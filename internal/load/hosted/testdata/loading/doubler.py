"""Gives its action in its generic base, and its observation and state in annotations."""

from __future__ import annotations

from openenv.core.env_server import Action, Environment, Observation, State


class Number(Action):
    n: int


class Doubled(Observation):
    n: int


class Count(State):
    pass


class Doubler(Environment[Number, Observation, State]):
    def reset(self):
        return Doubled(n=0)

    def step(self, action, unknown: NeverImported = None) -> Doubled:  # noqa: F821
        return Doubled(n=2 * action.n)

    @property
    def state(self) -> Count:
        return Count()


def make():
    return Doubler()
