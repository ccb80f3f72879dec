import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vetmark._cli._output import note, progress
from vetmark._cli.guard._options import config_argument
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError
from vetmark.model._options import Options

if TYPE_CHECKING:
    from vetmark._guard.login import Login
    from vetmark._protocol.endpoint import Endpoint

_SECRET_VARIABLE = "VETMARK_CLIENT_SECRET"

_server = click.option("--server", metavar="NAME", help="Which one, where the config has several remote servers.")


@click.command("login")
@config_argument
@_server
@click.option(
    "--client-id", metavar="ID", help=f"A pre-registered client. Its secret is in {_SECRET_VARIABLE}, or asked."
)
@click.option("--redirect-uri", metavar="URL", help="The loopback address that the client was registered with.")
@click.option("--scope", metavar="SCOPES", help="[default: those that the entry or the server names]")
def login(config: Path, server: str | None, client_id: str | None, redirect_uri: str | None, scope: str | None) -> None:
    """Sign in to a remote server, and keep the token in the system's keyring."""
    from vetmark._guard.first_launch import challenge_of

    name, endpoint, account = _remote(config, server)
    secret = os.environ.get(_SECRET_VARIABLE)
    if client_id and secret is None and sys.stdin.isatty():
        secret = click.prompt("The client's secret, if it has one", "", hide_input=True, show_default=False, err=True)
    given = {"client_id": client_id, "client_secret": secret, "redirect_uri": redirect_uri, "scope": scope}
    account.settings = account.settings._replace(**{key: value for key, value in given.items() if value})
    with progress() as update:
        account.sign_in(account.store.challenge or challenge_of(endpoint) or "", update, needs_browser=False)
    note(f"Signed in to {name}. A guard that is running uses the login from its next call on.")


@click.command("logout")
@config_argument
@_server
def logout(config: Path, server: str | None) -> None:
    """Revoke a remote server's token, and remove it from the keyring."""
    name, _, account = _remote(config, server)
    note(f"Signed out of {name}." if account.sign_out() else f"Nothing to do: the guard has no login for {name}.")


def _remote(config: Path, server: str | None) -> tuple[str, "Endpoint", "Login"]:
    from vetmark._guard.admission import entry_of, open_config
    from vetmark._guard.launch import launch_of, login_of
    from vetmark._protocol.endpoint import Endpoint

    entries = map(entry_of, open_config(config, Options(server=server), lambda _: None))
    launches = [(each.name, launch_of(each)) for each in entries if each.url]
    found = [(name, each, it) for name, each in launches if isinstance(each, Endpoint) and (it := login_of(each))]
    if not found:
        problem = f"{server} is none" if server else "it has none"
        raise InputError(f"{config}: a login is for a remote server with no Authorization header, and {problem}")
    if found[1:] and not server:
        raise InputError(f"{config}: name one of {listed([each[0] for each in found], 10)} with --server")
    return found[0]
