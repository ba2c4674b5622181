"""Gymnasium's spaces as JSON Schemas, and their values as JSON.

A schema's member x-space has what JSON Schema can't say, such as a dtype. With it gymd's Python
client, in _original.py, makes the same space again.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, Union

import numpy as np
from gymnasium import spaces

from gymd_adapter import Json, Refused

Path = tuple[Union[str, int], ...]

ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
ONE_OF: Any = getattr(spaces, "OneOf", ())  # it came with Gymnasium 1.0
EXACT_INTEGERS = 2**53  # a schema's numbers pass through float64


def schema_of(space: Any, infinities: bool) -> Json:
    """With infinities, an unbounded float may be the text "Infinity" or "-Infinity"."""
    if isinstance(space, ARRAYS):
        low, high = bounds_of(space)
        return {**array_schema(low, high, infinities), "x-space": array_facts(space, low, high)}
    if isinstance(space, spaces.Text):
        characters = "".join(space.character_list)
        escaped = re.sub(r"[\\\[\]^-]", r"\\\g<0>", "".join(sorted(characters)))
        return {
            "type": "string",
            "minLength": space.min_length,
            "maxLength": space.max_length,
            "pattern": f"^[{escaped}]*$" if escaped else "^$",
            "examples": [characters[:1] * space.min_length],
            "x-space": {"type": "Text", "charset": characters},
        }
    if isinstance(space, spaces.Tuple):
        parts = [schema_of(part, infinities) for part in space.spaces]
        return {**tuple_schema(parts), "x-space": {"type": "Tuple"}}
    if isinstance(space, spaces.Dict):
        members = {str(key): schema_of(part, infinities) for key, part in space.spaces.items()}
        return {**object_schema(members), "x-space": {"type": "Dict", "keys": list(space.spaces)}}
    if isinstance(space, spaces.Sequence):
        items = schema_of(space.feature_space, infinities)
        facts = {"type": "Sequence", "stack": space.stack}
        return {"type": "array", "items": items, "x-space": facts}
    if isinstance(space, spaces.Graph):
        nodes = {"type": "array", "items": schema_of(space.node_space, infinities)}
        edges: Json = {"type": "null"}
        links = edges
        if space.edge_space is not None:
            link = tuple_schema([{"type": "integer", "minimum": 0}] * 2)
            edges = {"type": ["array", "null"], "items": schema_of(space.edge_space, infinities)}
            links = {"type": ["array", "null"], "items": link}
        members = {"nodes": nodes, "edges": edges, "edge_links": links}
        return {**object_schema(members), "x-space": {"type": "Graph"}}
    if isinstance(space, ONE_OF):
        forms = [
            tuple_schema([{"const": index}, schema_of(part, infinities)])
            for index, part in enumerate(space.spaces)
        ]
        return {"anyOf": forms, "x-space": {"type": "OneOf"}}
    raise TypeError(f"{space!r} is not one of Gymnasium's standard spaces, so it has no schema")


def object_schema(members: Json) -> Json:
    closed = {"required": list(members), "additionalProperties": False}
    return {"type": "object", "properties": members, **closed}


def tuple_schema(parts: list[Json]) -> Json:
    return {"type": "array", "prefixItems": parts, "minItems": len(parts), "maxItems": len(parts)}


def bounds_of(space: Any) -> tuple[Any, Any]:
    """Returns the least and the greatest value of a space of numbers, as arrays."""
    if isinstance(space, spaces.Box):
        return space.low, space.high
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8)
    count = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return np.asarray(space.start), np.asarray(space.start + (count - 1))


def array_schema(low: Any, high: Any, infinities: bool) -> Json:
    if low.ndim > 0:
        if not ((low == low[:1]).all() and (high == high[:1]).all()):
            return tuple_schema([array_schema(*pair, infinities) for pair in zip(low, high)])
        items = array_schema(low[0], high[0], infinities) if len(low) else {}
        return {"type": "array", "items": items, "minItems": len(low), "maxItems": len(low)}
    if low.dtype.kind == "b":
        return {"type": "boolean"}
    limits = {"minimum": low, "maximum": high}
    if low.dtype.kind != "f":
        exact = {k: int(limit) for k, limit in limits.items() if abs(int(limit)) < EXACT_INTEGERS}
        return {"type": "integer", **exact}
    finite = {name: float(limit) for name, limit in limits.items() if np.isfinite(limit)}
    if infinities and len(finite) < len(limits):
        return {"type": ["number", "string"], "pattern": "^-?Infinity$", **finite}
    return {"type": "number", **finite}


def array_facts(space: Any, low: Any, high: Any) -> Json:
    name = next(kind.__name__ for kind in ARRAYS if isinstance(space, kind))
    if name == "MultiBinary":
        return {"type": name, "n": plain(space.n)}
    arrays = {"low": low, "high": high}
    if name == "Box" and low.dtype.kind == "i":  # its infinite bounds have become the dtype's
        arrays.update(bounded_below=space.bounded_below, bounded_above=space.bounded_above)
    facts = {"type": name, "dtype": space.dtype.name, "shape": space.shape}
    for key, array in arrays.items():
        if array.size and (array == array.flat[0]).all():
            array = array.flat[0]
        wide = array.dtype.kind in "iu" and (abs(array.astype(float)) >= EXACT_INTEGERS).any()
        facts[key] = plain(array.astype(str) if wide else array)
    return facts


def plain(numbers: Any) -> Any:
    """Returns a number or nested lists. A float that JSON lacks is its name, such as "NaN"."""
    array = np.asarray(numbers)
    if array.dtype.kind != "f":
        return array.tolist()
    listed = array.astype(float).tolist()
    return listed if np.isfinite(array).all() else named(listed)


def named(value: Any) -> Any:
    if isinstance(value, list):
        return [named(item) for item in value]
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def encode(space: Any, value: Any) -> Any:
    """Returns an observation as JSON. One that is out of bounds is passed on as it is."""
    if isinstance(space, ARRAYS):
        array = np.asarray(value)
        return plain(
            array.astype(space.dtype) if "b" in array.dtype.kind + space.dtype.kind else array
        )
    if isinstance(space, spaces.Tuple):
        return [encode(part, value[i]) for i, part in enumerate(space.spaces)]
    if isinstance(space, spaces.Dict):
        return {str(key): encode(part, value[key]) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Sequence):
        items = unstack(space.feature_space, value) if space.stack else value
        return [encode(space.feature_space, item) for item in items]
    if isinstance(space, spaces.Graph):
        nodes, edges, links = value
        if edges is not None:
            edges = [encode(space.edge_space, edge) for edge in unstack(space.edge_space, edges)]
        nodes = [encode(space.node_space, node) for node in unstack(space.node_space, nodes)]
        return {"nodes": nodes, "edges": edges, "edge_links": plain(links)}
    if isinstance(space, ONE_OF):
        return [int(value[0]), encode(space.spaces[value[0]], value[1])]
    return value


def unstack(space: Any, stacked: Any) -> Sequence[Any]:
    if isinstance(space, spaces.Dict):
        columns = [unstack(part, stacked[key]) for key, part in space.spaces.items()]
        return [dict(zip(space.spaces, row)) for row in zip(*columns)]
    if isinstance(space, spaces.Tuple):
        return list(zip(*map(unstack, space.spaces, stacked)))
    return list(stacked)


def stack(space: Any, items: Sequence[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: stack(part, [x[key] for x in items]) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(stack(part, [x[i] for x in items]) for i, part in enumerate(space.spaces))
    if isinstance(space, ARRAYS):
        return np.array(items, space.dtype).reshape(len(items), *space.shape or ())
    return tuple(items)


def decode(space: Any, value: Any, path: Path) -> Any:
    """Returns an action in the form that space.sample gives, or refuses it."""
    if isinstance(space, ARRAYS):
        array = np.array(numbers(value, *bounds_of(space), path), space.dtype)
        return array[()] if isinstance(space, spaces.Discrete) else array.reshape(space.shape or ())
    if isinstance(space, spaces.Text):
        if not space.contains(value):
            length = f"{space.min_length} to {space.max_length}"
            raise refusal(path, f"must be a text of {length} characters from {space.characters!r}")
        return value
    if isinstance(space, spaces.Tuple):
        items = listed(value, path, len(space.spaces))
        return tuple(decode(part, items[i], (*path, i)) for i, part in enumerate(space.spaces))
    if isinstance(space, spaces.Dict):
        require_members(value, [str(key) for key in space.spaces], path)
        return {k: decode(part, value[str(k)], (*path, str(k))) for k, part in space.spaces.items()}
    if isinstance(space, spaces.Sequence):
        items = decode_each(space.feature_space, value, path)
        return stack(space.feature_space, items) if space.stack else tuple(items)
    if isinstance(space, spaces.Graph):
        return decode_graph(space, value, path)
    index, chosen = listed(value, path, 2)
    index = number(index, np.int64(0), np.int64(len(space.spaces) - 1), (*path, 0))
    return np.int64(index), decode(space.spaces[index], chosen, (*path, 1))


def decode_each(space: Any, value: Any, path: Path) -> list[Any]:
    return [decode(space, item, (*path, i)) for i, item in enumerate(listed(value, path))]


def decode_graph(space: Any, value: Any, path: Path) -> Any:
    require_members(value, ["nodes", "edges", "edge_links"], path)
    nodes = decode_each(space.node_space, value["nodes"], (*path, "nodes"))
    stacked = stack(space.node_space, nodes)
    if value["edges"] is None and value["edge_links"] is None:
        return spaces.GraphInstance(stacked, None, None)
    if space.edge_space is None:
        raise refusal(path, "edges and edge_links must be null")
    edges = decode_each(space.edge_space, value["edges"], (*path, "edges"))
    first = np.zeros((len(edges), 2), np.int32)
    links = numbers(value["edge_links"], first, first + len(nodes) - 1, (*path, "edge_links"))
    links = np.array(links, np.int32).reshape(first.shape)
    return spaces.GraphInstance(stacked, stack(space.edge_space, edges), links)


def numbers(value: Any, low: Any, high: Any, path: Path) -> Any:
    if low.ndim == 0:
        return number(value, low, high, path)
    items = listed(value, path, len(low))
    return [numbers(item, low[i], high[i], (*path, i)) for i, item in enumerate(items)]


def number(value: Any, low: Any, high: Any, path: Path) -> Any:
    """NumPy would take 1.5, true or "1" for an integer, so the types are checked here."""
    kind, least, most = low.dtype.kind, low.item(), high.item()
    if kind == "b":
        fits = isinstance(value, bool)
    elif type(value) not in (int, float):
        fits = False
    elif kind == "f":
        fits = abs(value) <= float(np.finfo(low.dtype).max)
        value = low.dtype.type(value).item() if fits else value  # as the environment will see it
    else:
        fits = value % 1 == 0
        value = int(value) if fits else value
    if not (fits and least <= value <= most):
        what = {"b": "a boolean", "f": "a finite number"}.get(kind, "an integer")
        raise refusal(path, f"must be {what} from {least} to {most}")
    return value


def listed(value: Any, path: Path, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        raise refusal(path, "must be an array" + ("" if length is None else f" of length {length}"))
    return value


def require_members(value: Any, names: list[str], path: Path) -> None:
    if not isinstance(value, dict) or value.keys() != set(names):
        raise refusal(path, f"must be an object with exactly these members: {', '.join(names)}")


def refusal(path: Path, message: str) -> Refused:
    return Refused.because(message, *map(str, path))
