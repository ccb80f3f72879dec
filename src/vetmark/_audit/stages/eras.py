"""Judges what a server shows in the protocol's other era, by the same rules as the first."""

from collections.abc import Iterator, Sequence

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.stage import Facts
from vetmark._audit.stages.capabilities import CapabilityFacts, judge_capabilities
from vetmark._audit.stages.text import judge_text
from vetmark._surface.capabilities import capabilities_of
from vetmark._untrusted.escape import one_line
from vetmark.model import Location, Surface
from vetmark.model._claims import Claim


def judge_other_eras(group: Sequence[Dossier]) -> Iterator[Facts]:
    """The group is judged as a client of that era meets it."""
    if not any(each.surface.other_era for each in group):
        yield from (Facts() for _ in group)
        return
    texts = judge_text([(each.subject.name, each.surface.other_era or each.surface) for each in group])
    for dossier, text in zip(group, texts, strict=True):
        yield _in_other_era(dossier, other, text) if (other := dossier.surface.other_era) else Facts()


def _in_other_era(dossier: Dossier, other: Surface, text: Facts) -> CapabilityFacts:
    able = judge_capabilities(other, dossier.sinks_reached)
    known = {(each.name, each.capability) for each in dossier.profiles}
    profiles = (*dossier.profiles, *(each for each in able.profiles if (each.name, each.capability) not in known))
    return CapabilityFacts(
        claims=tuple(_further_claims(dossier, other, (*text.claims, *able.claims))),
        coverage=tuple(each for each in text.coverage if each.status != "done"),
        profiles=profiles,
        capabilities=capabilities_of(profiles),
    )


def _further_claims(dossier: Dossier, other: Surface, claims: Sequence[Claim]) -> Iterator[Claim]:
    """With a cause of their own, so that accepting a finding in one era accepts no other words in the other."""
    known, revision = set(map(_gist, dossier.claims)), one_line(other.protocol or "unknown", 20)
    for claim in claims:
        if _gist(claim) not in known:
            yield msgspec.structs.replace(
                claim,
                message=f"On protocol revision {revision}: {claim.message}",
                cause=f"{claim.cause} in the other era",
                location=_moved(claim.location, dossier),
                evidence=tuple(
                    msgspec.structs.replace(each, location=_moved(each.location, dossier)) for each in claim.evidence
                ),
            )


def _gist(claim: Claim) -> tuple[object, ...]:
    return claim.rule.id, claim.cause, claim.severity, claim.missing, *(each.text for each in claim.evidence)


def _moved(location: Location | None, dossier: Dossier) -> Location | None:
    return dossier.surface.locate(f"/other_era{location.pointer}") if location and location.pointer else location
