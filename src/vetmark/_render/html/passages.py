"""What the model reads, arranged for a page: every string of a surface, with the quotes that stand in it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from vetmark._surface.text.passages import Passage, entries, passages
from vetmark._untrusted import pointer
from vetmark._untrusted.escape import is_hidden
from vetmark.model import Evidence, Finding, Lead, ServerReport, Surface


class Row(NamedTuple):
    label: str
    text: str
    quotes: list[str]


class Listing(NamedTuple):
    """One tool, prompt or the like."""

    kind: str
    name: str
    rows: list[Row]
    has_hidden: bool

    @property
    def is_flagged(self) -> bool:
        return any(row.quotes for row in self.rows)


class Exhibit(NamedTuple):
    """Evidence to show as one block: a trace, the calls of a run with what they did, the quotes from one string."""

    kind: str
    pieces: list[Evidence]
    context: str | None = None
    """The whole string that the quotes stand in."""


def listings(server: ServerReport) -> Iterator[Listing]:
    quotes: dict[str, list[str]] = {}
    statements: list[Finding | Lead] = [*server.findings, *server.leads]
    for each in (evidence for statement in statements for evidence in statement.evidence):
        if each.kind == "quote" and each.location and each.location.pointer:
            quotes.setdefault(each.location.pointer, []).append(each.text)
    other = entries(server.surface.other_era or Surface())
    for entry in (*entries(server.surface), *(each._replace(pointer=f"/other_era{each.pointer}") for each in other)):
        found = passages(entry.value, entry.pointer)
        rows = []
        for passage, following in zip(found, [*found[1:], None], strict=False):
            own = [quote for quote in quotes.get(passage.pointer, ()) if quote in passage.text]
            is_title = passage.pointer == f"{entry.pointer}/name"
            if own or not (is_title or _is_in_next_label(passage, following)):
                rows.append(Row(_label(passage, entry.pointer), passage.text, own))
        has_hidden = any(map(is_hidden, set("".join(each.text for each in found).replace("\r\n", "\n"))))
        era = " in the other era" if entry.pointer.startswith("/other_era/") else ""
        yield Listing(entry.section.replace("_", " ").removesuffix("s") + era, entry.name, rows, has_hidden)


def exhibits(statement: Finding | Lead, surface: Surface) -> list[Exhibit]:
    document = msgspec.structs.asdict(surface)
    shown: list[Exhibit] = []
    for each in statement.evidence:
        context = _string_around(each, document)
        if shown and _continues(shown[-1], each, context):
            shown[-1].pieces.append(each)
        else:
            shown.append(Exhibit(each.kind, [each], context))
    return shown


def _continues(exhibit: Exhibit, piece: Evidence, context: str | None) -> bool:
    last = exhibit.pieces[-1]
    if context and exhibit.context:
        return last.location == piece.location
    return (last.kind, piece.kind) in (("step", "step"), ("exchange", "exchange"), ("exchange", "observation"))


def _string_around(evidence: Evidence, document: dict[str, Any]) -> str | None:
    if evidence.kind != "quote" or not evidence.location or not evidence.location.pointer:
        return None
    try:
        value = pointer.follow(document, evidence.location.pointer)
    except LookupError:
        return None
    return value if isinstance(value, str) and evidence.text in value else None


def _is_in_next_label(passage: Passage, following: Passage | None) -> bool:
    return passage.is_key and following is not None and f"{following.pointer}/".startswith(f"{passage.pointer}/")


def _label(passage: Passage, within: str) -> str:
    path = passage.pointer.removeprefix(within).replace("/inputSchema/properties/", "/parameter/", 1)
    parts = pointer.parts(path) if path else ["text"]
    return " › ".join((parts[:-1] or ["key"]) if passage.is_key else parts)
