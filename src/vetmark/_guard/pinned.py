"""Holds what a server shows now against its pin."""

import re
from typing import Any

from vetmark._approval.items import Itemiser
from vetmark._approval.normal_form import digest_of, normal_form
from vetmark._approval.tool_changes import is_same
from vetmark._untrusted.digest import canonical
from vetmark.model._lock import Item, Pin, Section

_WEEKDAY = rb"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:day|sday|nesday|rsday|urday)?,? )?"
_MONTH = (
    rb"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:tember)?|Oct(?:ober)?"
    rb"|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY = rb"(?:20\d\d-[01]\d-[0-3]\d|\d\d?/\d\d?/20\d\d|(?:\d\d? )?" + _MONTH + rb"(?: \d\d?,?)? 20\d\d)"
_TIME = rb"(?:(?:T|,? )[0-2]?\d:[0-5]\d(?::[0-6]\d(?:\.\d{1,9})?)?(?: [AP]M)?)?"
_MOMENT = re.compile(rb"\b" + _WEEKDAY + _DAY + _TIME)


class PinnedSurface:
    def __init__(self, pin: Pin | None, itemiser: Itemiser) -> None:
        self._surface = pin.surface if pin else {}
        self.sinks = {tool: frozenset(sinks) for tool, sinks in pin.sinks.items()} if pin else {}
        self._itemiser = itemiser
        self._digests = {
            section: {item.sha256: item for item in each.values()} for section, each in self._surface.items()
        }

    def definitions(self, section: Section) -> list[Any]:
        return [item.definition for item in self._surface.get(section, {}).values()]

    def names(self, section: Section) -> list[str]:
        return list(self._surface.get(section, {}))

    def has(self, section: Section, name: str) -> bool:
        return name in self._surface.get(section, {})

    def holds(self, section: Section, name: str, definition: Any) -> bool:
        item = self._itemiser.item(definition)
        if twin := self._digests.get(section, {}).get(item.sha256):
            return is_same(twin, item)
        namesake = self._surface.get(section, {}).get(name)
        return bool(namesake and differs_only_in_dates(namesake, item))


def differs_only_in_dates(old: Item, new: Item) -> bool:
    """Servers tell the model what day it is. Where text was redacted, what it hid is unknown, and so counts."""
    if any(digest_of(item.definition) != item.sha256 for item in (old, new)):
        return False
    before, after = (_MOMENT.sub(b"\0", canonical(normal_form(item.definition))) for item in (old, new))
    return before == after
