"""What a client does for an entry beyond starting it: how long it waits, and the values that it fills in."""

import io
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vetmark._targets.entry import Entry
from vetmark._targets.guarded import settings_of
from vetmark._targets.machine import Machine
from vetmark._targets.values import lookup
from vetmark._targets.variables import REFERENCE, fill, name_of, path_variables
from vetmark._untrusted.files import decode_lossily, read_bytes
from vetmark._untrusted.json_values import as_list, as_object
from vetmark._untrusted.secret_names import is_secret_name
from vetmark.errors import InputError

START_SECONDS = 60.0
MAX_START_SECONDS = 3600.0

_UNIT_OF = {"startup_timeout_sec": 1, "startup_timeout_ms": 0.001, "connectionTimeout": 0.001}
_TIMEOUT_IN_SECONDS = ("Goose", "Cline", "Roo", "Zed")


class HeldValue(NamedTuple):
    """One that only the client has, such as `${input:token}`."""

    name: str
    written: str
    used_as: str
    """The variable or header that it goes into, or else its own name."""
    default: str = ""
    is_secret: bool = True


def start_seconds(entry: Entry) -> float:
    """The config can only lengthen it: a client gives up by itself, and an installation may have to download."""
    settings = settings_of(entry) | {"MCP_TIMEOUT": os.environ.get("MCP_TIMEOUT")}
    units = _UNIT_OF | {"MCP_TIMEOUT": 0.001, "timeout": 1 if entry.client.startswith(_TIMEOUT_IN_SECONDS) else 0.001}
    seconds = START_SECONDS
    for key, unit in units.items():
        with suppress(ValueError):
            seconds = max(seconds, float(str(settings.get(key))) * unit)
    return min(seconds, MAX_START_SECONDS)


def env_file(entry: Entry) -> Path | None:
    name = settings_of(entry).get("envFile")
    return Path(entry.workspace, fill(name, known_values(entry))) if isinstance(name, str) else None


def env_file_values(entry: Entry) -> dict[str, str]:
    """Empty where the file cannot be read: the client says so itself, and the server says what it lacks."""
    if not (path := env_file(entry)):
        return {}
    from dotenv import dotenv_values

    try:
        text = decode_lossily(read_bytes(path))
    except InputError:
        return {}
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {key: value for key, value in values.items() if value is not None}


def known_values(entry: Entry) -> dict[str, str]:
    """Goose fills a remote entry's headers in from the entry's own variables."""
    own = {name: word.text for name, word in entry.env.items()} if entry.url else {}
    return {**os.environ, **own, **path_variables(entry, Machine.current())}


def held_values(entry: Entry) -> list[HeldValue]:
    known = known_values(entry)
    inputs = {f"input:{each.get('id')}": each for each in map(as_object, _inputs(entry))}
    unnamed = (("", word) for word in (*entry.command, *filter(None, [entry.url])))
    held = {name: HeldValue(name, name, name) for name in _needed_variables(entry) if name not in known}
    for used_as, word in (*entry.env.items(), *entry.headers.items(), *unnamed):
        for reference in REFERENCE.finditer(word.text):
            if "{" in reference[0] and reference["default"] is None and (name := name_of(reference)) not in known:
                declared = inputs.get(name, {})
                is_secret = declared.get("password") is True or is_secret_name(name)
                value = HeldValue(name, reference[0], used_as or name, str(declared.get("default", "")), is_secret)
                held.setdefault(name, value)
    return list(held.values())


def input_variable(value: HeldValue) -> str:
    """Where a script gives it, as no person is there to ask."""
    return "VETMARK_INPUT_" + re.sub(r"\W", "_", value.name.removeprefix("input:"), flags=re.ASCII).upper()


def _inputs(entry: Entry) -> list[object]:
    """VS Code declares them beside its servers."""
    return as_list(lookup(entry.document, f"{entry.pointer.rsplit('/', 2)[0]}/inputs"))


def _needed_variables(entry: Entry) -> list[str]:
    """Goose keeps these in its own keyring, and Codex may run with more variables than this shell has."""
    settings = settings_of(entry)
    names = [*as_list(settings.get("env_keys")), settings.get("bearer_token_env_var")]
    return [each for each in names if isinstance(each, str)]
