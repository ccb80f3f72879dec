"""Judges an HTTP server's authorization."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from vetmark._audit.job import Job
from vetmark._audit.live import LiveDraft
from vetmark._audit.stage import Draft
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


def check_sandboxed_server(job: Job, draft: LiveDraft, server: "Server", opted_in_by: str = "") -> None:
    """For a server whose recipe has a listener. `opted_in_by` is what it took, where that is not its usual way."""
    job.progress("Checking its authorization")
    draft.secrets += job.options.headers.values()
    if not (first := _check_in_fresh_sandbox(job, draft, server)):
        return
    trials = first.trials
    if any(trial.outcome == "flawed" for trial in trials):
        job.progress("Repeating the authorization checks in a fresh sandbox")
        second = _check_in_fresh_sandbox(job, draft, server.unrecorded())
        trials = confirmed(trials, second.trials if second else [])
    judge_authorization(job, draft, first.discovery, trials, opted_in_by=opted_in_by)


def _check_in_fresh_sandbox(job: Job, draft: LiveDraft, server: "Server") -> _Round | None:
    """One that would not list is listed here, if a token gets in."""
    from vetmark._probes.auth.sandboxed import started

    timeout = job.options.timeout
    with started(server) as sandboxed:
        endpoint = sandboxed.endpoint
        assert endpoint.dial
        anonymous = visit(replace(endpoint, headers={}), timeout)
        if anonymous.refusal and not anonymous.status and not anonymous.refusal.error:
            draft.cover("auth", "failed", anonymous.refusal.problem)
            return None
        discovery, authority = examine(draft, Web(Enclosure(endpoint.dial), timeout), anonymous, sandboxed=True)
        checks = ActiveChecks(endpoint, discovery, timeout, authority, watch=sandboxed)
        trials = checks.run()
        if checks.accepted_token and draft.surface.origin != "live":
            listing = visit(with_token(endpoint, checks.accepted_token), timeout, everything=True).listing
            if listing and listing.surface.tools:
                draft.take_listing(listing)
    return _Round(discovery, trials)


def examine(draft: Draft, web: Web, anonymous: Visit, *, sandboxed: bool = False) -> tuple[Discovery, Authority | None]:
    """What ordinary requests show, and the first authorization server that can be used."""
    discovery = discover(web, anonymous, sandboxed=sandboxed)
    metadata = discovery.authorization_server
    return discovery, Authority(web, discovery, metadata, draft.secrets) if metadata else None


def judge_authorization(
    job: Job, draft: Draft, discovery: Discovery, trials: Sequence[Trial], scope: str = "", opted_in_by: str = ""
) -> None:
    """`scope` says what was never meant to be covered."""
    claims = apply_rules("auth", Authorization(discovery, trials, bool(job.subject.configuration)))
    draft.claims += (only_when_asked_for(claim, opted_in_by) if opted_in_by else claim for claim in claims)
    untested: dict[str, list[str]] = {}
    for trial in trials:
        if trial.outcome == "untested":
            untested.setdefault(trial.detail, []).append(trial.kind)
    gaps = [*discovery.gaps, *(f"not tested: {_in_short(kinds)} ({why})" for why, kinds in untested.items())]
    draft.cover("auth", "partial" if gaps else "done", "; ".join(filter(None, [*gaps, scope])))


def _in_short(kinds: Sequence[str]) -> str:
    return ", ".join(kinds).replace(", ".join(FLOW_TRIALS), "the OAuth flow")
