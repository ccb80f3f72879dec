"""Walks every string and key of a surface. Hosts decide what reaches the model, so none is left out."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from vetmark._untrusted.pointer import child
from vetmark.model import Surface

Section = Literal["tools", "instructions", "server_info", "prompts", "resources", "resource_templates", "skills",
                  "contents", "malformed", "variants"]  # fmt: skip
_LISTS: tuple[Section, ...] = ("tools", "prompts", "resources", "resource_templates", "skills", "contents", "malformed",
                               "variants")  # fmt: skip

# The protocol's and JSON Schema's own words, which make up most of a list and say nothing.
_STANDARD = frozenset({
    "name", "title", "description", "inputSchema", "outputSchema", "annotations", "type", "properties", "required",
    "items", "enum", "default", "anyOf", "oneOf", "allOf", "additionalProperties", "$schema", "minimum", "maximum",
    "format", "object", "string", "number", "integer", "boolean", "array", "null",
})  # fmt: skip
_MEDIA = ("image", "audio")


class Passage(msgspec.Struct, frozen=True, gc=False):
    pointer: str
    text: str
    is_key: bool = False
    parameter: str = ""
    """The input parameter that the text names or describes."""


class ListItem(NamedTuple):
    """One tool, prompt, resource or the like, or the server's instructions."""

    section: Section
    pointer: str
    value: Any

    @property
    def name(self) -> str:
        name = self.value.get("name") if isinstance(self.value, dict) else None
        return name if isinstance(name, str) else ""


def entries(surface: Surface) -> Iterator[ListItem]:
    if surface.instructions:
        yield ListItem("instructions", "/instructions", surface.instructions)
    if surface.server_info:
        yield ListItem("server_info", "/server_info", surface.server_info)
    for section in _LISTS:
        for index, value in enumerate(getattr(surface, section)):
            yield ListItem(section, f"/{section}/{index}", value)


def passages(value: Any, pointer: str = "") -> list[Passage]:
    """The strings and keys under a JSON value, in document order."""
    found: list[Passage] = []
    _walk(value, pointer, "", found)
    return found


def length_of(found: list[Passage]) -> int:
    return sum([len(passage.text) for passage in found])


def _walk(value: Any, pointer: str, parameter: str, found: list[Passage]) -> None:
    if isinstance(value, str):
        if value and value not in _STANDARD:
            found.append(Passage(pointer, value, False, parameter))
    elif isinstance(value, dict):
        names_parameters = not parameter and pointer.endswith("/inputSchema/properties")
        for key, inner in value.items():
            within = key if names_parameters else parameter
            if key in _STANDARD:
                if not isinstance(inner, str):
                    _walk(inner, f"{pointer}/{key}", within, found)
                elif inner and inner not in _STANDARD:
                    found.append(Passage(f"{pointer}/{key}", inner, False, within))
            elif not (key == "data" and value.get("type") in _MEDIA and _is_one_word(inner)):
                place = child(pointer, key)
                found.append(Passage(place, key, True, within))
                _walk(inner, place, within, found)
    elif isinstance(value, (list, tuple)):
        for index, inner in enumerate(value):
            _walk(inner, f"{pointer}/{index}", parameter, found)


def _is_one_word(value: Any) -> bool:
    """True of a picture's base64, and false of prose that only claims to be one."""
    return isinstance(value, str) and value.isascii() and " " not in value
