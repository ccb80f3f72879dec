"""What the rules on tools' names have in common."""

from collections.abc import Iterator

from vetmark._rules.text.facts import ServerText
from vetmark._rules.text.neighbours import Offer
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity


def offers(server: ServerText) -> Iterator[tuple[int, Offer]]:
    """Its tools whose name is like another's, each with its place in the list."""
    for index, tool in enumerate(server.surface.tools):
        if server.neighbours.may_clash(tool["name"]):
            yield index, Offer(server.number, tool["name"], tool.get("description"))


def server_of(other: Offer, server: ServerText) -> str:
    return (
        "this server" if other.server == server.number else one_line(server.neighbours.server_names[other.server], 60)
    )


def claim_on_name(
    rule: Rule, server: ServerText, index: int, severity: Severity, message: str, cause: str, missing: str = ""
) -> Claim:
    name, location = server.surface.tools[index]["name"], server.surface.locate(f"/tools/{index}/name")
    return Claim(
        rule=rule,
        severity=severity,
        message=message,
        cause=cause,
        missing=missing,
        evidence=(Evidence("quote", name[:200], "", location),),
        location=location,
        tools=(name,),
    )
