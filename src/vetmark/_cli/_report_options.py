"""The flags that say how and where a report is written."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from vetmark._cli._help import Flag
from vetmark._cli._output import emit, note, show
from vetmark.model import Report

_ENDINGS = {
    "text": (".txt",),
    "json": (".json",),
    "sarif": (".sarif", ".sarif.json"),
    "markdown": (".md", ".markdown"),
    "html": (".html", ".htm"),
}
_flag = functools.partial(click.option, cls=Flag, heading="The report")


@dataclass(frozen=True)
class Destination:
    outputs: tuple[tuple[str, Path | None], ...]
    """Each format, with its file or None for standard output."""
    verbose: bool

    @property
    def path(self) -> str:
        """The files, named for a person. Empty where the report is printed."""
        return ", ".join(str(path) for _, path in self.outputs if path)

    def refuse_to_replace(self, targets: Iterable[str]) -> None:
        audited = {os.path.realpath(os.path.expanduser(target)) for target in targets}
        for _, path in self.outputs:
            if path and os.path.realpath(path) in audited:
                raise click.BadParameter(f"{path} is a target, and the report would replace it", param_hint="--output")

    def write(self, report: Report) -> None:
        for form, path in self.outputs:
            if form == "text":
                from vetmark._render.text.report import render_text

                show(render_text(report, self.verbose), path)
            else:
                emit(self._document(report, form), path)

    def _document(self, report: Report, form: str) -> str:
        if form == "sarif":
            from vetmark._render.sarif.log import render_sarif

            return render_sarif(report, Path.cwd())
        if form == "markdown":
            from vetmark._render.markdown import render_markdown

            return render_markdown(report, self.verbose)
        if form == "html":
            from vetmark._render.html.report import render_html

            return render_html(report)
        return report.to_json()


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and hands them to the command as `destination`."""

    @_flag("--format", "form", type=click.Choice(list(_ENDINGS), case_sensitive=False), help="[default: text]")
    @_flag(
        "-o",
        "--output",
        "paths",
        metavar="FILE",
        multiple=True,
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Write to a file, in the format that its ending names; - is standard output. Can be repeated.",
    )
    @_flag("-v", "--verbose", is_flag=True, help="Show every finding, lead, step and tool.")
    @functools.wraps(command)
    def with_destination(form: str | None, paths: tuple[Path, ...], verbose: bool, **values: Any) -> None:
        command(destination=Destination(_outputs(form, paths or (Path("-"),)), verbose), **values)

    return with_destination


def _outputs(form: str | None, paths: tuple[Path, ...]) -> tuple[tuple[str, Path | None], ...]:
    """`--format` overrides the ending of a lone file. Among several, it is for those whose ending names no format."""
    outputs = []
    for path in dict.fromkeys(paths):
        is_file = path != Path("-")
        if is_file:
            _check_place(path)
        by_ending = _format_of(path)
        chosen = (form or by_ending) if len(paths) == 1 else (by_ending or form)
        if path.suffix and not chosen:
            note(f"{path} will be plain text. The other endings are .html, .md, .json and .sarif.")
        outputs.append((chosen or "text", path if is_file else None))
    return tuple(outputs)


def _check_place(path: Path) -> None:
    """Before the audit, which may take minutes."""
    from vetmark._cli._overwriting import refuse_to_overwrite

    refuse_to_overwrite(path)
    folder = path.absolute().parent
    if not os.path.isdir(folder):
        raise click.BadParameter(f"the folder of {path} does not exist", param_hint="--output")
    if not os.path.exists(path) and not os.access(folder, os.W_OK):
        raise click.BadParameter(f"the folder of {path} cannot be written", param_hint="--output")


def _format_of(path: Path) -> str | None:
    # Backwards, so that `.sarif.json` is tried before `.json`.
    return next((form for form in reversed(_ENDINGS) if path.name.lower().endswith(_ENDINGS[form])), None)
