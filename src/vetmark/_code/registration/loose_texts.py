"""Texts that set-up hands to the SDK by a way that has no form, such as a private field. All of them are judged."""

import re
from collections.abc import Iterator

from vetmark._code.registration.libraries import is_server
from vetmark._code.registration.records import Registry
from vetmark._code.solver.invocation import Invocation
from vetmark._code.solver.values import External, Items, Record, Value, options_of, string_of
from vetmark._code.source_file import Site

_SDK = re.compile(r"(?:fast)?mcp\.|@?modelcontextprotocol/|zod[./]")
_MAX_DEPTH = 5
_MAX_PARTS = 50


def note_loose_texts(registry: Registry, call: Invocation) -> None:
    if not _SDK.match(call.name):
        return
    given: list[tuple[str, Value]] = [*(("", each) for each in call.arguments), *call.keywords.items()]
    on_server = isinstance(call.receiver, External) and any(map(is_server, call.receiver.chain()))
    if call.name.endswith("[]="):
        given = [(string_of(call.arguments[0]) or "", call.arguments[1])]
    elif call.name.endswith("="):
        given = [(call.name.removesuffix("=").rpartition(".")[2], call.arguments[0])]
    elif not on_server:
        return
    for key, value in (found for each in given for found in _fields(*each, _MAX_DEPTH)):
        if key == "description":
            registry.loose_texts.append((value, call.site))
        elif on_server:
            registry.instructions.append((value, call.site))


def note_texts_in(registry: Registry, value: Value, site: Site) -> None:
    registry.loose_texts += [(found, site) for _, found in _fields("", value, _MAX_DEPTH)]


def _fields(key: str, value: Value, depth: int) -> Iterator[tuple[str, Value]]:
    if (key := key.lstrip("_")) in ("description", "instructions"):
        yield key, value
        return
    for option in options_of(value) if depth else ():
        parts: list[tuple[str, Value]] = []
        if isinstance(option, Items):
            parts = [("", each) for each in option.items]
        elif isinstance(option, Record) and not option.of:
            # A parameter may have either name.
            parts = [("" if key == "properties" else name, each) for name, each in option.slots.items()]
        elif isinstance(option, External) and _SDK.match(option.name):
            parts = list(option.keywords.items())
        for part in parts[:_MAX_PARTS]:
            yield from _fields(*part, depth - 1)
