"""Read the episodes that originals_test.go recorded, and report on their replay."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# A replay yields, for each position of a game, gymd's view of it and the original's.
Replay = Callable[[Json], Iterator[tuple[Json, Json]]]


def check(replay: Replay) -> None:
    """Replay the file named on the command line, and exit at the first disagreement."""
    positions = 0
    for game in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")):
        for step, (gymd, original) in enumerate(replay(game)):
            if gymd != original:
                where = f"seed {game['seed']}, step {step}, {game['positions'][step]['action']}"
                sys.exit(f"{where}\ngymd:     {gymd}\noriginal: {original}")
            positions += 1
    print(positions, "positions agree")
