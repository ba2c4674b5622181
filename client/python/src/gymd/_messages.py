"""Messages to and from JSON."""

from dataclasses import dataclass
from typing import Any

from gymd._errors import Error, ServerError
from gymd._json import loads

Json = dict[str, Any]


@dataclass(slots=True)
class Result:
    """The outcome of a reset, a step or a truncation. With truncated, done is true too."""

    observation: Json
    reward: float | None
    done: bool
    truncated: bool
    metadata: Json


class Unreadable(Error):
    """A reply came, and is not a message."""


def decode(payload: bytes) -> Json:
    try:
        reply = loads(payload.decode(errors="replace"))
    except ValueError:
        reply = None
    if not isinstance(reply, dict) or "type" not in reply:
        raise Unreadable("the server's reply is not a message of this protocol")
    return reply


def is_busy(reply: Json) -> bool:
    """Whether the request was refused before it started, and may be sent again."""
    error = reply["data"] if reply["type"] == "error" else None
    return bool(error and (error.get("code"), error.get("reason")) == ("CAPACITY_REACHED", "busy"))


def data_of(reply: Json, expected_type: str) -> Json:
    if reply["type"] == expected_type:
        data: Json = reply["data"]
        return data
    if reply["type"] == "error":
        raise ServerError(reply["data"])
    raise Error(f"expected a reply of type {expected_type}, and got {reply['type']}")


def result_of(reply: Json) -> Result:
    data = data_of(reply, "observation")
    observation = data["observation"]
    metadata = observation.pop("metadata", None) or data.get("metadata") or {}
    return Result(
        observation, data.get("reward"), data["done"], data.get("truncated", False), metadata
    )
