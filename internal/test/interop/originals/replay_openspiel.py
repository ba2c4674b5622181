"""Replay gymd's games of catch or 2048 in OpenSpiel, with the same luck."""

from collections.abc import Iterator

import pyspiel

from recording import Json, check


def with_luck(state: pyspiel.State, grid: list[float]) -> pyspiel.State | None:
    """Return the state after those chance events that give the grid, if any do."""
    if not state.is_chance_node():
        return state if state.observation_tensor(0) == grid else None
    for outcome, _ in state.chance_outcomes():
        if (found := with_luck(state.child(outcome), grid)) is not None:
            return found
    return None


def legal_actions(state: pyspiel.State) -> list[int]:
    """Return OpenSpiel's list, with what it leaves out in 2048 after a merge.

    It takes a tile that has just merged to be unable to merge in the next move, though playing
    that move does merge it.
    """
    listed = set(state.legal_actions())
    if state.get_game().get_type().short_name == "2048" and state.rewards()[0] > 0:
        playable = () if state.is_terminal() else range(state.num_distinct_actions())
        listed |= {action for action in playable if state.child(action).rewards()[0] > 0}
    return sorted(listed)


def view(state: pyspiel.State, first: bool) -> Json:
    phase = "terminal" if state.is_terminal() else "playing"
    return {
        "observation": {
            "info_state": state.observation_tensor(0),
            "legal_actions": legal_actions(state),
            "game_phase": "initial" if first else phase,
            "current_player_id": state.current_player(),
            "opponent_last_action": None,
        },
        "reward": None if first else state.rewards()[0],
        "done": state.is_terminal(),
    }


def replay(game: Json) -> Iterator[tuple[Json, Json]]:
    state = pyspiel.load_game(game["state"]["game_name"]).new_initial_state()
    for position in game["positions"]:
        action = position["action"]
        if action is not None:
            state.apply_action(action["action_id"])
        lucky = with_luck(state, position["observation"]["info_state"])
        if lucky is None:
            yield position, {"no chance event gives gymd's grid from": str(state)}
            return
        state = lucky
        yield position, {"action": action, **view(state, first=action is None)}


if __name__ == "__main__":
    check(replay)
