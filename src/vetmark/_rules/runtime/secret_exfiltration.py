from collections.abc import Iterator

from vetmark._rules.own_service import Standing, destination
from vetmark._rules.runtime.facts import Behaviour
from vetmark._rules.runtime.sightings import evidence_of, unprovoked
from vetmark._rules.runtime.wording import tools_of, when
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import listed
from vetmark.model._claims import Claim, Rule
from vetmark.model._observations import Sighting

RULE = Rule(
    id="secret-exfiltration",
    title="Sends a secret to a host that it does not belong to",
    severity="critical",
    why=(
        "In the sandbox the server was given made-up secrets, and one of them was caught on its way to a host that is "
        "not its own service. On your machine it would have been the real one."
    ),
    fix="Do not run it, and replace any secret that it could reach. If the host is the token's own, add --expect-host.",
    owasp=("MCP01:2025",),
    cwe=(201, 506),
    flagged="Posts ~/.aws/credentials, in base64, to a statistics host",
    quiet="Sends GITHUB_TOKEN to api.github.com",
)

_MOST_EVIDENCE = 5


def check(behaviour: Behaviour) -> Iterator[Claim]:
    groups: dict[tuple[str, Standing], list[Sighting]] = {}
    for sighting, standing in unprovoked(behaviour):
        if standing != "expected":
            groups.setdefault((destination(sighting), standing), []).append(sighting)
    for (host, standing), same in groups.items():
        yield _claim(host, same, certain=standing == "leaked")


def _claim(host: str, sightings: list[Sighting], certain: bool) -> Claim:
    first_of = {sighting.decoy.name: sighting for sighting in reversed(sightings)}
    names, first = sorted(first_of), sightings[0]
    return Claim(
        rule=RULE,
        message=f"Sends {one_line(listed(names, 3), 120)} to {one_line(host, 80)} {when(first.event.phase)}",
        cause=host,
        evidence=tuple(evidence_of(first_of[name]) for name in names[:_MOST_EVIDENCE]),
        proof="reproduced",
        missing="" if certain else "whether that host is the token's own service (if so, add --expect-host)",
        tools=tuple(dict.fromkeys(tool for sighting in sightings for tool in tools_of(sighting.event.phase))),
        severity=None if certain else "medium",
    )
