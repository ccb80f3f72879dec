"""Runs the stages that gather one server's facts.

Each is imported only for the targets that need it: a saved list should not wait for a parser, or a folder for HTTP.
"""

from dataclasses import replace

from vetmark._audit.dossier import Dossier
from vetmark._audit.stage import Facts
from vetmark._audit.stages.entry import judge_entry
from vetmark._audit.stages.release import obtain_release
from vetmark.model import Coverage
from vetmark.model._subject import Image, Opaque, Package, Remote, SavedList


def collect(dossier: Dossier) -> Dossier:
    dossier = with_tools(dossier)
    # Registries take malware down, so a package that could not be fetched is looked up too.
    return with_advisories(dossier) if dossier.release or isinstance(dossier.subject.source, Package) else dossier


def with_tools(dossier: Dossier) -> Dossier:
    dossier, source = dossier.plus(judge_entry(dossier)), dossier.subject.source
    if isinstance(source, SavedList):
        coverage = Coverage("tools", "partial" if source.gaps else "done", "; ".join(source.gaps))
        listed = replace(dossier, surface=source.surface, tools_cut_short=source.has_more_pages)
        return listed.plus(Facts(coverage=(coverage,)))
    if isinstance(source, Opaque):
        gaps = Coverage("tools", "failed", source.reason), Coverage("source", "failed", source.reason)
        return dossier.plus(Facts(coverage=gaps))
    if isinstance(source, Remote):
        from vetmark._audit.stages.remote import list_remote

        return dossier.plus(list_remote(dossier, source))
    dossier = with_source(with_release(dossier))
    return with_run(dossier) if dossier.options.run and (dossier.release or isinstance(source, Image)) else dossier


def with_release(dossier: Dossier) -> Dossier:
    return dossier.plus(obtain_release(dossier))


def with_source(dossier: Dossier) -> Dossier:
    if not dossier.release or not dossier.release.files:
        return dossier
    from vetmark._audit.stages.source import analyse_source

    return dossier.plus(analyse_source(dossier, dossier.release))


def with_run(dossier: Dossier) -> Dossier:
    from vetmark._audit.stages.sandboxed import FromSource, run_in_sandbox

    known = FromSource(
        surface=dossier.surface,
        claims=dossier.claims,
        variables=dossier.variables,
        root_setting=dossier.root_setting,
        serves_http=dossier.serves_http,
    )
    return dossier.plus(run_in_sandbox(dossier, known))


def with_advisories(dossier: Dossier) -> Dossier:
    from vetmark._audit.stages.advisories import look_up_advisories

    source = dossier.coverage.get("source")
    return dossier.plus(look_up_advisories(dossier, dossier.dependencies, source, dossier.outline))
