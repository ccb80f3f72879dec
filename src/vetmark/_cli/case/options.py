"""The flags that the case commands share."""

import sys
from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

folder_option = click.option("--dir", "folder", type=FOLDER, default=".", help="The case's folder.  [default: .]")
by_option = click.option("--by", metavar="NAME", required=True, help="Who decides.")
author_option = click.option("--by", metavar="NAME", default="auditor", help="Who does this.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask. It is recorded as scripted, as with no terminal.")


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
