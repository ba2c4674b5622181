"""EnvironmentFactory.tolerate_faults, called as GRPOTrainer calls reward functions."""

import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, local
from types import SimpleNamespace

import pytest

from gymd.trl import EnvironmentFactory, RolloutFault, episode_of, episode_reward

FAULT = None


@pytest.fixture
def lab(lab_url):
    with EnvironmentFactory(lab_url, columns=["panic"]) as factory:
        yield factory


def played(factory, *earnings, seed=1):
    rollouts = [factory() for _ in earnings]
    for rollout, n in zip(rollouts, earnings, strict=True):
        rollout.reset(seed=seed)
        rollout.fail(how="panic") if n is FAULT else rollout.add(n=n)
    return rollouts


def test_each_function_gives_a_fault_its_groups_mean(lab):
    def length(environments, completions, **_):
        return [
            episode_of(e).steps * len(c) for e, c in zip(environments, completions, strict=True)
        ]

    funcs = lab.tolerate_faults(episode_reward, length, num_generations=3)
    assert [func.__name__ for func in funcs] == ["episode_reward", "length"]
    rollouts, metrics = played(lab, 1, FAULT, 4, FAULT, FAULT, FAULT, 9, 7, FAULT), []
    batch = {"environments": rollouts, "completions": ["a", "", "aaa"] * 3}
    assert [func(**batch, log_metric=lambda *m: metrics.append(m)) for func in funcs] == [
        [1, 2.5, 4, None, None, None, 9, 7, 8],
        [1, 2, 3, None, None, None, 1, 0, 0.5],
    ]
    assert metrics == [("gymd/faults", 5), ("gymd/fault_rate", 0.05)]
    with pytest.raises(RolloutFault):
        episode_reward(rollouts)
    rollouts[1].reset(seed=1)
    with pytest.raises(RolloutFault, match=r"past max_rate; 6 rollouts.*panic"):
        funcs[0](environments=played(lab, 1, 1, FAULT))


def test_smaller_groups_of_an_evaluation_stay_apart(lab):
    (reward,) = lab.tolerate_faults(num_generations=4)
    assert reward(environments=played(lab, 1, FAULT) + played(lab, 5, 5, seed=2)) == [1, 1, 5, 5]


def test_a_fault_in_a_reset_is_borne_and_a_wrong_row_is_not(lab):
    early = lab()
    (reward,) = lab.tolerate_faults(num_generations=1)
    assert early.reset(seed=1, panic=True) is None
    assert reward(environments=[early]) == [None]
    with pytest.raises(ValueError, match="no such reset options"):
        early.reset(task_index=1)


def test_a_group_may_span_processes(lab, monkeypatch):
    process, parts, everyone = local(), {}, Barrier(2, timeout=30)

    def gather_object(items):
        parts[process.index] = items
        everyone.wait()
        return parts[0] + parts[1]

    def score(index, rollouts):
        process.index = index
        return lab.tolerate_faults(num_generations=4)[0](environments=rollouts)

    monkeypatch.setitem(
        sys.modules, "accelerate.utils", SimpleNamespace(gather_object=gather_object)
    )
    with ThreadPoolExecutor(2) as pool:
        rewards = pool.map(score, [0, 1], [played(lab, 1, 2), played(lab, FAULT, 9)])
    assert list(rewards) == [[1, 2], [4, 9]]
