"""Gets what `install` needs to start a server without its client: the values that the client holds, and a login."""

import os
import sys
from collections.abc import Mapping

from vetmark._audit.dossier import Dossier
from vetmark._guard.admission import entry_of
from vetmark._guard.client_settings import held_values, input_variable
from vetmark._guard.launch import Program, launch_of, login_of, secrets_in_use
from vetmark._guard.login import REQUEST_SECONDS
from vetmark._probes.auth.visit import visit
from vetmark._protocol.client import ConnectFailed, Endpoint
from vetmark._sandbox.decoys import token_decoy
from vetmark._targets.entry import Entry
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError


def launch_for_install(dossier: Dossier, typed: Mapping[str, str]) -> tuple[Program | Endpoint, tuple[str, ...]]:
    """`typed` is what a person gave for held values. Also gives the launch's secrets."""
    entry, values, made_up, secrets = entry_of(dossier), {}, [], []
    for each in held_values(entry):
        real = typed.get(each.name) or os.environ.get(input_variable(each)) or each.default
        values[each.name] = real or token_decoy(each.used_as).value
        if not real:
            made_up.append(each.written)
        if not real or each.is_secret:
            secrets.append(values[each.name])
    if made_up:
        dossier.progress(f"{entry.name} is listed with a stand-in for {listed(made_up)}, which only its client has\n")
    launch = launch_of(entry, held=values)
    secrets += secrets_in_use(entry, launch)
    if isinstance(launch, Endpoint) and (login := login_of(launch)):
        if (challenge := challenge_of(launch)) is not None:
            try:
                login.sign_in(challenge, dossier.progress, needs_browser=not sys.stdin.isatty())
            except InputError as error:
                dossier.progress(f"Could not sign in to {entry.name}: {error}\n")
        secrets += login.secrets
    return launch, tuple(secrets)


def challenge_of(endpoint: Endpoint) -> str | None:
    """How a server asks for a login. None if it lists its tools as things stand."""
    refusal = visit(endpoint, REQUEST_SECONDS).refusal
    return refusal.challenge if refusal and refusal.status == 401 else None


def advice(entry: Entry, failure: Exception) -> str:
    """To follow the cause of a failed start."""
    if unset := [each for each in map(input_variable, held_values(entry)) if each not in os.environ]:
        return f". If it needs what its client holds, run this at a terminal, or set {listed(unset)}"
    if not isinstance(failure, ConnectFailed) or failure.exchange.status != 401:
        return ""
    login = login_of(launch_of(entry))
    return f". Before it can be guarded, {login.advice}" if login else ". It refused the entry's credentials"
