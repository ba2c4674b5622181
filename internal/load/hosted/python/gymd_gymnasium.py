"""Runs an environment that gymnasium.make can make."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

import gymd_frames
import gymd_spaces
from gymd_adapter import Json, Refused, reward_text

ENCODER = json.JSONEncoder(allow_nan=False, separators=(",", ":"))


def load(target: str, arguments: Json) -> Gymnasium:
    return Gymnasium(target.removeprefix("gymnasium:"), arguments)


class Gymnasium:
    def __init__(self, env_id: str, arguments: Json) -> None:
        self.env_id, self.arguments = env_id, arguments

    def open(self) -> Instance:
        return Instance(gymnasium.make(self.env_id, **self.arguments))

    def describe(self) -> Json:
        env = self.open().env
        try:
            action = gymd_spaces.schema_of(env.action_space, infinities=False)
            observation = gymd_spaces.schema_of(env.observation_space, infinities=True)
            name, renders = self.env_id.rpartition(":")[2], self.renders(env)
            return {
                "name": re.sub(r"[^\w-]", "_", name, flags=re.ASCII),
                "description": f"{name}, a Gymnasium environment",
                "action": gymd_spaces.object_schema({"action": action}),
                "observation": gymd_spaces.object_schema({"observation": observation}),
                "state": {"type": "object", "x-renders": renders},
                "renders": renders,
            }
        finally:
            env.close()

    def renders(self, env: Any) -> bool:
        if self.arguments.get("render_mode", "") is None or not can_render(env):
            return False
        try:
            env.reset(seed=0)
            gymd_frames.render(env)
        except Exception as error:
            if "render_mode" in self.arguments:
                raise
            cause = str(error).strip().rpartition("\n")[2]  # the end of a traceback
            print(f"there will be no images, since rendering failed: {cause}")
            return False
        gymd_frames.draw(env)  # here too, so that the warm parent imports what the renderer does
        return True

    def encode(self, reply: Json) -> bytes:
        return ENCODER.encode(reply).encode()


class Instance:
    mode: str | None = None

    def __init__(self, env: Any) -> None:
        self.env = env
        self.render_option: bool | None = None
        # Gymnasium's reset leaves these to chance, and an environment may sample them.
        own = (env.unwrapped.action_space, env.unwrapped.observation_space)
        self.unseeded_spaces = [space for space in own if space._np_random is None]

    def reset(self, seed: int, episode_id: str, options: Json) -> Json:
        render = options.get("render")
        if not isinstance(render, (bool, type(None))):
            raise Refused.because("must be true or false", "render")
        if render and not can_render(self.env):
            raise Refused.because("the environment has no render mode rgb_array", "render")
        self.render_option = render
        own = {k: v for k, v in options.items() if k not in ("seed", "episode_id", "render")}
        self.seed_spaces(seed)
        observation, info = self.env.reset(seed=seed, options=own or None)
        return {**self.reply(observation, info), "used": list(options)}

    def step(self, action: Json) -> Json:
        action.pop("metadata", None)
        gymd_spaces.require_members(action, ["action"], ())
        move = gymd_spaces.decode(self.env.action_space, action["action"], ("action",))
        observation, reward, terminated, truncated, info = self.env.step(move)
        reply = self.reply(observation, info)
        reply["reward"] = reward_text(np.asarray(reward).item())
        if terminated or truncated:
            reply.update(done=True, truncated=bool(truncated))
            reply["metadata"]["terminated"] = bool(terminated)
        return reply

    def reply(self, observation: Any, info: Any) -> Json:
        metadata: Json = {}
        if info:
            metadata["info"], types = pack(info)
            if types:
                metadata["info_types"] = types
        if self.render_option:
            metadata["frame"] = gymd_frames.render(self.env)
        encoded = gymd_spaces.encode(self.env.observation_space, observation)
        return {"observation": {"observation": encoded}, "metadata": metadata}

    def render(self) -> Json:
        return {} if self.render_option is False else {"frame": gymd_frames.render(self.env)}

    def call(self, name: str, arguments: Json) -> Json:
        raise Refused.because("a Gymnasium environment has no tools of its own")

    def state(self) -> Json:
        return {}

    def seed(self, seed: int) -> None:
        """Changes the generator in place, since parts of the environment may refer to it."""
        bits = self.env.np_random.bit_generator
        bits.state = type(bits)(seed).state
        self.seed_spaces(seed)

    def seed_spaces(self, seed: int) -> None:
        for offset, space in enumerate(self.unseeded_spaces, 1):
            space.seed(seed + (offset << 64))  # a stream that no episode's own generator has

    def close(self) -> None:
        self.env.close()


def can_render(env: Any) -> bool:
    offered = "rgb_array" in env.metadata.get("render_modes", ())
    return offered and env.render_mode in (None, "rgb_array")


def pack(value: Any) -> tuple[Any, Json | None]:
    """Returns part of an info as JSON, and the types that JSON loses, if there are any."""
    if isinstance(value, (np.ndarray, np.generic)):
        if value.dtype.kind not in "biufU":
            return pack(value.tolist() if value.dtype.kind == "O" else str(value))
        shape = value.shape if isinstance(value, np.ndarray) else None
        return gymd_spaces.plain(value), {
            "type": "numpy",
            "dtype": str(value.dtype),
            "shape": shape,
        }
    if isinstance(value, float) and not math.isfinite(value):
        return gymd_spaces.named(value), {"type": "float"}
    if value is None or isinstance(value, (int, float, str)):
        return value, None
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        packed = {key: pack(item) for key, item in value.items()}
        members = {key: types for key, (_, types) in packed.items() if types}
        plain = {key: item for key, (item, _) in packed.items()}
        return plain, {"type": "dict", "members": members} if members else None
    if isinstance(value, Mapping):
        return pack_items("pairs", [list(pair) for pair in value.items()])
    for container in (list, tuple, set, frozenset, bytes):
        if isinstance(value, container):
            return pack_items(container.__name__, list(value))
    return re.sub(r" at 0x\w+", "", repr(value)), None  # an address would differ in a replay


def pack_items(container: str, items: list[Any]) -> tuple[Any, Json | None]:
    packed = [pack(item) for item in items]
    members = {str(i): types for i, (_, types) in enumerate(packed) if types}
    lost = members or container != "list"
    return [item for item, _ in packed], {"type": container, "members": members} if lost else None
