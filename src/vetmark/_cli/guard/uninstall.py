from pathlib import Path

import click

from vetmark._cli._options import FILE
from vetmark._cli._output import exit_with, note
from vetmark._cli.guard._options import server_option
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError


@click.command("uninstall")
@click.argument("config", type=FILE, required=False)
@server_option
def command(config: Path | None, server: str | None) -> None:
    """Take the guard out of CONFIG, or of every client's. Later edits, the lock and any login stay.

    Exits with 3 where one of every client's configs could not be read or changed.
    """
    from vetmark._guard.files import state_path
    from vetmark._guard.uninstall import uninstall
    from vetmark._targets.discovery import discover
    from vetmark._targets.machine import Machine

    has_changed = has_failed = False
    for path in [config] if config else [each.path for each in discover(Machine.current())]:
        try:
            names, backup = uninstall(path, server)
        except InputError as error:
            if config:
                raise
            note(f"Left as it is: {error}")
            has_failed = True
            continue
        if names:
            restored = " It is as it was before, and its backup is removed." if backup else ""
            note(f"{path} starts {listed(names)} directly again.{restored}")
            has_changed = True
    if has_changed and any(state_path().glob("servers/*/home")):
        note(f"What a server stored while it was confined stays in its folder under {state_path() / 'servers'}.")
    if not has_changed:
        where = f"{config} has no" if config else "no client has a"
        note(f"Nothing to do: {where} guard before {server or 'any server'}.")
    exit_with("incomplete" if has_failed else "pass")
