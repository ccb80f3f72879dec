"""Reads a saved tool list: an object, a bare array, or one or more JSON-RPC replies."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document
from vetmark.model._findings import Location
from vetmark.model._subject import SavedList
from vetmark.model._surface import Surface

MAX_ENTRIES = 50_000
# Past these, a string takes the line of its entry.
_MAX_PLACES = 100_000
_MAX_PLACE_LENGTH = 200

_LISTS = {
    "tools": "tools",
    "prompts": "prompts",
    "resources": "resources",
    "resourceTemplates": "resource_templates",
    "resource_templates": "resource_templates",
    "skills": "skills",
}
_Result = tuple[str, dict[str, Any]]


def read_saved_list(document: Document) -> SavedList | None:
    """None if the document is no such thing."""
    root = document.value
    reader = _Reader(document)
    if isinstance(root, list) and not (0 < len(root) <= MAX_ENTRIES and all(map(_is_reply, root))):
        reader.take_list("tools", "", root)
        return reader.finish()
    replies = [(f"/{index}", each) for index, each in enumerate(root)] if isinstance(root, list) else [("", root)]
    results = list(_results(document, replies))
    if not any(isinstance(result.get(key), list) for _, result in results for key in _LISTS):
        for at, result in results:
            if "tools" in result:
                raise document.error(f"{at}/tools", '"tools" is not a list')
        return None
    for at, result in results:
        reader.take_result(at, result)
    if isinstance(root, dict) and isinstance(root.get("other_era"), dict):
        reader.take_other_era(root["other_era"])
    return reader.finish()


def _is_reply(value: Any) -> bool:
    return isinstance(value, dict) and "name" not in value and ("jsonrpc" in value or "result" in value)


def _results(document: Document, replies: list[tuple[str, Any]]) -> Iterator[_Result]:
    for at, reply in replies:
        if not isinstance(reply, dict):
            continue
        if "jsonrpc" in reply and "error" in reply and len(replies) == 1:
            raise document.error(f"{at}/error", "the saved reply is an error, not a tool list")
        yield at, reply
        if isinstance(reply.get("result"), dict):
            yield f"{at}/result", reply["result"]


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._lists: dict[str, list[Any]] = {field: [] for field in _LISTS.values()}
        self._fields: dict[str, Any] = {}
        self._malformed: list[Any] = []
        self._gaps: list[str] = []
        self._nameless: list[int] = []
        self._more_pages = False
        self._places = {"": Location(document.name, document.line(""))}
        self._has_lines = "\n" in document.text.strip() or "\r" in document.text.strip()

    def take_result(self, at: str, result: dict[str, Any]) -> None:
        for key, field in _LISTS.items():
            if isinstance(entries := result.get(key), list):
                self.take_list(field, f"{at}/{key}", entries)
            elif entries is not None:
                self._malformed.append({key: entries})
                self._gaps.append(f'"{key}" is not a list')
        if "tools" in result:
            self._more_pages = result.get("nextCursor") is not None
        for key, field, kind in (
            ("instructions", "instructions", str),
            ("protocolVersion", "protocol", str),
            ("serverInfo", "server_info", dict),
            ("server_info", "server_info", dict),
        ):
            if isinstance(value := result.get(key), kind) and field not in self._fields:
                self._fields[field] = value
                self._place(f"/{field}", f"{at}/{key}")
            elif value is not None:
                self._malformed.append({key: value})

    def take_other_era(self, saved: dict[str, Any]) -> None:
        """As `inspect` saves it."""
        reader = _Reader(self._document)
        reader.take_result("/other_era", saved | {"protocolVersion": saved.get("protocol")})
        other = reader.finish()
        self._fields["other_era"] = msgspec.structs.replace(other.surface, places={})
        self._places |= {f"/other_era{at}": place for at, place in other.surface.places.items()}
        self._gaps += other.gaps

    def take_list(self, field: str, at: str, entries: list[Any]) -> None:
        kept = self._lists[field]
        if len(kept) + len(self._malformed) + len(entries) > MAX_ENTRIES:
            raise self._document.error(at, f"a list longer than the limit of {MAX_ENTRIES:,} entries")
        names = ("name", "uri", "uriTemplate") if field.startswith(("resource", "skill")) else ("name",)
        for index, entry in enumerate(entries):
            if isinstance(entry, dict) and any(isinstance(entry.get(key), str) for key in names):
                into, place = kept, f"/{field}/{len(kept)}"
            else:
                into, place = self._malformed, f"/malformed/{len(self._malformed)}"
                self._nameless.append(self._document.line(f"{at}/{index}"))
            into.append(entry)
            if self._has_lines:
                self._place(place, f"{at}/{index}")
                for inner in islice(_prose_in(entry, ""), max(0, _MAX_PLACES - len(self._places))):
                    self._place(place + inner, f"{at}/{index}{inner}")

    def finish(self) -> SavedList:
        if self._nameless:
            entries = "1 entry has" if len(self._nameless) == 1 else f"{len(self._nameless)} entries have"
            self._gaps.append(f"{entries} no name, from line {self._nameless[0]}")
        if self._more_pages:
            self._gaps.append("the saved reply has a nextCursor, so its later pages are missing")
        self._fields |= {field: tuple(entries) for field, entries in self._lists.items()}
        surface = Surface(
            origin="file",
            malformed=(*self._malformed, *self._document.overwritten),
            places=self._places,
            **self._fields,
        )
        return SavedList(surface, tuple(self._gaps), self._more_pages)

    def _place(self, in_surface: str, in_document: str) -> None:
        self._places[in_surface] = Location(self._document.name, self._document.line(in_document))


def _prose_in(value: Any, at: str) -> Iterator[str]:
    """Pointers to the strings that could hold a sentence. Any other value takes the line of its entry."""
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in members:
        if isinstance(inner, str):
            if key == "description" or " " in inner or len(inner) > 40 or not inner.isascii():
                yield pointer.child(at, key)
        elif inner and isinstance(inner, dict | list) and len(at) + len(str(key)) < _MAX_PLACE_LENGTH:
            yield from _prose_in(inner, pointer.child(at, key))
