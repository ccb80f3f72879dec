"""What a maintainer needs beside a finding: its kind, its fix, and how the server was started."""

import shlex
from collections.abc import Sequence

import msgspec

from vetmark._audit.start_record import read_start
from vetmark._case.case import Case
from vetmark._case.reproducing import RunEvidence, RunFrom
from vetmark._case.state import Claim
from vetmark._case.views import claim_view
from vetmark._startup.values import shown
from vetmark._untrusted.wording import listed
from vetmark.model import Finding
from vetmark.model._case import Disclosure


def disclosure_of(case: Case, claim: Claim, fix: str, cwe: Sequence[int]) -> Disclosure:
    """What the auditor does not give comes from the scanner's finding of the same flaw, where there is one."""
    finding = _scanners_finding(case, claim)
    return Disclosure(
        claim=claim_view(case, claim),
        cwe=tuple(cwe) or (finding.cwe if finding else ()),
        fix=fix or (finding.fix if finding else ""),
        started=_how_started(case, claim),
    )


def _scanners_finding(case: Case, claim: Claim) -> Finding | None:
    raised = [each.raised for each in case.state.same_flaw(claim) if each.raised.origin == "scanner"]
    # The scanner's claims are numbered as its findings stand.
    findings = [finding for finding in case.server.findings if finding.severity != "info"]
    return findings[int(raised[0].claim.removeprefix("C")) - 1] if raised else None


def _how_started(case: Case, claim: Claim) -> str:
    assert claim.run
    poc = case.evidence.get_json(claim.run.evidence, RunEvidence).poc
    run_from = msgspec.convert(case.state.opened.run_from, RunFrom)
    start = read_start((poc and poc.start) or run_from.start)
    launch = start.launch
    arguments = start.arguments or (launch.arguments if launch else ())
    variables = (launch.settings if launch else {}) | start.env
    program = shlex.join(start.command) or (launch and (launch.program or launch.module)) or run_from.entry
    parts = [
        f"the command {program}" if start.command else program or "its default entry point",
        *([f"the arguments {' '.join(map(shown, arguments))}"] if arguments else []),
        *(f"{name}={shown(value)}" for name, value in variables.items()),
        *(f"a decoy for {name}" for name in (launch.secret_names if launch else ())),
        *(start.recipe.described() if start.recipe else ()),
    ]
    return f"In a sandbox, with {listed(parts)}"
