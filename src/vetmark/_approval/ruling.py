"""Says what the locks make of one server or extension. `check`, `fleet report` and the guard all ask here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from vetmark._approval.comparison import compare, drift, lists_compare
from vetmark._approval.fetched import packages_fetched
from vetmark._approval.identity import (
    addresses_of,
    as_an_entry,
    code_of,
    endpoint_of,
    is_later,
    is_same_version,
    marks_of,
    package_of,
    without_version,
)
from vetmark._approval.locks import Locked
from vetmark._approval.portable import without_lock
from vetmark._approval.seen import Seen
from vetmark._approval.setup_fit import setup_fit, with_paths
from vetmark._approval.standing import is_approved
from vetmark._targets.specs import pinning_of
from vetmark.model._fleet import Standing
from vetmark.model._lock import Pin, Setup

_BEST_FIRST: tuple[Standing, ...] = ("approved", "expired", "pinned", "reconfigured", "drifted", "unknown")
_NAMED_BY_ITS_SOURCE = ("npm:", "pypi:", "git+", "http://", "https://", "image ")
_ADDRESSES = _NAMED_BY_ITS_SOURCE[3:]


@dataclass(frozen=True)
class Ruling:
    standing: Standing
    locked: Locked | None = None
    code_changes: tuple[str, ...] = ()
    setup_changes: tuple[str, ...] = ()
    moved: dict[str, str] = field(default_factory=dict)
    """How this entry spells the paths that the pin's list may repeat."""
    through: str = ""
    """Where the refusal is of a package that its command fetches, such as a proxy: which, in the lock's words."""

    @property
    def pin(self) -> Pin | None:
        return self.locked and self.locked.pin

    @property
    def fits(self) -> bool:
        return self.standing in _BEST_FIRST[:3]


class Rulings:
    def __init__(self, locked: Iterable[Locked]) -> None:
        self._paths = without_lock()
        self._by_mark: dict[str, list[Locked]] = {}
        self._by_identity: dict[int, Locked] = {}
        for each in locked:
            self._by_identity[id(each.pin)] = each
            for mark in set(marks_of(each.pin)):
                self._by_mark.setdefault(mark, []).append(each)
        self._refused_packages = {package_of(each.pin) for each in self._by_identity.values() if each.pin.is_refused}
        self._refused_packages.discard("")
        self._refused_endpoints: dict[str, list[Locked]] = {}
        for each in self._by_identity.values():
            if each.pin.is_refused and (endpoint := endpoint_of(as_an_entry(each.pin).url or "")):
                self._refused_endpoints.setdefault(endpoint, []).append(each)

    def on(self, seen: Seen) -> Ruling:
        """A refusal of its code holds until the same lock approves that code again. Then the best fit speaks."""
        found = self._candidates(seen)
        refusals, others = ([each for each in found if each.pin.is_refused == wanted] for wanted in (True, False))
        standing = [each for each in refusals if not any(_follows(other, each) for other in others)]
        if refusal := next((each for each in standing if _is_about(each.pin, seen)), None):
            return Ruling("refused", refusal)
        if alongside := self._refused_alongside(seen):
            return alongside
        current = (each for each in others if not any(_follows(refusal, each) for refusal in refusals))
        rulings = [self._against(seen, each) for each in current]
        # Other code in the place of a refused server needs an approval of its own. So does another form of its URL.
        refusal = next((each for each in standing if each.pin is seen.here), None) or self._refused_endpoint(seen)
        if refusal and not any(each.standing == "approved" for each in rulings):
            return Ruling("refused", refusal)

        def rank(ruling: Ruling) -> tuple[bool, bool, int, int, bool]:
            changes = len(ruling.code_changes) + len(ruling.setup_changes)
            is_here, is_renamed = ruling.pin is seen.here, bool(ruling.pin and ruling.pin.name != seen.pin.name)
            return ruling.standing != "approved", not is_here, _BEST_FIRST.index(ruling.standing), changes, is_renamed

        return min(rulings, key=rank, default=Ruling("unlisted"))

    def approvals(self) -> Iterator[Locked]:
        """Those that hold today for what they were made of."""
        for each in self._by_identity.values():
            pin, setup = each.pin, as_an_entry(each.pin)
            server = setup.url or ("" if pin.files else package_of(pin))
            seen = Seen(pin=pin, server=server, address=setup.url or "", paths=self._paths)
            ended = any(_follows(other, each) for other in self._candidates(seen) if other.pin.is_refused)
            if is_approved(pin) and not ended and self.on(seen).standing != "refused":
                yield each

    def _refused_endpoint(self, seen: Seen) -> Locked | None:
        for refusal in self._refused_endpoints.get(endpoint_of(seen.address), ()):
            same_url = self._by_mark.get(as_an_entry(refusal.pin).url or "", ())
            if not any(_follows(other, refusal) for other in same_url if not other.pin.is_refused):
                return refusal
        return None

    def _refused_alongside(self, seen: Seen) -> Ruling | None:
        for package in packages_fetched(seen.pin.setup.command) if self._refused_packages else ():
            if (name := without_version(package)) == seen.server or name not in self._refused_packages:
                continue
            version = package.version if pinning_of(package) == "exact" else None
            pin = Pin(name=name, target=name, version=version, listed="none")
            ruling = self.on(Seen(pin=pin, server=name, paths=self._paths, is_unfetched=True))
            if ruling.pin and ruling.standing == "refused":
                verb = "starts" if version else "does not rule out"
                return Ruling("refused", ruling.locked, through=f"its command {verb} {name}@{ruling.pin.version}")
        return None

    def _candidates(self, seen: Seen) -> list[Locked]:
        # A name proves nothing, so it can only find the pin that local code has drifted from, or a refusal.
        is_local = not seen.server.startswith(_NAMED_BY_ITS_SOURCE)
        local = marks_of(seen.pin) if is_local else ()
        marks = (seen.pin.sha256 or "", seen.server.removeprefix("image "), *local)
        found = [self._by_identity[id(seen.here)]] if seen.here else []
        found += (each for mark in marks for each in self._by_mark.get(mark, ()))
        return list({id(each): each for each in found if each.pin.kind == seen.pin.kind}.values())

    def _against(self, seen: Seen, locked: Locked) -> Ruling:
        pin = locked.pin
        setup, moved = setup_fit(seen, locked, self._paths)
        code = _code_changes(with_paths(pin, moved) if lists_compare(pin, seen.pin) else pin, seen)
        standing: Standing = "approved" if is_approved(pin) else "expired" if pin.decision else "pinned"
        if code is None:
            standing = "unknown"
        elif code or setup:
            standing = "drifted" if code else "reconfigured"
        return Ruling(standing, locked, tuple(code or ()), tuple(setup), moved)


def code_drift(old: Pin, new: Pin) -> list[str] | None:
    """What changed in the code or the list. None where neither could be compared."""
    if not (old.sha256 and new.sha256) and not lists_compare(old, new):
        return None
    old, new = (msgspec.structs.replace(each, entry=None, flags=Setup()) for each in (old, new))
    return [change.summary for change in drift(compare(old, new))]


def _code_changes(pin: Pin, seen: Seen) -> list[str] | None:
    now = seen.pin
    if pin.sha256 and now.sha256:
        return code_drift(pin, now)
    if seen.server.startswith(_ADDRESSES) or (seen.is_unfetched and seen.server.startswith("git+")):
        is_there = seen.server.startswith("git+") or seen.address in addresses_of(pin)
        return (code_drift(pin, now) or []) if is_there else [f"it is now {seen.address}"]
    if seen.is_unfetched and seen.server.startswith(("npm:", "pypi:")) and pin.package:
        if seen.server != package_of(pin):
            return [f"it is now {seen.server}"]
        return [f"version {pin.version} → {now.version}"] if now.version and not is_same_version(pin, now) else []
    if pin.sha256 or now.sha256:
        return [] if seen.is_unfetched and pin is seen.here else None
    # Of a program whose code is out of reach, the command is all there is to know it by.
    return code_drift(pin, now) or ([] if lists_compare(pin, now) or (seen.setup and seen.setup.command) else None)


def _is_about(refused: Pin, seen: Seen) -> bool:
    """Whether it is the refused code, or may be. Another set-up or another list does not change that."""
    now = seen.pin
    if now.sha256 and now.sha256 == refused.sha256:
        return True
    if seen.server.startswith(("npm:", "pypi:")):
        return not now.version or not refused.version or is_same_version(refused, now)
    if seen.server.startswith("git+"):
        return not now.commit or (refused.commit or "").startswith(now.commit)
    if seen.server.startswith(_ADDRESSES):
        return seen.address in addresses_of(refused)
    if now.package and now.package == refused.package and not refused.files:
        # An installed copy of a refused release has other bytes than its archive.
        return True
    return not (now.sha256 or refused.sha256) and (code_of(now) == code_of(refused) or code_drift(refused, now) == [])


def _follows(later: Locked, earlier: Locked) -> bool:
    return later.lock == earlier.lock and is_later(later.pin, earlier.pin)
