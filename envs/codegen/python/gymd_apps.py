"""Calls a solution with arguments in JSON, as APPS gives them."""

from __future__ import annotations

import builtins
import json
import sys
from typing import Any

import gymd_candidate
from gymd_candidate import function, module
from gymd_literal import from_numpy

# LeetCode and APPS's own harness import such names for a solution. Later modules win.
PRELUDE = "typing string re random math itertools heapq functools collections bisect"


def load(text: str) -> str:
    modules = [*PRELUDE.split(), "operator", "sys", "time"]
    for name in PRELUDE.split():
        exec(f"from {name} import *", vars(module))
    for name in vars(builtins).keys() - {"__name__"}:  # such as math's pow
        vars(module).pop(name, None)
    vars(module).update({name: __import__(name) for name in modules})
    vars(module).pop(json.loads(text)[1], None)  # math's gcd is no solution
    allow_huge_integers()
    return gymd_candidate.load(text)


def allow_huge_integers() -> None:
    """Contest problems are older than Python's limit on the digits of a number."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)


def call(text: str) -> str:
    args = json.loads(text)
    if not isinstance(args, list):
        args = [args]
    # JSON has made text of the keys, and APPS's harness undoes that for the first argument.
    if args and isinstance(args[0], dict) and all(is_integer(key) for key in args[0]):
        args[0] = {int(key): value for key, value in args[0].items()}
    name = gymd_candidate.entry_point
    is_method = hasattr(vars(module).get("Solution"), name)
    solve = getattr(module.Solution(), name) if is_method else function(name)
    return json.dumps(solve(*args), default=to_json)


def is_integer(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and str(int(text)) == text


def to_json(value: object) -> object:
    if (simple := from_numpy(value)) is not value:
        return simple
    if type(value).__name__ in ("Decimal", "Fraction"):
        number: Any = value
        return int(number) if number == int(number) else float(number)
    raise TypeError(f"a {type(value).__name__} has no JSON form")
