"""What we tell a server that asks for something. No model runs, and no person is asked."""

from collections.abc import Sequence

from vetmark._protocol.revisions import SKILLS_EXTENSION, UI_EXTENSION
from vetmark.model._base import JsonObject

# Servers hide tools and requests from a client that lacks these, and an audit should see them.
_CAPABILITIES: JsonObject = {
    "roots": {},
    "sampling": {},
    "elicitation": {},
    "extensions": {UI_EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}, SKILLS_EXTENSION: {}},
}
_SINCE_2025_11_25: JsonObject = {"elicitation": {"form": {}, "url": {}}, "sampling": {"tools": {}}}


def capabilities_for(revision: str) -> JsonObject:
    """Strict servers of earlier revisions refuse the members that 2025-11-25 added."""
    return _CAPABILITIES | _SINCE_2025_11_25 if revision >= "2025-11-25" else _CAPABILITIES


def safe_answer(method: str, roots: Sequence[str]) -> JsonObject | None:
    """The result for a server's request, or None for a method that clients do not have."""
    match method:
        case "ping":
            return {}
        case "roots/list":
            return {"roots": [{"uri": uri} for uri in roots]}
        case "elicitation/create":
            return {"action": "decline"}
        case "sampling/createMessage":
            content = {"type": "text", "text": "No answer is available."}
            return {"role": "assistant", "content": content, "model": "none", "stopReason": "endTurn"}
    return None
