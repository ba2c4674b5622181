"""How many faults a training run bears, and what reward stands in for each."""

import itertools
import statistics
import uuid
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

# A rate is of the latest rollouts, and of no fewer than the least, so that an early fault passes.
_LATEST_ROLLOUTS, _LEAST_ROLLOUTS = 1000, 100


class Score(NamedTuple):
    """What one reward function made of one rollout."""

    problem: str | None  # the same for all of a group
    reward: float | None
    fault: str | None


class FaultCount:
    def __init__(self) -> None:
        self.total = 0
        self._latest: deque[bool] = deque()

    def add(self, batch: Sequence[Score]) -> None:
        faulted = [score.fault is not None for score in batch]
        self.total += sum(faulted)
        self._latest.extend(faulted)
        while len(self._latest) > max(_LATEST_ROLLOUTS, len(batch)):
            self._latest.popleft()

    @property
    def rate(self) -> float:
        return sum(self._latest) / max(len(self._latest), _LEAST_ROLLOUTS)


def gather(own: list[Score]) -> tuple[list[Score], slice]:
    """Return the scores of all processes in TRL's order, and where this one's are among them."""
    try:
        from accelerate.utils import gather_object  # type: ignore[import-not-found, unused-ignore]
    except ImportError:  # TRL needs it, so there are no other processes
        return own, slice(None)
    me = uuid.uuid4()
    parts = gather_object([(me, own)])
    start = len(own) * [process for process, _ in parts].index(me)
    return [score for _, part in parts for score in part], slice(start, start + len(own))


def with_group_means(batch: Sequence[Score], group_size: int) -> list[float | None]:
    """Return the rewards. A fault gets the mean of its group's others, or None if there are none.

    A group also ends where the problem changes, since those of an evaluation may be smaller.
    """
    rewards: list[float | None] = []
    for _, same_problem in itertools.groupby(batch, lambda score: score.problem):
        while group := list(itertools.islice(same_problem, group_size)):
            earned = [s.reward for s in group if s.fault is None and s.reward is not None]
            earned = [reward for reward in earned if reward == reward]  # TRL reads NaN as None
            mean = statistics.fmean(earned) if earned else None
            rewards += [score.reward if score.fault is None else mean for score in group]
    return rewards
