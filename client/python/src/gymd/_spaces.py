"""Gymnasium's spaces and values, from an environment's JSON Schemas."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.request import Request, urlopen

import numpy as np
from gymnasium import spaces

from gymd._endpoint import Endpoint
from gymd._errors import ConnectionFailed, Error
from gymd._messages import Json, Result

Space = spaces.Space[Any]
_LEGAL_ACTIONS = "legal_actions"
_WIDEST_INTEGER = 2**53  # Box can't sample all of int64


def fetch_schemas(endpoint: Endpoint) -> Json:
    request = Request(endpoint.http_url("schema"))
    for name, value in endpoint.headers.items():
        request.add_unredirected_header(name, value)
    try:
        with urlopen(request, timeout=endpoint.silence_timeout, context=endpoint.ssl) as response:
            return dict(json.load(response))
    except OSError as error:
        raise ConnectionFailed(f"{endpoint}: reading the schemas: {error}") from None


def _space_of(schema: Json, example: object) -> Space | None:
    """An array has the length that its schema fixes, or else that of the example."""
    shape: list[int] = []
    while schema.get("type") == "array":
        listed = example if isinstance(example, list) else []
        fixed = "minItems" in schema and schema["minItems"] == schema.get("maxItems")
        shape.append(schema["minItems"] if fixed else len(listed))
        schema, example = schema.get("items", {}), next(iter(listed), None)
    kind, low, high = schema.get("type"), schema.get("minimum"), schema.get("maximum")
    if 0 in shape:
        return None
    if "enum" in schema and not shape:
        return spaces.Discrete(len(schema["enum"]))
    if kind == "boolean":
        return spaces.MultiBinary(shape) if shape else spaces.Discrete(2)
    if kind == "integer" and not shape and low is not None and high is not None:
        return spaces.Discrete(int(high - low) + 1, start=int(low))
    if kind not in ("integer", "number"):
        return None
    widest = _WIDEST_INTEGER if kind == "integer" else np.inf
    low, high = -widest if low is None else low, widest if high is None else high
    return spaces.Box(low, high, shape, np.int64 if kind == "integer" else np.float64)


class Translator:
    """Converts actions and results. One action field, or fields as a str, gives a bare space."""

    def __init__(
        self,
        schemas: Json,
        example: Json,
        fields: str | Sequence[str] | None,
        action_space: Space | None,
    ) -> None:
        described = schemas["observation"].get("properties", {})
        possible = {
            name: space
            for name, value in example.items()
            if (space := _space_of(described.get(name, {}), value)) is not None
        }
        if fields is None:
            fields = [name for name in possible if name != _LEGAL_ACTIONS]
        self._bare_field = fields if isinstance(fields, str) else None
        names = [fields] if isinstance(fields, str) else fields
        if not names or any(name not in possible for name in names):
            raise ValueError(f"the observation's fields that fit a space are {list(possible)}")
        self._fields = {name: (possible[name], described[name]) for name in names}
        whole = spaces.Dict({name: possible[name] for name in names})
        self.observation_space: Space = whole[names[0]] if self._bare_field else whole

        action = schemas["action"]
        self._inputs = {name: action["properties"][name] for name in action.get("required", [])}
        if not self._inputs:
            raise ValueError("the action has no required field to make a space of")
        self.action_space = self._infer_action_space() if action_space is None else action_space

    def _infer_action_space(self) -> Space:
        parts = {}
        for name, schema in self._inputs.items():
            if (space := _space_of(schema, None)) is None:
                raise ValueError(f"the action's field {name} fits no space: pass action_space")
            parts[name] = space
        return spaces.Dict(parts) if len(parts) > 1 else next(iter(parts.values()))

    def action(self, sample: object) -> Json:
        values: Any = sample if len(self._inputs) > 1 else dict.fromkeys(self._inputs, sample)
        action = {}
        for name, schema in self._inputs.items():
            value = values[name]
            if "enum" in schema:
                if not 0 <= value < len(schema["enum"]):
                    raise ValueError(f"{name} must be an index into {schema['enum']}")
                value = schema["enum"][value]
            elif _holds_booleans(schema):
                value = np.asarray(value, dtype=bool)
            action[name] = value
        return action

    def observation(self, result: Result) -> object:
        values = {}
        for name, (space, schema) in self._fields.items():
            value = result.observation[name]
            if "enum" in schema:
                value = schema["enum"].index(value)
            array = np.asarray(value, dtype=space.dtype)
            if array.shape != space.shape:
                raise Error(f"{name} went from shape {space.shape} to {array.shape}: pass fields")
            values[name] = array[()] if isinstance(space, spaces.Discrete) else array
        return values[self._bare_field] if self._bare_field else values

    def info(self, result: Result) -> Json:
        info: Json = {"result": result}
        space = self.action_space
        if _LEGAL_ACTIONS in result.observation and isinstance(space, spaces.Discrete):
            legal = result.observation[_LEGAL_ACTIONS] or ()
            choices = range(int(space.start), int(space.start + space.n))
            info["action_mask"] = np.array([choice in legal for choice in choices], dtype=np.int8)
        return info


def _holds_booleans(schema: Json) -> bool:
    while schema.get("type") == "array":
        schema = schema.get("items", {})
    return schema.get("type") == "boolean"
