"""Quotes the part of a tool that a capability was read from."""

from vetmark._untrusted.pointer import child
from vetmark.model._capabilities import Parameter, ToolProfile
from vetmark.model._findings import Evidence
from vetmark.model._surface import Surface

_LONGEST = 200
_SEARCHED = 2000


def quote_name(surface: Surface, tool: ToolProfile, note: str) -> Evidence:
    return Evidence("quote", tool.name[:_LONGEST], note, surface.locate(f"/tools/{tool.index}/name"))


def quote_parameter(surface: Surface, tool: ToolProfile, parameter: Parameter, note: str) -> Evidence:
    pointer = child(f"/tools/{tool.index}/inputSchema{parameter.owner}/properties", parameter.name)
    return Evidence("quote", parameter.name[:_LONGEST], note, surface.locate(pointer))


def quote_word(surface: Surface, tool: ToolProfile, word: str, note: str) -> Evidence:
    """The line of the description that has the word, or the name where that has it or no line does."""
    description = surface.tools[tool.index].get("description")
    if word not in tool.name_words and isinstance(description, str):
        for line in description[:_SEARCHED].splitlines():
            if (at := line.lower().find(word.partition("_")[0])) >= 0:
                start = line.rfind(". ", 0, at) + 1
                start = max(start, at - _LONGEST // 2)
                text = line[start : start + _LONGEST].partition(". ")[0].strip()
                return Evidence("quote", text, note, surface.locate(f"/tools/{tool.index}/description"))
    return quote_name(surface, tool, note)
