"""Holds each row against the locks: has anybody approved this code, in this set-up?"""

import posixpath
import re

import msgspec

from vetmark._approval.allowance import Disk
from vetmark._approval.locks import Locks
from vetmark._approval.portable import HOME, without_lock
from vetmark._approval.ruling import Ruling, Rulings
from vetmark._approval.seen import Seen
from vetmark._approval.shape import as_home, own_home, respelled
from vetmark._approval.standing import describe
from vetmark._fleet.drift import Pins
from vetmark.model._fleet import Placement, Row
from vetmark.model._lock import Pin, Setup

_UNKNOWN_HOME = "it would be {} if the home folder in it is its user's; name the machine USER-…, or use `fleet collect`"


class Standings:
    def __init__(self, locks: Locks, pins: Pins) -> None:
        self._pins, self._rulings, self._paths = pins, Rulings(locks.pins), without_lock()
        self._knows_extensions = locks.knows_extensions
        self._digests = {each.pin.sha256 for each in locks.pins} - {None}

    def judge(self, row: Row) -> Row:
        placement = row.placement
        if placement.unreadable:
            return msgspec.structs.replace(row, standing="unknown", changes=(row.result.failure,))
        if placement.kind != "server" and not self._knows_extensions:
            return row
        if (whole := row.result.whole_code) in self._digests:
            row = msgspec.structs.replace(row, result=msgspec.structs.replace(row.result, code=whole))
        setup, is_copied = placement.setup, placement.origin == "collected" and not placement.knows_home
        if setup and is_copied:
            setup = respelled(setup, lambda text: as_home(text, lambda user: _is_named_after(placement.machine, user)))
        now = msgspec.structs.replace(self._pins.of(row), name=placement.name)
        ruling = self._ruling(now, placement, setup)
        if setup and is_copied and ruling.standing == "reconfigured":
            hopeful = self._ruling(now, placement, respelled(setup, as_home)).standing
            if hopeful != "reconfigured":
                return msgspec.structs.replace(row, standing="unknown", changes=(_UNKNOWN_HOME.format(hopeful),))
        if not ruling.pin:
            return msgspec.structs.replace(row, standing=ruling.standing)
        said = [*ruling.code_changes, *ruling.setup_changes, *filter(None, [ruling.through])]
        if ruling.standing == "unknown":
            why = next(iter(row.server.incomplete), "the pin holds neither its code nor a list like this one")
            said.append(f"it could not be compared: {why}")
        elif not now.sha256 and now.listed == "none":
            said.append("only its address was compared: its tools were not listed")
        decision = describe(ruling.pin.decision)
        return msgspec.structs.replace(row, standing=ruling.standing, decision=decision, changes=tuple(said))

    def _ruling(self, now: Pin, placement: Placement, setup: Setup | None) -> Ruling:
        seen = Seen(
            pin=msgspec.structs.replace(now, entry=setup),
            server=placement.server,
            address=placement.target.removeprefix("image "),
            setup=setup,
            paths=self._paths,
            disk=_disk_of(placement),
            is_foreign=True,
        )
        return self._rulings.on(seen)


def _is_named_after(machine: str, user: str) -> bool:
    """A copied config does not say whose it is, so only the name that its machine was given can."""
    return bool(re.match(rf"(?i){re.escape(user)}(?:[-@]|$)", machine.rpartition("/")[2]))


def _disk_of(placement: Placement) -> Disk:
    """Links are known only where that machine's own `fleet collect` followed them."""

    def resolve(path: str) -> list[str]:
        real = {own_home(written): own_home(real) for written, real in placement.real_paths.items()}
        normal = posixpath.normpath(real.get(path, path).replace("\\", "/"))
        return [normal] if normal.startswith((HOME, "/")) or normal[1:3] == ":/" else []

    return Disk(resolve)
