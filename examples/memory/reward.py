"""Scores the graph that an episode leaves, and not what the policy says about it."""

import json
from pathlib import Path

Record = dict[str, str]


def triples(relations: list[Record]) -> set[tuple[str, str, str]]:
    return {(r["from"], r["relationType"], r["to"]) for r in relations}


lines = (Path(__file__).parent / "start" / "graph.jsonl").read_text().splitlines()
START = triples([r for r in map(json.loads, lines) if r["type"] == "relation"])


def moved(graph: dict[str, list[Record]], service: str, cluster: str) -> bool:
    """True if the service runs on that cluster alone, and no other relation has changed."""
    wanted = {r for r in START if r[0] != service} | {(service, "runs_on", cluster)}
    return triples(graph["relations"]) == wanted
