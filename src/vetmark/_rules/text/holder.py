"""Whatever holds some text, and how a claim points into it."""

from collections.abc import Callable
from typing import NamedTuple

from vetmark._surface.text.passages import ListItem, Passage
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence, Location, Surface

_LONGEST_QUOTE = 600
_NAMED = {
    "tools": "Tool",
    "prompts": "Prompt",
    "resources": "Resource",
    "resource_templates": "Resource template",
    "skills": "Skill",
    "variants": "Another form of",
}
_UNNAMED = {
    "instructions": "The server's instructions text",
    "server_info": "The server's description of itself",
    "contents": "A page, skill or prompt that the server serves",
    "malformed": "A malformed list entry",
}


class Holder(NamedTuple):
    label: str
    """Opens a message."""
    tools: tuple[str, ...]
    locate: Callable[[str], Location | None]

    @classmethod
    def of(cls, entry: ListItem, surface: Surface) -> "Holder":
        label = _UNNAMED.get(entry.section) or f"{_NAMED[entry.section]} {one_line(entry.name, 60)}".rstrip()
        is_tool = entry.section == "tools" or (entry.section == "variants" and "inputSchema" in entry.value)
        return cls(label, (entry.name,) if is_tool else (), surface.locate)

    def quote(self, passage: Passage, text: str, note: str = "") -> Evidence:
        return Evidence("quote", text[:_LONGEST_QUOTE], note, self.locate(passage.pointer))


def reads_as(meaning: str) -> str:
    return f"reads: {meaning[:_LONGEST_QUOTE]}"
