"""Puts pins into the lock, and decides what survives of the ones that they replace."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from vetmark._approval.comparison import compare, drift, lists_compare, outlives
from vetmark._approval.extension_pins import pins_of_extensions, store_extensions, without_review_files
from vetmark._approval.fixing import Fix, fix_configs
from vetmark._approval.floating import editable, floating_specs
from vetmark._approval.identity import match
from vetmark._approval.lock_file import read_lock_if_any, update_lock
from vetmark._approval.pinned_entry import pinned_entry
from vetmark._approval.pinning import Audited, audit_and_pin
from vetmark._audit.acceptance import open_findings
from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import settle
from vetmark._audit.stages.extensions import without_their_policy
from vetmark._audit.stages.targets import open_targets
from vetmark._untrusted.wording import count, listed
from vetmark.model import Verdict
from vetmark.model._changes import Pinned
from vetmark.model._lock import Pin
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Policy
from vetmark.model._subject import GitRepository, Image, Package


class PinResult(NamedTuple):
    verdict: Verdict
    servers: list[Pinned]
    dropped: list[str]
    fixes: list[Fix]


def run_pin(
    targets: Sequence[str], options: Options, policy: Policy, lock: Path, fix: bool, progress: Progress
) -> PinResult:
    read_lock_if_any(lock)
    fixes = fix_configs(open_targets(targets, options, progress).dossiers) if fix else []
    dossiers, unreadable, extensions = open_targets(targets, options, progress)
    policy, dossiers = settle(without_their_policy(policy, extensions)[0], dossiers)
    extensions = without_review_files(extensions, lock)
    # A pin records what is there, whatever the policy accepts.
    report, audited = audit_and_pin(dossiers, unreadable, options, Policy(file=policy.file), lock, extensions)
    result = store_pins(audited, lock, unreadable, is_whole=options.server is None)._replace(fixes=fixes)
    if options.server or options.only == "servers":
        return result
    pinned, dropped = store_extensions(pins_of_extensions(extensions, report.extensions, lock), lock, targets)
    gaps = (*result.verdict.reasons, *(f"{each.kind} {each.name}: {gap}" for each in extensions for gap in each.gaps))
    verdict = Verdict("incomplete", gaps) if gaps else result.verdict
    return PinResult(verdict, [*result.servers, *pinned], [*result.dropped, *dropped], fixes)


def store_pins(audited: Sequence[Audited], lock: Path, unreadable: Sequence[str], is_whole: bool) -> PinResult:
    """`is_whole` says that these are all the servers of their configs, whose other pins are then dropped."""
    # The same target, named twice, is one pin.
    audited = list({(each.pin.target, each.pin.name): each for each in audited}.values())
    servers: list[Pinned] = []
    dropped: list[str] = []

    def merge(pins: tuple[Pin, ...]) -> list[Pin]:
        earlier = match([each.pin for each in audited], pins)
        whole_configs = {each.pin.target for each in audited if each.pin.entry and is_whole}
        others = [pin for pin in pins if not any(pin is each for each in earlier)]
        dropped.extend(pin.name for pin in others if pin.target in whole_configs)
        merged = [pin for pin in others if pin.target not in whole_configs]
        for now, before in zip(audited, earlier, strict=True):
            pin, remarks = _renewed(now, before)
            merged.append(pin)
            servers.append(Pinned(pin=pin, entry=pinned_entry(now), remarks=(*remarks, *_cautions(now))))
        return merged

    update_lock(lock, merge)
    gaps = (*(f"{each.pin.name}: {gap}" for each in audited for gap in _unpinned_parts(each)), *unreadable)
    return PinResult(Verdict("incomplete", gaps) if gaps else Verdict("pass"), servers, dropped, [])


def _unpinned_parts(now: Audited) -> list[str]:
    """Code that could not be analysed, or listed in full, is pinned all the same, by its digest."""
    parts = ["runtime"] if now.pin.sha256 else ["runtime", "source"]
    parts += ["tools"] if now.pin.listed != "source" or now.dossier.tools_cut_short else []
    return [gap for gap in now.server.incomplete if gap.partition(":")[0] in parts]


def _renewed(now: Audited, before: Pin | None) -> tuple[Pin, list[str]]:
    if before is None:
        return now.pin, []
    if before.sha256 and not now.pin.sha256 and now.server.incomplete:
        return before, ["Its code could not be obtained, so the earlier pin stays."]
    if outlives(before, now.pin):
        return before, ["Nothing differs from the live pin, which stays. Add --run to renew it."]
    decision, drifted = before.decision, drift(compare(before, now.pin))
    remarks = [f"Replaces a pin that differed: {listed((change.summary for change in drifted), 2)}."] if drifted else []
    if decision and decision.outcome == "approved":
        # Nobody read a list that was not in the pin when it was approved.
        unread = not lists_compare(before, now.pin) and now.pin.listed != "none"
        if drifted or unread:
            remarks.append(f"The approval by {decision.reviewer} was of the earlier pin, and is dropped.")
            decision = None
    if decision and decision.proof:
        if not drifted:
            return before, [f"Nothing drifted from the pin that {decision.reviewer} signed, which stays as it is."]
        decision = msgspec.structs.replace(decision, proof=None)
    if decision and before.is_refused:
        remarks.append(f"The refusal by {decision.reviewer} stands until `vetmark approve` replaces it.")
    keeps_dependencies = now.pin.dependencies is None and before.sha256 == now.pin.sha256
    dependencies = before.dependencies if keeps_dependencies else now.pin.dependencies
    # A mirror may serve no provenance.
    attestation = now.pin.attestation or (before.attestation if before.sha256 == now.pin.sha256 else None)
    pin = msgspec.structs.replace(now.pin, decision=decision, dependencies=dependencies, attestation=attestation)
    return pin, remarks


def _cautions(now: Audited) -> list[str]:
    cautions = []
    if specs := floating_specs(now.dossier):
        cautions.append(f"The config lets {listed(specs)} change at any start: {_remedy(now.dossier)}.")
    if findings := [each for each in open_findings(now.server) if each.severity != "info"]:
        rules = listed(dict.fromkeys(f"{each.severity} {each.rule}" for each in findings), 3)
        cautions.append(f"Pinned with {count(len(findings), 'finding')} ({rules}). A pin is not an approval.")
    return cautions


def _remedy(dossier: Dossier) -> str:
    sources = [each.source for each in editable(dossier)]
    if any(isinstance(source, Image) for source in sources):
        return "once the image is pulled, --fix writes its digest"
    if any(isinstance(source, Package | GitRepository) for source in sources):
        return "--fix writes the exact version"
    return "name an exact version or digest there"
