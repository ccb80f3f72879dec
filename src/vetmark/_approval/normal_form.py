"""Takes out of a definition what varies between starts or SDKs and cannot carry a message to the model."""

import re
from typing import Any

from vetmark._approval.sets import SCHEMA_MAPS, SUBSCHEMAS, with_sorted_sets
from vetmark._untrusted.digest import canonical, digest

_DIALECT = re.compile(r"https?://json-schema\.org/(?:draft-0\d|draft/20\d\d-\d\d)/schema#?")
_SETS = frozenset({"required", "enum", "type"})
_TITLE_ENDINGS = ("", "arguments", "output", "dictoutput", "input", "params", "args")
_SDK_DEFAULTS = {"execution": {"taskSupport": "forbidden"}, "annotations": {}, "_meta": {}, "icons": []}
_OPTIONAL = frozenset({"title", "description", "outputSchema", "mimeType", "arguments", *_SDK_DEFAULTS})
_CACHE_HINTS = frozenset({"ttlMs", "cacheScope", "resultType"})
# Python servers print sets into descriptions, in an order that changes with every start.
_WORD_LIST = re.compile(r"(?<=: )[^\s,:]++(?:, [^\s,:]++)++$", re.MULTILINE)


def digest_of(definition: Any) -> str:
    """Part of the lock's format, in which a definition may hold its sets in any order."""
    return digest(_without_noise(definition))


def normal_form(definition: Any) -> Any:
    return _without_noise(with_sorted_sets(definition))


def _without_noise(definition: Any) -> Any:
    if isinstance(definition, str):
        return _text(definition)
    if not isinstance(definition, dict):
        return definition
    form = {}
    for key, value in definition.items():
        if (value is None and key in _OPTIONAL) or (key in _SDK_DEFAULTS and value == _SDK_DEFAULTS[key]):
            continue
        if key in ("inputSchema", "outputSchema"):
            value = _schema(value, str(definition.get("name", "")))
        elif key == "description" and isinstance(value, str):
            value = _text(value)
        elif key == "result" and isinstance(value, dict):
            value = {name: inner for name, inner in value.items() if name not in _CACHE_HINTS}
        form[key] = value
    return form


def _schema(schema: Any, name: str) -> Any:
    if isinstance(schema, list):
        return [_schema(each, name) for each in schema]
    if not isinstance(schema, dict):
        return schema
    form: dict[str, Any] = {}
    for key, value in schema.items():
        if _is_boilerplate(key, value, name):
            continue
        if key in SCHEMA_MAPS and isinstance(value, dict):
            value = {inner: _schema(each, inner) for inner, each in value.items()}
        elif key in SUBSCHEMAS:
            value = _schema(value, name)
        elif key in _SETS and isinstance(value, list):
            value = sorted(value, key=canonical)
        elif key == "description" and isinstance(value, str):
            value = _text(value)
        form[key] = value
    return form


def _is_boilerplate(key: str, value: Any, name: str) -> bool:
    if key == "$schema":
        return isinstance(value, str) and bool(_DIALECT.fullmatch(value))
    if key == "title":
        # Any other title is free text, which the model reads.
        return isinstance(value, str) and any(_letters(value) == _letters(name) + each for each in _TITLE_ENDINGS)
    # zod 3 writes `additionalProperties: false` where zod 4 writes nothing.
    return (key, value) in (("required", []), ("properties", {})) or (key == "additionalProperties" and value is False)


def _letters(name: str) -> str:
    return re.sub(r"[ _-]", "", name).lower()


def _text(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return _WORD_LIST.sub(lambda words: ", ".join(sorted(words[0].split(", "))), text) if ", " in text else text
