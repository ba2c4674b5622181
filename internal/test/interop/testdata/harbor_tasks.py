"""Prints what Harbor's own loader reads in each of the task folders that are named."""

import json
import sys

from harbor.models.task.task import Task
from harbor.utils.env import resolve_env_vars


def variables(env: dict[str, str]) -> list[str] | None:
    return [f"{name}={value}" for name, value in sorted(resolve_env_vars(env).items())] or None


def describe(folder: str) -> dict[str, object]:
    task = Task(folder)
    agent, verifier, environment = task.config.agent, task.config.verifier, task.config.environment
    return {
        "valid": Task.is_valid_dir(folder),
        "name": task.name,
        "instruction": task.instruction,
        "image": environment.docker_image or "",
        "workdir": environment.workdir or "",
        "network": environment.network_mode == "public",
        "seconds": [agent.timeout_sec or 0, verifier.timeout_sec, environment.build_timeout_sec],
        "users": ["" if user is None else str(user) for user in (agent.user, verifier.user)],
        "resources": [
            amount or 0
            for amount in (environment.cpus, environment.memory_mb, environment.storage_mb)
        ],
        "variables": [
            variables(part.env) for part in (environment, verifier, task.config.solution)
        ],
    }


print(json.dumps([describe(folder) for folder in sys.argv[1:]]))
