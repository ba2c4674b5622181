"""Lists and calls the tools of an OpenEnv environment, through the class's own step."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import json
import types
import weakref
from collections.abc import Callable
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import pydantic
import pydantic_core
from fastmcp import FastMCP
from fastmcp.client.client import CallToolResult
from fastmcp.exceptions import ToolError
from fastmcp.server.server import default_lifespan
from fastmcp.utilities.json_schema_type import json_schema_to_type
from openenv.core.env_server import mcp_environment
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, ListToolsAction
from openenv.core.utils import run_async_safely

import gymd_loop
from gymd_adapter import Json, reward_text

MODES = ("simulation", "production")


def describe(env: Any, action: type, step: Callable[[Any], Any]) -> Json:
    """Returns the members of a description that are about tools."""
    only_tools = issubclass(action, (CallToolAction, ListToolsAction))
    if not only_tools and not isinstance(env, MCPEnvironment):
        return {}
    own = mcp_environment.get_server_tools(getattr(env, "mcp_server", None))
    by_mode = getattr(env, "_mode_tools", {})
    listings = []
    for mode in MODES:
        if by_mode:
            env._mode = mode
        listed = step(ListToolsAction())
        if "error" in listed.metadata or not hasattr(listed, "tools"):
            raise RuntimeError(f"its step did not list tools for a ListToolsAction: {listed!r}")
        listings.append([listing_of(t, None if t.name in by_mode else own) for t in listed.tools])
    tools: list[Json] = []
    for mode, listing in zip(MODES, listings, strict=True):
        for tool in listing:
            shared = None in by_mode.get(tool["name"], [None]) and all(tool in x for x in listings)
            if not shared or mode == MODES[0]:
                tools.append({"listing": tool, "mode": None if shared else mode})
    return {"uses_tools": True, "only_tools": only_tools, "tools": tools}


def listing_of(tool: Any, own: Json | None) -> Json:
    """Returns a tool in MCP's form, with the title and hints that OpenEnv's form leaves out.

    It has no output schema, since the class's step may replace the result.
    """
    listing = {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": {"type": "object", **tool.input_schema},
    }
    if own and tool.name in own:
        whole = own[tool.name].to_mcp_tool()
        listing |= whole.model_dump(include={"title", "annotations"}, exclude_none=True)
    return listing


def skips_own_step(env: Any) -> bool:
    """Reports whether the inherited step_async would pass over a subclass's step."""
    kind = type(env)
    inherited = getattr(kind, "step_async", None) is MCPEnvironment.step_async
    return inherited and kind.step is not MCPEnvironment.step


def reply_of(observation: Any) -> Json:
    """Returns the reply to a tool call. Fields that a subclass has added join the metadata."""
    others = {k: v for k, v in observation if k not in ("reward", "done", "metadata")}
    metadata = observation.metadata
    if "tool_name" in others and "result" in others:
        result, error, _ = others.pop("result"), others.pop("error", None), others.pop("tool_name")
        outcome = {"error": error} if error else outcome_of(result)
        metadata = {**others, **metadata}
    else:
        outcome = outcome_of(others)
    return {
        "tool": outcome,
        "reward": reward_text(observation.reward),
        "done": bool(observation.done),
        "metadata": metadata,
    }


def outcome_of(result: Any) -> Json:
    if not isinstance(result, CallToolResult):  # the class has made a value of its own
        value = pydantic_core.to_jsonable_python(result)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        wrapped = not isinstance(value, dict)
        content = [{"type": "text", "text": text}]
        structured = {"result": value} if wrapped else value
        return {"result": {"content": content, "structuredContent": structured}, "wrapped": wrapped}
    content = [part.model_dump(by_alias=True, exclude_none=True) for part in result.content]
    if result.is_error:
        text = "\n".join(part.get("text", "") for part in content)
        return {"error": {"error_type": "execution_error", "message": text}}
    structured, meta = result.structured_content, getattr(result, "meta", None)
    wrapped = list(structured or ()) == ["result"] and (
        says_wrapped(meta) or result.data is (structured or {})["result"]
    )
    answer = {"content": content, "structuredContent": structured, "_meta": meta}
    return {"result": answer, "wrapped": wrapped}


def says_wrapped(meta: Json | None) -> bool:
    return bool((meta or {}).get("fastmcp", {}).get("wrap_result"))


class Caller:
    """Calls a FastMCP server's tools as its in-memory client would, in a tenth of the time.

    A server with a lifespan, or a tool that asks for its MCP session, gets the real client.
    """

    def __init__(self, server: Any) -> None:
        self.direct = hasattr(server, "call_tool") and server._lifespan is default_lifespan
        self.tools: Json = {}  # None for a tool that needs the client
        self.session: contextlib.AsyncExitStack | None = None

    async def call(self, env: Any, name: str, arguments: Json) -> Any:
        if self.direct and name not in self.tools:
            tool = await env.mcp_server.get_tool(name)
            if tool is not None:
                self.tools[name] = None if needs_session(tool) else output_of(tool)
        if (output := self.tools.get(name)) is None:
            return await self.call_through_client(env, name, arguments)
        result = await env.mcp_server.call_tool(name, arguments)
        if getattr(result, "is_error", False):
            texts = [part.text for part in result.content[:1] if part.type == "text"]
            raise ToolError(texts[0] if texts else f"Tool '{name}' returned an error")
        structured = result.structured_content
        return CallToolResult(result.content, structured, result.meta, output(structured))

    async def call_through_client(self, env: Any, name: str, arguments: Json) -> Any:
        ours = gymd_loop.current and gymd_loop.current.loop is asyncio.get_running_loop()
        if self.session is None and ours:  # it stays open, as on OpenEnv
            self.session = contextlib.AsyncExitStack()
            await self.session.enter_async_context(env.mcp_session())
        return await through_client(env, name, arguments)


def needs_session(tool: Any) -> bool:
    function = inspect.unwrap(getattr(tool, "fn", tool))
    if not hasattr(function, "__code__"):
        return True
    injected = inspect.signature(function).parameters.keys() - tool.parameters.get("properties", {})
    return bool(injected) or "get_context" in (*function.__code__.co_names, *function.__globals__)


def output_of(tool: Any) -> Callable[[Any], Any]:
    return output_reader(json.dumps(tool.output_schema))


@functools.cache
def output_reader(schema_text: str) -> Callable[[Any], Any]:
    """Returns what checks structured content against a schema, and makes a result's data of it."""
    schema = json.loads(schema_text)
    if not schema:
        return lambda structured: structured or None
    validator = jsonschema.Draft202012Validator(schema)
    wrapped = schema.get("x-fastmcp-wrap-result")
    inner = {"$defs": schema.get("$defs", {}), **schema["properties"]["result"]} if wrapped else {}
    adapter: Any = pydantic.TypeAdapter(json_schema_to_type(inner or schema))

    def read(structured: Any) -> Any:
        for problem in validator.iter_errors(structured):
            raise ToolError(f"Output validation error: {problem.message}")
        with contextlib.suppress(pydantic.ValidationError):
            return adapter.validate_python(structured["result"] if wrapped else structured)

    return read


def warm_up() -> None:
    """Fills the caches that every session's first tool would, if any class has tools."""
    if not MCPEnvironment.__subclasses__():
        return

    async def sample(text: str) -> str:
        return text

    server = FastMCP("sample")
    server.tool(sample)
    env = types.SimpleNamespace(mcp_server=server)
    if (caller := Caller(server)).direct:
        mcp_environment.get_server_tools(server)
        gymd_loop.run(caller.call(env, "sample", {"text": ""}))


callers: weakref.WeakKeyDictionary[Any, Caller] = weakref.WeakKeyDictionary()
through_client = MCPEnvironment._async_call_tool


async def call_tool(env: Any, tool_name: str, arguments: Json) -> Any:
    server = env._require_mcp_server()
    if server not in callers:
        callers[server] = Caller(server)
    return await callers[server].call(env, tool_name, arguments)


def run_on_own_loop(work: Any) -> Any:
    """Spares a synchronous step a new event loop for each call."""
    if gymd_loop.is_free():
        return gymd_loop.run(work)
    return run_async_safely(work)  # type: ignore[no-untyped-call]


MCPEnvironment._async_call_tool = call_tool  # type: ignore[method-assign,assignment]
mcp_environment.run_async_safely = run_on_own_loop  # type: ignore[attr-defined]
