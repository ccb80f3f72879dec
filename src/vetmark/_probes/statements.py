"""Finds the queries that a server sent to a service or a program, and tells their code from their quoted text."""

import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from vetmark._surface.text.passages import passages
from vetmark.model._observations import Event, Execution, Request

_LONGEST = 2**16
_OPENING = re.compile(
    r"(?i)\s*(?:(?:select|insert\s+into|update|delete\s+from|with|show|describe)\s|match\s*\("
    r"|(?:query|mutation)\b[^{]{0,500}\{|\{\s*\w+\s*[({])"
)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+(?:'|$)|"(?:[^"\\]|\\.)*+(?:"|$)|`[^`]*+(?:`|$)""", re.DOTALL)


def statements_with(event: Event, word: str) -> Iterator[str]:
    """SQL, Cypher and GraphQL."""
    return (text for text in _texts(event) if word in text and _OPENING.match(text))


def stands_as_code(word: str, statement: str) -> bool:
    return word in _QUOTED.sub(" ", statement)


def _texts(event: Event) -> Iterator[str]:
    if isinstance(event, Execution):
        yield from event.arguments
    elif isinstance(event, Request):
        body = event.body[:_LONGEST].decode(errors="replace")
        yield from (value for _, value in parse_qsl(event.path.partition("?")[2]))
        try:
            yield from (passage.text for passage in passages(json.loads(body)))
        except (ValueError, RecursionError):
            is_form = "urlencoded" in dict(event.headers).get("content-type", "")
            yield from (value for _, value in parse_qsl(body)) if is_form else [body]
