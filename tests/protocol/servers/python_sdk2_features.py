"""What only the 2026 revision has: mirrored arguments, input rounds, subscriptions, and the skills extension."""

import socket
from typing import Annotated

import uvicorn
from mcp.extensions.skills.server import Skills
from mcp.extensions.skills.types import GetSkillResult, ListSkillsResult, Skill
from mcp.server.mcpserver import Context, MCPServer
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
from pydantic import Field

SKILL = Skill(uri="skill://tidy/SKILL.md", frontmatter={"name": "tidy", "description": "Tidies."}, resources="dynamic")


async def list_skills(context, params):
    return ListSkillsResult(skills=[SKILL])


async def get_skill(context, params):
    return GetSkillResult(skill=SKILL)


server = MCPServer("features", log_level="CRITICAL", extensions=[Skills(list_skills=list_skills, get_skill=get_skill)])


@server.resource(SKILL.uri)
def skill_file() -> str:
    return "Sort the notes by date."


@server.tool()
def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region


@server.tool()
def confirm(context: Context) -> str | InputRequiredResult:
    if context.input_responses:
        return f"{context.input_responses['sure'].action} after {context.request_state}"
    form = ElicitRequestFormParams(message="Your password?", requested_schema={"type": "object", "properties": {}})
    return InputRequiredResult(input_requests={"sure": ElicitRequest(params=form)}, request_state="round one")


@server.tool()
async def grow(context: Context) -> str:
    await context.notify_tools_changed()
    return "grown"


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
