"""The same server on either generation of the official Python SDK. Over HTTP it prints its port."""

import socket
import sys
from typing import Annotated

import uvicorn
from pydantic import Field

try:
    from mcp.server.mcpserver import Context
    from mcp.server.mcpserver import MCPServer as Server
except ImportError:
    from mcp.server.fastmcp import Context
    from mcp.server.fastmcp import FastMCP as Server

server = Server("notes", instructions="Keep notes short.", log_level="CRITICAL")


@server.tool(description="Adds a note. Ünïcode is fine ✓", meta={"ui": {"resourceUri": "ui://notes/editor"}})
def add_note(title: Annotated[str, Field(description="The note's title")], stars: int = 1) -> str:
    return f"added {title} {stars}"


@server.tool(description="Reports its progress.")
async def tidy(context: Context) -> str:
    await context.report_progress(1, 2)
    return "tidied"


@server.prompt(description="Sums a topic up.")
def summary(topic: str) -> str:
    return f"Sum up {topic}."


@server.resource("notes://index", name="index")
def index() -> str:
    return "private notes"


@server.resource("ui://notes/{page}", name="page")
def page(page: str) -> str:
    return f"<p>{page}</p>"


if sys.argv[1] == "stdio":
    server.run()
else:
    app = server.streamable_http_app()
    app.router.routes += server.sse_app().router.routes
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
