"""Small changes to a JSON, TOML or YAML file, which leave its comments and its layout as they are."""

import json
import re
from collections.abc import Sequence

from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document

_Value = str | Sequence[str] | dict[str, str]


class Editor:
    """Collects edits at the places that values have in the original."""

    def __init__(self, document: Document) -> None:
        self._document, self._text = document, document.text
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._edits: list[tuple[int, int, str]] = []

    def result(self) -> str:
        pieces, done = list[str](), 0
        for start, end, new in sorted(self._edits):
            pieces += self._text[done:start], new
            done = end
        return "".join([*pieces, self._text[done:]])

    def set_value(self, at: str, value: _Value) -> None:
        span = self._document.span(at)
        self._edits.append((span.start, span.end, self._literal(value)))

    def rename(self, at: str, name: str) -> None:
        span, old = self._document.span(at), pointer.parts(at)[-1]
        # A TOML table's key is in its heading, where the table starts.
        end = span.start if span.key < span.start else self._document.line_bounds(span.key)[1]
        heading = self._text[span.key : end].partition("]")[0]
        if old in heading:
            start = span.key + heading.rindex(old)
            self._edits.append((start, start + len(old), name))

    def add_after(self, at: str, key: str, value: _Value) -> None:
        """A new member, next to the one at `at`."""
        document = self._document
        span = document.span(at)
        before = self._text[document.line_bounds(span.key)[0] : span.key]
        in_braces = self._text[document.span(at.rpartition("/")[0]).start] == "{"
        if document.syntax == "toml":
            table = self._text[span.key : span.start].rpartition(pointer.parts(at)[-1])[0].rstrip("\"'")
            member = f"{table}{key} = "
        else:
            member = f'"{key}": ' if in_braces else f"{key}: "
        if not in_braces:
            gap = self._newline + re.sub(r"\S", " ", before)
        else:
            gap = ", " if before.strip() or document.syntax == "toml" else f",{self._newline}{before}"
        self._edits.append((span.end, span.end, gap + member + self._literal(value)))

    def remove_after(self, at: str, following: str) -> None:
        """Takes out a list that `add_after` put there. One that has moved since is only emptied."""
        end, span = self._document.span(at).end, self._document.span(following)
        if end <= span.key and not self._text[end : span.key].strip(", \t\r\n"):
            self._edits.append((end, span.end, ""))
        else:
            self.set_value(following, [])

    def remove(self, at: str) -> None:
        """Takes out a member that is not the only one."""
        holder, span = at.rpartition("/")[0], self._document.span(at)
        members = [pointer.child(holder, key) for key in pointer.follow(self._document.value, holder)]
        if place := members.index(at):
            self._edits.append((self._document.span(members[place - 1]).end, span.end, ""))
        else:
            self._edits.append((span.key, self._document.span(members[1]).key, ""))

    def prepend(self, at: str, items: Sequence[str]) -> None:
        """To a list that has an item already."""
        start = self._document.span(f"{at}/0").start
        before = self._text[self._document.line_bounds(start)[0] : start]
        if self._text[self._document.span(at).start] != "[":
            gap = self._newline + before
        else:
            gap = ", " if before.strip() else f",{self._newline}{before}"
        self._edits.append((start, start, "".join(self._literal(item) + gap for item in items)))

    def drop_first(self, at: str, number: int) -> None:
        """From a list that has more."""
        self._edits.append((self._document.span(f"{at}/0").start, self._document.span(f"{at}/{number}").start, ""))

    def _literal(self, value: _Value) -> str:
        """All three syntaxes read a JSON string or a list of them."""
        separators = (", ", " = " if self._document.syntax == "toml" else ": ")
        return json.dumps(value, ensure_ascii=False, separators=separators)
