"""Runs an OpenEnv environment as OpenEnv's own server does."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import pydantic
import pydantic_core
from openenv.core.env_server import interfaces, mcp_types, serialization

import gymd_loop
import gymd_mcp
import gymd_models
import gymd_tasks
from gymd_adapter import Json, Refused, reward_text


class OpenEnv:
    def __init__(self, name: str, factory: Callable[[], Any], server: Any) -> None:
        """server is the HTTPEnvServer that was given the factory, or None."""
        self.name, self.factory, self.server = name, factory, server
        gymd_mcp.warm_up()

    def models(self, env: Any) -> gymd_models.Models:
        return (
            gymd_models.of_server(self.server) if self.server else gymd_models.of_class(type(env))
        )

    def open(self) -> Instance:
        env = self.factory()
        return Instance(env, self.models(env).action)

    def describe(self) -> Json:
        env = self.factory()
        models = self.models(env)
        try:
            about = env.get_metadata()
            return {
                "name": re.sub(r"[^A-Za-z0-9-]+", "_", self.name).strip("_-")[:64] or "environment",
                "title": about.name,
                "author": about.author,
                "documentation_url": about.documentation_url,
                "description": about.description,
                "version": about.version,
                "readme": about.readme_content,
                **models.schemas(),
                **Instance(env, models.action).describe(),
            }
        finally:
            env.close()

    def encode(self, reply: Json) -> bytes:
        return pydantic_core.to_json(reply, inf_nan_mode="null")


class Instance:
    mode: str | None = None

    def __init__(self, env: Any, action: Any) -> None:
        self.env, self.action = env, action
        self.reset_method = self.method("reset")
        self.step_method = env.step if gymd_mcp.skips_own_step(env) else self.method("step")

    def method(self, name: str) -> Callable[..., Any]:
        """Returns a method's asynchronous form if the class has its own, and else the other."""
        inherited = getattr(interfaces.Environment, name + "_async")
        own = getattr(type(self.env), name + "_async", inherited) is not inherited
        method: Callable[..., Any] = getattr(self.env, name + "_async" if own else name)
        return method

    def describe(self) -> Json:
        """Returns the members of a description that are about tools and tasks."""
        tools = gymd_mcp.describe(self.env, self.action, self.take)
        return {**tools, **gymd_tasks.describe(self.env, self.reset_method)}

    def reset(self, seed: int, episode_id: str, options: Json) -> Json:
        self.tell_mode()
        parameters = inspect.signature(self.reset_method).parameters
        given = {**options, "seed": seed, "episode_id": episode_id}
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            given = {name: value for name, value in given.items() if name in parameters}
        return {**reply_of(gymd_loop.run(self.reset_method(**given))), "used": list(given)}

    def tell_mode(self) -> None:
        """A class with no tools by mode may mean something else by the attribute."""
        if self.mode and getattr(self.env, "_mode_tools", None):
            self.env._mode = self.mode

    def take(self, action: Any) -> Any:
        self.tell_mode()
        return gymd_loop.run(self.step_method(action))

    def step(self, action: Json) -> Json:
        try:
            typed = serialization.deserialize_action(action, self.action)
        except pydantic.ValidationError as error:
            problems = [
                {key: dict(p)[key] for key in ("type", "loc", "msg")} for p in error.errors()
            ]
            raise Refused(problems) from None
        return reply_of(self.take(typed))

    def call(self, name: str, arguments: Json) -> Json:
        action = mcp_types.CallToolAction(tool_name=name, arguments=arguments)
        return gymd_mcp.reply_of(self.take(action))

    def tasks(self, method: str, arguments: list[Any]) -> Json:
        return gymd_tasks.ask(self.env, method, arguments)

    def state(self) -> Json:
        state = self.env.state
        members = state.model_dump() if hasattr(state, "model_dump") else dict(state or {})
        return {k: v for k, v in members.items() if k not in ("episode_id", "step_count")}

    def seed(self, seed: int) -> None:
        pass

    def close(self) -> None:
        gymd_loop.run(self.env.close())


def reply_of(observation: Any) -> Json:
    members = observation.model_dump(exclude={"reward", "done"})
    return {
        "metadata": members.pop("metadata", None),
        "observation": members,
        "reward": reward_text(observation.reward),
        "done": bool(observation.done),
    }
