"""The exceptions. All of them can be pickled, so they survive a process pool."""

from typing import Any


class Error(Exception):
    """The base of this package's exceptions."""


class ConnectionFailed(Error, ConnectionError):
    """The server could not be reached, refused the connection, or no longer has our session."""


class ServerError(Error):
    """An error reply. With fault, the infrastructure failed: don't train on the episode."""

    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__(data)
        self.data = data
        self.message: str = data.get("message", "")
        self.code: str = data.get("code", "")
        self.reason: str | None = data.get("reason")
        self.fault: bool = data.get("fault", False)

    def __str__(self) -> str:
        return f"{self.code}{f' ({self.reason})' if self.reason else ''}: {self.message}"


class BatchError(Error):
    """Some sessions of a vector failed, and the others ran. Both are keyed by index in it."""

    def __init__(self, results: dict[int, Any], errors: dict[int, ServerError]) -> None:
        super().__init__(results, errors)
        self.results = results
        self.errors = errors

    def __str__(self) -> str:
        index, first = next(iter(self.errors.items()))
        total = len(self.errors) + len(self.results)
        return f"{len(self.errors)} of {total} sessions failed, first at index {index}: {first}"
