"""Admits a config's servers, starts them, and serves them."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from vetmark._guard.admission import Guarded, admit_servers
from vetmark._guard.files import Files
from vetmark._guard.launch import Program
from vetmark._guard.processes import Starter, to_the_clients_log
from vetmark._targets.guarded import URL_VARIABLE
from vetmark.errors import InputError
from vetmark.model._options import Progress


def serve(files: Files, server: str | None, from_client: Sequence[str], note: Progress) -> bool:
    """Whether any server was admitted."""
    policy = files.read_policy()
    if list(from_client) == [URL_VARIABLE]:
        from_client = [os.environ.get(URL_VARIABLE, "")]
    servers = admit_servers(files, server, policy, from_client)
    if not servers:
        raise InputError(f"{files.config}: none of its servers is switched on")
    with ExitStack() as running:
        servers = [_started(each, running) for each in servers]
        # Loading the proxy takes a tenth of a second, which the servers spend on their own start.
        from vetmark._guard.session import run_session

        run_session(servers, policy, files, note)
    return policy.mode == "observe" or not all(each.refusal for each in servers)


def _started(server: Guarded, running: ExitStack) -> Guarded:
    if server.refusal or not isinstance(server.launch, Program):
        return server
    starter = Starter(server.launch, server.secrets, to_the_clients_log)
    running.callback(starter.stop)
    starter.start_ahead()
    return replace(server, started=starter)
