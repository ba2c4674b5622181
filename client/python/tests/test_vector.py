import pytest

import gymd


def add(n):
    return {"tool_name": "add", "arguments": {"n": n}}


def totals(vector):
    return [state["total"] for state in vector.state()]


def test_results_come_in_the_order_asked_for(api, lab_url):
    with api.connect_vector(lab_url, 3) as vector:
        vector.reset([{"start": start} for start in (10, 20, 30)])
        assert [r.reward for r in vector.step([add(1), add(2)], only=[2, 0])] == [1, 2]
        vector.reset(only=[1])
        assert totals(vector) == [12, 0, 31]


def test_truncate_ends_one_session_or_several(api, lab_url):
    with api.connect(lab_url) as env:
        env.step(add(1))
        with env.fork_vector(3) as vector:
            ended = vector.truncate("max_tokens", only=[2, 0])
            assert [r.metadata["end_reason"] for r in ended] == ["max_tokens"] * 2
            with pytest.raises(gymd.BatchError, match="2 of 3"):
                vector.step([add(1)] * 3)
        assert env.truncate() == gymd.Result({}, None, True, True, {"end_reason": "stopped"})


def test_one_failure_hides_no_other_result(api, lab_url):
    with api.connect_vector(lab_url, 4) as vector:
        api.connect(lab_url, session_id=vector.session_ids[0]).close()
        panic = {"tool_name": "fail", "arguments": {"how": "panic"}}
        with pytest.raises(gymd.BatchError, match="2 of 4") as caught:
            vector.step([add(1), add(2), panic, add(4)])
        assert {i: r.reward for i, r in caught.value.results.items()} == {1: 2, 3: 4}
        assert caught.value.errors[0].code == "SESSION_ERROR"
        assert caught.value.errors[2].fault
        vector.reset(only=[2])
        assert [r.reward for r in vector.step([add(5)] * 3, only=[1, 2, 3])] == [5, 5, 5]


def test_a_bad_call_steps_no_session(api, lab_url):
    with api.connect_vector(lab_url, 2) as vector:
        for actions, only, complaint in [
            ([add(1), add(float("inf"))], None, "JSON"),
            ([add(1)], None, "1 items for 2"),
            ([add(1), add(1)], [1, -1], "twice"),
        ]:
            with pytest.raises(ValueError, match=complaint):
                vector.step(actions, only=only)
        assert totals(vector) == [0, 0]


def test_a_forked_vector_outlives_its_parent(api, lab_url):
    with api.connect(lab_url) as parent:
        parent.call("add", {"n": 4})
        vector = parent.fork_vector(2)
    with vector:
        vector.step([add(1), add(2)])
        assert totals(vector) == [5, 6]
