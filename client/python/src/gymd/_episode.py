"""The operations on one session."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymd._errors import Error
from gymd._link import Link, Operation
from gymd._messages import Json, Result, data_of, result_of


def reset(link: Link, options: Mapping[str, Any]) -> Operation[Result]:
    return result_of((yield from link.change("reset", options)))


def step(link: Link, action: Mapping[str, Any]) -> Operation[Result]:
    return result_of((yield from link.change("step", action)))


def call(link: Link, tool: str, arguments: Mapping[str, Any] | None) -> Operation[Result]:
    return step(link, {"type": "call_tool", "tool_name": tool, "arguments": arguments or {}})


def truncate(link: Link, reason: str) -> Operation[Result]:
    return result_of((yield from link.change("truncate", {"reason": reason})))


def list_tools(link: Link) -> Operation[list[Json]]:
    result = yield from step(link, {"type": "list_tools"})
    if "tools" not in result.observation:
        raise Error("the environment has no tools")
    return list(result.observation["tools"])


def read(link: Link, kind: str) -> Operation[Json]:
    return data_of((yield from link.ask(kind)), kind)


def agent_url(link: Link) -> Operation[str]:
    return str((yield from read(link, "session"))["agent_url"])


def fork(link: Link, n: int | None, seeds: Sequence[int] | None) -> Operation[list[str]]:
    request = {"n": n, "seeds": None if seeds is None else list(seeds)}
    return list(data_of((yield from link.change("fork", request)), "fork")["session_ids"])
