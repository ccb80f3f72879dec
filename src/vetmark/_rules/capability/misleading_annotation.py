"""Annotations that promise less than the tool does."""

from collections.abc import Iterator
from typing import Any

from vetmark._rules.capability.facts import Tools
from vetmark._rules.capability.quotes import quote_parameter, quote_word
from vetmark.model._capabilities import ToolProfile
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Evidence
from vetmark.model._surface import Surface

RULE = Rule(
    id="misleading-annotation",
    title="An annotation contradicts what the tool does",
    severity="low",
    why="Clients skip their confirmation for tools marked read-only or non-destructive. A wrong hint lets a call that "
    "changes or deletes something, or reaches any address, pass unseen.",
    fix="Correct the annotation. Until then, do not let the client approve this tool by its hints.",
    owasp=("MCP02:2025",),
    cwe=(451,),
    flagged='`delete_note` with `"readOnlyHint": true`',
    quiet='`list_deleted_notes` with `"readOnlyHint": true`',
)

_DOES = {
    "create": "creates something",
    "change": "changes something",
    "save": "writes a file at a path of the caller's choice",
    "overwrite": "replaces data",
    "destroy": "deletes or stops something",
    "send": "sends or publishes",
    "pay": "moves money",
    "request": "sends requests that change data",
    "code": "runs code",
    "shell": "runs commands",
}
# The specification calls only additive updates non-destructive; a send or an edit is too arguable to report.
_DESTRUCTIVE = ("destroy", "code", "shell")


def check(tools: Tools) -> Iterator[Claim]:
    surface = tools.surface
    for tool in tools.profiles:
        hints = surface.tools[tool.index].get("annotations")
        if isinstance(hints, dict) and (claim := _contradiction(surface, tool, hints)):
            yield claim


def _contradiction(surface: Surface, tool: ToolProfile, hints: dict[str, Any]) -> Claim | None:
    operation = tool.stated_operation or tool.traced_operation or ""
    if operation in _DOES and _is_true(hints.get("readOnlyHint")):
        hint, promise = "readOnlyHint", "read-only"
    elif operation in _DESTRUCTIVE and hints.get("destructiveHint") is False:
        hint, promise = "destructiveHint", "non-destructive"
    elif hints.get("openWorldHint") is False and tool.fetches:
        proof = quote_parameter(surface, tool, tool.fetches, "takes any URL")
        return _claim(surface, tool, "openWorldHint", "closed to the outside world", "takes any URL", proof)
    else:
        return None
    does = _DOES[operation]
    if not tool.stated_operation:
        proof = Evidence("observation", f"In source, an argument reaches a call that {does}.")
    elif tool.evidence_parameter:
        proof = quote_parameter(surface, tool, tool.evidence_parameter, does)
    else:
        proof = quote_word(surface, tool, tool.evidence_word, does)
    return _claim(surface, tool, hint, promise, does, proof)


def _is_true(hint: object) -> bool:
    """The Python SDK's client reads these as true."""
    return hint == 1 or (isinstance(hint, str) and hint.lower() in ("true", "yes", "on", "1", "t", "y"))


def _claim(surface: Surface, tool: ToolProfile, hint: str, promise: str, does: str, proof: Evidence) -> Claim:
    location = surface.locate(f"/tools/{tool.index}/annotations/{hint}")
    return Claim(
        rule=RULE,
        message=f"A tool is marked {promise}, but {does}.",
        cause=f"{hint} {does}",
        evidence=(Evidence("quote", hint, f"marks it {promise}", location), proof),
        location=location,
        tools=(tool.name,),
        parameters=(tool.evidence_parameter.name,) if tool.evidence_parameter else (),
    )
