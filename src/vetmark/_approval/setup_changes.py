"""What changed in a server's code, its origin and the way that it is started."""

import shlex
from collections.abc import Iterator, Mapping

from vetmark._approval.ranking import Ranked, Weight
from vetmark._approval.reconcealing import reconcealed
from vetmark._untrusted.private_files import has_private_name
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.wording import count, listed
from vetmark.model._changes import Edit
from vetmark.model._lock import Pin, Setup


def setup_changes(old: Setup, new: Setup) -> Iterator[Ranked]:
    old = reconcealed(old, new)
    if (old.command, old.arguments) != (new.command, new.arguments):
        lines = (shlex.join(setup.command + setup.arguments) for setup in (old, new))
        yield Ranked(Weight.REACH, "argument", "its command or arguments changed", (Edit("arguments", *lines),))
    if old.url != new.url:
        yield Ranked(Weight.OTHER_OWNER, "argument", "its URL changed", (Edit("url", old.url or "", new.url or ""),))
    for noun, field in (("setting", "settings"), ("header", "headers"), ("option", "options")):
        before, after = getattr(old, field), getattr(new, field)
        for name, verb in _differences(before, after).items():
            edit = Edit(name, before.get(name, ""), after.get(name, ""))
            yield Ranked(Weight.REACH, "setting", f"{noun} {name} was {verb}", (edit,))
    if added := sorted({*new.secrets} - {*old.secrets}):
        yield Ranked(Weight.REACH, "credential", f"it is given a new credential: {listed(added)}")
    if removed := sorted({*old.secrets} - {*new.secrets}):
        yield Ranked(Weight.REMOVAL, "credential", f"it is no longer given the credential {listed(removed)}")


def code_changes(old: Pin, new: Pin) -> Iterator[Ranked]:
    """Both pins have a digest. What was read from the code is compared only where the code changed."""
    if old.sha256 == new.sha256:
        return
    packages = [(pin.package or "").partition("@")[0] for pin in (old, new)]
    if packages[0] != packages[1] and all(packages):
        yield Ranked(Weight.OTHER_OWNER, "version", f"another package: {old.package} → {new.package}")
    elif old.version != new.version:
        yield Ranked(Weight.VERSION, "version", f"version {old.version or 'none'} → {new.version or 'none'}")
    yield _other_bytes(old, new)
    if old.publisher and new.publisher and old.publisher != new.publisher:
        yield Ranked(Weight.CODE, "publisher", f"publisher {old.publisher} → {new.publisher}")
    if old.provenance and not new.provenance:
        yield Ranked(Weight.OTHER_OWNER, "publisher", "the release no longer comes with provenance")
    if hosts := [host for host in new.hosts if host not in old.hosts]:
        growth = f"hosts in its source go from {len(old.hosts)} to {len(new.hosts)}"
        yield Ranked(Weight.HOSTS, "host", f"{growth}; new: {listed(hosts, 20)}")
    variables = [name for name in new.variables if name not in old.variables]
    if secrets := list(filter(is_secret_name, variables)):
        yield Ranked(Weight.FREE_TEXT, "variable", f"its code reads new secrets: {listed(secrets, 20)}")
    if others := [name for name in variables if name not in secrets]:
        yield Ranked(Weight.DETAIL, "variable", f"its code reads new variables: {listed(others, 10)}")


def dependency_changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Ranked]:
    if moved := _differences(old, new):
        edits = tuple(Edit(name, old.get(name, ""), new.get(name, "")) for name in moved)
        yield Ranked(Weight.DETAIL, "dependency", f"{count(len(moved), 'dependency', 'dependencies')} moved", edits)


def _other_bytes(old: Pin, new: Pin) -> Ranked:
    digests = f"sha256 {(old.sha256 or '')[:12]} → {(new.sha256 or '')[:12]}"
    if old.files and new.files:
        moved = _differences(old.files, new.files).items()
        files = [f"{name} {verb}" for name, verb in moved if name in new.files or not has_private_name(name)]
        which = listed(files, 8) if files else "a private file, which a new pin leaves out"
        return Ranked(Weight.CODE, "artifact", f"its local code changed ({digests}): {which}")
    if old.commit != new.commit and old.commit and new.commit:
        return Ranked(Weight.VERSION, "artifact", f"its code changed: commit {old.commit[:12]} → {new.commit[:12]}")
    if old.version and old.version == new.version:
        summary = f"the artefact changed, though its version is still {new.version}: {digests}"
        return Ranked(Weight.SAME_VERSION_OTHER_BYTES, "artifact", summary)
    return Ranked(Weight.DETAIL, "artifact", f"the artefact changed: {digests}")


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    return {
        name: "added" if name not in old else "removed" if name not in new else "changed"
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    }
