"""Holds a set-up against that of a pin, which may be of another machine."""

from collections.abc import Mapping

import msgspec

from vetmark._approval.allowance import admitted, code_moved
from vetmark._approval.identity import (
    as_an_entry,
    package_of,
)
from vetmark._approval.items import Itemiser
from vetmark._approval.locks import Locked
from vetmark._approval.portable import LOCK_FOLDER, Paths, replace_paths
from vetmark._approval.seen import Seen
from vetmark._approval.setup_changes import setup_changes
from vetmark._approval.shape import comparable, floating_drift, in_words, own_home, respelled
from vetmark.model._lock import Allowance, Item, Pin


def setup_fit(seen: Seen, locked: Locked, home: Paths) -> tuple[list[str], dict[str, str]]:
    """What differs beyond what the pin allows, and how the entry spells the pin's paths. `home` spells only that."""
    pin = locked.pin
    if seen.setup is None:
        return [], {}

    def here(text: str) -> str:
        return home.in_text(text.replace(LOCK_FOLDER, str(locked.folder)) if locked.folder else text)

    def now_here(text: str) -> str:
        return text if seen.is_foreign else home.in_text(seen.paths.out_of_text(text))

    if pin is seen.here and not pin.decision:
        # A bare pin is there to notice any edit of its entry.
        return in_words(setup_changes(respelled(pin.setup, here), respelled(seen.pin.setup, now_here))), {}
    package = package_of(pin)
    written = respelled(as_an_entry(pin), here)
    was, now = (comparable(each, package, own_home) for each in (written, respelled(seen.setup, now_here)))
    moved = code_moved(own_home(here(pin.folder)), was, now) if pin.folder and seen.pin.sha256 else {}
    was = respelled(was, lambda text: replace_paths(text, moved))
    allowed = pin.decision.allowed if pin.decision else Allowance()
    if seen.disk and allowed != Allowance():
        paths = tuple(replace_paths(own_home(here(each)), moved) for each in allowed.paths)
        filled_in = {own_home(now_here(word)): value for word, value in seen.disk.filled_in.items()}
        disk = seen.disk._replace(filled_in=filled_in)
        was, replaced = admitted(was, now, msgspec.structs.replace(allowed, paths=paths), disk)
        moved |= replaced
    if locked.folder:
        marked = {here(LOCK_FOLDER): LOCK_FOLDER}
        moved |= {replace_paths(old, marked): new for old, new in moved.items()}
        moved.setdefault(LOCK_FOLDER, here(LOCK_FOLDER))
    moved = {old: seen.paths.in_text(seen.paths.out_of_text(new)) for old, new in moved.items()}
    changes = [*in_words(setup_changes(was, now)), *floating_drift(written, seen.setup, package)]
    return changes, {old: new for old, new in moved.items() if old != new}


def with_paths(pin: Pin, moved: Mapping[str, str]) -> Pin:
    """Its list as the server would give it for those paths."""
    itemiser = Itemiser(paths=moved)

    def respelt(item: Item) -> Item:
        is_named = any(path in str(item.definition) for path in moved)
        return itemiser.item(item.definition) if is_named else item

    surface = {
        section: {replace_paths(name, dict(moved)): respelt(item) for name, item in items.items()}
        for section, items in pin.surface.items()
    }
    return msgspec.structs.replace(pin, surface=surface)
