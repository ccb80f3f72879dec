"""Replays a finding that no probe provoked, such as a leaked decoy or a changed list, by auditing the server again."""

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.pipeline import audit_dossiers
from vetmark._audit.start_record import read_start
from vetmark._untrusted.wording import listed
from vetmark.model import Finding, ServerReport
from vetmark.model._observations import INSTALL
from vetmark.model._options import Options
from vetmark.model._policy import Policy
from vetmark.model._probing import Outcome
from vetmark.model._report import coverage_of


def as_audited(server: ServerReport, finding: Finding, options: Options) -> Options:
    """A report keeps the user's flags only in the reproductions of probes."""
    start = read_start(next((each.reproduction.start for each in server.findings if each.reproduction), {}))
    at_install = any(INSTALL.name in text for text in (finding.message, *(each.note for each in finding.evidence)))
    return msgspec.structs.replace(start.under(options), dynamic=True, install_scripts=at_install)


def watch_again(dossier: Dossier, audited: ServerReport, finding: Finding) -> Outcome:
    """Only a whole run, started in the same way, can say that it did not happen again."""
    now = audit_dossiers([dossier], [], dossier.options, Policy()).report.servers[0]
    for each in now.findings:
        if each.fingerprint == finding.fingerprint and each.proof == "reproduced":
            return Outcome("reproduced", each.message, each.evidence)
    if now.runtime and (lacking := [flag for flag in _given_to(audited) if flag not in now.runtime.given]):
        return Outcome("not-run", f"the audit was given {listed(lacking, 5)}; audit it again with the same flags")
    runtime = coverage_of(now, "runtime")
    if runtime.status != "done":
        return Outcome("not-run", f"it was not seen again, but the run was not whole: {runtime.reason}")
    if _start_of(now) != _start_of(audited):
        return Outcome("not-run", "the audit started it in another way; audit it again with the same flags")
    return Outcome("not-reproduced", "it did not happen in a second audit")


def _given_to(server: ServerReport) -> tuple[str, ...]:
    return server.runtime.given if server.runtime else ()


def _start_of(server: ServerReport) -> tuple[object, ...]:
    runtime = server.runtime
    return (runtime.command, runtime.supplied, {each.name for each in runtime.decoys}) if runtime else ()
