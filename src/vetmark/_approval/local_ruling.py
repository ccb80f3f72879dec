"""Puts a server of this machine to the locks, and fits the pin that they give to its entry."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from vetmark._approval.allowance import this_disk
from vetmark._approval.identity import as_an_entry, without_version
from vetmark._approval.locks import Locks
from vetmark._approval.pinning import local_digests, name_of, target_of
from vetmark._approval.portable import Paths
from vetmark._approval.ruling import Ruling
from vetmark._approval.seen import Seen
from vetmark._approval.setup import entry_setup
from vetmark._approval.setup_changes import setup_changes
from vetmark._approval.setup_fit import with_paths
from vetmark._audit.acceptance import evidence_digests
from vetmark._audit.dossier import Dossier
from vetmark._audit.evidence import weigh
from vetmark._targets.specs import pinning_of
from vetmark.errors import InputError
from vetmark.model._findings import rank
from vetmark.model._lock import KnownFinding, Pin
from vetmark.model._policy import Acceptance
from vetmark.model._subject import Archive, Folder, GitRepository, Image, Package, Remote


def seen_here(
    dossier: Dossier, now: Pin, paths: Paths, here: Pin | None, filled_in: Mapping[str, str] | None = None
) -> Seen:
    source, configuration = dossier.subject.source, dossier.subject.configuration
    address = source.reference if isinstance(source, Image) else configuration.resolved if configuration else now.target
    return Seen(
        pin=now,
        server=address if isinstance(source, Remote) else without_version(source),
        address=address,
        setup=as_an_entry(now),
        paths=paths,
        disk=this_disk(dossier, filled_in),
        here=here,
    )


def seen_as_written(
    dossier: Dossier, locks: Locks, paths: Paths, own_files: Sequence[Path] = (), from_client: Sequence[str] = ()
) -> Seen:
    """What is known of an entry before anything is fetched or started. `own_files` are no part of local code."""
    source = dossier.subject.source
    is_exact = pinning_of(source) == "exact"
    now = Pin(
        name=name_of(dossier, paths),
        target=target_of(dossier, paths),
        version=source.version if isinstance(source, Package) and is_exact else None,
        commit=source.ref if isinstance(source, GitRepository) and is_exact else None,
        entry=entry_setup(dossier, paths),
        listed="none",
    )
    now = _with_local_code(now, dossier, locks, own_files)
    here = next((pin for pin in locks.own if (pin.name, pin.target, pin.kind) == (now.name, now.target, None)), None)
    filled_in = None
    if from_client:
        # The client has started the guard, with the words and the variables that the server would get.
        settings = {value: os.environ[name] for name, value in now.setup.settings.items() if name in os.environ}
        filled_in = settings | dict(zip(now.setup.command, from_client, strict=False))
    return replace(seen_here(dossier, now, paths, here, filled_in), is_unfetched=True)


def _with_local_code(now: Pin, dossier: Dossier, locks: Locks, own_files: Sequence[Path]) -> Pin:
    """Only a decision is held against it, so without one the code is not read."""
    source, decided = dossier.subject.source, {each.pin.sha256 for each in locks.pins if each.pin.decision}
    if not isinstance(source, Folder | Archive) or not any(decided):
        return now
    from vetmark._releases.obtain import obtain

    with suppress(InputError):
        release = obtain(source, offline=True, progress=dossier.progress)
        artifact, is_folder = release.artifact, isinstance(source, Folder)
        sha256 = local_digests(dossier, release, own_files, lambda: decided)[0] if is_folder else artifact.sha256
        return msgspec.structs.replace(now, sha256=sha256, package=artifact.purl, version=artifact.version)
    return now


def fitted(ruling: Ruling, dossier: Dossier, now: Pin) -> Pin | None:
    """The ruling's pin as if it had been made of this entry, so that only what it does not allow differs."""
    if not (pin := ruling.pin):
        return None
    is_here = (pin.name, pin.target) == (now.name, now.target)
    if (is_here and not pin.decision) or ruling.setup_changes or pin.is_refused:
        return pin
    pin = msgspec.structs.replace(with_paths(pin, ruling.moved), name=now.name, target=now.target)
    # An entry that is only spelled anew stays, as `check` warns where the lock shows a secret.
    is_other_entry = any(setup_changes(pin.setup, now.setup))
    if is_other_entry:
        pin = msgspec.structs.replace(pin, entry=now.entry, flags=now.flags)
    return _with_findings_on(dossier, pin) if is_other_entry or not is_here else pin


def _with_findings_on(dossier: Dossier, pin: Pin) -> Pin:
    """A finding on an entry quotes that entry. What was known of the pinned one is known of one that fits it."""
    # Only an entry that differs from its pin needs the rules, and the guard should not wait for them.
    from vetmark._audit.stages.entry import judge_entry

    dossier, config = dossier.plus(judge_entry(dossier)), dossier.subject.configuration
    findings = [
        each
        for each in weigh(dossier.claims, dossier.surface)[0]
        if config and each.location and each.location.file == config.file
    ]
    evidence = evidence_digests(dossier) if findings else {}
    known: dict[str, KnownFinding] = {each.fingerprint: each for each in pin.findings}
    accepted: dict[str, Acceptance] = {each.fingerprint: each for each in pin.decision.accepted} if pin.decision else {}
    for finding in findings:
        alike = (each for each in pin.findings if each.rule == finding.rule)
        if earlier := next((each for each in alike if rank(each.severity) >= rank(finding.severity)), None):
            anew = {"fingerprint": finding.fingerprint, "evidence": evidence[finding.fingerprint]}
            known[finding.fingerprint] = msgspec.structs.replace(earlier, **anew)
            if acceptance := accepted.get(earlier.fingerprint):
                accepted[finding.fingerprint] = msgspec.structs.replace(acceptance, **anew)
    named = tuple(msgspec.structs.replace(each, server=dossier.subject.name) for each in accepted.values())
    decision = pin.decision and msgspec.structs.replace(pin.decision, accepted=named)
    return msgspec.structs.replace(pin, findings=tuple(known.values()), decision=decision)
