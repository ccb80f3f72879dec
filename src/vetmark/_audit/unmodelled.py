"""Lists the calls without a model that tools' arguments reach most, which shows what to model next."""

from collections.abc import Sequence

from vetmark._audit.collecting import with_release
from vetmark._audit.opening import open_dossiers
from vetmark._audit.policy import settle
from vetmark._code.analysis import Analysis
from vetmark._code.flows.unmodelled import Unmodelled
from vetmark._code.library import with_models
from vetmark._code.program import Program
from vetmark._code.stack import on_deep_stack
from vetmark._releases.obtain import CodeSource
from vetmark.errors import InputError
from vetmark.model import Location
from vetmark.model._base import Record
from vetmark.model._options import Options, Progress
from vetmark.model._policy import NO_POLICY, Policy
from vetmark.model._release import Release


class UnmodelledCall(Record, frozen=True, kw_only=True):
    call: str
    language: str
    servers: int
    places: int
    server: str
    location: Location
    """Of one such call, in `server`."""


def unmodelled_calls(
    targets: Sequence[str], options: Options, progress: Progress, policy: Policy = NO_POLICY
) -> list[UnmodelledCall]:
    """Those that most servers reach come first."""
    found: dict[tuple[str, str], list[tuple[str, list[Location]]]] = {}
    _, opened = settle(policy, open_dossiers(targets, options, progress)[0])
    dossiers = [with_release(each) for each in opened if isinstance(each.subject.source, CodeSource)]
    for dossier in dossiers:
        if dossier.release:
            progress(f"Reading the source of {dossier.subject.name}")
            for key, places in _in_release(dossier.release, dossier.options).items():
                found.setdefault(key, []).append((dossier.subject.name, places))
    if not any(dossier.release for dossier in dossiers):
        raise InputError(
            "there is no source to read: --unmodelled needs a package, a folder or a config that starts one"
        )
    calls = (
        UnmodelledCall(
            call=call,
            language=language,
            servers=len(seen),
            places=sum(len(places) for _, places in seen),
            server=seen[0][0],
            location=seen[0][1][0],
        )
        for (language, call), seen in found.items()
    )
    return sorted(calls, key=lambda each: (-each.servers, -each.places, each.call))


def _in_release(release: Release, options: Options) -> dict[tuple[str, str], list[Location]]:
    unmodelled = Unmodelled()

    def run() -> None:
        Analysis(Program(release.root, release.files), observers=[unmodelled]).run(release.entry)

    with with_models(options.models):
        on_deep_stack(run)
    return {key: [Location(site.file.path, site.line) for site in sites] for key, sites in unmodelled.sites.items()}
