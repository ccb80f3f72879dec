"""Opens a case: audits the target, pins what was audited, and enters the scanner's findings as claims."""

import re
from collections.abc import Iterator
from pathlib import Path

from vetmark._approval.dependencies import resolved_dependencies
from vetmark._approval.pinning import open_one
from vetmark._audit.dossier import Dossier
from vetmark._audit.pipeline import audit_dossiers
from vetmark._audit.policy import settle
from vetmark._case.case import Case, refuse_existing, start_ledger
from vetmark._case.citations import citation_problem
from vetmark._case.evidence_store import EvidenceStore
from vetmark._case.pinned_source import LONGEST_SHOWN_LINE, PinnedSource, pack
from vetmark._case.reproducing import how_to_run
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.wording import listed
from vetmark._untrusted.writing import make_folder
from vetmark.errors import InputError
from vetmark.model import Finding, Location, ServerReport
from vetmark.model._ledger import Citation, Claimed, Event, Opened, PocProposed, Recon
from vetmark.model._options import Options, Progress
from vetmark.model._policy import NO_POLICY, Policy
from vetmark.model._report import coverage_of
from vetmark.model._subject import Archive, Remote

SCANNER = "vetmark"

_TRANSPORTS = {
    "stdio": re.compile(r"(?i)stdio"),
    "Streamable HTTP": re.compile(r"(?i)streamable.?http"),
    "SSE": re.compile(r"""SSEServer|SseServer|sse_app|["']sse["']"""),
}
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs")


def open_case(target: str, folder: Path, options: Options, progress: Progress, policy: Policy = NO_POLICY) -> Case:
    refuse_existing(folder)
    _, dossiers = settle(policy, [open_one(target, options, progress)])
    report, (dossier,) = audit_dossiers(dossiers, [], options, Policy())
    server, release = report.servers[0], dossier.release
    if not release and not server.surface.tools:
        raise InputError(f"{target}: there is nothing to pin: {'; '.join(server.incomplete)}")
    packed = pack(release) if release else None
    source, evidence = PinnedSource(packed), EvidenceStore(folder)
    make_folder(folder)
    archive = dossier.subject.source
    opened = Opened(
        name=server.name,
        target=server.target,
        sha256=server.artifact.sha256 if server.artifact else None,
        report=evidence.put(report.to_json().encode()),
        source=evidence.put(packed) if packed else None,
        archive=evidence.put(read_bytes(archive.path, 2**29)) if isinstance(archive, Archive) else None,
        run_from=how_to_run(dossier),
        recon=Recon(transport=_transport(dossier, source), auth_model=_auth_model(server)),
        dependencies=resolved_dependencies(dossier),
    )
    return start_ledger(folder, [opened, *_scanner_claims(server, source, evidence)])


def _transport(dossier: Dossier, source: PinnedSource) -> str:
    if isinstance(dossier.subject.source, Remote):
        return "HTTP, as a remote server"
    named: set[str] = set()
    for file, size in source.sizes.items():
        if file.endswith(_CODE) and "node_modules/" not in file and size < 2**22:
            text = "\n".join(source.lines(file))
            named.update(name for name, pattern in _TRANSPORTS.items() if pattern.search(text))
    return f"its source names {listed(each for each in _TRANSPORTS if each in named)}" if named else "unknown"


def _auth_model(server: ServerReport) -> str:
    configured = server.configuration.secrets if server.configuration else ()
    secrets = dict.fromkeys((*configured, *filter(is_secret_name, server.variables)))
    auth = coverage_of(server, "auth")
    inbound = "see the scanner's claims" if auth.status in ("done", "partial") else f"not checked ({auth.reason})"
    return f"credentials that it asks for: {listed(secrets) or 'none seen'}; authorization of its callers: {inbound}"


def _scanner_claims(server: ServerReport, source: PinnedSource, evidence: EvidenceStore) -> Iterator[Event]:
    findings = (finding for finding in server.findings if finding.severity != "info")
    for number, finding in enumerate(findings, 1):
        holding = (each for each in _citations(finding, source) if not citation_problem(each, source, server.surface))
        through = f" through {listed(finding.parameters, 4)}" if finding.parameters else ""
        yield Claimed(
            claim=f"C{number}",
            origin="scanner",
            by=SCANNER,
            phase="static"
            if finding.proof != "reproduced" or any(e.kind == "step" for e in finding.evidence)
            else "dynamic",
            title=f"{finding.rule}{through}",
            mechanism=finding.message,
            category=next(iter(finding.owasp), None),
            tools=finding.tools,
            citation=next(holding, None),
            guessed_severity=finding.severity,
        )
        if finding.reproduction:
            yield PocProposed(claim=f"C{number}", by=SCANNER, poc=evidence.put_json(finding.reproduction))


def _citations(finding: Finding, source: PinnedSource) -> Iterator[Citation]:
    """The ways to cite a finding, best first."""
    place = finding.location or Location()
    texts = [each.text for each in finding.evidence if each.location == place]
    if place.pointer:
        yield from (Citation(quote=text, pointer=place.pointer) for text in texts)
    if place.file in source.sizes and place.file and place.line:
        whole = "".join(source.lines(place.file)[place.line - 1 : place.line]).strip()
        quotes = [whole] if len(whole) <= LONGEST_SHOWN_LINE else [*texts, whole[:LONGEST_SHOWN_LINE]]
        yield from (Citation(quote=quote, file=place.file, line=place.line) for quote in quotes)
