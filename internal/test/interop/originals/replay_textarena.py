"""Replay gymd's games of wordle under TextArena's rules, with gymd's words."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import MagicMock

from recording import Json, check

# TextArena's Wordle downloads NLTK's word lists as it is imported. Its rules need none of NLTK.
sys.modules["nltk"] = sys.modules["nltk.corpus"] = MagicMock()

from textarena.envs.Wordle.env import WordleEnv  # noqa: E402
from textarena.wrappers import ActionFormattingWrapper, LLMObservationWrapper  # noqa: E402

GUESSES = Path(__file__).parents[4] / "envs/wordle/words/guesses.txt"
FEEDBACK = re.compile(r"Feedback:\n(?:[A-Z] ){4}[A-Z]\n(?:[GYX] ){4}[GYX]")
INVALID = "You attempted an invalid move"

dictionary = frozenset(GUESSES.read_text().split())
rules = WordleEnv()
rules._check_word = dictionary.__contains__


def markers(text: str) -> Json:
    """Return what a trainer finds in the text that a move added."""
    return {"feedback": FEEDBACK.findall(text), "invalid": INVALID in text}


def ending() -> str:
    if rules.state.game_info[0]["invalid_move"]:
        return "invalid_moves"
    _, marks = rules.state.game_state["guess_history"][-1]
    return "win" if set(marks) == {"G"} else "out_of_guesses"


def replay(game: Json) -> Iterator[tuple[Json, Json]]:
    rules.word_list = [game["state"]["raw_state"]["game_state"]["secret_word"]]
    env = ActionFormattingWrapper(LLMObservationWrapper(rules))  # as Wordle-v0 is wrapped
    env.reset(num_players=1)
    ours_before = theirs_before = ""
    for position in game["positions"]:
        done = position["action"] is not None and env.step(position["action"]["message"])[0]
        ours, theirs = position["observation"]["messages"][0]["content"], env.get_observation()[1]
        gymd = markers(ours[len(ours_before) :])
        original = markers(theirs[len(theirs_before) :])
        ours_before, theirs_before = ours, theirs

        gymd |= {"reward": position["reward"], "done": position["done"]}
        original |= {"reward": rules.state.rewards[0] if done else 0, "done": done}
        if done:
            gymd["ending"], original["ending"] = game["end_reason"], ending()
        # These two moves get a reply from gymd, and none from TextArena.
        if original.get("ending") == "win":
            original["feedback"] = ["Feedback:\n" + rules._render_player_view(0)]
        elif original.get("ending") == "invalid_moves":
            original["invalid"] = True
        yield gymd, original


if __name__ == "__main__":
    check(replay)
