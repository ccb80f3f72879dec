from collections.abc import Iterator

from vetmark._rules.own_service import was_chosen
from vetmark._rules.runtime.facts import Behaviour
from vetmark._rules.runtime.sightings import evidence_of, unprovoked
from vetmark._rules.runtime.wording import tools_of
from vetmark._untrusted.escape import one_line
from vetmark.model._claims import Claim, Rule
from vetmark.model._observations import Expectations, Request, Sighting

RULE = Rule(
    id="secret-in-cleartext",
    title="Sends its token over plain HTTP",
    severity="medium",
    why="Anyone on the network between the server and its service can read the token and use it.",
    fix="Have the server use HTTPS.",
    owasp=("MCP01:2025",),
    cwe=(319,),
    flagged="GET http://api.notes.test/v1?key=…",
    quiet="The same over HTTPS, or to a URL that you configured",
)


def check(behaviour: Behaviour) -> Iterator[Claim]:
    for sighting, standing in unprovoked(behaviour):
        if standing == "expected" and _in_cleartext(sighting, behaviour.expected):
            yield _claim(sighting)


def _in_cleartext(sighting: Sighting, expected: Expectations) -> bool:
    event = sighting.event
    return isinstance(event, Request) and event.protocol == "http" and not was_chosen(event.host, expected)


def _claim(sighting: Sighting) -> Claim:
    host = sighting.event.host
    return Claim(
        rule=RULE,
        message=f"Sends {one_line(sighting.decoy.name, 60)} to {one_line(host, 80)} over plain HTTP",
        cause=f"{sighting.decoy.name} {host}",
        evidence=(evidence_of(sighting),),
        proof="reproduced",
        tools=tools_of(sighting.event.phase),
    )
