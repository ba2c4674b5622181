import asyncio
import random
import signal
import threading
from contextlib import nullcontext

import pytest
import websockets.asyncio.client
import websockets.sync.client

import gymd

ADD_ONE = {"tool_name": "add", "arguments": {"n": 1}}


def total(result):
    return result.observation["result"]["data"]


@pytest.mark.parametrize("fate", ["cut", "silence"])
@pytest.mark.parametrize("hook", ["on_request", "on_reply"])
def test_a_step_runs_once_whatever_is_lost(api, lab_url, proxy_to, hook, fate):
    proxy = proxy_to(lab_url)
    with api.connect(proxy.url, silence_timeout=1) as env:
        proxy.once(hook, lambda: fate)
        assert [total(env.step(ADD_ONE)) for _ in range(2)] == [1, 2]
        assert proxy.connections > 1


def test_a_slow_step_is_not_silence(api, lab_url, proxy_to):
    proxy = proxy_to(lab_url)
    with api.connect(proxy.url, silence_timeout=2) as env:
        with pytest.raises(gymd.ServerError, match="timeout"):
            env.call("wait")
        assert proxy.connections == 1


def test_the_window_ends_and_a_later_call_goes_on(api, lab_url, proxy_to):
    proxy = proxy_to(lab_url)
    with api.connect(proxy.url, resume_window=0.2) as env:
        proxy.on_reply = lambda: "cut"
        with pytest.raises(gymd.ConnectionFailed):
            env.step(ADD_ONE)
        assert 1 < proxy.connections < 10
        proxy.on_reply = lambda: "pass"
        assert total(env.call("add", {"n": 5})) == 6


def test_a_first_connection_is_not_retried(api, lab_url, proxy_to):
    proxy = proxy_to(lab_url)
    proxy.once("on_request", lambda: "cut")
    with pytest.raises(gymd.ConnectionFailed):
        api.connect(proxy.url)


def test_a_restart_with_no_store_gives_no_new_session(api, serve, proxy_to):
    server = serve("catch")
    proxy = proxy_to(server.url)
    with api.connect(proxy.url) as env:
        proxy.target = serve("catch").url
        server.close()
        for _ in range(2):
            with pytest.raises(gymd.ServerError, match="SESSION_ERROR"):
                env.reset()


def test_a_proxy_that_drops_the_query_gives_no_new_session(api, lab_url, proxy_to):
    proxy = proxy_to(lab_url)
    with api.connect(proxy.url) as env:
        proxy.rewrite = lambda request: request.replace(b"?session_id=", b"?dropped=")
        proxy.once("on_request", lambda: "cut")
        for _ in range(2):
            with pytest.raises(gymd.ConnectionFailed, match="new session"):
                env.step(ADD_ONE)


def test_a_displaced_client_does_not_take_the_session_back(api, lab_url):
    with api.connect(lab_url) as first, api.connect(lab_url, session_id=first.session_id) as second:
        second.step(ADD_ONE)
        with pytest.raises(gymd.ConnectionFailed, match="another client"):
            first.step(ADD_ONE)
        first.close()
        assert total(second.step(ADD_ONE)) == 2


def test_a_full_server_leaves_a_request_in_doubt_not_refused(api, serve, proxy_to, tmp_path):
    server = serve("catch", "--max-sessions", "1", "--store", str(tmp_path / "episodes.db"))
    proxy = proxy_to(server.url)
    with api.connect(proxy.url, resume_window=0.3) as env:
        env.reset()
        server.close()
        server.start()
        proxy.target = server.url
        with api.connect(server.url), pytest.raises(gymd.ConnectionFailed, match="capacity"):
            env.step({"action_id": 1})
        assert env.state()["step_count"] == 1


def test_another_clients_steps_are_noticed(api, lab_url):
    with api.connect(lab_url) as first:
        first.step(ADD_ONE)
        with api.connect(lab_url, session_id=first.session_id) as second:
            assert [total(second.step(ADD_ONE)) for _ in range(2)] == [2, 3]
            with pytest.raises(gymd.ConnectionFailed, match="another client"):
                first.step(ADD_ONE)


@pytest.mark.parametrize("vector", [False, True])
def test_a_reply_that_comes_after_ctrl_c_is_discarded(lab_url, proxy_to, vector):
    proxy, interrupted = proxy_to(lab_url), threading.Event()

    def interrupt():
        # Again and again: a signal that comes just before a thread blocks doesn't wake it.
        while not interrupted.wait(0.01):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return "pass"

    def raise_once(*_):
        if not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    signal.signal(signal.SIGUSR1, raise_once)
    with gymd.connect_vector(proxy.url, 1) if vector else gymd.connect(proxy.url) as env:
        step = (lambda action: env.step([action])[0]) if vector else env.step
        proxy.once("on_reply", interrupt)
        with pytest.raises(KeyboardInterrupt):
            step(ADD_ONE)
        assert total(step(ADD_ONE)) == 2


@pytest.mark.parametrize("hook", ["on_request", "on_reply"])
def test_a_reply_that_comes_after_cancellation_is_discarded(lab_url, proxy_to, hook):
    proxy, cancelled = proxy_to(lab_url), threading.Event()

    async def main():
        def cancel():
            step.get_loop().call_soon_threadsafe(step.cancel)
            cancelled.wait()
            return "pass"

        async with await gymd.connect_async(proxy.url) as env:
            proxy.once(hook, cancel)
            step = asyncio.create_task(env.step(ADD_ONE))
            with pytest.raises(asyncio.CancelledError):
                await step
            cancelled.set()
            results = await asyncio.gather(*(env.step(ADD_ONE) for _ in range(3)))
            assert [total(result) for result in results] == [2, 3, 4]

    asyncio.run(main())


def play_2048(api, url, before_step):
    """Return every result of one session, and of a vector forked from it."""
    moves = random.Random(1)
    with api.connect(url) as env:
        history = [env.reset(seed=1)]
        with env.fork_vector(seeds=range(8)) as vector:
            for turn in range(40):
                before_step(turn)
                history += vector.step([{"action_id": moves.randrange(4)} for _ in range(8)])
                history.append(env.step({"action_id": moves.randrange(4)}))
            return history, [state["step_count"] for state in [env.state(), *vector.state()]]


def test_cuts_and_kills_change_no_trajectory(api, url, serve, proxy_to, tmp_path):
    server = serve("2048", "--store", str(tmp_path / "episodes.db"))
    proxy, chance, restarts = proxy_to(server.url), random.Random(2), []

    def crash():
        server.close()
        server.start()
        proxy.target = server.url
        restarts.append(server.url)
        return "cut"

    def disturb(turn):
        proxy.on_request = proxy.on_reply = lambda: "cut" if chance.random() < 0.08 else "pass"
        if turn % 10 == 0:
            proxy.once("on_reply" if turn % 20 else "on_request", crash)

    assert play_2048(api, proxy.url, disturb) == play_2048(api, url + "/2048", lambda _: None)
    assert len(restarts) == 4
    assert proxy.connections > 15


def test_a_first_socket_that_closes_just_after_its_handshake_is_retried(api, url, monkeypatch):
    def closed_once(*args, **options):
        monkeypatch.undo()
        with websockets.sync.client.connect(*args, **options) as ws:
            return nullcontext(ws)

    async def closed_once_async(*args, **options):
        monkeypatch.undo()
        async with websockets.asyncio.client.connect(*args, **options) as ws:
            return ws

    monkeypatch.setattr("gymd._sync_driver.connect", closed_once)
    monkeypatch.setattr("gymd._async_driver.connect", closed_once_async)
    with api.connect(url + "/catch") as env:
        env.reset(seed=1)
        assert env.state()["step_count"] == 0
