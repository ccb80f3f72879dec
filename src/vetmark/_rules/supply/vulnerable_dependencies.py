from collections.abc import Iterator

from vetmark._rules.supply.advisories import evidence_of, flaws_in, label_of, public_name, severity_of
from vetmark._rules.supply.facts import Advisories
from vetmark._untrusted.wording import listed
from vetmark.model._advisory import Advisory
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity, rank

RULE = Rule(
    id="vulnerable-dependencies",
    title="Dependencies have published advisories",
    severity="low",
    why="A library that the server installs has a known flaw. Whether the server reaches the flawed code is not "
    "known, so high and critical advisories make one medium finding together, and all others one low finding.",
    fix="Update the lock file or the version ranges, or ask the maintainer to.",
    owasp=("MCP04:2025",),
    cwe=(1395,),
    flagged='"parser": "2.0.0", with an advisory for versions before 2.0.4',
    quiet='"parser": "^2.0.0", which resolves to 2.0.4; or a library used only for development',
)

_NAMED_IN_A_MESSAGE = 3


def check(advisories: Advisories) -> Iterator[Claim]:
    inherited = [each for each in flaws_in(advisories) if each.package != advisories.own]
    if serious := [each for each in inherited if rank(severity_of(each)) >= rank("high")]:
        yield _group(serious, "medium", "high or critical")
    if others := [each for each in inherited if rank(severity_of(each)) < rank("high")]:
        yield _group(others, "low", "lesser")


def _group(advisories: list[Advisory], severity: Severity, kind: str) -> Claim:
    labels = list(dict.fromkeys(label_of(each.package) for each in advisories))
    count = f"{len(advisories)} {kind} " + ("advisory covers" if len(advisories) == 1 else "advisories cover")
    return Claim(
        rule=RULE,
        message=f"{count} its dependencies: {listed(labels, _NAMED_IN_A_MESSAGE)}.",
        # Accepting this finding must not silence an advisory that is published later.
        cause=" ".join(sorted({f"{each.package.name}:{public_name(each)}" for each in advisories})),
        evidence=tuple(map(evidence_of, advisories)),
        severity=severity,
    )
