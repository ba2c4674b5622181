"""Scores the graph that an episode leaves, and not what the policy says about it."""

import json
from pathlib import Path


def relations(folder: Path) -> set[tuple[str, str, str]]:
    lines = (folder / "graph.jsonl").read_bytes().splitlines()
    records = [json.loads(line) for line in lines if line]
    return {(r["from"], r["relationType"], r["to"]) for r in records if r["type"] == "relation"}


START = relations(Path(__file__).parent / "start")


def moved(episode_dir: str, service: str, cluster: str) -> bool:
    """True if the service runs on that cluster alone, and no other relation has changed."""
    wanted = {r for r in START if r[0] != service} | {(service, "runs_on", cluster)}
    return relations(Path(episode_dir)) == wanted
