"""The operations on many sessions at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gymd._errors import BatchError, ServerError
from gymd._json import encode
from gymd._link import Backoff, Link, Operation, T
from gymd._messages import Json, Result, data_of, is_busy, result_of, state_of

Items = Sequence[Mapping[str, Any]]
Indices = Sequence[int] | None


class Batch:
    """Forked sessions that share one link's socket. The link's own session is not one of them,
    so the socket outlives any one of them."""

    def __init__(self, link: Link, session_ids: list[str]) -> None:
        self.link = link
        self.session_ids = session_ids
        self._last_seqs = [0] * len(session_ids)

    def reset(self, options: Items | None, only: Indices) -> Operation[list[Result]]:
        if options is None:
            options = [{}] * len(self._select(only))
        return self._send("reset", options, only, result_of)

    def step(self, actions: Items, only: Indices) -> Operation[list[Result]]:
        return self._send("step", actions, only, result_of)

    def truncate(self, reason: str, only: Indices) -> Operation[list[Result]]:
        items = [{"reason": reason}] * len(self._select(only))
        return self._send("truncate", items, only, result_of)

    def state(self, only: Indices) -> Operation[list[Json]]:
        return self._send("state", None, only, state_of)

    def close(self) -> Operation[None]:
        return self.link.close(self._encode("close", None, self._select(None)))

    def _select(self, only: Indices) -> Sequence[int]:
        everyone = range(len(self.session_ids))
        if only is None:
            return everyone
        indices = [everyone[i] for i in only]
        if len(set(indices)) != len(indices):
            raise ValueError("only has an index twice")
        return indices

    def _encode(self, kind: str, items: Items | None, indices: Sequence[int]) -> str:
        ids, seqs = self.session_ids, self._last_seqs
        requests: list[Json]
        if items is None:
            requests = [{"session_id": ids[i], "type": kind} for i in indices]
        else:
            requests = [
                {"session_id": ids[i], "type": kind, "seq": seqs[i] + 1, "data": item}
                for i, item in zip(indices, items, strict=True)
            ]
        return encode({"type": "batch", "data": requests})

    def _send(
        self, kind: str, items: Items | None, only: Indices, read: Callable[[Json], T]
    ) -> Operation[list[T]]:
        indices = self._select(only)
        if items is not None and len(items) != len(indices):
            raise ValueError(f"got {len(items)} items for {len(indices)} sessions")
        replies = yield from self._exchange(kind, items, indices)
        backoff = Backoff(self.link.endpoint.busy_window)
        while refused := [n for n, reply in enumerate(replies) if is_busy(reply)]:
            if not (yield from backoff.wait(replies[refused[0]])):
                break
            their_items = None if items is None else [items[n] for n in refused]
            again = yield from self._exchange(kind, their_items, [indices[n] for n in refused])
            for n, reply in zip(refused, again, strict=True):
                replies[n] = reply

        results, errors = {}, {}
        for i, reply in zip(indices, replies, strict=True):
            try:
                results[i] = read(reply)
            except ServerError as error:
                errors[i] = error
        if errors:
            raise BatchError(results, errors)
        return list(results.values())

    def _exchange(
        self, kind: str, items: Items | None, indices: Sequence[int]
    ) -> Operation[list[Json]]:
        """Send one batch, and return each session's reply."""
        yield from self.link.finish_pending()
        seqs, before = self._last_seqs, self._last_seqs.copy()

        def note_seqs(reply: Json | None) -> None:
            if reply is None:
                for i in indices:
                    seqs[i] = before[i] + (items is not None)
            elif reply["type"] == "batch":
                for i, item in zip(indices, reply["data"], strict=True):
                    seqs[i] = item.get("seq", seqs[i])

        reply = yield from self.link.send_numbered(self._encode(kind, items, indices), note_seqs)
        replies: Any = [reply] * len(indices) if is_busy(reply) else data_of(reply, "batch")
        return list(replies)
