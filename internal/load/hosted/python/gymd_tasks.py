"""Answers OpenEnv's task routes from an environment's own methods."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import pydantic_core

import gymd_loop
from gymd_adapter import Json, Refused

METHODS = ("list_splits", "list_tasks", "num_tasks", "get_task", "get_task_range")


def describe(env: Any, reset: Callable[..., Any]) -> Json:
    """Returns the members of a description that are about tasks."""
    listed = any(callable(getattr(env, name, None)) for name in METHODS)
    parameters = inspect.signature(reset).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    may_read = listed and takes_any and "index" not in parameters
    return {"lists_tasks": listed, "takes_task_index": "task_index" in parameters or may_read}


def ask(env: Any, method: str, arguments: list[Any]) -> Json:
    """Returns a method's value as the observation, or an empty reply if it has no such method."""
    if not callable(function := getattr(env, method, None)):
        return {}
    try:
        value = gymd_loop.run(function(*arguments))
    except NotImplementedError:
        return {}
    except IndexError:
        raise Refused.because("Invalid task index") from None
    if method == "list_splits":
        value = [split_of(split) for split in value]
    return {"observation": pydantic_core.to_jsonable_python(value, fallback=plain)}


def split_of(split: Any) -> Any:
    if isinstance(split, dict) or hasattr(split, "model_dump"):
        return split
    return {"name": str(split), "type": split if split in ("train", "test") else "validation"}


def plain(value: Any) -> Any:
    return vars(value) if hasattr(value, "__dict__") else str(value)
