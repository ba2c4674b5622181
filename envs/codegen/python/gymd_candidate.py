"""Answers the tests' calls with a solution. It shares that code's process, so it is not trusted."""

from __future__ import annotations

import random
from collections.abc import Callable

import gymd_plain
import gymd_solution

function: Callable[..., object]


def load(prompt: str, entry_point: str, solution: str) -> str:
    """Returns an empty answer, which code that exits early doesn't give."""
    global function
    random.seed("candidate")
    function = getattr(gymd_solution.load(prompt, entry_point, solution), entry_point)
    return ""


def answer(encoded_call: str) -> str:
    call = gymd_plain.decode(encoded_call)
    assert isinstance(call, tuple)
    args, kwargs = call
    return gymd_plain.encode(function(*args, **kwargs))
