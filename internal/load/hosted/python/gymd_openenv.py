"""Runs an OpenEnv environment as OpenEnv's own server does."""

from __future__ import annotations

import asyncio
import functools
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import pydantic
import pydantic_core
import yaml
from openenv.core.env_server import http_server, interfaces, serialization, types

from gymd_adapter import Json, Refused, reward_text


def load(target: str, arguments: Json) -> OpenEnv:
    name = ""
    if target.startswith("openenv:"):
        reference = target.removeprefix("openenv:")
    else:
        folder = os.path.abspath(target)
        with open(os.path.join(folder, "openenv.yaml"), encoding="utf-8") as file:
            manifest = yaml.safe_load(file)
        name, reference = manifest.get("name", ""), manifest.get("app", "server.app:app")
        sys.path[:0] = [folder, os.path.dirname(folder)]
        os.chdir(folder)
        reference = os.path.basename(folder) + "." + reference

    servers: list[dict[str, Any]] = []
    build = http_server.HTTPEnvServer.__init__

    def note(self: Any, *args: Any, **kwargs: Any) -> None:
        servers.append(inspect.signature(build).bind(self, *args, **kwargs).arguments)
        build(self, *args, **kwargs)

    http_server.HTTPEnvServer.__init__ = note  # type: ignore[method-assign]
    module, _, attribute = reference.partition(":")
    found = getattr(importlib.import_module(module), attribute)
    if servers and not inspect.isclass(found) and not inspect.isfunction(found):
        app = servers[-1]
        factory = functools.partial(app["env"], **arguments)
        return OpenEnv(name or attribute, factory, app["action_cls"], app["observation_cls"])
    raise NotImplementedError("a class or a factory")


class OpenEnv:
    def __init__(
        self, name: str, factory: Callable[[], Any], action: Any, observation: Any
    ) -> None:
        self.name, self.factory = name, factory
        self.action, self.observation = action, observation

    def open(self) -> Instance:
        return Instance(self.factory(), self.action)

    def describe(self) -> Json:
        env = self.factory()
        try:
            about = env.get_metadata()
            return {
                "name": re.sub(r"[^\w-]", "_", self.name),
                "description": about.description,
                "version": about.version,
                "readme": about.readme_content,
                "action": self.action.model_json_schema(),
                "observation": self.observation.model_json_schema(),
                "state": types.State.model_json_schema(),
            }
        finally:
            env.close()

    def encode(self, reply: Json) -> bytes:
        return pydantic_core.to_json(reply, inf_nan_mode="null")


class Instance:
    def __init__(self, env: Any, action: Any) -> None:
        self.env, self.action = env, action
        self.reset_method, self.step_method = self.method("reset"), self.method("step")
        self.loop: asyncio.AbstractEventLoop | None = None

    def method(self, name: str) -> Callable[..., Any]:
        """Returns the asynchronous form of a method if the class has its own, and else the other."""
        inherited = getattr(interfaces.Environment, name + "_async")
        own = getattr(type(self.env), name + "_async", inherited) is not inherited
        method: Callable[..., Any] = getattr(self.env, name + "_async" if own else name)
        return method

    def run(self, value: Any) -> Any:
        if not inspect.isawaitable(value):
            return value
        self.loop = self.loop or asyncio.new_event_loop()
        return self.loop.run_until_complete(value)

    def reset(self, seed: int, episode_id: str, options: Json) -> Json:
        parameters = inspect.signature(self.reset_method).parameters
        given = {**options, "seed": seed, "episode_id": episode_id}
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            given = {name: value for name, value in given.items() if name in parameters}
        return {**reply_of(self.run(self.reset_method(**given))), "used": list(given)}

    def step(self, action: Json) -> Json:
        try:
            typed = serialization.deserialize_action(action, self.action)
        except pydantic.ValidationError as error:
            problems = [
                {key: dict(p)[key] for key in ("type", "loc", "msg")} for p in error.errors()
            ]
            raise Refused(problems) from None
        return reply_of(self.run(self.step_method(typed)))

    def call(self, name: str, mode: str | None, arguments: Json) -> Json:
        raise NotImplementedError

    def state(self) -> Json:
        state = self.env.state
        members = state.model_dump() if hasattr(state, "model_dump") else dict(state or {})
        return {k: v for k, v in members.items() if k not in ("episode_id", "step_count")}

    def seed(self, seed: int) -> None:
        pass

    def close(self) -> None:
        self.run(self.env.close())


def reply_of(observation: Any) -> Json:
    members = observation.model_dump(exclude={"reward", "done"})
    return {
        "metadata": members.pop("metadata", None),
        "observation": members,
        "reward": reward_text(observation.reward),
        "done": bool(observation.done),
    }
