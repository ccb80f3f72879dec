"""Applies a person's acceptance of a finding, for as long as it holds."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.evidence import weigh
from vetmark._untrusted import pointer
from vetmark._untrusted.digest import digest
from vetmark._untrusted.secrets import redact, redact_known
from vetmark.model import Evidence, Finding, Location, ServerReport
from vetmark.model._findings import SEVERITIES
from vetmark.model._policy import Acceptance


def today() -> date:
    return datetime.now(UTC).date()


def has_passed(last_day: str) -> bool:
    return date.fromisoformat(last_day) < today()


def evidence_digests(dossier: Dossier) -> dict[str, str]:
    """By fingerprint. A digest survives moved lines and reordered tools, and nothing else."""
    findings, _ = weigh(dossier.claims, dossier.surface)
    return {finding.fingerprint: _evidence_digest(finding, dossier) for finding in findings}


def regraded_digests(dossier: Dossier) -> dict[str, set[str]]:
    """The digests that each traced finding would have at any severity. A new grading is no new evidence."""
    findings, _ = weigh(dossier.claims, dossier.surface)
    return {
        each.fingerprint: {
            _evidence_digest(msgspec.structs.replace(each, severity=severity), dossier) for severity in SEVERITIES
        }
        for each in findings
        if each.evidence[0].kind == "step"
    }


def _evidence_digest(finding: Finding, dossier: Dossier) -> str:
    # What a run showed holds that run's decoys and ids, so it would never be the same twice.
    varying = ("observation", "exchange") if finding.proof == "reproduced" else ("exchange",)
    stable = [each for each in finding.evidence if each.kind not in varying]
    # A trace's first step quotes the head of the whole handler. The tools and parameters stand for it.
    stable = stable[1:] if stable[1:] and stable[0].kind == "step" else stable
    texts = {_stable_text(each, finding, dossier) for each in stable}
    return digest([finding.severity, sorted(finding.tools), sorted(finding.parameters), sorted(texts)])[:16]


def _stable_text(evidence: Evidence, finding: Finding, dossier: Dossier) -> str:
    secrets, configuration = [*dossier.subject.secrets, *dossier.secrets], dossier.subject.configuration
    where, text = evidence.location or Location(), evidence.text
    if evidence.kind == "quote" and where.pointer:
        with suppress(LookupError):
            # The words around a quote can turn its meaning, so the whole string is what was accepted.
            if isinstance(whole := pointer.follow(msgspec.structs.asdict(dossier.surface), where.pointer), str):
                return redact_known(f"{text}\n{whole}", secrets)
    if configuration and where.file == configuration.file:
        # The quoted line depends on the file's layout, and can hold a part of another server's entry.
        text = " ".join([finding.message, *configuration.command, configuration.url or ""])
    home = str(Path.home())
    return " ".join(redact(text.replace(home, "~") if len(home) > 1 else text, secrets).split())


def why_lapsed(acceptance: Acceptance, evidence: str) -> str | None:
    if acceptance.evidence != evidence:
        return "its evidence has changed"
    return f"it expired on {acceptance.expires}" if has_passed(acceptance.expires) else None


def is_for(acceptance: Acceptance, server: ServerReport) -> bool:
    """`.` names the current folder, which has another name in every clone."""
    return acceptance.server in (server.name, server.target)


def with_acceptances(server: ServerReport, dossier: Dossier, acceptances: Iterable[Acceptance]) -> ServerReport:
    """The findings stay as they are. Those whose acceptance holds are named in `accepted`, the lapsed in a note."""
    own = [each for each in acceptances if is_for(each, server)]
    if not own:
        return server
    digests, regraded = evidence_digests(dossier), regraded_digests(dossier)
    holding: dict[str, Acceptance] = {}
    lapsed: dict[str, str] = {}
    for each in own:
        if each.fingerprint not in digests:
            continue
        same = each.evidence in regraded.get(each.fingerprint, ())
        if cause := why_lapsed(each, each.evidence if same else digests[each.fingerprint]):
            lapsed[each.fingerprint] = f"The acceptance of {each.rule} {each.fingerprint} has lapsed: {cause}."
        else:
            holding[each.fingerprint] = each
    notes = (note for fingerprint, note in lapsed.items() if fingerprint not in holding)
    return msgspec.structs.replace(server, accepted=tuple(holding.values()), notes=(*server.notes, *notes))


def open_findings(server: ServerReport) -> list[Finding]:
    accepted = {each.fingerprint for each in server.accepted}
    return [finding for finding in server.findings if finding.fingerprint not in accepted]
