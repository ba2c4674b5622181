"""Finds the pydantic models of an OpenEnv environment's actions, observations and state."""

from __future__ import annotations

import contextlib
import inspect
import typing
from collections.abc import Iterator
from typing import Any, NamedTuple

from openenv.core import env_server
from pydantic import BaseModel, ConfigDict


class AnyObservation(env_server.Observation):
    """An observation whose environment does not declare its members."""

    model_config = ConfigDict(extra="allow")


class Models(NamedTuple):
    action: Any
    observation: Any
    state: Any
    reset_observation: Any

    def schemas(self) -> dict[str, Any]:
        schemas = {name: model.model_json_schema() for name, model in self._asdict().items()}
        for schema in schemas.values():
            if "$ref" in schema:  # a model that contains itself; MCP needs an object at the top
                schema.update(schema["$defs"][schema.pop("$ref").rpartition("/")[2]])
        return schemas


def of_server(server: Any) -> Models:
    observation = server.observation_cls  # older versions of openenv lack the last two
    state = getattr(server, "state_cls", env_server.State)
    first = getattr(server, "reset_observation_cls", observation)
    return Models(server.action_cls, observation, state, first)


def of_class(cls: Any) -> Models:
    """Reads the arguments of the generic bases, and then the annotations of the methods."""
    if not hasattr(cls, "reset") or not hasattr(cls, "step"):
        raise TypeError(f"it makes a {cls.__name__}, which is not an OpenEnv environment")
    bases = [base for owner in cls.__mro__ for base in vars(owner).get("__orig_bases__", ())]
    generic = [argument for base in bases for argument in typing.get_args(base)]

    def choose(base: Any, annotations: list[Any], default: Any) -> Any:
        given = [t for t in generic if inspect.isclass(t) and issubclass(t, base)] + annotations
        return next((t for t in given if is_own_model(t)), default)

    actions = list(annotations_of(cls, 1, "step", "step_async"))
    results = list(annotations_of(cls, "return", "step", "step_async"))
    firsts = annotations_of(cls, "return", "reset", "reset_async")
    uses_tools = isinstance(env_server.MCPEnvironment, type) and issubclass(
        cls, env_server.MCPEnvironment
    )
    action = choose(env_server.Action, actions, env_server.CallToolAction if uses_tools else None)
    if action is None:
        raise TypeError(
            f"{cls.__name__} does not say what its actions are: annotate the action of step, "
            "derive it from Environment[MyAction, MyObservation, MyState], or name its app"
        )
    plain = env_server.CallToolObservation if uses_tools else AnyObservation
    observation = choose(env_server.Observation, results, plain)
    state = choose(env_server.State, list(annotations_of(cls, "return", "state")), env_server.State)
    return Models(action, observation, state, next(filter(is_own_model, firsts), observation))


def is_own_model(t: Any) -> bool:
    bare = (env_server.Action, env_server.Observation, env_server.State)
    return isinstance(t, type(BaseModel)) and t not in bare


def annotations_of(cls: Any, place: int | str, *methods: str) -> Iterator[Any]:
    """Yields the annotation of a parameter, by position, or of "return", in each method."""
    for name in methods:
        method: Any = getattr(cls, name, None)
        method = inspect.unwrap(getattr(method, "fget", method))
        # Each is resolved alone, as another may name what only a type checker imports.
        with contextlib.suppress(AttributeError, LookupError, NameError, TypeError):
            key = (
                place if isinstance(place, str) else [*inspect.signature(method).parameters][place]
            )
            found = method.__annotations__[key]
            yield eval(found, method.__globals__) if isinstance(found, str) else found
