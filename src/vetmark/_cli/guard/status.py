from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vetmark._cli._options import FILE, format_option
from vetmark._cli._output import emit_json, exit_with, show_lines
from vetmark._untrusted.secrets import redact
from vetmark.errors import InputError
from vetmark.model._base import Record

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from rich.text import Text

    from vetmark._guard.status import EntryStatus

_STYLES = {
    "confined": "bold green",
    "guarded": "green",
    "refused": "bold red",
    "unguarded": "yellow",
    "unchecked": "yellow",
    "disabled": "dim",
}


class _Config(Record, frozen=True, kw_only=True):
    config: str
    servers: "Sequence[EntryStatus]" = ()
    problem: str = ""


@click.command("status")
@click.argument("config", type=FILE, required=False)
@format_option
def command(config: Path | None, form: str) -> None:
    """Show each entry of CONFIG, or of every client, as confined, guarded or neither, and why.

    Starts nothing. Exits with 3 where a config could not be read.
    """
    from vetmark._guard.status import statuses
    from vetmark._targets.discovery import discover
    from vetmark._targets.machine import Machine

    found = []
    for path in [config] if config else [each.path for each in discover(Machine.current())]:
        try:
            found.append(_Config(config=str(path), servers=statuses(path)))
        except InputError as error:
            if config:
                raise
            found.append(_Config(config=str(path), problem=redact(str(error))))
    found = [each for each in found if each.servers or each.problem]
    if form == "json":
        emit_json({"schema": 1, "configs": found})
    else:
        show_lines(_lines(found))
    exit_with("incomplete" if any(each.problem for each in found) else "pass")


def _lines(configs: "Sequence[_Config]") -> "Iterator[Text]":

    from vetmark._render.terminal import joined, line

    for each in configs:
        yield line(each.config, "bold")
        width = max((len(server.name[:30]) for server in each.servers), default=0)
        for server in each.servers:
            state, name = line(server.state, _STYLES[server.state]), line(server.name)
            state.pad_right(len("unguarded") - len(state))
            name.pad_right(max(0, width - len(name)))
            state.pad_left(2)
            yield joined(state, name, line(server.why), separator="  ")
        if each.problem:
            yield line(f"Could not be read: {each.problem}", "yellow")
    states = Counter[str](server.state for each in configs for server in each.servers)
    yield line(", ".join(f"{states[each]} {each}" for each in _STYLES if states[each]) or "No server was found.")
