"""The TRL adapter, driven as GRPOTrainer drives it."""

import inspect
import json
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal, get_type_hints

import pytest

import gymd
from gymd.trl import (
    EnvironmentFactory,
    RolloutFault,
    ToolError,
    _tool_method,
    episode_of,
    episode_reward,
)


@pytest.fixture
def url(serve):
    return serve("wordle", "connect4", "math", "shop").url


@pytest.fixture
def lab(lab_url):
    with EnvironmentFactory(lab_url) as factory:
        yield factory


@pytest.fixture
def wordle(url):
    with EnvironmentFactory(f"{url}/wordle") as factory:
        yield factory


@pytest.fixture
def opened(monkeypatch):
    """The sessions that the adapter opens. List it before a factory."""
    envs, connect = [], gymd.connect

    def recording_connect(*args, **kwargs):
        envs.append(connect(*args, **kwargs))
        return envs[-1]

    monkeypatch.setattr(gymd, "connect", recording_connect)
    return envs


def secret_of(env):
    return env.state()["raw_state"]["game_state"]["secret_word"]


def started(factory, **row):
    rollout = factory()
    rollout.reset(**{"seed": 1, **row})
    return rollout


def public_methods(rollout):
    members = inspect.getmembers(type(rollout), inspect.isfunction)
    return {name for name, _ in members if not name.startswith("_")}


def test_importing_needs_no_trainer():
    code = "import sys; sys.modules.update(trl=None, torch=None); import gymd.trl"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(gymd.__file__).parents[1])


def test_the_model_is_offered_only_tools(url, wordle):
    assert public_methods(wordle()) == {"reset", "get_task", "guess"}
    chosen = EnvironmentFactory(f"{url}/wordle", tools=["guess"])
    assert public_methods(chosen()) == {"reset", "guess"}
    with pytest.raises(ValueError, match="gess"):
        EnvironmentFactory(f"{url}/wordle", tools=["gess"])


def test_a_method_describes_its_tool(wordle):
    guess = wordle().guess
    assert guess.__name__ == "guess"
    assert str(inspect.signature(guess)) == "(*, word: str)"
    assert get_type_hints(guess) == {"word": str}
    assert "\n\nArgs:\n    word: a word of five letters" in inspect.getdoc(guess)


@pytest.mark.parametrize(
    ("schema", "hint"),
    [
        ({"type": "number"}, float),
        ({"type": "string", "enum": ["a", "b"]}, Literal["a", "b"]),
        ({"type": ["null", "array"], "items": {"type": "integer"}}, list[int] | None),
        ({"anyOf": [{"type": "string"}, {"type": "boolean"}]}, str | bool),
        ({"anyOf": [{"type": "string"}, {}]}, Any),
        ({"type": "object", "additionalProperties": {"type": "string"}}, dict[str, str]),
        ({"type": "object", "additionalProperties": False}, dict),
        (True, Any),
    ],
)
def test_type_hints(schema, hint):
    method = _tool_method("tool", "", {"properties": {"x": schema}, "required": ["x"]})
    assert get_type_hints(method) == {"x": hint}


def test_optional_and_undescribed_arguments():
    properties = {"limit": {"type": "integer", "maximum": 9}, "query": {"description": "a\nb: c"}}
    method = _tool_method("find", "Find.", {"properties": properties, "required": ["query"]})
    parameters = inspect.signature(method).parameters
    assert parameters["limit"].default is None
    assert parameters["query"].default is inspect.Parameter.empty
    assert method.__doc__ == 'Find.\n\nArgs:\n    limit: limit {"maximum": 9}\n    query: a b: c'


@pytest.mark.parametrize(
    ("name", "argument"), [("get_reward", "x"), ("_hidden", "x"), ("send", "from"), ("send", "a-b")]
)
def test_a_tool_that_trl_cannot_offer_is_refused(name, argument):
    with pytest.raises(ValueError, match="leave it out"):
        _tool_method(name, "", {"properties": {argument: {}}})


def test_a_group_shares_its_problem(opened, wordle):
    for seed in (1, 1, 2):
        started(wordle, seed=seed, task_index=None, unrelated=object())
    first, second, other = map(secret_of, opened[-3:])
    assert first == second != other


def test_a_task_index_picks_the_task_and_the_seed(url):
    with EnvironmentFactory(f"{url}/math") as factory:
        rollout = factory()
        assert rollout.reset(task_index=7, split="test") == rollout.get_task()
        rollout.reset(task_index=8, split="test")
        metadata = episode_of(rollout).metadata
    assert [metadata[key] for key in ("split", "task_index", "seed")] == ["test", 8, 8]


def test_a_row_must_name_a_problem_that_the_environment_knows(wordle):
    with pytest.raises(ValueError, match="different problem"):
        wordle().reset(seed=None)
    with pytest.raises(ValueError, match=r"no such reset options.*task_index"):
        wordle().reset(task_index=3)


@pytest.mark.parametrize(
    ("settings", "row"),
    [
        ({"options": {"opponent": "random"}}, {}),
        ({"columns": ["opponent"]}, {"opponent": "random"}),
    ],
)
def test_options_and_columns_reach_the_reset(opened, url, settings, row):
    with EnvironmentFactory(f"{url}/connect4", **settings) as factory:
        started(factory, **row).act(column=0)
        assert sum(disc != 0 for line in opened[-1].state()["board"] for disc in line) == 2


def test_the_task_joins_the_prompt_once(wordle):
    def suffix(content):
        return wordle().reset(seed=1, prompt=[{"role": "user", "content": content}])

    task = wordle().reset(seed=1)
    assert "guess" in task
    assert suffix("") == task
    assert suffix("Play.") == f"\n\n{task}"
    assert suffix(task) is None


CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "What is 1 + 1?"},
    {"role": "assistant", "content": "Two."},
    {"role": "user", "content": "And 2 + 3?"},
]


@pytest.fixture
def math_on(serve, tmp_path):
    def factory(task):
        (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
        return EnvironmentFactory(serve("math", "--tasks", str(tmp_path / "tasks.jsonl")).url)

    return factory


def prompt_in_trl(factory, row):
    """What GRPOTrainer makes of a row's prompt and the text that its reset returns."""
    *earlier, last = row.get("prompt", [{"role": "user", "content": ""}])
    return [*earlier, {**last, "content": last["content"] + (factory().reset(**row) or "")}]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_chat_keeps_its_roles_and_is_not_doubled(math_on):
    with math_on({"prompt": CHAT, "answer": 5}) as factory:
        (row,) = factory.rows(range(1), split="train")
        assert row == {"prompt": CHAT, "task_index": 0, "split": "train"}
        assert prompt_in_trl(factory, row) == CHAT
        open_ended = [*CHAT[:-1], {"role": "user", "content": ""}]
        assert prompt_in_trl(factory, {"prompt": open_ended, "task_index": 0}) == CHAT


def test_a_chat_that_the_row_lacks_is_added_as_text_with_a_warning(math_on):
    with math_on({"prompt": CHAT, "answer": 5}) as factory, pytest.warns(match=r"factory\.rows"):
        (message,) = prompt_in_trl(factory, {"task_index": 0})
    assert message["content"] == "Be brief.\n\nWhat is 1 + 1?\n\nTwo.\n\nAnd 2 + 3?"


def test_a_row_with_the_bare_question_gets_only_the_choices(math_on):
    with math_on({"question": "Which is even?", "choices": ["3", "8"], "answer": "B"}) as factory:
        row = {"prompt": [{"role": "user", "content": "Which is even?"}], "task_index": 0}
        prompt = prompt_in_trl(factory, row)
        assert prompt == factory.rows([0])[0]["prompt"]
    assert prompt[0]["content"].count("Which is even?") == 1
    assert "8" in prompt[0]["content"]


def test_a_win_is_paid_once_and_not_carried_over(opened, wordle):
    idle, winner = started(wordle), started(wordle)
    secret = secret_of(opened[-1])
    assert "G G G G G" in winner.guess(word=secret)
    assert "episode is over" in winner.guess(word=secret)
    assert episode_reward([winner, idle, object()], prompts=[]) == [1, 0, None]
    episode = episode_of(winner)
    assert (episode.steps, episode.done, episode.metadata["end_reason"]) == (1, True, "win")
    winner.reset(seed=1)
    assert episode_reward([winner]) == [0]


def test_rewards_add_up_until_the_end(lab):
    rollout = started(lab)
    assert [rollout.add(n=2), rollout.add(n=3)] == ["2", "5"]
    rollout.finish()
    assert "episode is over" in rollout.add(n=4)
    assert episode_reward([rollout]) == [5.5]


@pytest.mark.parametrize(
    ("arguments", "steps"),
    [({}, 1), ({"wrod": "crane"}, 1), ({"word": float("nan")}, 0), ({"word": "\ud800"}, 0)],
)
def test_a_bad_call_is_the_policys_error(wordle, arguments, steps):
    rollout = started(wordle)
    with pytest.raises(ToolError):
        rollout.guess(**arguments)
    assert "Feedback" in rollout.guess(word="crane")
    assert episode_of(rollout).steps == steps + 1


def test_a_call_that_the_server_cannot_read_is_no_fault(wordle):
    nested = []
    for _ in range(250):
        nested = [nested]
    rollout = started(wordle)
    with pytest.raises(ToolError):
        rollout.guess(word=nested)
    assert episode_reward([rollout]) == [0]


def test_stopping_early_escapes_no_penalty(url):
    with EnvironmentFactory(f"{url}/shop") as factory:
        rollout = started(factory)
        with pytest.raises(ToolError):
            rollout.finish(unknown=1)
        assert episode_reward([rollout]) == episode_reward([rollout]) == [-0.05]
        episode = episode_of(rollout)
        assert (episode.steps, episode.done, episode.truncated) == (1, True, True)
        assert episode.metadata["reward_components"]["wasted_calls"] == 1


def test_a_rollout_that_cannot_be_truncated_is_never_scored(url, opened, wordle):
    rollout = started(wordle)
    gymd.connect(f"{url}/wordle", session_id=opened[-1].session_id).close()
    with pytest.raises(RolloutFault):
        episode_reward([rollout])


def test_a_fault_is_never_scored(lab):
    rollout = started(lab)
    rollout.add(n=2)
    assert "episode is over" in rollout.fail(how="panic")
    with pytest.raises(RolloutFault, match="panic"):
        episode_reward([rollout])
    rollout.reset(seed=1)
    rollout.add(n=1)
    assert episode_reward([rollout]) == [1]


def test_a_fault_that_no_reward_function_saw_stops_the_next_reset(url, opened, wordle):
    rollout = started(wordle)
    gymd.connect(f"{url}/wordle", session_id=opened[-1].session_id).close()
    rollout.guess(word="crane")
    with pytest.raises(RolloutFault):
        rollout.reset(seed=1)


@pytest.mark.parametrize("ending", ["win", "score", "reset", "close", "fault in another"])
def test_no_session_is_left(url, opened, wordle, ending):
    rollout = started(wordle)
    env = opened[-1]
    if ending == "win":
        rollout.guess(word=secret_of(env))
    elif ending == "score":
        episode_reward([rollout])
    elif ending == "reset":
        rollout.reset(seed=2)
    elif ending == "close":
        wordle.close()
    else:
        faulty = started(wordle)
        gymd.connect(f"{url}/wordle", session_id=opened[-1].session_id).close()
        faulty.get_task()
        with pytest.raises(RolloutFault):
            episode_reward([faulty, rollout])
    for session_id in (opened[0].session_id, env.session_id):  # the first listed the tools
        with pytest.raises(gymd.ServerError, match="SESSION_ERROR"):
            gymd.connect(f"{url}/wordle", session_id=session_id)


def play_as_the_async_worker(factory):
    rollout = factory()
    rewards = []
    for n in (2, 3):
        rollout.reset(seed=1)
        rollout.add(n=n)
        rewards.append(rollout.get_reward())
    return public_methods(rollout), rewards


def test_a_spawned_process_scores_through_get_reward(lab_url):
    with EnvironmentFactory(lab_url, tools=["add"], owns_reward=True) as factory:
        in_use = started(factory)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            methods, rewards = pool.submit(play_as_the_async_worker, factory).result()
        assert (methods, rewards) == ({"reset", "get_reward", "add"}, [2, 3])
        assert in_use.add(n=1) == "1"


def test_a_pickled_factory_scores_as_the_original(lab):
    with pickle.loads(pickle.dumps(lab)) as copy:
        rollout = started(copy)
        rollout.add(n=2)
        assert public_methods(rollout) == public_methods(lab())
        assert episode_reward([rollout]) == [2]


def test_get_reward_pays_penalties_and_never_scores_a_fault(url, lab_url):
    with EnvironmentFactory(f"{url}/shop", owns_reward=True) as factory:
        rollout = started(factory)
        with pytest.raises(ToolError):
            rollout.finish(unknown=1)
        assert rollout.get_reward() == -0.05
    with EnvironmentFactory(lab_url, owns_reward=True) as factory:
        rollout = started(factory)
        rollout.fail(how="panic")
        with pytest.raises(RolloutFault, match="panic"):
            rollout.get_reward()


def test_a_reward_is_never_counted_twice(lab_url):
    with EnvironmentFactory(lab_url, owns_reward=True) as factory:
        with pytest.raises(ValueError, match="second time"):
            episode_reward([started(factory)])
        with pytest.raises(ValueError, match="owns_reward"):
            factory.tolerate_faults(num_generations=4)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_reward_that_trl_would_never_read_is_reported(lab):
    with pytest.raises(TypeError, match="owns_reward=True"):
        episode_reward(prompts=[], completions=[])  # as AsyncGRPOTrainer calls it
    rollout = started(lab)
    rollout.add(n=1)
    episode_reward([rollout])
    rollout.reset(seed=1)
    rollout.add(n=1)
    with pytest.warns(match="owns_reward=True"):
        rollout.reset(seed=1)
