"""Runs a proof of concept on the pinned bytes, in the sandbox, and stores what was seen."""

import dataclasses
import json
import tempfile
from pathlib import Path
from typing import Any, Literal

import msgspec

from vetmark._audit.job import Job
from vetmark._audit.live import LiveDraft
from vetmark._audit.redaction import redacted
from vetmark._audit.replay import start_and_run
from vetmark._audit.sandbox_run import NotStarted, SandboxRun
from vetmark._audit.start_record import Start, read_start, stored_start
from vetmark._case.case import Case
from vetmark._case.state import Claim
from vetmark._probes.reproduce import validate
from vetmark._releases.archives import unpack
from vetmark._releases.obtain import obtain
from vetmark._sandbox.backends.interface import SandboxError
from vetmark._targets.credentials import given_secrets
from vetmark._untrusted.digest import canonical
from vetmark.errors import InputError, RefusedError
from vetmark.model import Evidence
from vetmark.model._artifact import Ecosystem
from vetmark.model._base import JsonObject, Record, as_json_object
from vetmark.model._ledger import Ran
from vetmark.model._options import Options, Progress
from vetmark.model._probing import Outcome
from vetmark.model._reproduction import Reproduction
from vetmark.model._subject import Archive, Folder, Image, Launch, Package, Subject


class RunFrom(Record, frozen=True, kw_only=True, omit_defaults=True):
    """With none of the first three, the pinned source is what runs."""

    package: tuple[Ecosystem, str, str | None, tuple[str, ...]] | None = None
    image: str | None = None
    archive_name: str | None = None
    entry: str | None = None
    start: JsonObject = {}


class RunEvidence(Record, frozen=True):
    poc: Reproduction | None
    outcome: Outcome


def how_to_run(job: Job) -> JsonObject:
    source, options, release = job.subject.source, job.options, job.release
    start = Start(launch=job.subject.launch, command=options.command, arguments=options.arguments, env=options.env)
    package = None
    if isinstance(source, Package) and release:
        package = (source.ecosystem, source.name, release.artifact.version, source.extras)
    run_from = RunFrom(
        package=package,
        image=source.reference if isinstance(source, Image) else None,
        archive_name=source.path.name if isinstance(source, Archive) else None,
        entry=release.entry if release and not package else None,
        start=stored_start(start, [*job.subject.secrets, *given_secrets(options)]),
    )
    return as_json_object(run_from)


def as_poc(document: Any, name: str) -> Reproduction:
    """How the server is started is the case's business, not a proof of concept's."""
    try:
        poc = msgspec.structs.replace(msgspec.convert(document, Reproduction), start={})
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{name}: not a proof of concept: {error}") from error
    validate(poc)
    return poc


def reproduce_claim(
    case: Case, name: str, poc: Reproduction | None, by: str, options: Options, progress: Progress
) -> Ran:
    """With no `poc`, the one last proposed; for a claim on the surface's text, a live listing."""
    claim = case.state.claim(name)
    case.state.require_runnable(claim)
    poc = poc or (case.evidence.get_json(claim.poc.poc, Reproduction) if claim.poc else None)
    if not poc and not (claim.citation and claim.citation.pointer):
        raise RefusedError(
            f"{claim.id} has no proof of concept: give --poc FILE, or let `case draft dynamic` propose one"
        )
    with tempfile.TemporaryDirectory(prefix="vetmark-case-") as scratch:
        try:
            outcome = _run(case, claim, poc, options, progress, Path(scratch))
        except (InputError, NotStarted, SandboxError, msgspec.ValidationError) as error:
            outcome = Outcome("not-run", str(error))
    run = redacted(RunEvidence(poc, outcome), [*given_secrets(options), *options.headers.values()])
    stored = case.evidence.put_json(run)
    ran = Ran(claim=claim.id, by=by, status=outcome.status, summary=run.outcome.summary, evidence=stored)
    case.record(ran)
    return ran


def _run(
    case: Case, claim: Claim, poc: Reproduction | None, options: Options, progress: Progress, scratch: Path
) -> Outcome:
    opened = case.state.opened
    run_from = msgspec.convert(opened.run_from, RunFrom)
    start = read_start((poc and poc.start) or run_from.start)
    options = start.under(options)
    origin: Literal["registry", "docker"] = "registry" if opened.target.lower().startswith("oci:") else "docker"
    source = Image(run_from.image, origin) if run_from.image else _pinned_code(case, run_from, scratch)
    subject = Subject(name=opened.name, target=opened.target, source=source, launch=start.launch or Launch())
    job = Job(subject, options, progress)
    if opened.sha256 or not isinstance(source, Image):
        release = obtain(source, launch=subject.launch, offline=options.offline, progress=progress)
        job = dataclasses.replace(job, release=release)
        # A folder comes out of the case's own evidence, whose digest is checked, and lacks the working copy's secrets.
        if not isinstance(source, Folder) and release.artifact.sha256 != opened.sha256:
            raise NotStarted("the bytes that would run are not the ones that the case pinned")
    if poc:
        return start_and_run(job, start, poc)
    return _is_listed_live(job, claim.citation.quote if claim.citation else "")


def _pinned_code(case: Case, run_from: RunFrom, scratch: Path) -> Package | Archive | Folder:
    """A copy outside the case, so that the sandbox is shown no file of it."""
    opened = case.state.opened
    if run_from.package:
        return Package(*run_from.package)
    if not opened.source:
        raise NotStarted("the case has no code to run, and a remote server's tools are never called")
    if opened.archive and run_from.archive_name:
        copy = scratch / Path(run_from.archive_name).name
        copy.write_bytes(case.evidence.get(opened.archive))
        return Archive(copy)
    (root := scratch / "source").mkdir()
    unpack(case.evidence.path(opened.source), root, "the pinned source")
    return Folder(root, root / run_from.entry if run_from.entry in case.source.sizes and run_from.entry else None)


def _is_listed_live(job: Job, quote: str) -> Outcome:
    run = SandboxRun(job, LiveDraft())
    started = run.start()
    if not started.listed or not started.listing:
        raise NotStarted(run.judge_failure(started))
    listing = canonical(msgspec.to_builtins(redacted(started.listing.surface, ()))).decode()
    if _words(json.dumps(quote)[1:-1]) not in _words(listing):
        return Outcome("not-reproduced", "the running server does not list the quoted text")
    return Outcome(
        "reproduced", "the running server lists the quoted text", (Evidence("observation", quote, "listed live"),)
    )


def _words(as_json: str) -> str:
    return " ".join(as_json.replace("\\n", " ").replace("\\r", " ").replace("\\t", " ").split())
