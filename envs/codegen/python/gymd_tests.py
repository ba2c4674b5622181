"""Runs a task's tests, with a candidate that stands for the solution in another process."""

from __future__ import annotations

import random
from collections.abc import Callable

import gymd_plain
import gymd_solution


def run(
    ask: Callable[[str], str], prompt: str, entry_point: str, reference: str, test: str
) -> bool:
    """Returns True if the tests pass, and otherwise raises."""
    calls = answers = 0

    def candidate(*args: object, **kwargs: object) -> object:
        nonlocal calls, answers
        calls += 1
        answer = gymd_plain.decode(ask(gymd_plain.encode((args, kwargs))))
        answers += 1
        return answer

    random.seed("tests")
    task = gymd_solution.load(prompt, entry_point, reference)
    exec(compile(test, "<test>", "exec", dont_inherit=True), task.__dict__)
    task.check(candidate)
    if calls == 0:
        raise AssertionError("check never called candidate")
    if answers < calls:  # the tests caught the exception
        raise AssertionError("a call of candidate had no plain answer")
    return True
