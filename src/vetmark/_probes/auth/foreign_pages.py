"""Whether a web page in the user's browser could talk to the server."""

from dataclasses import replace
from urllib.parse import urlsplit

from vetmark._probes.auth.visit import visit, with_headers
from vetmark._protocol.client import Endpoint
from vetmark._protocol.urls import origin_of
from vetmark.model._auth import Trial, TrialKind

FOREIGN_HOST = "foreign.vetmark.test"


def try_foreign_pages(endpoint: Endpoint, open_and_local: bool, timeout: float) -> list[Trial]:
    """Rebinding gains a page nothing on a server that it could reach anyway, or that wants a login."""
    origin = f"http://{FOREIGN_HOST}"
    cases: list[tuple[TrialKind, Endpoint, str]] = [
        ("foreign Origin", with_headers(endpoint, {"Origin": origin}), f"Origin: {origin}")
    ]
    if open_and_local:
        rebound = _rebound(endpoint)
        origin = rebound.headers["Origin"]
        cases.append(("foreign Host", rebound, f"Host: {urlsplit(origin).netloc} and Origin: {origin}"))

    control = visit(endpoint, timeout)
    if not control.tools:
        why = "that takes a login" if control.turned_away or not control.refusal else "it took no second connection"
        return [Trial(kind, "untested", why) for kind, _, _ in cases]
    trials = []
    for kind, foreign, sent in cases:
        tried = replace(visit(foreign, timeout), url=endpoint.url)
        if tried.tools:
            detail = f"It lists its tools for a request with {sent}."
            trials.append(Trial(kind, "flawed", detail, (tried.described(f"with {sent}"),)))
        elif tried.refusal and tried.refusal.failure == "timeout":
            trials.append(Trial(kind, "untested", tried.refusal.problem))
        else:
            trials.append(Trial(kind, "sound"))
    return trials


def _rebound(endpoint: Endpoint) -> Endpoint:
    """The server as a page sees it whose own name has come to lead there. That name is never looked up."""
    own, dial = origin_of(endpoint.url), endpoint.dial
    assert own and dial
    foreign = own._replace(host=FOREIGN_HOST)
    url = urlsplit(endpoint.url)._replace(netloc=foreign.authority).geturl()
    return Endpoint(url, {"Origin": str(foreign)}, endpoint.transport, lambda _, port, wait: dial(own.host, port, wait))
