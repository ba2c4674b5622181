"""Messages to and from JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gymd._errors import Error, ServerError

Json = dict[str, Any]


@dataclass(slots=True)
class Result:
    """The outcome of a reset, a step or a truncation. With truncated, done is true too."""

    observation: Json
    reward: float | None
    done: bool
    truncated: bool
    metadata: Json


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # arrays and scalars of NumPy and its kin
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} can't be sent as JSON")


# Raises ValueError for NaN and infinity.
encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain).encode


def decode(text: str | bytes) -> Json:
    try:
        reply = json.loads(text)
    except ValueError:
        reply = None
    if not isinstance(reply, dict) or "type" not in reply:
        raise Error("the server's reply is not a message of this protocol")
    return reply


def data_of(reply: Json, expected_type: str) -> Json:
    if reply["type"] == expected_type:
        data: Json = reply["data"]
        return data
    if reply["type"] == "error":
        raise ServerError(reply["data"])
    raise Error(f"expected a reply of type {expected_type}, and got {reply['type']}")


def state_of(reply: Json) -> Json:
    return data_of(reply, "state")


def result_of(reply: Json) -> Result:
    data = data_of(reply, "observation")
    observation = data["observation"]
    metadata = observation.pop("metadata", None) or data.get("metadata") or {}
    return Result(
        observation, data.get("reward"), data["done"], data.get("truncated", False), metadata
    )
