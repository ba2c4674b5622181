"""OpenEnv's MCPToolClient against gymd."""

from contextlib import closing

import pytest
from openenv.core.env_server.mcp_types import CallToolAction, ListToolsAction, ToolErrorType
from openenv.core.mcp_client import MCPToolClient

ECHO_TOOLS = ["echo_message", "echo_with_length"]


@pytest.mark.anyio
async def test_async_calls_and_steps_share_one_episode(url):
    async with MCPToolClient(url) as env:
        assert (await env.reset(episode_id="shared")).reward == 0
        tools = await env.list_tools()
        assert [tool.name for tool in tools] == ECHO_TOOLS
        assert tools[0].input_schema["required"] == ["message"]
        assert (await env.step(ListToolsAction())).observation.tools == tools

        assert await env.call_tool("echo_message", message="by POST") == "by POST"
        action = CallToolAction(tool_name="echo_message", arguments={"message": "by socket"})
        assert (await env.step(action)).observation.result["data"] == "by socket"
        state = await env.state()
        assert (state.episode_id, state.step_count) == ("shared", 2)


def test_sync_calls_return_python_values(url):
    with MCPToolClient(url).sync() as env:
        env.reset()
        assert [tool.name for tool in env.list_tools()] == ECHO_TOOLS
        assert env.call_tool("echo_with_length", message="né🎲") == {"message": "né🎲", "length": 3}
        assert env.state().step_count == 1


@pytest.mark.parametrize(
    ("tool", "arguments", "error_type", "named"),
    [
        ("shout", {}, ToolErrorType.TOOL_NOT_FOUND, "shout"),
        ("reset", {}, ToolErrorType.TOOL_NOT_FOUND, "reset"),
        ("echo_with_length", {}, ToolErrorType.INVALID_ARGS, "message"),
    ],
)
def test_a_failed_call_raises_and_a_failed_step_is_observed(
    url, tool, arguments, error_type, named
):
    with MCPToolClient(url).sync() as env:
        with pytest.raises(RuntimeError, match=f"failed: .*{named}"):
            env.call_tool(tool, **arguments)
        result = env.step(CallToolAction(tool_name=tool, arguments=arguments))
        assert result.observation.error.error_type == error_type
        assert not result.done


def test_closing_frees_the_one_slot_that_a_client_takes(one_slot_url):
    for _ in range(3):
        with MCPToolClient(one_slot_url).sync() as env:
            assert env.reset().reward == 0
            assert env.call_tool("echo_message", message="hi") == "hi"


@pytest.mark.anyio
async def test_async_production_works_without_the_socket(production_url):
    env = MCPToolClient(production_url)
    try:
        assert [tool.name for tool in await env.list_tools()] == ["add"]
        assert [(await env.call_tool("add", n=n))["total"] for n in (2, 3)] == [2, 5]
    finally:
        await env.close()


def test_sync_production_works_without_the_socket(production_url):
    with closing(MCPToolClient(production_url).sync()) as env:
        assert [env.call_tool("add", n=n)["total"] for n in (2, 3)] == [2, 5]
        with pytest.raises(RuntimeError, match="'peek' failed"):  # a tool of simulation mode
            env.call_tool("peek")


def test_production_refuses_the_socket(production_url):
    with pytest.raises(ConnectionError, match="404"), MCPToolClient(production_url).sync():
        pass
