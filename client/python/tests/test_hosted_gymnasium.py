"""Gymnasium environments that gymd hosts, beside the same ones in this process."""

import asyncio
import base64
import io
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

import gymd
from gymd.gymnasium import Env, VectorEnv
from gymd_process import GymdProcess
from proxy import Proxy

FIXTURES = Path(__file__).parents[3] / "internal/load/hosted/testdata/gymnasium"
MIRROR = "mirror:test/Mirror-v0"
TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))
IDS = ["CartPole-v1", "Pendulum-v1", "Acrobot-v1", "FrozenLake-v1", "Blackjack-v1", TAXI, MIRROR]


class Hosted:
    def __init__(self, server, proxy):
        self.server, self.proxy = server, proxy

    def url(self, env_id):
        return f"{self.proxy.url}/{env_id.rpartition(':')[2].replace('/', '_')}"

    def crash(self):
        self.server.close()
        self.server.start()
        self.proxy.target = self.server.url


@pytest.fixture(scope="module")
def hosted(pytestconfig, tmp_path_factory):
    store = tmp_path_factory.mktemp("hosted") / "episodes.db"
    args = [f"gymnasium:{name}" for name in IDS] + [
        f"--python={sys.executable}",
        f"--store={store}",
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FIXTURES)
        patch.setenv("PYTHONPATH", str(FIXTURES))
        with (
            closing(GymdProcess(pytestconfig.getoption("--gymd"), *args)) as server,
            closing(Proxy(server.url)) as proxy,
        ):
            yield Hosted(server, proxy)


def assert_same(got, want):
    if isinstance(want, dict):  # by parts, so that a failure is short
        assert list(got) == list(want)
        got, want = list(got.values()), list(want.values())
    if isinstance(want, tuple | list):
        assert type(got) is type(want)
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    else:
        assert data_equivalence(got, want, exact=True), f"{got!r} is not {want!r}"


def with_ints(observation):
    """A Discrete observation arrives as an int, whichever integer type it had."""
    if isinstance(observation, dict):
        return {key: with_ints(part) for key, part in observation.items()}
    if type(observation) is tuple:
        return tuple(map(with_ints, observation))
    return int(observation) if isinstance(observation, np.integer) else observation


class Twins:
    """A hosted environment and a local one, which must agree at each step."""

    def __init__(self, remote, env_id, seed):
        self.remote, self.env_id, self.seed, self.actions = remote, env_id, seed, []
        self.local, self.over = gymnasium.make(env_id), False
        self.local.action_space.seed(seed)
        observation, info = self.local.reset(seed=seed)
        self.start = (with_ints(observation), info)

    def reset(self):
        assert_same(self.remote.reset(seed=self.seed), self.start)
        return self

    def play(self, steps):
        while steps and not self.over:
            self.actions.append(action := self.local.action_space.sample())
            observation, reward, terminated, truncated, info = self.local.step(action)
            want = (with_ints(observation), float(reward), bool(terminated), truncated, info)
            assert_same(self.remote.step(action), want)
            steps, self.over = steps - 1, terminated or truncated

    def fork(self, seed=None):
        remote = object.__new__(Env)  # the same translation, for the copy's session
        (session,) = self.remote._client.fork(seeds=None if seed is None else [seed])
        vars(remote).update(vars(self.remote), _client=session)
        copy = Twins(remote, self.env_id, self.seed)
        for action in self.actions:
            copy.local.step(action)
        if seed is not None:
            copy.local.np_random.bit_generator.state = np.random.PCG64(seed).state
        copy.over = self.over
        return copy


@pytest.mark.parametrize("env_id", IDS)
def test_spaces_and_episodes_are_the_originals(hosted, env_id):
    with Env(hosted.url(env_id)) as remote:
        for seed in (0, 2**40):
            twins = Twins(remote, env_id, seed).reset()
            twins.play(200)
        for name in ("action_space", "observation_space"):
            got, want = getattr(remote, name), getattr(gymnasium.make(env_id), name)
            assert (got, repr(got)) == (want, repr(want))
            got.seed(1), want.seed(1)
            assert_same(got.sample(), want.sample())


def test_forks_and_recovered_sessions_go_on_as_the_originals(hosted):
    with ExitStack() as stack:
        everyone = []
        for env_id in IDS:
            parent = Twins(stack.enter_context(Env(hosted.url(env_id))), env_id, 4).reset()
            parent.play(env_id != "Blackjack-v1")  # whose first step may be its last
            copies = [parent.fork(), parent.fork(seed=9)]
            for copy in copies:
                stack.enter_context(copy.remote)
                copy.play(env_id != "Blackjack-v1")
            everyone += [parent, *copies]
        assert not any(twins.over for twins in everyone)
        hosted.crash()
        for twins in everyone:
            twins.play(20)


@pytest.mark.parametrize("env_id", [TAXI, "Pendulum-v1", MIRROR])
def test_a_vector_is_gymnasiums_own(hosted, env_id):
    local = gymnasium.make_vec(env_id, 2, vectorization_mode="sync")
    with closing(VectorEnv(hosted.url(env_id), 2, render_mode=None)) as remote:
        assert remote.observation_space == local.observation_space
        assert remote.action_space == local.action_space
        np.testing.assert_equal(remote.reset(seed=3)[1], local.reset(seed=3)[1])
        local.action_space.seed(0)
        for _ in range(3):
            actions = local.action_space.sample()
            (*got, got_info), (*want, want_info) = remote.step(actions), local.step(actions)
            assert_same(got, [with_ints(want[0]), *want[1:]])
            assert repr(got_info) == repr(want_info)


def test_an_ending_can_be_both_terminated_and_truncated(hosted):
    with Env(hosted.url(MIRROR)) as env:
        assert env.reset(options={"level": 2})[1] == {"options": {"level": 2}}
        endings = [env.step(env.action_space.sample())[2:4] for _ in range(3)]
        assert endings == [(False, False), (False, False), (True, True)]


OUTSIDE = {
    "ragged": [[[0, 0], [0, 0]], [[0, 1e39], [0, 0]], [[0, 1], [0]], [0, 1, 0, 0]],
    "scalar": ["Infinity", "1", True, None, [0], 10**400],
    "pixels": [np.full((2, 2, 3), 256), np.full((2, 2, 3), 0.5)],
    "flags": [[0, 1, 2]],
    "whole": [[0, 2**63]],
    "wide": [[2**60 + 2]],
    "discrete": [2, -2, 0.5, True, "0", [0]],
    "grid": [[[0, 0], [0, 0]]],
    "bits": [[0, 1, 2]],
    "text": ["c", "aaaaa", 1],
    "tuple": [[0], [0, {}], [0, {"7": 0, "8": 0}]],
    "sequence": [[5], 1],
    "graph": [{"nodes": [[0, 0]], "edges": [0], "edge_links": links} for links in ([[0, 1]], None)],
    "nodes": [{"nodes": [0], "edges": [0], "edge_links": [[0, 0]]}],
    "either": [[2, 0], [-1, [0]], [0, [0.5]]],
}


def test_an_action_outside_its_space_is_refused_and_the_episode_goes_on(hosted):
    with Env(hosted.url(MIRROR)) as env:
        twins = Twins(env, MIRROR, 0).reset()
        good = env._translator.action(env.action_space.sample())["action"]
        for name, values in OUTSIDE.items():
            for value in values:
                with pytest.raises(gymd.ServerError, match=f"VALIDATION_ERROR.*action.{name}"):
                    env._client.step({"action": {**good, name: value}})
        twins.play(3)


def test_an_agent_gets_images_and_no_info(hosted):
    async def play(url, action):
        async with streamable_http_client(url) as (r, w, _), ClientSession(r, w) as agent:
            await agent.initialize()
            return [await agent.call_tool("observe", {}), await agent.call_tool("act", action)]

    with Env(hosted.url(MIRROR)) as env:
        env.reset(seed=0)
        action = gymd._json.loads(
            gymd._json.encode(env._translator.action(env.action_space.sample()))
        )
        for steps, result in enumerate(asyncio.run(play(env._client.agent_url(), action))):
            assert "for the trainer" not in result.model_dump_json()
            image = Image.open(io.BytesIO(base64.b64decode(result.content[1].data)))
            assert np.asarray(image).tolist() == (np.arange(18).reshape(2, 3, 3) + steps).tolist()

        assert "frame" not in env._client.step(action).metadata
        env.reset(options={"render": False})
        assert len(env._client.call("observe").observation["result"]["content"]) == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_make_takes_a_render_mode_and_frames_change_nothing(hosted):
    spec = gymnasium.envs.registration.EnvSpec("Remote-v0", Env, disable_env_checker=True)
    with gymnasium.make(spec, url=hosted.url(MIRROR), render_mode=None) as env:
        env.reset()
        assert env.render() is None
    with gymnasium.make(spec, url=hosted.url(MIRROR), render_mode="rgb_array") as env:
        twins = Twins(env, MIRROR, 0).reset()
        twins.play(3)
        assert_same(env.render(), twins.local.unwrapped.render())


def test_check_and_eval_take_a_file_with_arguments(pytestconfig, tmp_path):
    file = tmp_path / "short.yaml"
    file.write_text("environment: gymnasium:Pendulum-v1\narguments: {max_episode_steps: 2}\n")
    for command in (["check", file], ["eval", file, "--policy=random", "-n2", "-oout.jsonl"]):
        args = [pytestconfig.getoption("--gymd"), *command, "--python", sys.executable]
        run = subprocess.run(args, capture_output=True, text=True, cwd=tmp_path)
        assert run.returncode == 0, run.stdout + run.stderr
    assert (tmp_path / "out.jsonl").read_text().count('"steps":2') == 2
