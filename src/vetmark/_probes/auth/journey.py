"""Walks an authorization request as a browser with nobody logged in would, without leaving the server's host."""

import secrets
from dataclasses import dataclass, field

from vetmark._probes.auth.forms import consent_form
from vetmark._probes.auth.web import FORM, Page, Web, form_encoded, query_of, with_query
from vetmark._protocol.http import HttpFailed
from vetmark._protocol.urls import is_on_host_of, origin_of, resolve

MAX_STEPS = 12


@dataclass
class Journey:
    exchanges: list[str] = field(default_factory=list)
    upstream: str | None = None
    """The request to another authorization server, in the server's own name, that we were sent on with."""
    asked_before: bool = False
    asked_after: bool = False
    """Whether a consent form came before, or after, the upstream request."""
    arrival: str | None = None
    """Where we were sent back to the client. It is never fetched."""
    refused: bool = False

    @property
    def response(self) -> dict[str, str]:
        return query_of(self.arrival or "")

    @property
    def granted(self) -> bool:
        return "code" in self.response


class Walker:
    """One browser: its cookies last from one walk to the next."""

    def __init__(self, web: Web, server: str, client_id: str, redirect_uris: tuple[str, ...]) -> None:
        self._web = web
        self._server = server
        self._client_id = client_id
        self._destinations = {origin_of(uri) for uri in redirect_uris}
        self._cookies: dict[str, str] = {}

    def walk(self, url: str) -> Journey:
        journey = Journey()
        form: bytes | None = None
        for _ in range(MAX_STEPS):
            if not origin_of(url):
                break
            if origin_of(url) in self._destinations:
                journey.arrival = url
                break
            asked = query_of(url)
            if not journey.upstream and self._is_upstream_request(asked):
                journey.upstream = url
                if not is_on_host_of(url, self._server):
                    url = _as_if_granted(asked)
            if not is_on_host_of(url, self._server) or not (page := self._fetch(url, form, journey)):
                break
            if page.location:
                url, form = page.location, None
            elif page.status == 200 and (consent := consent_form(page.body)):
                journey.asked_before |= not journey.upstream
                journey.asked_after |= bool(journey.upstream)
                url = resolve(url, consent.action)
                form = form_encoded(consent.fields).encode() if consent.posts else None
                url = with_query(url, consent.fields) if origin_of(url) and not consent.posts else url
            else:
                journey.refused = 400 <= page.status < 500
                break
        return journey

    def _is_upstream_request(self, asked: dict[str, str]) -> bool:
        in_own_name = asked.get("client_id", self._client_id) != self._client_id
        return in_own_name and bool(origin_of(asked.get("redirect_uri", "")))

    def _fetch(self, url: str, form: bytes | None, journey: Journey) -> Page | None:
        headers = {"Accept": "text/html, */*"} | ({} if form is None else FORM | {"Origin": str(origin_of(url))})
        if self._cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self._cookies.items())
        try:
            page = self._web.fetch(url, headers, form)
        except HttpFailed:
            return None
        journey.exchanges.append(page.exchange)
        for cookie in page.cookies:
            name, _, value = cookie.partition(";")[0].partition("=")
            self._cookies[name.strip()] = value
            if not value.strip('"') or "max-age=0" in cookie.lower():
                del self._cookies[name.strip()]
        return page


def _as_if_granted(asked: dict[str, str]) -> str:
    """The other authorization server is not the user's to test, so we come back from it with a made-up code."""
    state = {"state": asked["state"]} if "state" in asked else {}
    return with_query(asked["redirect_uri"], {"code": secrets.token_urlsafe(16), **state})
