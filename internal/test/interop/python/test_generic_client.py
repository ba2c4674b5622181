"""OpenEnv's GenericEnvClient against gymd."""

import asyncio

import pytest
from openenv.core.generic_client import GenericEnvClient

LEFT, STAY, RIGHT = 0, 1, 2


def toward_ball(observation):
    ball, paddle = (i % 5 for i, cell in enumerate(observation["info_state"]) if cell)
    return {"action_id": LEFT if ball < paddle else RIGHT if ball > paddle else STAY}


@pytest.mark.anyio
async def test_async_sockets_each_play_their_own_episode(url):
    async def play(seed):
        async with GenericEnvClient(f"{url}/catch") as env:
            result = await env.reset(seed=seed, episode_id=f"e{seed}")
            rewards = []
            while not result.done:
                result = await env.step(toward_ball(result.observation))
                rewards.append(result.reward)
            state = await env.state()
            return rewards, result.metadata["end_reason"], state["episode_id"], state["step_count"]

    games = await asyncio.gather(*map(play, range(16)))
    assert games == [([0] * 8 + [1], "caught", f"e{seed}", 9) for seed in range(16)]


def test_sync_game_is_won_and_then_over(url):
    with GenericEnvClient(f"{url}/connect4").sync() as env:
        env.reset()
        results = [env.step({"column": column}) for column in (0, 1, 0, 1, 0, 1, 0)]
        assert [(r.reward, r.done) for r in results] == [(0, False)] * 6 + [(1, True)]
        assert results[-1].observation["board"][-1] == [1, -1, 0, 0, 0, 0, 0]
        with pytest.raises(RuntimeError, match="EXECUTION_ERROR"):
            env.step({"column": 2})
        assert not env.reset().done


def test_reset_keeps_a_64_bit_seed_and_names_unknown_options(url):
    with GenericEnvClient(f"{url}/catch").sync() as env:
        result = env.reset(seed=2**64 - 1, prompt="a data set column")
    assert result.metadata == {"seed": 2**64 - 1, "ignored_options": ["prompt"]}


def test_a_drawn_seed_replays_its_episode(url):
    with GenericEnvClient(f"{url}/catch").sync() as env:
        for _ in range(10):
            first = env.reset()
            assert env.reset(seed=first.metadata["seed"]) == first


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({}, "column.*VALIDATION_ERROR"),
        ({"column": 3.5}, "column.*VALIDATION_ERROR"),
        ({"column": 3, "row": 1}, "row.*VALIDATION_ERROR"),
        ({"column": float("nan")}, "NaN.*INVALID_JSON"),
    ],
)
def test_a_bad_action_is_named_and_the_episode_goes_on(url, action, message):
    with GenericEnvClient(f"{url}/connect4").sync() as env:
        env.step({"column": 0})
        with pytest.raises(RuntimeError, match=message):
            env.step(action)
        assert env.step({"column": 1}).observation["board"][-1] == [1, -1, 0, 0, 0, 0, 0]
        assert env.state()["step_count"] == 2


def test_a_full_server_says_so(one_slot_url):
    with GenericEnvClient(one_slot_url).sync() as first:
        first.reset()
        with (
            GenericEnvClient(one_slot_url).sync() as second,
            pytest.raises(RuntimeError, match="CAPACITY_REACHED"),
        ):
            second.reset()
        assert first.state()["step_count"] == 0


def test_production_has_no_trainer_socket(production_url):
    with pytest.raises(ConnectionError, match="404"), GenericEnvClient(production_url).sync():
        pass
