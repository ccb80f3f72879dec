"""Judges an HTTP server's authorization."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from vetmark._audit.dossier import Dossier
from vetmark._probes.auth.active import ActiveChecks, confirmed
from vetmark._probes.auth.discovery import discover
from vetmark._probes.auth.flow_trials import FLOW_TRIALS
from vetmark._probes.auth.oauth import Authority
from vetmark._probes.auth.reach import Enclosure
from vetmark._probes.auth.visit import Visit, visit, with_token
from vetmark._probes.auth.web import Web
from vetmark._rules.auth.facts import Authorization
from vetmark._rules.auth.opt_in import only_when_asked_for
from vetmark._rules.registry import apply_rules
from vetmark.model._auth import Discovery, Trial

if TYPE_CHECKING:
    from vetmark._startup.server import Server


class _Round(NamedTuple):
    discovery: Discovery
    trials: list[Trial]


def check_sandboxed_server(dossier: Dossier, server: "Server", opted_in_by: str = "") -> None:
    """For a server whose recipe has a listener. `opted_in_by` is what it took, where that is not its usual way."""
    dossier.progress("Checking its authorization")
    dossier.secrets += dossier.options.headers.values()
    if not (first := _check_in_fresh_sandbox(dossier, server)):
        return
    trials = first.trials
    if any(trial.outcome == "flawed" for trial in trials):
        dossier.progress("Repeating the authorization checks in a fresh sandbox")
        second = _check_in_fresh_sandbox(dossier, server.unrecorded())
        trials = confirmed(trials, second.trials if second else [])
    judge_authorization(dossier, first.discovery, trials, opted_in_by=opted_in_by)


def _check_in_fresh_sandbox(dossier: Dossier, server: "Server") -> _Round | None:
    """One that would not list is listed here, if a token gets in."""
    from vetmark._probes.auth.sandboxed import started

    timeout = dossier.options.timeout
    with started(server) as sandboxed:
        endpoint = sandboxed.endpoint
        assert endpoint.dial
        anonymous = visit(replace(endpoint, headers={}), timeout)
        if anonymous.refusal and not anonymous.status and not anonymous.refusal.error:
            dossier.cover("auth", "failed", anonymous.refusal.problem)
            return None
        discovery, authority = examine(dossier, Web(Enclosure(endpoint.dial), timeout), anonymous, sandboxed=True)
        checks = ActiveChecks(endpoint, discovery, timeout, authority, watch=sandboxed)
        trials = checks.run()
        if checks.accepted_token and dossier.surface.origin != "live":
            listing = visit(with_token(endpoint, checks.accepted_token), timeout, everything=True).listing
            if listing and listing.surface.tools:
                dossier.take_listing(listing)
    return _Round(discovery, trials)


def examine(
    dossier: Dossier, web: Web, anonymous: Visit, *, sandboxed: bool = False
) -> tuple[Discovery, Authority | None]:
    """What ordinary requests show, and the first authorization server that can be used."""
    discovery = discover(web, anonymous, sandboxed=sandboxed)
    metadata = discovery.authorization_server
    return discovery, Authority(web, discovery, metadata, dossier.secrets) if metadata else None


def judge_authorization(
    dossier: Dossier, discovery: Discovery, trials: Sequence[Trial], scope: str = "", opted_in_by: str = ""
) -> None:
    """`scope` says what was never meant to be covered."""
    claims = apply_rules("auth", Authorization(discovery, trials, bool(dossier.subject.configuration)))
    dossier.claims += (only_when_asked_for(claim, opted_in_by) if opted_in_by else claim for claim in claims)
    untested: dict[str, list[str]] = {}
    for trial in trials:
        if trial.outcome == "untested":
            untested.setdefault(trial.detail, []).append(trial.kind)
    gaps = [*discovery.gaps, *(f"not tested: {_in_short(kinds)} ({why})" for why, kinds in untested.items())]
    dossier.cover("auth", "partial" if gaps else "done", "; ".join(filter(None, [*gaps, scope])))


def _in_short(kinds: Sequence[str]) -> str:
    return ", ".join(kinds).replace(", ".join(FLOW_TRIALS), "the OAuth flow")
