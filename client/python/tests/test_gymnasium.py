from contextlib import closing

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import SyncVectorEnv

import gymd
from gymd.gymnasium import Env, VectorEnv

GAMES = [("catch", {}), ("2048", {}), ("connect4", {}), ("connect4", {"action_space": Discrete(7)})]


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize(("game", "arguments"), GAMES)
def test_gymnasiums_checker_passes(url, game, arguments):
    with Env(f"{url}/{game}", **arguments) as env:
        check_env(env, skip_render_check=True)


def test_spaces_and_masks_follow_the_schemas(url):
    with Env(url + "/2048", fields="info_state") as env:
        board, info = env.reset(seed=3)
        assert env.action_space == Discrete(4)
        assert board.tolist() == info["result"].observation["info_state"]
        while info["action_mask"].all():
            *_, info = env.step(0)
        legal = info["result"].observation["legal_actions"]
        assert np.flatnonzero(info["action_mask"]).tolist() == legal


def test_what_fits_no_space_is_refused(url):
    with pytest.raises(ValueError, match="fit a space"):
        Env(url + "/echo")
    with Env(url + "/catch", fields="legal_actions") as env:
        env.reset()
        with pytest.raises(gymd.Error, match="legal_actions went from shape"):
            [env.step(1) for _ in range(9)]


@pytest.mark.parametrize(("limit", "flags"), [("3", (False, True)), ("100", (True, False))])
def test_terminated_and_truncated_are_kept_apart(serve, limit, flags):
    with Env(serve("catch", "--max-steps", limit).url) as env:
        env.reset()
        while not any(ended := env.step(1)[2:4]):
            pass
        assert ended == flags


@pytest.mark.parametrize(("game", "arguments"), GAMES)
def test_the_vector_equals_sync_vector_env(serve, game, arguments):
    url = serve(game, "--max-steps", "12").url
    with (
        closing(VectorEnv(url, 3, **arguments)) as ours,
        closing(SyncVectorEnv([lambda: Env(url, **arguments)] * 3)) as reference,
    ):

        def same(call):
            got, want = call(ours), call(reference)
            assert data_equivalence(got, want, exact=True), (got, want)
            return got

        assert ours.observation_space == reference.observation_space
        assert ours.metadata["autoreset_mode"] == reference.metadata["autoreset_mode"]
        ours.action_space.seed(0)
        same(lambda env: env.reset(seed=5))
        endings = 0
        for turn in range(50):
            if turn == 12:
                mask = np.array([False, True, False])
                same(lambda env, mask=mask: env.reset(options={"reset_mask": mask}))
            actions = ours.action_space.sample()
            _, _, terminated, truncated, _ = same(lambda env, actions=actions: env.step(actions))
            endings += (terminated | truncated).sum()
        assert endings >= 6


def test_the_vector_goes_on_after_one_bad_action(url):
    with closing(VectorEnv(url + "/catch", 2)) as vector:
        vector.reset(seed=0)
        for _ in range(8):
            vector.step(np.array([1, 1]))
        with pytest.raises(gymd.BatchError) as caught:
            vector.step(np.array([1, 7]))
        assert caught.value.results[0].done
        assert vector.step(np.array([1, 1]))[2].tolist() == [False, True]
