"""The opening of gymd's connect4, written for OpenEnv. It does not look for four in a row."""

from typing import Any
from uuid import uuid4

from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import Action, Observation, State
from pydantic import Field

ROWS, COLUMNS = 6, 7


class Move(Action):
    column: int


class Board(Observation):
    board: list[list[int]]
    legal_actions: list[int]


class Connect4State(State):
    board: list[list[int]] = Field(default_factory=lambda: [[0] * COLUMNS for _ in range(ROWS)])
    next_player: int = 1


class Connect4(Environment[Move, Board, Connect4State]):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        super().__init__()
        self.reset()

    def reset(self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any) -> Board:
        self._state = Connect4State(episode_id=episode_id or str(uuid4()))
        return self._observe()

    def step(self, action: Move, timeout_s: float | None = None, **kwargs: Any) -> Board:
        state = self._state
        state.step_count += 1
        if action.column not in self._open_columns():
            return self._observe(lost=True)
        lowest_free_row = next(row for row in reversed(state.board) if not row[action.column])
        lowest_free_row[action.column] = state.next_player
        state.next_player *= -1
        return self._observe()

    @property
    def state(self) -> Connect4State:
        return self._state

    def _observe(self, lost: bool = False) -> Board:
        return Board(
            board=self._state.board,
            legal_actions=[] if lost else self._open_columns(),
            reward=-1.0 if lost else 0.0,
            done=lost,
            metadata={"next_player": self._state.next_player},
        )

    def _open_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self._state.board[0]) if not cell]
