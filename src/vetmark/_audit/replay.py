"""Runs a saved reproduction again, on the bytes that were audited. The report that holds it is untrusted."""

import dataclasses
import re
from pathlib import Path

import msgspec
from packageurl import PackageURL

from vetmark._audit.collecting import with_release
from vetmark._audit.dossier import Dossier
from vetmark._audit.job import Job
from vetmark._audit.live import LiveDraft
from vetmark._audit.opening import open_dossiers
from vetmark._audit.redaction import redacted
from vetmark._audit.sandbox_run import NotStarted, SandboxRun
from vetmark._audit.start_record import Start, read_start
from vetmark._audit.watching_again import as_audited, watch_again
from vetmark._probes.reproduce import reproduce, validate
from vetmark._probes.scene.furnishing import Scene
from vetmark._releases.folders import is_of_a_trail, tree_digest
from vetmark._releases.obtain import CodeSource
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._sandbox.databases.engines import ENGINES
from vetmark._sandbox.databases.running import available_databases
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.errors import InputError
from vetmark.model import Finding, Report, ServerReport
from vetmark.model._options import Options, Progress
from vetmark.model._probing import Outcome
from vetmark.model._reproduction import Reproduction
from vetmark.model._subject import Folder, Image

_SHORTEST_PREFIX = 6
_NAMES_A_HOST = re.compile(r"(?i)^git\+|^oci:|://")


def find_reproducible(report: Report, fingerprint: str, server_name: str | None) -> tuple[ServerReport, Finding]:
    """The start of a fingerprint will do."""
    shown = one_line(fingerprint, 40)
    matching = [
        (server, finding)
        for server in report.servers
        for finding in server.findings
        if server_name in (None, server.name)
        if len(fingerprint) >= _SHORTEST_PREFIX and finding.fingerprint.startswith(fingerprint)
    ]
    if not matching:
        raise InputError(f"the report has no finding with the fingerprint {shown}")
    if len(matching) > 1:
        raise InputError(f"{len(matching)} findings have the fingerprint {shown}; give all of it, and --server NAME")
    server, finding = matching[0]
    if not finding.reproduction and not (finding.proof == "reproduced" and server.runtime):
        raise InputError(f"finding {shown} was not reproduced in the sandbox, so there is nothing to run again")
    return server, finding


def replay(
    server: ServerReport, finding: Finding, target: str | None, options: Options, progress: Progress, report: Path
) -> Outcome:
    """`target` says where the same bytes are now, and `report` where the report itself lies."""
    if target is None:
        target = _published_as(server) or server.target
        if _NAMES_A_HOST.search(target):
            raise InputError(
                f"a report may not send Vetmark to a host; if you trust it, add --target {one_line(target, 200)}"
            )
    if server.configuration and target == server.target:
        options = msgspec.structs.replace(options, server=server.name)
    else:
        options = msgspec.structs.replace(options, server=None)
    sha256 = server.artifact.sha256 if server.artifact else None
    if not finding.reproduction:
        try:
            return watch_again(
                _same_bytes(target, sha256, as_audited(server, finding, options), progress, report), server, finding
            )
        except (InputError, NotStarted) as error:
            return Outcome("not-run", str(error))
    return run_reproduction(target, sha256, finding.reproduction, options, progress, saved_later=report)


def run_reproduction(
    target: str,
    sha256: str | None,
    reproduction: Reproduction,
    options: Options,
    progress: Progress,
    saved_later: Path | None = None,
) -> Outcome:
    """`sha256` is None only for a container image that was not read. Raises InputError for a damaged reproduction.

    The options' own command, arguments and variables come before those that the reproduction stores.
    """
    validate(reproduction)
    start = read_start(reproduction.start)
    options = start.under(options)
    try:
        dossier = _same_bytes(target, sha256, options, progress, saved_later)
        if start.launch:
            dossier = dataclasses.replace(
                dossier, subject=msgspec.structs.replace(dossier.subject, launch=start.launch)
            )
        outcome = start_and_run(dossier, start, reproduction)
    except (InputError, NotStarted, SandboxError) as error:
        return Outcome("not-run", str(error))
    given = (value for name, value in options.env.items() if is_secret_name(name))
    return redacted(outcome, [*dossier.subject.secrets, *dossier.secrets, *given])


def _published_as(server: ServerReport) -> str | None:
    """The exact release, where the target named a range or a tag, or was a config that may since have changed."""
    from_registry = server.target.startswith(("npm:", "pypi:")) or (server.artifact and server.artifact.published)
    if not (from_registry and server.artifact and server.artifact.purl):
        return None
    try:
        purl = PackageURL.from_string(server.artifact.purl)
    except ValueError:
        return None
    name = "/".join(filter(None, (purl.namespace, purl.name)))
    extras = re.search(r"\[[\w,.-]+\]", server.target) if purl.type == "pypi" else None
    return f"{purl.type}:{name}{extras[0] if extras else ''}@{purl.version}" if purl.type in ("npm", "pypi") else None


def _same_bytes(
    target: str, sha256: str | None, options: Options, progress: Progress, saved_later: Path | None
) -> Dossier:
    dossiers, _ = open_dossiers([target], options, progress)
    source = dossiers[0].subject.source if len(dossiers) == 1 else None
    if isinstance(source, Image) and source.origin != "registry" and sha256 is None:
        return dossiers[0]
    if not isinstance(source, CodeSource | Image):
        raise NotStarted(f"{one_line(target, 200)} is not one server whose code can be run in the sandbox")
    dossier = with_release(dossiers[0])
    if not (release := dossier.release):
        raise NotStarted(dossier.coverage["source"].reason)
    if release.artifact.sha256 != sha256 and isinstance(source, Folder) and saved_later:
        # The report may have been saved into the very folder that it is about.
        files = [file for file in release.files if (release.root / file).resolve() != saved_later.resolve()]
        without = tree_digest(release.root, (file for file in files if not is_of_a_trail(file)))
        artifact = msgspec.structs.replace(release.artifact, sha256=without)
        release = msgspec.structs.replace(release, files=tuple(files), artifact=artifact)
    if release.artifact.sha256 != sha256:
        raise NotStarted(f"{one_line(target, 200)} no longer holds the bytes that were audited; audit it again")
    return dataclasses.replace(dossier, release=release)


def start_and_run(job: Job, start: Start, reproduction: Reproduction) -> Outcome:
    """The server starts among the reproduction's files, which its arguments may name."""
    run = SandboxRun(job, LiveDraft())
    started = run.start(Scene(reproduction.folders, reproduction.files, reproduction.programs))
    server = started.server
    if start.recipe and start.recipe.variant == server.recipe.variant:
        server = dataclasses.replace(server, recipe=start.recipe)
    elif not started.listed:
        raise NotStarted(run.judge_failure(started))
    databases = set(start.recipe.databases if start.recipe else ()) & ENGINES.keys()
    if lacking := databases - available_databases(server.backend):
        raise NotStarted(f"it needs {ENGINES[min(lacking)].title}, which this sandbox cannot run; install it")
    server.databases_used |= databases
    server = dataclasses.replace(server, replies=(*server.replies, *start.replies))
    job.progress("Running the reproduction in a fresh sandbox")
    return reproduce(server, reproduction, started.listing.surface.tools if started.listing else ())
