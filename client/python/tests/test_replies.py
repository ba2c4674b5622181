"""Refusals, and replies that the json module can't read."""

import json
import math
import random
import sys
import threading
from contextlib import ExitStack
from decimal import Decimal

import pytest
from websockets.sync.server import serve as serve_sockets

import gymd
from gymd import _json
from gymd.trl import EnvironmentFactory

BUSY = '{"type":"error","data":{"code":"CAPACITY_REACHED","reason":"busy","retry_after_s":0.001}}'
OPENING = {
    "session": '{"type":"session","data":{"session_id":"s","last_seq":0}}',
    "fork": '{"type":"fork","seq":1,"data":{"session_ids":["a","b"]}}',
}
DEEP = '[{"a":' * 5000 + "1" + "}]" * 5000


def observed(seq, value):
    data = f'{{"observation":{{"v":{value}}},"done":false}}'
    return f'{{"type":"observation","seq":{seq},"data":{data}}}'


def batch(*items):
    return f'{{"type":"batch","data":[{",".join(items)}]}}'


@pytest.fixture
def scripted():
    """Starts a server that gives these replies, the last for ever. Returns its URL and requests."""

    def start(*replies):
        requests = []

        def handle(ws):
            for text in ws:
                request = json.loads(text)
                if request["type"] == "close":
                    return
                if not (reply := OPENING.get(request["type"])):
                    reply = replies[min(len(requests), len(replies) - 1)]
                    requests.append(request)
                ws.send(reply.encode("latin-1"), text=True)

        server = stack.enter_context(serve_sockets(handle, "127.0.0.1", 0))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"127.0.0.1:{server.socket.getsockname()[1]}", requests

    with ExitStack() as stack:
        yield start


def test_a_busy_step_is_sent_again(api, scripted):
    url, requests = scripted(BUSY, BUSY, observed(1, 5))
    with api.connect(url, resume_window=0) as env:
        assert env.step({}).observation == {"v": 5}
    assert requests == [{"type": "step", "seq": 1, "data": {}}] * 3


def test_only_the_busy_items_are_sent_again(api, scripted):
    url, requests = scripted(batch(BUSY, observed(1, 2)), BUSY, batch(observed(1, 1)))
    with api.connect_vector(url, 2) as envs:
        results = envs.step([{"n": 2}, {"n": 1}], only=[1, 0])
    assert [result.observation["v"] for result in results] == [1, 2]
    assert requests[2]["data"] == [{"session_id": "b", "type": "step", "seq": 1, "data": {"n": 2}}]


def test_the_busy_window_ends(api, scripted):
    env = api.connect(scripted(BUSY)[0], busy_window=0.02)
    with env, pytest.raises(gymd.ServerError, match="busy"):
        env.reset()
    url, _ = scripted(batch(observed(1, 7), BUSY), batch(BUSY))
    envs = api.connect_vector(url, 2, busy_window=0.02)
    with envs, pytest.raises(gymd.BatchError) as caught:
        envs.reset()
    assert caught.value.results[0].observation == {"v": 7}
    assert caught.value.errors[1].reason == "busy"


@pytest.mark.parametrize(
    ("sent", "shown"),
    [("-" + "7" * 6000,) * 2, (DEEP, DEEP), ('"\\ud800"',) * 2, ('"\xff"', '"\\ufffd"')],
    ids=["long", "deep", "surrogate", "not UTF-8"],
)
def test_any_value_arrives(api, scripted, sent, shown):
    with api.connect_vector(scripted(batch(observed(1, sent), observed(1, 2)))[0], 2) as envs:
        assert [_json.encode(each.observation["v"]) for each in envs.reset()] == [shown, "2"]


def test_a_reply_that_is_not_json_costs_one_step(api, scripted):
    url, requests = scripted("{", observed(2, 5))
    with api.connect(url) as env:
        with pytest.raises(gymd.Error, match="not a message"):
            env.step({})
        assert env.step({}).observation == {"v": 5}
    assert [request["seq"] for request in requests] == [1, 2]

    url, requests = scripted("{", batch(observed(2, 5), observed(2, 5)))
    with api.connect_vector(url, 2) as envs:
        with pytest.raises(gymd.Error, match="not a message"):
            envs.reset()
        envs.reset()
    assert [request["data"][1]["seq"] for request in requests[:2]] == [1, 2]


def test_long_integers_are_exact():
    rng = random.Random(1)
    for _ in range(50):
        value = rng.choice([1, -1]) * rng.getrandbits(rng.randrange(1, 40_000))
        text = _json.encode({"v": [value, 0.5, None]})
        assert text == f'{{"v":[{Decimal(value)},0.5,null]}}'
        assert _json.loads(text) == {"v": [value, 0.5, None]}


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="itself"):
        _json.encode(loop)


def test_a_long_integer_goes_to_gymd_and_back(lab_url):
    value, limit = math.factorial(2000), sys.get_int_max_str_digits()
    with gymd.connect(lab_url) as env:
        assert env.call("factorial", {"n": 2000}).observation["result"]["data"] == value
        assert str(Decimal(value)) in repr(env.call("factorial", {"n": 2000}))
        assert env.call("add", {"n": value}).observation["error"]["error_type"] == "invalid_args"
    with EnvironmentFactory(lab_url) as factory:
        rollout = factory()
        rollout.reset(seed=1)
        assert rollout.factorial(n=2000) == str(Decimal(value))
        with pytest.raises(gymd.trl.ToolError):
            rollout.add(n=value)
        assert gymd.trl.episode_of(rollout).steps == 2
    assert sys.get_int_max_str_digits() == limit
