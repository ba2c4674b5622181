import json
import pickle
import traceback
from urllib.request import Request, urlopen

import pytest

import gymd


def test_an_episode_of_tool_calls(api, lab_url):
    with api.connect(lab_url) as env:
        assert env.reset(seed=2**64 - 1, start=2).metadata["seed"] == 2**64 - 1
        assert "add" in [tool["name"] for tool in env.list_tools()]
        added = env.call("add", {"n": 3})
        assert (added.observation["result"]["data"], added.reward, added.done) == (5, 3, False)
        assert "metadata" not in added.observation
        assert env.call("nothing").observation["error"]["error_type"] == "tool_not_found"
        last = env.call("finish")
        assert (last.done, last.truncated, last.metadata["end_reason"]) == (True, False, "finished")
        assert env.state()["step_count"] == 3
    with pytest.raises(gymd.Error, match="closed"):
        env.state()


def test_a_fault_is_an_exception(api, lab_url):
    with api.connect(lab_url) as env:
        with pytest.raises(gymd.ServerError) as caught:
            env.call("fail", {"how": "panic"})
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.code, error.reason, error.fault) == ("EXECUTION_ERROR", "panic", True)
        env.reset()
        assert env.call("add", {"n": 1}).reward == 1


def test_refused_actions_leave_the_episode_as_it_was(api, url):
    with api.connect(url + "/catch") as env:
        env.reset()
        with pytest.raises(ValueError, match="JSON"):
            env.step({"action_id": float("nan")})
        for bad in {"action_id": 9}, {"action_id": 1, "metadata": {1: 0, "1": 0}}:
            with pytest.raises(gymd.ServerError) as caught:  # only the first uses up its number
                env.step(bad)
            assert not caught.value.fault
        env.step({"action_id": 1})
        assert env.state()["step_count"] == 1


def test_an_oversized_message_is_refused_and_the_session_lives_on(api, serve):
    with api.connect(serve("echo", "--max-message", "4KiB").url) as env:
        env.call("echo_message", {"message": "short"})
        with pytest.raises(gymd.ServerError, match="larger than"):
            env.call("echo_message", {"message": "long" * 1_000_000})
        assert env.state()["step_count"] == 1


def test_forks_share_the_past_and_with_seeds_not_the_future(api, lab_url):
    def roll(env):
        with env:
            assert env.state()["total"] == 4
            return env.call("roll").observation["result"]["data"]

    parent = api.connect(lab_url)
    parent.reset(seed=1)
    parent.call("add", {"n": 4})
    twins, reseeded = parent.fork(2), parent.fork(seeds=[7, 8])
    future = roll(parent)
    assert [roll(twin) for twin in twins] == [future, future]
    assert len({future, *map(roll, reseeded)}) == 3


def test_closing_frees_every_slot(api, serve):
    url = serve("catch", "--max-sessions", "3").url
    for _ in range(2):
        with api.connect(url) as env:
            unused = env.fork(2)
            with pytest.raises(gymd.ServerError, match="CAPACITY_REACHED"):
                api.connect(url)
            for copy in unused:
                copy.close()
        with pytest.raises(gymd.ServerError, match="CAPACITY_REACHED"):
            api.connect_vector(url, 3)
        api.connect_vector(url, 2).close()


def test_an_agents_calls_are_in_the_trajectory(api, lab_url):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "add", "arguments": {"n": 6}, "_meta": meta}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": "add",
    }
    with api.connect(lab_url) as env:
        env.reset()
        with urlopen(Request(env.agent_url(), body.encode(), headers)) as response:
            response.read()
        assert env.trajectory()["total_reward"] == 6


def test_tokens_work_and_never_show(api, serve):
    secret = "s3cr3t-0123456789abcdef"
    url = serve("catch", "--token", secret).url
    with api.connect(f"{url}?key={secret}", token=secret) as env:
        env.reset()
        assert secret not in repr(env)
    for address, token, expected in [
        (f"{url}?key={secret}", secret + "x", "HTTP 401"),
        (url, secret + "\n", "line break"),
        (url.replace("//", f"//me:{secret}@"), None, "no credentials"),
    ]:
        with pytest.raises((gymd.ConnectionFailed, ValueError), match=expected) as caught:
            api.connect(address, token=token)
        assert secret not in "".join(traceback.format_exception(caught.value))


def test_an_openenv_server_works_until_the_connection_breaks(api, openenv_url, proxy_to):
    proxy = proxy_to(openenv_url)
    with api.connect(proxy.url) as env:
        assert env.session_id is None
        env.reset()
        assert "echo_message" in [tool["name"] for tool in env.list_tools()]
        assert env.call("echo_message", {"message": "hi"}).observation["result"]["data"] == "hi"
        proxy.once("on_reply", lambda: "cut")
        for _ in range(2):
            with pytest.raises(gymd.ConnectionFailed):
                env.state()
    assert proxy.connections == 1
