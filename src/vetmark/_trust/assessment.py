"""Reduces a server's report to what is signed."""

from collections import Counter

from vetmark._approval.items import Itemiser, surface_digest
from vetmark._protocol.urls import origin_of
from vetmark._signing.dids import is_did
from vetmark._trust.server_ids import server_id
from vetmark._untrusted.escape import one_line
from vetmark.errors import InputError
from vetmark.model import Finding, Location, ServerReport
from vetmark.model._lock import Decision
from vetmark.model._subject import Subject
from vetmark.model._trust import Assessment, SignedDecision, SignedFinding

_LONGEST_TEXT = 500
_REGISTRIES = ("npm:", "pypi:")


def assess(
    server: ServerReport,
    scanner_version: str,
    *,
    name: str | None = None,
    server_did: str | None = None,
    decision: Decision | None = None,
    with_findings: bool = False,
) -> Assessment:
    if server_did and not is_did(server_did):
        raise InputError(f"{server_did} is not a DID")
    if not server.artifact and not server.surface.tools:
        raise InputError(f"{server.name}: neither its code nor its tools were seen, so there is nothing to sign")
    artifact, surface = server.artifact, Itemiser().surface(server.surface)
    return Assessment(
        id=server_id(name or _own_name(server)),
        server_did=server_did,
        version=_text(artifact.version) if artifact and artifact.version else None,
        commit=_text(artifact.commit) if artifact and artifact.commit else None,
        artifact_sha256=artifact.sha256 if artifact else None,
        surface_sha256=surface_digest(surface),
        surface_origin=server.surface.origin,
        tools={_text(tool): item.sha256[:16] for tool, item in surface.get("tools", {}).items()},
        score=server.score.value,
        coverage={each.check: each.status for each in server.coverage},
        finding_counts=dict(Counter[str](finding.severity for finding in server.findings)),
        scanner=f"vetmark {scanner_version}",
        decision=_signed_decision(decision) if decision else None,
        findings=tuple(map(_signed_finding, server.findings)) if with_findings else (),
    )


def require_own_name(subject: Subject) -> None:
    """Spares an audit whose result could not be kept under any name."""
    reached = _reached(subject)
    if not reached.startswith(_REGISTRIES) and not origin_of(reached):
        raise _nameless(subject.name)


def _own_name(server: ServerReport) -> str:
    """A folder or an archive can claim any package's name, so only a registry's word counts."""
    reached = _reached(server)
    if server.artifact and server.artifact.purl and reached.startswith(_REGISTRIES):
        return server.artifact.purl
    if origin_of(reached):
        return reached
    raise _nameless(server.name)


def _reached(server: Subject | ServerReport) -> str:
    return server.configuration.resolved if server.configuration else server.target


def _nameless(name: str) -> InputError:
    return InputError(f"{name} has no purl or URL of its own; name it with --id, such as pkg:github/acme/notes")


def _signed_decision(decision: Decision) -> SignedDecision:
    return SignedDecision(
        outcome=decision.outcome, reviewer=_text(decision.reviewer), date=decision.date, expires=decision.expires
    )


def _signed_finding(finding: Finding) -> SignedFinding:
    place = finding.location or Location()
    return SignedFinding(
        rule=finding.rule,
        severity=finding.severity,
        proof=finding.proof,
        message=_text(finding.message),
        location=_text(place.pointer or ":".join(str(part) for part in (place.file, place.line) if part)),
        fingerprint=finding.fingerprint,
    )


def _text(text: str) -> str:
    """Also names a lone surrogate, which RFC 8785 cannot hash."""
    return one_line(text, _LONGEST_TEXT)
