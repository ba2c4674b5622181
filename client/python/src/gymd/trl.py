"""Lets TRL's GRPO trainers train on a gymd environment. Imports neither trl nor torch.

TRL offers every public method of an environment to the model as a tool. So a Rollout has none
but those that TRL reserves, and what a trainer wants to know comes from this module's functions.
"""

import functools
import inspect
import keyword
import logging
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymd
from gymd import _faults, _json, _trl_schema

__all__ = [
    "EnvironmentFactory",
    "Episode",
    "Rollout",
    "RolloutFault",
    "ToolError",
    "episode_of",
    "episode_reward",
]

_RewardFunction = Callable[..., Sequence[float | None]]

_PROBLEM_COLUMNS = ("seed", "split", "task_index", "task")
_EPISODE_OVER = "The episode is over. Call no more tools."
_MALFORMED_CALL_CODES = ("INVALID_JSON", "VALIDATION_ERROR")


class RolloutFault(gymd.Error):
    """The environment or the connection failed, so the rollout has no reward."""


class ToolError(gymd.Error):
    """A call failed through the policy's own doing. TRL shows the text to the model."""


@dataclass
class Episode:
    """What a rollout has earned. `metadata` is its last result's, with a truncation's added."""

    reward: float = 0.0
    steps: int = 0
    done: bool = False
    truncated: bool = False
    metadata: Mapping[str, Any] = field(default_factory=dict)


class Rollout:
    """The object that TRL resets and calls. A factory's subclass adds a method for each tool.

    It holds a session only from a reset until the episode ends, faults or is scored.
    """

    def __init__(
        self, connect: Callable[[], gymd.Env], options: Mapping[str, Any], columns: Sequence[str]
    ) -> None:
        self._connect = connect
        self._options = options
        self._columns = columns
        self._env: gymd.Env | None = None
        self._episode = Episode()
        self._fault: Exception | None = None
        self._fault_reported = False
        self._problem: str | None = None
        self._survives_reset_fault = False
        self._excused = False  # the reward that is being worked out will be replaced
        self._scored = False

    def reset(self, /, **row: Any) -> str | None:
        """Start the problem that the row names, and return the text to add to the row's prompt."""
        if not self._fault_reported:
            # No reward function asked about the last episode, and its fault must not pass unseen.
            self._raise_fault()
        if self._episode.steps and not self._scored:
            warnings.warn(
                "nothing read the last episode's reward: pass episode_reward in reward_funcs, "
                "or for AsyncGRPOTrainer make the factory with owns_reward=True",
                stacklevel=2,
            )
        self._release()
        options = self._reset_options(row)
        self._episode, self._fault, self._fault_reported = Episode(), None, False
        self._scored = False
        self._problem = _json.encode(options)
        try:
            self._env = self._connect()
            result = self._env.reset(**options)
            if ignored := result.metadata.get("ignored_options"):
                raise ValueError(f"the environment has no such reset options: {ignored}")
        except Exception as error:
            self._fault = error
            self._release()
            if self._survives_reset_fault and _is_infrastructure(error):
                return None
            self._fault_reported = True
            raise
        self._episode.metadata, self._episode.done = result.metadata, result.done
        if result.done:
            self._release()
        return _prompt_suffix(row.get("prompt"), _chat_of(result.metadata))

    def _reset_options(self, row: Mapping[str, Any]) -> dict[str, Any]:
        # A data set fills the columns that a row lacks with None.
        options = {name: row[name] for name in self._columns if row.get(name) is not None}
        options = {**self._options, **options}
        if options.keys().isdisjoint(("seed", "task_index", "task")):
            raise ValueError(
                "the row needs a seed, task_index or task column, "
                "or each rollout of a group would get a different problem"
            )
        # The group must also share whatever randomness there is beside the task.
        options.setdefault("seed", options.get("task_index", 0))
        return options

    def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        if self._env is None:
            return _EPISODE_OVER
        try:
            _json.encode(arguments)  # refuses NaN
            _json.show(arguments).encode()  # refuses a lone surrogate
        except (TypeError, ValueError) as error:
            raise ToolError(f"the arguments are not valid JSON: {error}") from error
        try:
            result = self._env.call(tool, arguments)
        except Exception as error:
            if isinstance(error, gymd.ServerError) and error.code in _MALFORMED_CALL_CODES:
                raise ToolError(str(error)) from error
            # TRL would show an exception to the model and score the rollout. Keep it for scoring.
            self._fault = error
            self._release()
            return _EPISODE_OVER

        self._episode.steps += 1
        self._count(result)
        if failure := result.observation["error"]:
            raise ToolError(_well_formed(failure["message"]))
        return _well_formed(_text_of(result.observation["result"]))

    def _count(self, result: gymd.Result) -> None:
        episode = self._episode
        episode.reward += result.reward or 0.0
        episode.done, episode.truncated = result.done, result.truncated
        episode.metadata = result.metadata
        if result.done:
            self._release()

    def _finish(self) -> None:
        """Truncate an episode that the model has left, or it would escape the final rewards."""
        self._scored = True
        if self._env is None:
            return
        try:
            ending = self._env.truncate()
        except Exception as error:
            # OpenEnv's servers can't truncate.
            if not isinstance(error, gymd.ServerError) or error.code != "UNKNOWN_TYPE":
                self._fault = error
        else:
            ending.metadata = _merged_metadata(self._episode.metadata, ending.metadata)
            self._count(ending)
        self._release()

    def _raise_fault(self) -> None:
        if self._fault is not None and not self._excused:
            self._fault_reported = True
            raise RolloutFault(f"a rollout can't be scored: {self._fault}") from self._fault

    def _release(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            env.close()


class _RewardingRollout(Rollout):
    """TRL adds what get_reward returns to the values of its reward functions."""

    def get_reward(self) -> float:
        return episode_of(self).reward


class EnvironmentFactory:
    """A trainer's `environment_factory` for the environment at `url`. It can be pickled.

    `tools` names those to offer, by default all. `options` go to every reset. `columns` names
    the data set's columns that go there too, beside seed, split, task_index and task.

    With `owns_reward`, each rollout has the `get_reward` method through which TRL scores it, in
    place of `episode_reward`. AsyncGRPOTrainer needs that: its reward functions get no rollouts.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        tools: Iterable[str] | None = None,
        options: Mapping[str, Any] | None = None,
        columns: Iterable[str] = (),
        owns_reward: bool = False,
    ) -> None:
        self._connect = functools.partial(gymd.connect, url, token=token, headers=headers)
        self._options = dict(options or {})
        self._columns = (*_PROBLEM_COLUMNS, *columns)
        self._rollouts: list[Rollout] = []
        self._tolerates_faults = False
        self._owns_reward = owns_reward
        with self._connect() as env:
            listed = {tool["name"]: tool for tool in env.list_tools()}
        offered = list(listed if tools is None else tools)
        if unknown := [name for name in offered if name not in listed]:
            raise ValueError(f"no tools named {unknown}; the environment has {list(listed)}")
        self._tools = {name: listed[name] for name in offered}
        self._rollout_class = self._make_rollout_class()

    def _make_rollout_class(self) -> type[Rollout]:
        """TRL looks for tools on the class, not on the instance."""
        methods = {
            name: _tool_method(name, tool["description"], tool["input_schema"])
            for name, tool in self._tools.items()
        }
        return type("GymdRollout", (_RewardingRollout if self._owns_reward else Rollout,), methods)

    def __getstate__(self) -> dict[str, Any]:
        # Neither open sessions nor a class that was made at run time can go to another process.
        return vars(self) | {"_rollouts": [], "_rollout_class": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rollout_class = self._make_rollout_class()

    def __call__(self) -> Rollout:
        rollout = self._rollout_class(self._connect, self._options, self._columns)
        rollout._survives_reset_fault = self._tolerates_faults
        self._rollouts.append(rollout)
        return rollout

    def tolerate_faults(
        self, *reward_funcs: _RewardFunction, num_generations: int, max_rate: float = 0.05
    ) -> list[_RewardFunction]:
        """Return GRPOTrainer's `reward_funcs`, made from these or else from `episode_reward`.

        Each gives a faulted rollout the mean of the others in its group, and so no advantage.
        RolloutFault is raised once more than `max_rate` of the latest 1,000 rollouts have faulted.
        The first few count as 100, so that one early fault doesn't stop the run.
        """
        if num_generations < 1 or not 0 <= max_rate <= 1:
            raise ValueError("num_generations must be 1 or more, and max_rate from 0 to 1")
        if self._owns_reward:
            raise ValueError("with owns_reward, a fault stops the run: get_reward sees no group")
        self._tolerates_faults = True
        for rollout in self._rollouts:
            rollout._survives_reset_fault = True
        first, *others = reward_funcs or [episode_reward]
        return [
            _tolerant(first, num_generations, max_rate),
            *(_tolerant(other, num_generations, None) for other in others),
        ]

    def rows(self, indices: Iterable[int], *, split: str | None = None) -> list[dict[str, Any]]:
        """A data set's rows for these tasks, each with the task's messages as its prompt."""
        rows: list[dict[str, Any]] = []
        with self._connect() as env:
            for index in indices:
                row = {"task_index": index} | ({"split": split} if split else {})
                result = env.reset(**{"seed": index, **self._options, **row})
                rows.append({"prompt": _chat_of(result.metadata), **row})
        return rows

    def close(self) -> None:
        """End the sessions of rollouts that were never scored, as after an interrupted run."""
        for rollout in self._rollouts:
            rollout._release()

    def __enter__(self) -> "EnvironmentFactory":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def episode_of(rollout: Rollout) -> Episode:
    """Return the rollout's episode, truncated if unfinished. Raises RolloutFault after a fault."""
    rollout._finish()
    rollout._raise_fault()
    return rollout._episode


def episode_reward(environments: Sequence[object] | None = None, **_: Any) -> list[float | None]:
    """A reward function for TRL: the sum of each rollout's rewards.

    A fault raises RolloutFault. None would not do: TRL counts it as 0 if another reward function
    has a value. An environment that is not gymd's does get None, TRL's "does not apply".
    """
    if environments is None:
        raise TypeError(
            "episode_reward got no environments: pass an environment_factory, and for "
            "AsyncGRPOTrainer make it with owns_reward=True and leave episode_reward out"
        )
    if any(isinstance(each, _RewardingRollout) for each in environments):
        raise ValueError("with owns_reward, episode_reward would count each reward a second time")
    for environment in environments:
        if isinstance(environment, Rollout):
            environment._finish()  # all of them, before a fault can cut the scoring short
    return [episode_of(each).reward if isinstance(each, Rollout) else None for each in environments]


def _tolerant(score: _RewardFunction, group_size: int, max_rate: float | None) -> _RewardFunction:
    """Wrap a reward function. The one that is given max_rate also counts the faults."""
    if not callable(score) or inspect.iscoroutinefunction(score) or hasattr(score, "forward"):
        raise TypeError("tolerate_faults takes plain functions, and no models or async functions")
    count = _faults.FaultCount()

    def tolerant(environments: Sequence[object], **kwargs: Any) -> list[float | None]:
        # A group may be spread over several processes, which must also raise together.
        batch, own = _faults.gather(_scores(score, environments, kwargs))
        if max_rate is not None:
            count.add(batch)
            faults = [each.fault for each in batch if each.fault is not None]
            if log_metric := kwargs.get("log_metric"):
                log_metric("gymd/faults", count.total)
                log_metric("gymd/fault_rate", count.rate)
            if faults:
                summary = f"{count.total} rollouts have faulted, the last with: {faults[-1]}"
                if count.rate > max_rate:
                    raise RolloutFault(f"the rate {count.rate:.3g} is past max_rate; {summary}")
                logging.getLogger(__name__).warning(summary)
        return _faults.with_group_means(batch, group_size)[own]

    # TRL names a function's metrics after it.
    named = score.func if isinstance(score, functools.partial) else score
    tolerant.__name__ = getattr(named, "__name__", type(named).__name__)
    return tolerant


def _scores(
    score: _RewardFunction, environments: Sequence[object], kwargs: Mapping[str, Any]
) -> list[_faults.Score]:
    """Call a reward function, during which no fault raises."""
    rollouts = [each for each in environments if isinstance(each, Rollout)]
    try:
        for rollout in rollouts:
            rollout._finish()
            rollout._excused = rollout._fault_reported = True
        rewards = score(environments=environments, **kwargs)
    finally:
        for rollout in rollouts:
            rollout._excused = False
    scores = []
    for each, reward in zip(environments, rewards, strict=True):
        problem, fault = (each._problem, each._fault) if isinstance(each, Rollout) else (None, None)
        value = None if reward is None else float(reward)
        scores.append(_faults.Score(problem, value, None if fault is None else str(fault)))
    return scores


def _is_infrastructure(error: Exception) -> bool:
    """Whether a reset failed through no mistake in the row or the settings."""
    if isinstance(error, gymd.ServerError):
        return error.fault or error.reason in ("busy", "draining")
    return isinstance(error, gymd.ConnectionFailed)


def _merged_metadata(last: Mapping[str, Any], ending: Mapping[str, Any]) -> dict[str, Any]:
    """The last result's metadata, as if that result had ended the episode."""
    merged = {**last, **ending}
    if added := ending.get("reward_components"):
        parts = merged["reward_components"] = dict(last.get("reward_components", {}))
        for name, value in added.items():
            parts[name] = parts.get(name, 0) + value
    return merged


def _chat_of(metadata: Mapping[str, Any]) -> list[dict[str, str]]:
    """A reset's prompt as messages."""
    if not metadata.get("prompt"):
        return []
    chat = metadata.get("messages")
    # An environment may have its own use for the name.
    if chat and isinstance(chat, list) and all(isinstance(m, dict) and "role" in m for m in chat):
        return chat
    return [{"role": "user", "content": metadata["prompt"]}]


def _prompt_suffix(
    prompt: Sequence[Mapping[str, Any]] | None, chat: Sequence[Mapping[str, str]]
) -> str | None:
    """What the row's prompt lacks of the task's.

    TRL joins this to the last message with nothing between. It has no way to add a message.
    """
    if isinstance(prompt, str):
        raise TypeError('the prompt must be a list of messages: [{"role": "user", "content": ...}]')
    if not chat:
        return None
    *earlier, last = chat
    turns = [(message["role"], _content_of(message)) for message in prompt or ()]
    role, end = turns[-1] if turns else ("user", "")
    lacking = [
        message
        for message in earlier
        if not any(r == message["role"] and message["content"] in text for r, text in turns)
    ]
    texts = [message["content"] for message in lacking]
    rest = ""
    if last["content"] in end:
        pass
    elif end.strip() and last["content"].startswith(end.rstrip() + "\n"):
        # The row has the data set's question, and gymd has added choices or a function's name.
        rest = last["content"].removeprefix(end.rstrip()).removeprefix(end[len(end.rstrip()) :])
    else:
        texts.append(last["content"])
    if lacking or (earlier and last["role"] != role):
        warnings.warn(
            "the task is a chat whose messages are not in the row's prompt, so they are added to "
            "its last message as text: to keep their roles, make the rows with factory.rows()",
            stacklevel=3,
        )
    suffix = "\n\n".join([rest, *texts] if end else texts)
    return suffix or None


def _content_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text") or "" for part in content)


def _text_of(tool_result: Mapping[str, Any]) -> str:
    texts = [part["text"] for part in tool_result["content"] if part["type"] == "text"]
    return "\n".join(texts) if texts else _json.show(tool_result["data"])


def _well_formed(text: str) -> str:
    """Replace lone surrogates, on which a tokenizer would stop the run."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _tool_method(name: str, description: str, schema: Mapping[str, Any]) -> Callable[..., str]:
    """Make a method from which transformers' get_json_schema recovers the tool's schema."""
    if name.startswith("_") or name == "get_reward":
        raise ValueError(f"TRL can't offer a tool named {name!r}; leave it out with tools=")

    # The arguments are not checked here, so that the server counts and scores a bad call.
    def method(self: Rollout, /, **arguments: Any) -> str:
        return self._call(name, arguments)

    parameters = [inspect.Parameter("_self", inspect.Parameter.POSITIONAL_ONLY)]
    hints: dict[str, object] = {}
    arguments = _trl_schema.arguments_of(schema)
    for argument, subschema in arguments.schemas.items():
        if not argument.isidentifier() or keyword.iskeyword(argument):
            raise ValueError(
                f"TRL can't offer {name!r}, whose argument {argument!r} is not a Python name; "
                "leave it out with tools="
            )
        required = argument in arguments.required
        hints[argument] = _trl_schema.type_hint(subschema)
        parameters.append(
            inspect.Parameter(
                argument,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if required else subschema.get("default"),
                annotation=hints[argument],
            )
        )

    method.__name__ = method.__qualname__ = name
    method.__doc__ = _trl_schema.docstring((description or "").strip() or name, arguments.schemas)
    method.__annotations__ = hints
    method.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return method
