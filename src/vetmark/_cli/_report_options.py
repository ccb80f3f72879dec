"""The flags that say how and where a report is written."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from vetmark._cli._output import emit, show
from vetmark.model import Report

_FORMAT_BY_ENDING = {".txt": "text", ".json": "json"}


@dataclass(frozen=True)
class Destination:
    form: str
    path: Path | None
    verbose: bool

    def write(self, report: Report) -> None:
        if self.form == "json":
            emit(report.to_json(), self.path)
        else:
            from vetmark._render.text import render_text

            show(render_text(report, self.verbose), self.path)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and hands them to the command as `destination`."""

    @click.option("--format", "form", type=click.Choice(list(_FORMAT_BY_ENDING.values())), help="[default: text]")
    @click.option(
        "-o",
        "--output",
        metavar="FILE",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Write to a file, in the format that its ending names.",
    )
    @click.option("-v", "--verbose", is_flag=True, help="Show every finding, lead, step and tool.")
    @functools.wraps(command)
    def with_destination(form: str | None, output: Path | None, verbose: bool, **values: Any) -> None:
        if output and not output.absolute().parent.is_dir():
            raise click.BadParameter(f"the folder of {output} does not exist", param_hint="--output")
        by_ending = _FORMAT_BY_ENDING.get(output.suffix.lower()) if output else None
        command(destination=Destination(form or by_ending or "text", output, verbose), **values)

    return with_destination
