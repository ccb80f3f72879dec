"""Turns what a server lists into the items of a pin."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from vetmark._approval.normal_form import digest_of
from vetmark._approval.portable import replace_paths
from vetmark._approval.sets import with_sorted_sets
from vetmark._protocol.revisions import without_envelope
from vetmark._untrusted.digest import digest
from vetmark._untrusted.secrets import redact, redact_known
from vetmark.model import Surface
from vetmark.model._lock import SECTIONS, Item, Pin, Section

_FIRST_KEYS = {"name": 0, "title": 1, "description": 2}
_NAMED_BY = ("uri", "uriTemplate", "name")


class Itemiser:
    """For one configuration: `secrets` are its secret values, and `paths` come from `Paths.named_in`."""

    def __init__(self, secrets: Sequence[str] = (), paths: Mapping[str, str] | None = None) -> None:
        self._secrets = frozenset(secrets)
        self._paths = dict(paths or {})

    def item(self, definition: Any) -> Item:
        """Two items with one `sha256` are the same to a model."""
        shared = _with_text(definition, lambda text: replace_paths(redact_known(text, self._secrets), self._paths))
        shared = with_sorted_sets(shared)
        return Item(digest_of(shared), _with_text(shared, redact))

    def anew(self, pin: Pin) -> Pin:
        """Its items without these secrets, which may not have been taken for any when it was made."""

        def without(item: Item) -> Item:
            cleared = _with_text(item.definition, lambda text: redact_known(text, self._secrets))
            return item if cleared == item.definition else self.item(item.definition)

        if not self._secrets:
            return pin
        surface = {section: {name: without(each[name]) for name in each} for section, each in pin.surface.items()}
        return msgspec.structs.replace(pin, surface=surface)

    def surface(self, surface: Surface) -> dict[Section, dict[str, Item]]:
        sections = {section: self._section(section, surface) for section in SECTIONS}
        return {section: items for section, items in sections.items() if items}

    def _section(self, section: Section, surface: Surface) -> dict[str, Item]:
        items: dict[str, Item] = {}
        repeats: dict[str, int] = {}
        for name, item in self._named_items(section, surface):
            key = name
            while key in items:
                repeats[name] = repeats.get(name, 1) + 1
                key = f"{name} ({repeats[name]})"
            items[key] = item
        return dict(sorted(items.items()))

    def _named_items(self, section: Section, surface: Surface) -> Iterator[tuple[str, Item]]:
        """Of the protocol's other era, those that differ."""
        items = list(map(self.item, _definitions(section, surface)))
        yield from ((_name(section, item), item) for item in items)
        if surface.other_era:
            bare = without_envelope if section == "contents" else lambda definition: definition
            known = {self.item(bare(each)).sha256 for each in _definitions(section, surface)}
            for definition in _definitions(section, surface.other_era):
                if self.item(bare(definition)).sha256 not in known:
                    item = self.item(definition)
                    yield f"{_name(section, item)} (other era)", item


def surface_digest(surface: Mapping[Section, Mapping[str, Item]]) -> str:
    """What a trust record names a remote server by."""
    return digest({section: {name: item.sha256 for name, item in items.items()} for section, items in surface.items()})


def _definitions(section: Section, surface: Surface) -> Iterator[Any]:
    if section == "server":
        # Most servers misstate their version, and a hosted one changes it with every deployment.
        if described := {key: value for key, value in (surface.server_info or {}).items() if key != "version"}:
            yield described
    elif section == "instructions":
        if surface.instructions:
            yield surface.instructions
    else:
        yield from getattr(surface, section)


def _name(section: Section, item: Item) -> str:
    definition = item.definition
    if section in ("server", "instructions"):
        return section
    if section == "malformed" or not isinstance(definition, dict):
        return item.sha256[:12]
    if section == "contents" and isinstance(definition.get("params"), dict):
        definition = definition["params"]
    keys = ("name",) if section in ("tools", "prompts") else _NAMED_BY
    return next((definition[key] for key in keys if isinstance(definition.get(key), str)), item.sha256[:12])


def _with_text(value: Any, change: Callable[[str], str]) -> Any:
    """Also puts keys in one order. Keys that the change would merge stay apart."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [_with_text(inner, change) for inner in value]
    if not isinstance(value, dict):
        return value
    changed: dict[str, Any] = {}
    for key in sorted(value, key=lambda key: (_FIRST_KEYS.get(key, len(_FIRST_KEYS)), key)):
        name = change(key)
        if name in changed or (name != key and name in value):
            name = f"{name} ({len(changed)})"
        changed[name] = _with_text(value[key], change)
    return changed
