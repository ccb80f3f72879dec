"""Closes a dossier."""

from vetmark._audit.coverage import full_coverage, why_incomplete
from vetmark._audit.dossier import Dossier
from vetmark._audit.evidence import weigh
from vetmark._audit.score import trust_score
from vetmark.model import ServerReport


def server_report(dossier: Dossier) -> ServerReport:
    findings, leads = weigh(dossier.claims, dossier.surface)
    coverage = full_coverage(dossier)
    return ServerReport(
        name=dossier.subject.name,
        target=dossier.subject.target,
        artifact=dossier.release.artifact if dossier.release else None,
        configuration=dossier.subject.configuration,
        surface=dossier.surface,
        capabilities=dict(dossier.capabilities),
        findings=findings,
        leads=leads,
        coverage=coverage,
        incomplete=why_incomplete(coverage),
        score=trust_score(findings, coverage),
        hosts=dossier.hosts,
        variables=dossier.variables,
        dependencies=dossier.dependencies,
        advisories=dossier.advisories,
        runtime=dossier.runtime,
        notes=dossier.notes,
    )
