"""Clears a whole report of secrets, so that no output format has to."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from vetmark._untrusted.secrets import redact

R = TypeVar("R", bound=msgspec.Struct)


def redacted(record: R, secrets: Sequence[str]) -> R:
    known = set(secrets)
    seen: dict[str, str] = {}

    def clear(value: Any) -> Any:
        if isinstance(value, str):
            if value not in seen:
                seen[value] = redact(value, known)
            return seen[value]
        if isinstance(value, dict):
            return {clear(key): clear(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(clear, value))
        if isinstance(value, msgspec.Struct):
            return type(value)(**{name: clear(getattr(value, name)) for name in value.__struct_fields__})
        return value

    result: R = clear(record)
    return result
