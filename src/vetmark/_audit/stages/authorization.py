"""Judges an HTTP server's authorization."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from vetmark._audit.dossier import Dossier
from vetmark._probes.auth.active import ActiveChecks
from vetmark._probes.auth.discovery import discover
from vetmark._probes.auth.oauth import Authority
from vetmark._probes.auth.passthrough import Watch
from vetmark._probes.auth.reach import Enclosure
from vetmark._probes.auth.visit import Visit, visit
from vetmark._probes.auth.web import Web
from vetmark._protocol.client import Client, Endpoint
from vetmark._rules.auth.metadata import judge_metadata
from vetmark._rules.auth.trials import judge_trials
from vetmark.model._auth import Discovery, Trial


def check_sandboxed_server(
    dossier: Dossier,
    endpoint: Endpoint,
    call_tools: Callable[[Client], None],
    sent_out: Callable[[str], Sequence[tuple[str, str]]],
) -> None:
    assert endpoint.dial
    timeout = dossier.options.timeout
    web = Web(Enclosure(endpoint.dial), timeout)
    discovery, authority = examine(dossier, web, visit(replace(endpoint, headers={}), timeout), sandboxed=True)
    trials = ActiveChecks(endpoint, discovery, timeout, authority, watch=Watch(call_tools, sent_out)).run()
    judge_authorization(dossier, discovery, trials)


def examine(
    dossier: Dossier, web: Web, anonymous: Visit, *, sandboxed: bool = False
) -> tuple[Discovery, Authority | None]:
    """What ordinary requests show, and the first authorization server that can be used."""
    discovery = discover(web, anonymous, sandboxed=sandboxed)
    metadata = next(filter(None, (issuer.metadata for issuer in discovery.issuers)), None)
    return discovery, Authority(web, discovery, metadata, dossier.secrets) if metadata else None


def judge_authorization(dossier: Dossier, discovery: Discovery, trials: Sequence[Trial], scope: str = "") -> None:
    """`scope` says what was never meant to be covered."""
    dossier.claims += [*judge_metadata(discovery), *judge_trials(trials, discovery)]
    untested: dict[str, list[str]] = {}
    for trial in trials:
        if trial.outcome == "untested":
            untested.setdefault(trial.detail, []).append(trial.kind)
    gaps = [*discovery.gaps, *(f"not tested: {', '.join(kinds)} ({why})" for why, kinds in untested.items())]
    dossier.cover("auth", "partial" if gaps else "done", "; ".join(filter(None, [*gaps, scope])))
