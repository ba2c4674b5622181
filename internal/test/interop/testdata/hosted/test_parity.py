"""The same classes through gymd and on OpenEnv's server."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

import classes
import fastmcp
import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from openenv.core.env_server.http_server import create_fastapi_app
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation
from openenv.core.generic_client import GenericEnvClient
from websockets.sync.client import connect


def call(name, **arguments):
    return {"type": "call_tool", "tool_name": name, "arguments": arguments}


HERE = Path(__file__).parent
MOVES = [{"by": by} for by in (1, -2, 3, 4, 5, 0)]
ROLL = call("roll", sides=1000)
CALLS = [ROLL, call("shout", text="é"), call("roll", sides=0), ROLL, call("nothing")]
CALLS += [call("roll", sides="many"), call("shout", text="a"), ROLL, call("leave")]
SCRIPTS = {"Walk": MOVES, "Drift": MOVES, "Dice": CALLS}
each_class = pytest.mark.parametrize("name", SCRIPTS)


class Gymd:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def start(self, *names, mode="simulation"):
        command = [self.program, "serve", "--addr", "127.0.0.1:0", "--code-mode"]
        command += ["--store", self.folder / "episodes.db", "--mode", mode]
        for name in names:
            file = self.folder / f"{name}.yaml"
            about = {"name": name, "environment": f"openenv:classes:{name}", "replayable": True}
            about |= {"interpreter": sys.executable, "env": {"PYTHONPATH": str(HERE)}}
            file.write_text(json.dumps(about))
            command.append(file)
        # Code mode finds a Python that its sandbox may read, which this one needn't be.
        env = {name: value for name, value in os.environ.items() if name != "GYMD_PYTHON"}
        self.process = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        printed = ""
        for line in self.process.stdout:
            printed += line.decode()
            if found := re.search(r"serving.*?(http://[0-9.:]+)", printed):
                threading.Thread(target=self.process.stdout.read, daemon=True).start()
                self.url = found[1]
                return
        raise RuntimeError(printed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def server(pytestconfig, tmp_path_factory):
    with Gymd(pytestconfig.getoption("gymd"), tmp_path_factory.mktemp("gymd")) as server:
        server.start(*SCRIPTS, "Casino", "Abacus")
        yield server


@pytest.fixture
def gymd(server):
    return server.url


@pytest.fixture(scope="module")
def openenv():
    app = FastAPI()
    for name in SCRIPTS:
        types = (CallToolAction, CallToolObservation)
        if name != "Dice":
            types = (classes.Move, classes.Place)
        room = 1 if name == "Walk" else 8
        one = create_fastapi_app(
            getattr(classes, name), *types, max_concurrent_envs=room, env_name=name
        )
        app.mount(f"/{name}", one)
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def essence(observation, reward, done):
    """Leaves out what gymd adds to the metadata, and what it words in its own way."""
    seen = {**observation, "reward": reward, "done": done}
    seen["metadata"] = {k: v for k, v in seen["metadata"].items() if k in ("k", "luck")}
    if (seen.get("error") or {}).get("error_type") == "tool_not_found":
        seen["error"] = "tool_not_found"
    if result := seen.get("result"):
        seen["result"] = {**result, "content": [part["text"] for part in result["content"]]}
    return seen


def play(url, actions, **options):
    with GenericEnvClient(base_url=url).sync() as env:
        results = [env.reset(**options), *map(env.step, actions)]
    return [essence(r.observation, r.reward, r.done) for r in results]


@pytest.fixture(scope="module")
def expected(openenv):
    return {name: play(f"{openenv}/{name}", SCRIPTS[name], seed=7) for name in SCRIPTS}


def dial(url, name):
    return connect(f"{url.replace('http', 'ws')}/{name}/ws")


def ask(ws, kind, data=None, **others):
    ws.send(json.dumps({"type": kind, **({} if data is None else {"data": data}), **others}))
    reply = json.loads(ws.recv(30))
    assert reply["type"] != "error", reply
    return reply["data"]


def essence_of(data):
    return essence(data["observation"], data["reward"], data["done"])


def step_all(ws, ids, action, seq):
    """Steps in a batch, and sends it again as after a lost reply."""
    items = [{"session_id": id, "type": "step", "seq": seq, "data": action} for id in ids]
    replies = ask(ws, "batch", items)
    assert all(reply["type"] == "observation" for reply in replies), replies
    assert ask(ws, "batch", items) == replies
    return [essence_of(reply["data"]) for reply in replies]


@each_class
def test_a_seed_gives_openenvs_trajectory(gymd, expected, name):
    assert play(f"{gymd}/{name}", SCRIPTS[name], seed=7) == expected[name]
    assert play(f"{gymd}/{name}", SCRIPTS[name], seed=8) != expected[name]


@each_class
def test_forks_at_every_step_have_the_same_future(gymd, expected, name):
    with dial(gymd, name) as ws:
        ask(ws, "reset", {"seed": 7})
        for i, action in enumerate(SCRIPTS[name]):
            ids = ask(ws, "fork", {"n": 2})["session_ids"]
            for seq, later in enumerate(SCRIPTS[name][i:], 1):
                assert step_all(ws, ids, later, seq) == [expected[name][i + seq]] * 2
            assert essence_of(ask(ws, "step", action)) == expected[name][i + 1]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("splits", None, 200),
        ("tasks", {"split": "train"}, 200),
        ("num_tasks", {"split": "hard"}, 200),
        ("task", {"split": "train", "index": 2}, 200),
        ("task", {"split": "train", "index": 3}, 400),
        ("task_range", {"split": "train", "start": -2}, 200),
        ("task_range", {"split": "hard"}, 501),
    ],
)
def test_task_routes_answer_as_openenvs(gymd, openenv, route, body, status):
    method = "POST" if body else "GET"
    ours = httpx.request(method, f"{gymd}/Walk/{route}", json=body)
    theirs = httpx.request(method, f"{openenv}/Walk/Walk/{route}", json=body)
    assert (ours.status_code, ours.json()) == (status, theirs.json())


def test_reset_options_pick_the_task(gymd):
    assert play(f"{gymd}/Walk", [], split="train", index=2)[0]["at"] == 30
    assert play(f"{gymd}/Walk", [], split="hard", index=0, task_index=0)[0]["at"] == -5
    with pytest.raises(RuntimeError, match="picks its own tasks"):
        play(f"{gymd}/Walk", [], seed=1, task_index=2)


def test_a_subclass_with_only_step_keeps_its_rewards(gymd, expected):
    assert play(f"{gymd}/Casino", CALLS, seed=7) == expected["Dice"]


def test_tools_by_mode_and_other_actions(gymd):
    actions = [{"type": "list_tools"}, call("stakes"), call("withdraw"), {"by": 4}]
    _, listed, stakes, withdraw, moved = play(f"{gymd}/Casino", actions)
    assert [tool["name"] for tool in listed["tools"] if tool["name"] != "execute_code"] == [
        *("leave", "roll", "shout", "sign", "stakes")
    ]
    assert stakes["result"]["data"] == "simulation"
    assert withdraw["error"] == "tool_not_found"
    assert (moved["at"], moved["reward"]) == (4, 0.5)


def test_a_shared_tool_sees_the_mode_from_the_first_call(gymd):
    assert play(f"{gymd}/Casino", [call("sign")])[1]["result"]["data"] == "simulation"


def test_production_has_its_own_tools_and_hides_failures(pytestconfig, tmp_path):
    async def visit(url):
        async with fastmcp.Client(url) as agent:
            names = {tool.name for tool in await agent.list_tools()}
            assert {"withdraw", "stakes", "roll"} <= names
            results = [await agent.call_tool(name) for name in ("sign", "stakes", "withdraw")]
            texts = [result.content[0].text for result in results]
            assert texts == ["production", "production", "money"]
            assert "luck" not in repr(results)
            failed = await agent.call_tool("roll", {"sides": 0}, raise_on_error=False)
            assert failed.is_error
            assert "Traceback" not in repr(failed)
            with pytest.raises(Exception, match="the environment failed") as fault:
                await agent.call_tool("cheat")
            assert "loaded" not in repr(fault.value)
            assert (await agent.call_tool("sign")).content[0].text == "production"

    with Gymd(pytestconfig.getoption("gymd"), tmp_path) as server:
        server.start("Casino", mode="production")
        asyncio.run(visit(f"{server.url}/mcp"))
        assert httpx.post(f"{server.url}/reset", json={}).status_code == 404


def test_tool_actions_without_mcpenvironment(gymd):
    _, listed, summed = play(f"{gymd}/Abacus", [{"type": "list_tools"}, call("sum", a=2, b=3)])
    assert "sum" in [tool["name"] for tool in listed["tools"]]
    assert (summed["result"]["data"], summed["reward"]) == (5, 5)


def test_standard_mcp_and_code_mode_take_the_same_steps(gymd, expected):
    async def roll(url):
        async with fastmcp.Client(url) as agent:
            return await agent.call_tool("roll", {"sides": 1000})

    first = expected["Dice"][1]
    with dial(gymd, "Dice") as ws:
        ask(ws, "reset", {"seed": 7})
        rolled = asyncio.run(roll(ask(ws, "session")["agent_url"]))
        assert rolled.structured_content == first["result"]["data"]
        assert "luck" not in repr(rolled)
        ask(ws, "reset", {"seed": 7})
        ran = ask(ws, "step", {"type": "code", "code": "roll(sides=1000)"})
        assert ran["reward"] == first["reward"]


def test_a_reserved_name_stops_the_start(pytestconfig, tmp_path):
    refusal = pytest.raises(RuntimeError, match=r'reserved tool names \["Reset"\]')
    with Gymd(pytestconfig.getoption("gymd"), tmp_path) as server, refusal:
        server.start("Usurper")


# This comes last, since it restarts the server with only the classes that it needs.
def test_sessions_and_forks_go_on_after_kill_9(server, expected):
    ids = {}
    for name, script in SCRIPTS.items():
        with dial(server.url, name) as ws:
            ids[name] = [ask(ws, "session")["session_id"]]
            ask(ws, "reset", {"seed": 7}, seq=1)
            for seq, action in enumerate(script[:3], 2):
                ask(ws, "step", action, seq=seq)
            ids[name] += ask(ws, "fork", {"n": 1}, seq=5)["session_ids"]
            ask(ws, "step", script[3], seq=6)
    server.kill()
    server.start(*SCRIPTS)
    for name, script in SCRIPTS.items():
        with dial(server.url, name) as ws:
            for i in range(3, len(script)):  # the session has taken the first of these
                assert step_all(ws, ids[name][:1], script[i], i + 3) == [expected[name][i + 1]]
                assert step_all(ws, ids[name][1:], script[i], i - 2) == [expected[name][i + 1]]
