"""The flags and the output that the commands around the lock share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from vetmark._cli._output import console, emit

if TYPE_CHECKING:
    from rich.text import Text

LOCK_FILE = Path("vetmark.lock")

lock_option = click.option(
    "--lock", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="[default: ./vetmark.lock]"
)
format_option = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Show every changed word.")


def show_lines(lines: Iterable["Text"]) -> None:
    """Unwrapped, so that a sentence or a config entry can be searched for and copied."""
    from rich.text import Text

    console().print(Text("\n").join(lines), soft_wrap=True)


def emit_json(value: object) -> None:
    emit(json.dumps(msgspec.to_builtins(value), indent=2) + "\n")
