"""Judges what a server shows in the protocol's other era, by the same rules as the first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.stages.capabilities import judge_capabilities
from vetmark._audit.stages.text import judge_text
from vetmark._surface.capabilities import capabilities_of
from vetmark._untrusted.escape import one_line
from vetmark.model import Location
from vetmark.model._claims import Claim


def judge_other_eras(group: Sequence[Dossier]) -> None:
    """The group is judged as a client of that era meets it."""
    if not any(each.surface.other_era for each in group):
        return
    drafts = [replace(each, surface=each.surface.other_era or each.surface, claims=[], coverage={}) for each in group]
    judge_text(drafts)
    for dossier, draft in zip(group, drafts, strict=True):
        if not dossier.surface.other_era:
            continue
        judge_capabilities(draft)
        dossier.claims += list(_further_claims(dossier, draft))
        known = {(each.name, each.capability) for each in dossier.profiles}
        dossier.profiles += tuple(each for each in draft.profiles if (each.name, each.capability) not in known)
        dossier.capabilities = capabilities_of(dossier.profiles)
        dossier.coverage |= {check: each for check, each in draft.coverage.items() if each.status != "done"}


def _further_claims(dossier: Dossier, draft: Dossier) -> Iterator[Claim]:
    """With a cause of their own, so that accepting a finding in one era accepts no other words in the other."""
    known, revision = set(map(_gist, dossier.claims)), one_line(draft.surface.protocol or "unknown", 20)
    for claim in draft.claims:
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
