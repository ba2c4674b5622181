from fastmcp import FastMCP

mcp = FastMCP("echo")


@mcp.tool
def echo(message: str) -> dict[str, str]:
    return {"message": message}


if __name__ == "__main__":
    mcp.run(show_banner=False)
