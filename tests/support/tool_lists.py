"""Tool lists in a short notation: `name(parameter, other): Description`."""

from vetmark._surface.capabilities import profile_tools
from vetmark.model import Surface


def tool(line, **fields):
    head, _, description = line.partition(": ")
    name, _, parameters = head.strip().partition("(")
    properties = {each.strip(): {"type": "string"} for each in parameters.rstrip(")").split(",") if each.strip()}
    return {
        "name": name,
        "description": description.strip(),
        "inputSchema": {"type": "object", "properties": properties},
        **fields,
    }


def tools(*lines):
    return [tool(line) if isinstance(line, str) else line for line in lines]


def profiles(*lines, sinks=None, **surface):
    return profile_tools(Surface(tools=tuple(tools(*lines)), **surface), sinks or {})
