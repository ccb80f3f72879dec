from collections.abc import Iterator

from vetmark._rules.text.facts import ServerText
from vetmark._rules.text.names import claim_on_name, offers, server_of
from vetmark._untrusted.escape import one_line
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="name-collision",
    title="Two tools have one name",
    severity="low",
    why="Where a client does not prefix tool names, either tool may get the call. Medium where one server lists a "
    "name twice with different text, as a reviewer may see one and the model the other. Snyk's E002.",
    fix="Check that the client keeps the two apart, or disable one.",
    owasp=("MCP03:2025",),
    cwe=(694,),
    flagged="Two servers of one client that each offer read_file",
    quiet="One server configured twice, with the same tools",
)


def check(server: ServerText) -> Iterator[Claim]:
    own: dict[str, object] = {}
    for index, tool in offers(server):
        first = own.setdefault(tool.name, tool.description)
        if first != tool.description:
            message = f"Tool {one_line(tool.name, 60)} is listed twice, with different text."
            yield claim_on_name(RULE, server, index, "medium", message, tool.name)
        namesakes = server.neighbours.by_name[tool.name]
        if other := next(
            (each for each in namesakes if each.server != tool.server and each.description != first), None
        ):
            whose = server_of(other, server)
            yield claim_on_name(
                RULE, server, index, "low", f"A tool has the same name as one of {whose}.", f"with {whose}"
            )
