"""No finding without evidence: a claim whose evidence does not hold becomes a lead."""

from collections.abc import Iterable
from typing import Any

import msgspec

from vetmark._untrusted import pointer
from vetmark._untrusted.digest import digest
from vetmark.model import Evidence, Finding, Lead, Surface
from vetmark.model._claims import Claim
from vetmark.model._findings import rank

_PROOF_NEEDS = {"traced": {"step"}, "reproduced": {"observation", "exchange"}}


def fingerprint(claim: Claim) -> str:
    return digest([claim.rule.id, claim.cause])[:16]


def weigh(claims: Iterable[Claim], surface: Surface) -> tuple[tuple[Finding, ...], tuple[Lead, ...]]:
    """Findings and leads, worst first. Claims with one cause become one, naming all their tools and parameters."""
    document = msgspec.structs.asdict(surface)
    by_cause: dict[str, list[Claim]] = {}
    for claim in claims:
        checked = msgspec.structs.replace(claim, missing=claim.missing or _lacking(claim, document))
        by_cause.setdefault(fingerprint(claim), []).append(checked)

    findings, leads = [], []
    for mark, same in by_cause.items():
        same = [claim for claim in same if not claim.missing] or same
        best = max(same, key=lambda claim: (claim.proof == "reproduced", rank(claim.severity or claim.rule.severity)))
        fields: dict[str, Any] = {
            "rule": best.rule.id,
            "severity": best.severity or best.rule.severity,
            "message": best.message,
            "fix": best.fix or best.rule.fix,
            "owasp": best.rule.owasp,
            "cwe": best.cwe or best.rule.cwe,
            "tools": tuple(dict.fromkeys(tool for claim in same for tool in claim.tools)),
            "parameters": tuple(dict.fromkeys(name for claim in same for name in claim.parameters)),
            "location": best.location,
            "evidence": best.evidence,
            "fingerprint": mark,
        }
        if best.missing:
            leads.append(Lead(missing=best.missing, **fields))
        else:
            findings.append(Finding(proof=best.proof, reproduction=best.reproduction, **fields))
    return tuple(sorted(findings, key=_worst_first)), tuple(sorted(leads, key=_worst_first))


def _worst_first(statement: Finding | Lead) -> int:
    return -rank(statement.severity)


def _lacking(claim: Claim, document: dict[str, Any]) -> str:
    if not claim.evidence:
        return "any evidence"
    needed = _PROOF_NEEDS.get(claim.proof)
    if needed and not any(evidence.kind in needed for evidence in claim.evidence):
        return f"evidence of the kind that a {claim.proof} finding needs"
    if not all(_stands_in_surface(evidence, document) for evidence in claim.evidence):
        return "a quote that stands at the place that it cites"
    return ""


def _stands_in_surface(evidence: Evidence, document: dict[str, Any]) -> bool:
    """A quote with a pointer must be part of the string there, or of its key."""
    if evidence.kind != "quote" or not evidence.location or not evidence.location.pointer:
        return True
    try:
        value = pointer.follow(document, evidence.location.pointer)
    except LookupError:
        return False
    in_value = isinstance(value, str) and evidence.text in value
    return in_value or evidence.text in pointer.parts(evidence.location.pointer)[-1]
