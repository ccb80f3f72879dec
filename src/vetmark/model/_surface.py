from typing import Any, Literal

from vetmark.model._base import JsonObject, Record
from vetmark.model._findings import Location


class Surface(Record, frozen=True, kw_only=True):
    """Everything that a server shows to a model or its user, as it was sent. JSON pointers start here."""

    origin: Literal["live", "source", "file", "none"] = "none"
    protocol: str | None = None
    server_info: JsonObject | None = None
    instructions: str | None = None
    tools: tuple[JsonObject, ...] = ()
    """Each has a string `name`. Nothing else about its shape is promised."""
    prompts: tuple[JsonObject, ...] = ()
    resources: tuple[JsonObject, ...] = ()
    resource_templates: tuple[JsonObject, ...] = ()
    skills: tuple[JsonObject, ...] = ()
    contents: tuple[JsonObject, ...] = ()
    """What was read beyond the lists (`ui://` pages, skill files, prompt messages): `method`, `params`, `result`."""
    malformed: tuple[Any, ...] = ()
    """List entries with no usable name, and values that a repeated JSON key overwrote. Some clients show them."""
    variants: tuple[JsonObject, ...] = ()
    """From source: what a tool, prompt or resource, or the instructions, can be instead, as under other settings."""
    other_era: "Surface | None" = None
    """All that it shows in the protocol's other era, where it serves both and they differ."""
    places: dict[str, Location] = {}
    """The file and line behind a JSON pointer, where the surface came from source or a saved list."""

    def locate(self, pointer: str) -> Location:
        """The pointer, with the file and line of its nearest ancestor that has them."""
        ancestor = pointer
        while ancestor and ancestor not in self.places:
            ancestor = ancestor.rpartition("/")[0]
        place = self.places.get(ancestor, Location())
        return Location(place.file, place.line, pointer)
