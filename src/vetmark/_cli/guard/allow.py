import sys

import click

from vetmark._cli._output import exit_with, note
from vetmark._untrusted.escape import visible
from vetmark.errors import InputError


@click.command("allow")
@click.argument("request")
@click.option("--connection", is_flag=True, help="Allow every call of this tool until the connection ends.")
def command(request: str, connection: bool) -> None:
    """Consent, at a terminal, to a call that the guard refused. Exits with 1 if you do not."""
    from vetmark._guard.consent_socket import send_to_guard

    if not sys.stdin.isatty():
        raise InputError("consent is a person's to give: run this in a terminal")
    click.echo(visible(send_to_guard(request, "show")))
    if not click.confirm("Allow this tool until the connection ends?" if connection else "Allow this one call?"):
        note("Not allowed.")
        exit_with("fail")
    send_to_guard(request, "connection" if connection else "once")
    note("Allowed. Tell the agent to repeat the call.")
