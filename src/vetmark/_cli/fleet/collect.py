import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from vetmark._cli._help import Command
from vetmark._cli._options import FOLDER
from vetmark._cli._output import exit_with, note
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.wording import count

if TYPE_CHECKING:
    from vetmark.model._fleet import GuardState

_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command("collect", cls=Command)
@click.option("--out", metavar="FOLDER", type=FOLDER, required=True, help="This machine's folder for `fleet scan`.")
@click.option("--project", "projects", metavar="FOLDER", type=_EXISTING_FOLDER, multiple=True, help="One more project.")
def collect(out: Path, projects: tuple[Path, ...]) -> None:
    """Write this user's servers, extensions and guard status to one file, with no secret in it.

    It covers every client, the working folder and each project that a client knows of. It starts nothing and asks
    nothing, so it can run from device management, as the user.

    Exits with 0 where all was read, and with 3 where a config could not be, which the file then says.
    """

    from vetmark._fleet.collecting import collect_machine
    from vetmark._targets.machine import Machine
    from vetmark._untrusted.writing import make_folder
    from vetmark.model._collection import COLLECTION_NAME

    make_folder(out)
    collection = collect_machine(Machine.current(), projects, _guard_states)
    path = out / COLLECTION_NAME
    write_atomically(path, (json.dumps(msgspec.to_builtins(collection), indent=1) + "\n").encode())
    for cause in collection.unreadable:
        note(f"Not read: {cause}")
    found = f"{count(len(collection.servers), 'server')} and {count(len(collection.extensions), 'extension')}"
    note(f"{found} of {os.path.expanduser('~')} are in {path}")
    exit_with("incomplete" if collection.unreadable else "pass")


def _guard_states(config: Path) -> dict[str, "tuple[GuardState, str]"]:
    from vetmark._guard.status import statuses

    return {each.pointer: (each.state, each.why) for each in statuses(config)}
