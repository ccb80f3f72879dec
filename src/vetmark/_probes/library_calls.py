"""Reads a hook's report by the library models: which sink was called, and with what text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from vetmark._code.library import library_of
from vetmark._code.model_format import Trait
from vetmark.model._observations import LibraryCall

_SELECTOR = re.compile(r"arg\[([\w|-]+)\]((?:\.[\w|$*-]+)*)")


class SinkCall(NamedTuple):
    kind: str
    text: str
    dialect: str = ""
    traits: frozenset[Trait] = frozenset()
    is_a_guess: bool = False
    """The model goes by the method's name alone."""


def sink_calls(call: LibraryCall) -> Iterator[SinkCall]:
    arguments: dict[str, Any] = {name: json.loads(value) for name, value in call.keywords}
    arguments |= {str(number): json.loads(value) for number, value in enumerate(call.arguments)}
    arguments |= {"-1": arguments.get(str(len(call.arguments) - 1))}
    if call.receiver == "program":
        model = library_of("python").commands.get(call.name)
        yield SinkCall(
            model.runs or "input" if model else "input", str(arguments.get("0")), model.dialect if model else ""
        )
        return
    for known in (library_of(language).about(call.name) for language in ("python", "javascript")):
        for sink in (each for each in known.sinks if not (each.when or each.needs_path)):
            writes = sink.mode and re.match("[wax]", str(_selected(sink.mode, arguments)))
            for selector in (sink.input,) if isinstance(sink.input, str) else sink.input:
                value = _selected(selector, arguments)
                if isinstance(value, str) or (value and sink.kind == "pipeline"):
                    text = value if isinstance(value, str) else json.dumps(value)
                    yield SinkCall(
                        "file-write" if writes else sink.kind, text, sink.dialect, known.traits, sink.needs_text
                    )


def _selected(selector: str, arguments: dict[str, Any]) -> Any:
    if not (found := _SELECTOR.fullmatch(selector)):
        return None
    value: Any = arguments
    for names in (found[1], *found[2].split(".")[1:]):
        value = next((value[name] for name in names.split("|") if isinstance(value, dict) and name in value), None)
    return value
