"""verifiers' own OpenEnv loop against gymd, with a script in place of the model."""

import asyncio
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from verifiers.v1.tasksets.openenv import OpenEnvConfig, OpenEnvEnv, OpenEnvTaskset

import gymd


class Script:
    """Stands in for verifiers' agent, its interaction and its trace."""

    def __init__(self, replies):
        self.replies, self.prompts, self.trace = list(replies), [], self

    @asynccontextmanager
    async def interaction(self, task):
        yield self

    async def turn(self, prompt):
        self.prompts.append(json.loads(prompt))
        reply = self.replies.pop(0) if self.replies else None
        return SimpleNamespace(terminated=reply is None, last_reply=reply)

    def record_reward(self, name, reward):
        self.reward = reward


def play(url, replies, **reset):
    (task,) = OpenEnvTaskset(OpenEnvConfig(base_url=url, resets=[reset])).load()
    script = Script(replies)
    asyncio.run(OpenEnvEnv.run(None, task, SimpleNamespace(player=script)))
    return script


def call(tool, **arguments):
    return json.dumps({"tool_name": tool, "arguments": arguments})


@pytest.mark.parametrize(
    "say",
    ["[{}]".format, lambda w: json.dumps({"message": w}), lambda w: call("guess", word=w)],
    ids=["text", "action", "tool"],
)
def test_wordle_is_won(url, say):
    with gymd.connect(f"{url}/wordle") as env:
        env.reset(seed=1)
        secret = env.state()["raw_state"]["game_state"]["secret_word"]
    script = play(f"{url}/wordle", [say("crane"), say(secret)], seed=1)
    assert (script.reward, len(script.prompts)) == (1, 2)


@pytest.mark.parametrize(("name", "field"), [("catch", "action_id"), ("connect4", "column")])
def test_a_bare_value_is_a_move(url, name, field):
    rewards = []
    with gymd.connect(f"{url}/{name}") as env:
        result = env.reset(seed=1)
        while not result.done:
            result = env.step({field: 1})
            rewards.append(result.reward or 0)
    script = play(f"{url}/{name}", ["1"] * 50, seed=1)
    assert (script.reward, len(script.prompts)) == (sum(rewards), len(rewards))
    assert script.reward != 0


@pytest.mark.parametrize(("answer", "reward"), [("5", 1), ("6", 0)])
def test_an_environment_of_tools_shows_its_task_and_its_tools(math_url, answer, reward):
    script = play(math_url, [call("submit", answer=answer)], task_index=1)
    (prompt,) = script.prompts
    assert "What is 1 + 4?" in json.dumps(prompt["observation"])
    assert "submit" in [tool["name"] for tool in prompt["action_schema"]["available_tools"]]
    assert script.reward == reward


def test_text_that_is_no_move_is_never_scored_in_silence(url):
    with pytest.raises(RuntimeError, match="VALIDATION_ERROR"):
        play(f"{url}/catch", ["left"], seed=1)
