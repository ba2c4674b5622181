"""Writes a value as a Python literal, which the server can compare without Python."""

from __future__ import annotations

import sys
from collections.abc import KeysView
from typing import Any

MAX_DEPTH = 100


def to_literal(value: Any, depth: int = MAX_DEPTH) -> str:  # noqa: ANN401
    """Returns a literal that equals the value, or else text that is no literal."""
    if depth < 0:
        raise ValueError("the value is nested too deeply")
    value = from_numpy(value)
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, int):
        return int.__repr__(value) if value.bit_length() <= 1024 else hex(value)
    if isinstance(value, float):
        return float.__repr__(value)
    if isinstance(value, str):
        return str.__repr__(value)
    if isinstance(value, dict):
        pairs = (": ".join(to_literal(part, depth - 1) for part in pair) for pair in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, (list, tuple, set, frozenset, KeysView)):
        items = ", ".join([to_literal(item, depth - 1) for item in value])
        if isinstance(value, list):
            return f"[{items}]"
        if isinstance(value, tuple):
            return f"({items},)" if len(value) == 1 else f"({items})"
        return "{" + items + "}" if items else "set()"
    if type(value).__name__ in ("Decimal", "Fraction", "complex"):
        for simple in (int(value.real), float(value.real)):
            if value == simple:
                return to_literal(simple)
    return f"<a {type(value).__name__}>"


def from_numpy(value: object) -> object:
    numpy = sys.modules.get("numpy")
    return value.item() if numpy and isinstance(value, numpy.generic) else value
