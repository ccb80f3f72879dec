from collections.abc import Iterator

import msgspec

from vetmark._rules.acts import claim
from vetmark._rules.transport.facts import Handling
from vetmark._untrusted.wording import listed
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="no-audit-log",
    title="Tools that change things leave no record",
    severity="info",
    why="After an incident, nothing on the server's side says which changes were made through it.",
    fix="Log each call of a tool that writes, without its secrets.",
    owasp=("MCP08:2025",),
    cwe=(778,),
    flagged="delete_note removes the note and returns",
    quiet='delete_note also calls logger.info("deleted %s", note_id)',
)


def check(handling: Handling) -> Iterator[Claim]:
    if tools := tuple(handling.unlogged):
        note = claim(RULE, [handling.unlogged[tools[0]]], f"Nothing is logged for calls of {listed(tools, 3)}.")
        yield msgspec.structs.replace(note, tools=tools, cause="")
