"""Many sessions that share one socket."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gymd._errors import BatchError, ServerError
from gymd._json import encode
from gymd._link import Backoff, Link, T
from gymd._messages import Json, Result, data_of, is_busy, result_of

Items = Sequence[Mapping[str, Any]]
Indices = Sequence[int] | None


class AsyncVectorEnv:
    """Many sessions that step in one message, from connect_vector_async or fork_vector.

    A method acts on them all, or on the indices in only, and returns a list in that order.
    If some fail it raises BatchError, which holds the results of the others.
    """

    def __init__(self, link: Link, session_ids: list[str]) -> None:
        self._link = link  # its own session is none of these, so the socket outlives any one
        self._ids = session_ids
        self._last_seqs = [0] * len(session_ids)

    def __repr__(self) -> str:
        return f"<gymd.AsyncVectorEnv of {len(self)} at {self._link.endpoint}>"

    def __len__(self) -> int:
        return len(self._ids)

    async def __aenter__(self) -> "AsyncVectorEnv":
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    @property
    def session_ids(self) -> list[str]:
        """The id of each session, in the order of the indices."""
        return list(self._ids)

    async def reset(self, options: Items | None = None, *, only: Indices = None) -> list[Result]:
        """Start an episode in each session, with its own options."""
        if options is None:
            options = [{}] * len(self._select(only))
        return await self._send("reset", options, only, result_of)

    async def step(self, actions: Items, *, only: Indices = None) -> list[Result]:
        """Take one action in each session. An episode that is done is not reset."""
        return await self._send("step", actions, only, result_of)

    async def truncate(self, reason: str = "stopped", *, only: Indices = None) -> list[Result]:
        """End each episode where its policy stopped. Leave out those that are done."""
        items = [{"reason": reason}] * len(self._select(only))
        return await self._send("truncate", items, only, result_of)

    async def state(self, *, only: Indices = None) -> list[Json]:
        """Return the state of each session."""
        return await self._send("state", None, only, lambda reply: data_of(reply, "state"))

    async def close(self) -> None:
        """End the sessions. If the server can't be reached, they end there once idle."""
        await self._link.close(self._encode("close", None, self._select(None)))

    def _select(self, only: Indices) -> Sequence[int]:
        everyone = range(len(self))
        if only is None:
            return everyone
        indices = [everyone[i] for i in only]
        if len(set(indices)) != len(indices):
            raise ValueError("only has an index twice")
        return indices

    def _encode(self, kind: str, items: Items | None, indices: Sequence[int]) -> str:
        ids, seqs = self._ids, self._last_seqs
        requests: list[Json]
        if items is None:
            requests = [{"session_id": ids[i], "type": kind} for i in indices]
        else:
            requests = [
                {"session_id": ids[i], "type": kind, "seq": seqs[i] + 1, "data": item}
                for i, item in zip(indices, items, strict=True)
            ]
        return encode({"type": "batch", "data": requests})

    async def _send(
        self, kind: str, items: Items | None, only: Indices, read: Callable[[Json], T]
    ) -> list[T]:
        indices = self._select(only)
        if items is not None and len(items) != len(indices):
            raise ValueError(f"got {len(items)} items for {len(indices)} sessions")
        async with self._link.driver.turn:
            replies = await self._exchange(kind, items, indices)
            backoff = Backoff(self._link.driver)
            while refused := [n for n, reply in enumerate(replies) if is_busy(reply)]:
                if not await backoff.wait(replies[refused[0]]):
                    break
                their_items = None if items is None else [items[n] for n in refused]
                again = await self._exchange(kind, their_items, [indices[n] for n in refused])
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

    async def _exchange(self, kind: str, items: Items | None, indices: Sequence[int]) -> list[Json]:
        """Send one batch, and return each session's reply."""
        await self._link.finish_pending()
        seqs, before = self._last_seqs, self._last_seqs.copy()

        def note_seqs(reply: Json | None) -> None:
            if reply is None:
                for i in indices:
                    seqs[i] = before[i] + (items is not None)
            elif reply["type"] == "batch":
                for i, item in zip(indices, reply["data"], strict=True):
                    seqs[i] = item.get("seq", seqs[i])

        reply = await self._link.send_numbered(self._encode(kind, items, indices), note_seqs)
        replies: Any = [reply] * len(indices) if is_busy(reply) else data_of(reply, "batch")
        return list(replies)
