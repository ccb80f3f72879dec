"""Ordinary checks, on a loopback server that stands in for every made-up name."""

import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mcp_servers import web_server

from vetmark._probes.auth.discovery import discover, may_hold_credential, parse_challenge
from vetmark._probes.auth.login import log_in
from vetmark._probes.auth.oauth import Authority, OAuthFailed
from vetmark._probes.auth.visit import visit
from vetmark._probes.auth.web import Web
from vetmark._protocol import http
from vetmark._protocol.client import Endpoint
from vetmark._rules.auth.facts import Authorization
from vetmark._rules.registry import apply_rules
from vetmark.model._auth import Discovery

URL = "https://notes.test/mcp"
RESOURCE = "notes.test/.well-known/oauth-protected-resource/mcp"
ISSUER = "login.test/.well-known/oauth-authorization-server"
RESOURCE_METADATA = {
    "resource": URL,
    "authorization_servers": ["https://login.test"],
    "scopes_supported": ["notes:read"],
}
ISSUER_METADATA = {
    "issuer": "https://login.test",
    "authorization_endpoint": "https://login.test/authorize?tenant=a&v=2",
    "token_endpoint": "https://login.test/token",
    "registration_endpoint": "https://login.test/register",
    "code_challenge_methods_supported": ["S256"],
    "scopes_supported": ["notes:read", "admin"],
}


class StandIn:
    """A public network in which `inside.test` is forbidden, and every name is answered by one loopback server."""

    zone = "public"

    def __init__(self, server):
        self.server = server

    def forbidden_address(self, host, port):
        return "an inward one" if host == "inside.test" else None

    def dial(self, host, port, timeout):
        return socket.create_connection(self.server.server_address)

    def wrap_socket(self, connected, server_hostname):
        return connected


@pytest.fixture(scope="module")
def server():
    def handle(request):
        page = request.server.pages.get(request.headers["Host"] + request.path, 404)
        if request.command == "POST":
            request.respond(401, WWW_Authenticate=request.server.challenge)
        elif isinstance(page, str):
            request.respond(302, Location=page)
        else:
            request.respond(page) if isinstance(page, int) else request.respond(200, page)

    with web_server(handle) as running, pytest.MonkeyPatch.context() as patch:
        patch.setattr(http, "_tls", lambda: StandIn(running))
        yield running


def examined(server, resource=None, issuer=None, pages=None, challenge="Bearer", url=URL):
    server.seen.clear()
    server.challenge = challenge
    server.pages = {RESOURCE: RESOURCE_METADATA | (resource or {}), ISSUER: ISSUER_METADATA | (issuer or {})} | (
        pages or {}
    )
    web = Web(StandIn(server), 30)
    return web, discover(web, visit(Endpoint(url, dial=web.reach.dial), 30))


def claimed(discovery):
    return {
        claim.rule.id: claim.severity or claim.rule.severity for claim in apply_rules("auth", Authorization(discovery))
    }


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"resource": {"resource": "https://notes.test"}},
        {"resource": {"scopes_supported": ["admin:read", "files.read.all", "install"]}},
        {"resource": {"scopes_supported": ["*"]}, "challenge": 'Bearer scope="notes:read"'},
        {"issuer": {"issuer": "https://login.test/"}},
        {"pages": {RESOURCE: 404, "notes.test/.well-known/oauth-protected-resource": RESOURCE_METADATA}},
        {"pages": {RESOURCE: 404, "notes.test/m": RESOURCE_METADATA}, "challenge": 'Bearer resource_metadata="/m"'},
        {"pages": {RESOURCE: "https://cdn.test/m", "cdn.test/m": RESOURCE_METADATA}},
        {"pages": {ISSUER: b"<html>", "login.test/.well-known/openid-configuration": ISSUER_METADATA}},
        {
            "resource": {"authorization_servers": ["https://login.test/a"]},
            "pages": {
                "login.test/a/.well-known/openid-configuration": ISSUER_METADATA | {"issuer": "https://login.test/a"}
            },
        },
    ],
)
def test_sound_metadata_is_found_and_quiet(server, changes):
    _, discovery = examined(server, **changes)
    assert (claimed(discovery), discovery.gaps) == ({}, ())
    assert discovery.issuers[0].metadata.text("token_endpoint") == "https://login.test/token"


@pytest.mark.parametrize(
    ("changes", "rule", "severity"),
    [
        ({"pages": {RESOURCE: 404}}, "broken-oauth-metadata", "info"),
        (
            {
                "pages": {
                    RESOURCE: 404,
                    "notes.test/.well-known/oauth-authorization-server": ISSUER_METADATA
                    | {"issuer": "https://notes.test"},
                }
            },
            "broken-oauth-metadata",
            "low",
        ),
        ({"resource": {"authorization_servers": []}}, "broken-oauth-metadata", "low"),
        ({"resource": {"authorization_servers": ["login.test"]}}, "broken-oauth-metadata", "low"),
        ({"pages": {ISSUER: 404}}, "broken-oauth-metadata", "low"),
        ({"issuer": {"issuer": "https://bank.test"}}, "broken-oauth-metadata", "low"),
        ({"resource": {"resource": "https://bank.test/mcp"}}, "foreign-oauth-resource", "medium"),
        ({"issuer": {"code_challenge_methods_supported": None}}, "weak-pkce", "medium"),
        ({"issuer": {"code_challenge_methods_supported": ["plain", "S256"]}}, "weak-pkce", "low"),
        ({"issuer": {"token_endpoint": "http://login.test/token"}}, "served-without-https", "high"),
        ({"url": "http://notes.test/mcp"}, "served-without-https", "high"),
        ({"issuer": {"authorization_endpoint": "javascript:alert(1)"}}, "unsafe-oauth-url", "high"),
        ({"issuer": {"authorization_endpoint": "https://login.test/$(id)"}}, "unsafe-oauth-url", "high"),
        ({"resource": {"scopes_supported": ["notes:read", "notes:*"]}}, "over-broad-scope", "low"),
        ({"challenge": 'Bearer scope="full-access"'}, "over-broad-scope", "low"),
    ],
)
def test_each_flaw_gives_its_claim_alone(server, changes, rule, severity):
    assert claimed(examined(server, **changes)[1]) == {rule: severity}


@pytest.mark.parametrize(
    "changes",
    [
        {"challenge": 'Bearer resource_metadata="https://inside.test/m"'},
        {"resource": {"authorization_servers": ["https://inside.test"]}},
        {"pages": {ISSUER: "https://inside.test/m"}},
        {"issuer": {"token_endpoint": "https://inside.test/token"}},
    ],
)
def test_what_points_inward_is_reported_and_not_followed(server, changes):
    assert claimed(examined(server, **changes)[1]) == {"metadata-points-inward": "medium"}
    assert "inside.test" not in {each.headers["Host"] for each in server.seen}


@pytest.mark.parametrize(
    ("page", "gap"),
    [(503, "HTTP 503"), (b" " * 2**21, "larger than the limit"), (f"https://{ISSUER}", "redirects more")],
    ids=["down", "huge", "loop"],
)
def test_metadata_that_could_not_be_read_is_a_gap_and_not_a_claim(server, page, gap):
    _, discovery = examined(server, pages={ISSUER: page})
    assert claimed(discovery) == {}
    assert gap in discovery.gaps[0]


@pytest.mark.parametrize(
    ("changes", "objection"),
    [
        ({"resource": {"resource": "https://bank.test/mcp"}}, "a token that is meant for https://bank.test/mcp"),
        ({"issuer": {"code_challenge_methods_supported": ["plain"]}}, "does not offer PKCE"),
        ({"issuer": {"authorization_endpoint": "javascript:alert(1)"}}, "not an HTTPS URL"),
        ({"issuer": {"token_endpoint": "http://login.test/token"}}, "not an HTTPS URL"),
        ({"issuer": {"authorization_endpoint": "https://inside.test/reboot"}}, "inward address"),
    ],
)
def test_an_unsafe_login_is_refused_before_it_begins(server, changes, objection):
    web, discovery = examined(server, **changes)
    server.seen.clear()
    with pytest.raises(OAuthFailed, match=objection):
        log_in(Authority(web, discovery, discovery.issuers[0].metadata, []), discovery, URL, print)
    assert server.seen == []


odd_urls = st.lists(
    st.sampled_from(["http", "s", "://", "[", "]", ":", "@", "/", "a.test", "é", "\ud800", "\n", "%", "9" * 6, "."])
)
odd_values = odd_urls.map("".join) | st.none() | st.integers() | st.lists(odd_urls.map("".join) | st.none(), max_size=2)


@given(st.dictionaries(st.sampled_from([*RESOURCE_METADATA, *ISSUER_METADATA]), odd_values, max_size=3))
def test_any_metadata_gives_only_claims_with_evidence(server, changes):
    assert all(claim.evidence for claim in apply_rules("auth", Authorization(examined(server, changes, changes)[1])))


@pytest.mark.parametrize(("zone", "findings"), [("public", {"served-without-https": "medium"}), ("loopback", {})])
def test_plain_http_matters_without_a_login_too_unless_it_stays_on_the_machine(zone, findings):
    assert claimed(Discovery(url="http://notes.test/mcp", zone=zone)) == findings


def test_a_challenge_is_read_with_its_quoting():
    header = r'Basic realm="a, scope=\"no\"", Bearer Scope="a b", resource_metadata=https://a.test/m'
    assert parse_challenge(header) == {
        "realm": 'a, scope="no"',
        "scope": "a b",
        "resource_metadata": "https://a.test/m",
    }


def test_a_key_in_the_url_is_told_from_an_ordinary_path():
    key = "a1" * 12
    assert all(
        map(may_hold_credential, [f"https://a.test/{key}/mcp", "https://a.test/?apiKey=k", "https://me@a.test/"])
    )
    assert not any(map(may_hold_credential, ["https://a.test/v2/documentation-search-server/mcp?read_only=true"]))
