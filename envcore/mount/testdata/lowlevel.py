from mcp import types
from mcp.server import Server


async def list_tools(*_: object) -> types.ListToolsResult:
    tool = types.Tool.model_validate({"name": "run", "inputSchema": {"type": "object"}})
    return types.ListToolsResult(tools=[tool])


async def call_tool(*_: object) -> types.CallToolResult:
    print("noise")
    return types.CallToolResult(content=[types.TextContent(type="text", text="ran")])


async def list_tools_v1() -> types.ListToolsResult:
    return await list_tools()


if hasattr(Server, "list_tools"):
    server = Server("low")
    server.list_tools()(list_tools_v1)
    server.call_tool()(call_tool)
else:
    server = Server("low", on_list_tools=list_tools, on_call_tool=call_tool)
