"""Makes the pin of an audited server."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec

from vetmark._approval.dependencies import release_day_dependencies, resolved_dependencies
from vetmark._approval.items import Itemiser
from vetmark._approval.local_code import file_digests, folder_digest, named_files, without_private
from vetmark._approval.lock_file import read_lock
from vetmark._approval.portable import Paths
from vetmark._approval.rewriting import backups_of
from vetmark._approval.setup import entry_setup, flag_setup, secret_values
from vetmark._approval.shape import own_home
from vetmark._audit.acceptance import evidence_digests
from vetmark._audit.dossier import Dossier
from vetmark._audit.opening import open_dossiers
from vetmark._audit.redaction import redacted
from vetmark._untrusted.secrets import redact
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError
from vetmark.model import Artifact, Report, ServerReport
from vetmark.model._extension import Extension
from vetmark.model._lock import KnownFinding, Pin
from vetmark.model._options import Options, Progress
from vetmark.model._policy import POLICY_NAME, Policy
from vetmark.model._release import Release
from vetmark.model._subject import Folder

RECORDS_FOLDER = "vetmark-approvals"

_NOT_A_PATH = re.compile(r"(?i)(?:npm|pypi|oci|docker|podman):|(?:git\+)?[a-z]+://|git\+")


@dataclass(frozen=True)
class Audited:
    """One server: what was collected, what was reported, and how it would be pinned."""

    dossier: Dossier
    server: ServerReport
    pin: Pin
    paths: Paths


def open_one(target: str, options: Options, progress: Progress) -> Dossier:
    return sole_server(target, open_dossiers([target], options, progress)[0])


def sole_server(target: str, dossiers: Sequence[Dossier]) -> Dossier:
    if len(dossiers) > 1:
        names = listed((each.subject.name for each in dossiers), 20)
        raise InputError(f"{target} holds {len(dossiers)} servers; pick one with --server: {names}")
    return dossiers[0]


def audit_and_pin(
    dossiers: Sequence[Dossier],
    unreadable: Sequence[str],
    options: Options,
    policy: Policy,
    lock: Path,
    extensions: Sequence[Extension] = (),
) -> tuple[Report, list[Audited]]:
    from vetmark._audit.pipeline import audit_dossiers

    report, dossiers = audit_dossiers(dossiers, unreadable, options, policy, extensions)
    return report, pins_of(dossiers, report, policy, lock)


def pins_of(dossiers: Sequence[Dossier], report: Report, policy: Policy, lock: Path) -> list[Audited]:
    paths = Paths(lock)
    own = [*files_of_review(lock), *map(Path, filter(None, (policy.file, policy.nearby)))]
    pairs = zip(dossiers, report.servers, strict=True)
    audited, uses = [], Counter[tuple[str, str]]()
    locked = cache(partial(_locked_digests, lock))
    for dossier, server in pairs:
        pin = _pin(dossier, server, paths, own, locked)
        uses[pin.target, pin.name] += 1
        if dossier.configured and (use := uses[pin.target, pin.name]) > 1:
            pin = msgspec.structs.replace(pin, name=f"{pin.name} ({use})")
        audited.append(Audited(dossier, server, pin, paths))
    return audited


def files_of_review(lock: Path) -> list[Path]:
    records = [path for ending in ("*.md", "*.answers.json") for path in (lock.parent / RECORDS_FOLDER).glob(ending)]
    return [lock, lock.parent / POLICY_NAME, *records]


def name_of(dossier: Dossier, paths: Paths) -> str:
    """One config can have a server of one name for each of several projects. A clone's folder can have any name."""
    name = redact(dossier.subject.name, dossier.subject.secrets)
    if not dossier.configured:
        return "." if target_of(dossier, paths) == "." else paths.in_text(name)
    entry = dossier.configured.entry
    return f"{name} in {paths.in_text(str(entry.workspace))}" if entry.pointer.startswith("/projects/") else name


def target_of(dossier: Dossier, paths: Paths) -> str:
    subject = dossier.subject
    if subject.configuration:
        return paths.of_file(subject.configuration.file)
    if _NOT_A_PATH.match(subject.target):
        return redact(subject.target, subject.secrets)
    return paths.of_file(os.path.expanduser(subject.target))


def folder_of(dossier: Dossier, paths: Paths) -> str | None:
    """Only where an entry's command names it, as elsewhere it would be one machine's path and say nothing."""
    source, configuration = dossier.subject.source, dossier.subject.configuration
    if not isinstance(source, Folder) or not configuration:
        return None
    words = (paths.out_of_text(own_home(word)) for word in configuration.command)
    return paths.in_text(str(source.path)) if any(str(source.path) in word for word in words) else None


def itemiser_for(dossier: Dossier, paths: Paths) -> Itemiser:
    launch, options = dossier.subject.launch, dossier.options
    given = [*launch.arguments, *launch.settings.values(), *options.arguments, *options.env.values()]
    return Itemiser(secret_values(dossier), paths.named_in(given))


def _sinks(dossier: Dossier) -> dict[str, tuple[str, ...]]:
    reached = sorted(dossier.sinks_reached.items())
    return {redact(tool, dossier.subject.secrets): tuple(sorted(sinks)) for tool, sinks in reached}


def _locked_digests(lock: Path) -> set[str | None]:
    try:
        return {pin.sha256 for pin in read_lock(lock)}
    except InputError:
        return set()


def local_digests(
    dossier: Dossier, release: Release, own: Sequence[Path], locked: Callable[[], Collection[str | None]]
) -> tuple[str, dict[str, str]]:
    """Of a folder and of each file in it, but for `own`. `locked` gives the digests that a lock holds."""
    config = dossier.subject.configuration
    configs = [Path(config.file), *backups_of(Path(config.file))] if config else []
    every = file_digests(release, [*own, *configs])
    files = without_private(every, release)
    # A lock's digest may cover private files too. It stands for as long as it is true.
    is_locked_whole = files != every and folder_digest(every) in locked()
    return folder_digest(every if is_locked_whole else files), files


def _pin(
    dossier: Dossier, server: ServerReport, paths: Paths, own: list[Path], locked: Callable[[], set[str | None]]
) -> Pin:
    # It loads all the rules, which a starting guard does not need.
    from vetmark._confine.derive import derive_profile

    artifact = server.artifact or Artifact(sha256="")
    sha256, commit, files = artifact.sha256, artifact.commit, dict[str, str]()
    if dossier.release and isinstance(dossier.subject.source, Folder):
        # Committing the lock would change a working copy's commit.
        (sha256, files), commit = local_digests(dossier, dossier.release, own, locked), None
    evidence = evidence_digests(dossier)
    findings = (
        KnownFinding(
            rule=each.rule,
            severity=each.severity,
            proof=each.proof,
            fingerprint=each.fingerprint,
            evidence=evidence[each.fingerprint],
        )
        for each in server.findings
    )
    return Pin(
        name=name_of(dossier, paths),
        target=target_of(dossier, paths),
        package=artifact.purl,
        version=artifact.version,
        sha256=sha256 or None,
        commit=commit,
        publisher=artifact.publisher,
        provenance=artifact.provenance,
        attestation=artifact.attestation if artifact.attestation and artifact.attestation.status != "unknown" else None,
        folder=folder_of(dossier, paths),
        entry=entry_setup(dossier, paths),
        flags=flag_setup(dossier, paths),
        hosts=tuple(sorted(server.hosts)),
        variables=tuple(sorted(server.variables)),
        profile=derive_profile(dossier),
        findings=tuple(sorted(findings, key=lambda each: (each.rule, each.fingerprint))),
        listed=server.surface.origin if server.surface.tools or server.surface.origin == "file" else "none",
        surface=itemiser_for(dossier, paths).surface(dossier.surface),
        dependencies=resolved_dependencies(dossier),
        release_day_dependencies=release_day_dependencies(dossier),
        sinks=_sinks(dossier),
        outline=dossier.outline and redacted(dossier.outline, secret_values(dossier)),
        files=named_files(files),
    )
