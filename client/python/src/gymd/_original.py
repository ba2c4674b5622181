"""The spaces, values and infos of a Gymnasium environment that gymd hosts, as it has them itself.

This undoes what gymd_spaces.py, gymd_frames.py and gymd_gymnasium.py do in the server.
"""

import base64
import struct
import zlib
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import NDArray

from gymd._errors import Error
from gymd._messages import Json, Result
from gymd._spaces import Space

_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_CONTAINERS: dict[str, Callable[[list[Any]], object]] = {
    "pairs": dict,
    **{kind.__name__: kind for kind in (list, tuple, set, frozenset, bytes)},
}


class Original:
    """Converts actions and results, as a Translator does."""

    @staticmethod
    def fits(schemas: Json) -> bool:
        return "x-space" in schemas["action"].get("properties", {}).get("action", {})

    def __init__(self, schemas: Json) -> None:
        self.action_space = _space_of(schemas["action"]["properties"]["action"])
        self.observation_space = _space_of(schemas["observation"]["properties"]["observation"])

    def action(self, sample: object) -> Json:
        return {"action": _encode(self.action_space, sample)}

    def observation(self, result: Result) -> object:
        return _decode(self.observation_space, result.observation["observation"])

    def info(self, result: Result) -> Json:
        return dict(_unpack(result.metadata.get("info", {}), result.metadata.get("info_types")))


def _space_of(schema: Json) -> Space:
    facts = schema["x-space"]
    match facts["type"]:
        case "Box" | "Discrete" | "MultiDiscrete":
            return _bounded_space(facts)
        case "MultiBinary":
            return spaces.MultiBinary(facts["n"])
        case "Text":
            least = schema.get("minLength", 0)
            return spaces.Text(schema["maxLength"], min_length=least, charset=facts["charset"])
        case "Tuple":
            return spaces.Tuple(map(_space_of, schema.get("prefixItems", ())))
        case "Dict":
            parts = ((key, _space_of(schema["properties"][str(key)])) for key in facts["keys"])
            return spaces.Dict(OrderedDict(parts))
        case "Sequence":
            return spaces.Sequence(_space_of(schema["items"]), stack=facts["stack"])
        case "Graph":
            nodes, edges = (schema["properties"][name].get("items") for name in ("nodes", "edges"))
            return spaces.Graph(_space_of(nodes), _space_of(edges) if edges else None)
        case "OneOf":
            return spaces.OneOf([_space_of(form["prefixItems"][1]) for form in schema["anyOf"]])
    raise Error(f"this client doesn't know the space {facts['type']}")


def _bounded_space(facts: Json) -> Space:
    def filled(name: str, dtype: str) -> NDArray[Any]:
        return np.full(facts["shape"], np.asarray(facts[name], dtype))

    dtype = facts["dtype"]
    low, high = filled("low", dtype), filled("high", dtype)
    if facts["type"] == "MultiDiscrete":
        return spaces.MultiDiscrete(high - low + 1, dtype, start=low)
    if facts["type"] == "Discrete":
        typed: Json = {} if dtype == "int64" else {"dtype": dtype}  # older versions lack it
        return spaces.Discrete(int(high) - int(low) + 1, start=int(low), **typed)
    box = spaces.Box(low, high, low.shape, dtype)
    for name in facts.keys() & {"bounded_below", "bounded_above"}:
        setattr(box, name, filled(name, "bool"))
    return box


def _encode(space: Any, value: Any) -> object:
    """The server judges the numbers, so none is rounded or clipped here."""
    match space:
        case _ if isinstance(space, _ARRAYS):
            array = np.asarray(value)
            return array.astype(space.dtype) if array.dtype == bool else array
        case spaces.Tuple():
            return [_encode(*pair) for pair in zip(space.spaces, value, strict=True)]
        case spaces.Dict():
            return {str(key): _encode(part, value[key]) for key, part in space.spaces.items()}
        case spaces.Sequence(stack=True):
            return _encode_stack(space.feature_space, value)
        case spaces.Sequence():
            return [_encode(space.feature_space, item) for item in value]
        case spaces.Graph():
            nodes = _encode_stack(space.node_space, value.nodes)
            edges = None if value.edges is None else _encode_stack(space.edge_space, value.edges)
            return {"nodes": nodes, "edges": edges, "edge_links": value.edge_links}
        case spaces.OneOf():
            return [value[0], _encode(space.spaces[value[0]], value[1])]
    return value


def _encode_stack(space: Any, stacked: Any) -> list[object]:
    if isinstance(space, spaces.Dict):
        columns = [_encode_stack(part, stacked[key]) for key, part in space.spaces.items()]
        names = [str(key) for key in space.spaces]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(space, spaces.Tuple):
        return list(zip(*map(_encode_stack, space.spaces, stacked), strict=True))
    return [_encode(space, item) for item in stacked]


def _decode(space: Any, value: Any) -> object:
    match space:
        case _ if isinstance(space, _ARRAYS):
            array = np.asarray(value, space.dtype)  # it reads "Infinity" and "NaN" too
            return array.item() if isinstance(space, spaces.Discrete) else array
        case spaces.Tuple():
            return tuple(map(_decode, space.spaces, value))
        case spaces.Dict():
            return {key: _decode(part, value[str(key)]) for key, part in space.spaces.items()}
        case spaces.Sequence(stack=True):
            return _decode_stack(space.feature_space, value)
        case spaces.Sequence():
            return tuple(_decode(space.feature_space, item) for item in value)
        case spaces.Graph():
            nodes, edges = _decode_stack(space.node_space, value["nodes"]), value["edges"]
            if edges is None:
                return spaces.GraphInstance(nodes, None, None)
            links = np.array(value["edge_links"], np.int32).reshape(-1, 2)
            return spaces.GraphInstance(nodes, _decode_stack(space.edge_space, edges), links)
        case spaces.OneOf():
            return value[0], _decode(space.spaces[value[0]], value[1])
    return value


def _decode_stack(space: Any, items: Sequence[object]) -> Any:
    out: Any = create_empty_array(space, len(items))
    return concatenate(space, [_decode(space, item) for item in items], out) if items else out


def _unpack(value: Any, types: Json | None) -> Any:
    """Gives part of an info the types that JSON has lost."""
    if types is None:
        return value
    if types["type"] == "float":
        return float(value)
    if types["type"] == "numpy":
        array = np.asarray(value, types["dtype"])
        return array[()] if types["shape"] is None else array.reshape(types["shape"])
    members = types["members"]
    if types["type"] == "dict":
        return {key: _unpack(item, members.get(key)) for key, item in value.items()}
    items = [_unpack(item, members.get(str(i))) for i, item in enumerate(value)]
    return _CONTAINERS[types["type"]](items)


def frame_of(result: Result) -> NDArray[np.uint8]:
    """Reads the PNG that gymd writes, which has one chunk of data and no filters."""
    if "frame" not in result.metadata:
        raise Error("the environment sends no frames: only a hosted Gymnasium environment does")
    png = base64.b64decode(result.metadata["frame"])
    width, height = struct.unpack_from(">II", png, 16)
    rows = np.frombuffer(zlib.decompress(png[png.index(b"IDAT", 33) + 4 :]), np.uint8)
    return rows.reshape(height, -1)[:, 1:].reshape(height, width, -1).copy()
