"""Holds each row against the locks: has anybody approved this code, in this set-up?"""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import msgspec

from vetmark._approval.identity import as_configured, place_of
from vetmark._approval.standing import describe, is_approved
from vetmark._fleet.drift import Pins, code_drift
from vetmark._fleet.planning import image_name
from vetmark._fleet.setups import floating_drift, setup_drift
from vetmark.model._fleet import Row, Standing
from vetmark.model._lock import Pin, Setup

# Where several pins could be the row's, the one that fits best speaks for it. A refusal of the same code comes first.
_BEST_FIRST: tuple[Standing, ...] = ("refused", "approved", "expired", "pinned", "reconfigured", "drifted", "unknown")
_ADDRESSES = ("http://", "https://", "image ")


class Locks:
    def __init__(self, locked: Iterable[Pin], pins: Pins) -> None:
        self._pins = pins
        self._by_mark: dict[str, list[Pin]] = {}
        for pin in locked:
            for mark in set(_marks(pin)) - {""}:
                self._by_mark.setdefault(mark, []).append(pin)

    def judge(self, row: Row) -> Row:
        placement = row.placement
        if placement.unreadable:
            return msgspec.structs.replace(row, standing="unknown", changes=(row.result.failure,))
        if (whole := row.result.whole_code) in self._by_mark:
            row = msgspec.structs.replace(row, result=msgspec.structs.replace(row.result, code=whole))
        marks = (row.result.code or "", placement.server.removeprefix("image "), _name_mark(placement.name))
        # A name proves nothing, so it can only find the pin that local code has drifted from.
        is_named_by_its_source = placement.server.startswith(("npm:", "pypi:", "git+", *_ADDRESSES))
        found = [pin for mark in marks[: 2 if is_named_by_its_source else 3] for pin in self._by_mark.get(mark, ())]
        if not found:
            return msgspec.structs.replace(row, standing="unlisted")
        judged = [self._against(row, pin) for pin in found]
        return min(judged, key=lambda each: (_BEST_FIRST.index(each.standing), len(each.changes)))

    def _against(self, row: Row, pin: Pin) -> Row:
        placement = row.placement
        changes, remarks = code_drift(pin, self._pins.of(row)), []
        if changes is None and placement.server.startswith(_ADDRESSES):
            address = placement.target.removeprefix("image ")
            changes = [] if address in _addresses(pin) else [f"it is now {address}"]
            remarks = ["only its address was compared: its tools were not listed"]
        reconfigured = []
        if placement.setup:
            setups = _as_an_entry(pin), placement.setup, placement.server
            reconfigured = [*setup_drift(*setups), *floating_drift(*setups)]

        standing: Standing
        if pin.decision and pin.decision.outcome == "refused" and not changes:
            standing = "refused"
        elif changes is None:
            standing, remarks = "unknown", [f"it could not be compared: {_why_not_compared(row)}"]
        elif changes or reconfigured:
            standing = "drifted" if changes else "reconfigured"
        else:
            standing = "approved" if is_approved(pin) else "expired" if pin.decision else "pinned"
        said = (*(changes or ()), *reconfigured, *remarks)
        return msgspec.structs.replace(row, standing=standing, decision=describe(pin.decision), changes=said)


def _as_an_entry(pin: Pin) -> Setup:
    """The pin of a package or URL has no entry of a config, and stands for the plainest one."""
    if not pin.entry and pin.target.startswith(_ADDRESSES):
        return msgspec.structs.replace(pin.flags, url=pin.target)
    return as_configured(pin).setup


def _why_not_compared(row: Row) -> str:
    return next(iter(row.server.incomplete), "the pin holds neither its code nor a list like this one")


def _marks(pin: Pin) -> Iterator[str]:
    yield _name_mark(pin.name)
    if pin.sha256:
        yield pin.sha256
    if pin.package:
        ecosystem, _, name = pin.package.removeprefix("pkg:").rpartition("@")[0].partition("/")
        yield place_of(f"{ecosystem}:{unquote(name)}")
    for address in _addresses(pin):
        if address.startswith("git+"):
            yield place_of(address).replace(".git#", "#").removesuffix(".git")
        elif not pin.sha256:
            yield address if "://" in address else image_name(address)


def _addresses(pin: Pin) -> set[str]:
    """Its URL, image or repository is among these."""
    return {pin.target, *pin.setup.command, pin.setup.url or pin.target}


def _name_mark(name: str) -> str:
    return f"named {name}"
