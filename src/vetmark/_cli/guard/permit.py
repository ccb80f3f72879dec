import os
import re
import shlex
import sys
from pathlib import Path

import click

from vetmark._cli._output import exit_with, note
from vetmark._cli.guard._options import config_argument
from vetmark._untrusted.escape import visible
from vetmark.errors import InputError

_PATH = click.Path(exists=False, path_type=Path)


@click.command("permit")
@config_argument
@click.option("--server", metavar="NAME", required=True, help="The config's entry.")
@click.option("--read", type=_PATH, multiple=True, help="A folder or a file that it may read.")
@click.option("--write", type=_PATH, multiple=True, help="One that it may also change.")
@click.option("--host", metavar="HOST[:PORT]", multiple=True, help="A host, or *.DOMAIN, even at a private address.")
@click.option("--any-public-host", is_flag=True, help="Any public address, on the ports 80 and 443.")
@click.option("--secret", metavar="NAME", multiple=True, help="A secret whose real value it gets, not a stand-in.")
@click.option("--variable", metavar="NAME", multiple=True, help="A variable of the client's that its entry lacks.")
@click.option("--reset", is_flag=True, help="Withdraw all its permits, and any --unconfined.")
def command(
    config: Path,
    server: str,
    read: tuple[Path, ...],
    write: tuple[Path, ...],
    host: tuple[str, ...],
    any_public_host: bool,
    secret: tuple[str, ...],
    variable: tuple[str, ...],
    reset: bool,
) -> None:
    """Let a confined server reach more than its profile, on this machine. It asks at a terminal.

    Exits with 1 if you do not agree.
    """
    from vetmark._confine.permits import Permits
    from vetmark._guard.permitting import Permitting

    wanted = Permits(
        read=tuple(os.path.realpath(each.expanduser()) for each in read),
        write=tuple(os.path.realpath(each.expanduser()) for each in write),
        hosts=tuple(re.sub(r"^\w+://|/.*", "", each.lower()) for each in host),
        any_public_host=any_public_host,
        secrets=secret,
        variables=variable,
    )
    if bool(options := wanted.as_options()) == reset:
        raise click.UsageError("say what to permit, such as --read FOLDER or --host HOST; or --reset alone")
    permitting = Permitting(config, server)
    if reset:
        was_unconfined = permitting.reset()
        note(f"{server} has no permits.{' Run `vetmark guard install` to confine it.' * was_unconfined}")
        return
    warnings = permitting.check(wanted)
    if not sys.stdin.isatty():
        raise InputError("a permit is a person's to give: run this in a terminal")
    for line in (f"{server} would get: {shlex.join(options)}", *warnings):
        click.echo(visible(line))
    if not click.confirm("Permit this?"):
        note("Not permitted.")
        exit_with("fail")
    permitting.add(wanted)
    note("Permitted. A running guard starts the server anew; tell the agent to repeat the call.")
