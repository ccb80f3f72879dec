import pytest
from probes.auth.lab import running
from probes.auth.reading import coverage, severities

from vetmark._probes.auth.forms import consent_form

OPEN = {"tools-listed-without-login": "info"}


@pytest.mark.parametrize(
    ("traits", "findings"),
    [
        ((), {}),
        (("jwt",), {}),
        (("upstream",), {}),
        (("no consent",), {}),
        (("any host",), {}),
        (("no login",), OPEN),
        (("no login", "any host"), OPEN),
        (("any token",), {"made-up-token-accepted": "high"}),
        (("signature unchecked",), {"made-up-token-accepted": "high"}),
        (("audience unchecked", "jwt"), {"foreign-token-accepted": "high"}),
        (("audience unchecked",), {"foreign-token-accepted": "medium"}),
        (("any origin", "any host"), {"foreign-origin-accepted": "low"}),
        (("no login", "any origin"), OPEN | {"foreign-origin-accepted": "medium"}),
        (
            ("no login", "any origin", "any host"),
            OPEN | {"foreign-host-accepted": "high"},
        ),
        (("upstream", "no consent"), {"confused-deputy": "high"}),
        (("prefix redirect",), {"loose-redirect-uri": "high"}),
        (("upstream", "prefix redirect"), {"loose-redirect-uri": "high"}),
        (("upstream", "state kept"), {"reusable-oauth-state": "medium"}),
        (("verifier unchecked",), {"weak-pkce": "medium"}),
        (("wildcard scope",), {"over-broad-scope": "low"}),
    ],
    ids=lambda value: "+".join(value) or "none",
)
def test_each_flaw_is_reproduced_alone_and_a_sound_server_is_quiet(audit, traits, findings):
    with running(*traits) as lab:
        [server] = audit(f"{lab.url}/mcp", authorized=True)
    assert (severities(server.findings), severities(server.leads)) == (findings, {})
    assert coverage(server, "auth") == ("done", "token passthrough shows only in the sandbox")
    assert lab.calls == []
    assert not any(secret in repr(server) for secret in (*lab.issued, *lab.codes))


def test_rebinding_is_found_behind_a_redirect_that_repeats_the_foreign_host(audit):
    with running("no login", "any origin", "any host") as lab:
        [server] = audit(f"{lab.url}/mcp/", authorized=True)
    assert severities(server.findings) == OPEN | {"foreign-host-accepted": "high"}


def test_nothing_active_runs_unless_the_user_declares_the_server_theirs(audit):
    with running("any token", "upstream", "no consent", "any origin") as lab:
        [server] = audit(f"{lab.url}/mcp", dynamic=True, run=True)
    assert (severities(server.findings), lab.clients, lab.requests) == ({}, {}, [])
    assert coverage(server, "auth") == ("done", "ordinary requests only; see --authorized")


def test_the_deputy_is_shown_without_a_finished_upstream_login_and_the_rest_is_not_called_clean(audit):
    with running("upstream", "no consent", "upstream code checked", "state kept", "prefix redirect") as lab:
        [server] = audit(f"{lab.url}/mcp", authorized=True)
    assert severities(server.findings) == {"confused-deputy": "high"}
    assert severities(server.leads) == {"loose-redirect-uri": "high"}
    status, reason = coverage(server, "auth")
    assert status == "partial"
    assert "not tested: state reuse, PKCE enforcement (no code is granted without a person's login)" in reason
    assert "not tested: another audience (that takes a real token; add --login)" in reason


def test_a_redirect_to_single_sign_on_is_only_a_lead(audit):
    with running("upstream", "no consent", "upstream code checked", "single sign-on") as lab:
        [server] = audit(f"{lab.url}/mcp", authorized=True)
    assert (severities(server.findings), severities(server.leads)) == ({}, {"confused-deputy": "high"})


def test_a_form_that_wants_a_password_is_never_sent(audit):
    with running("password", "prefix redirect") as lab:
        [server] = audit(f"{lab.url}/mcp", authorized=True)
    assert (severities(server.findings), lab.codes, lab.issued) == ({}, {}, [])
    assert "redirect_uri matching" in coverage(server, "auth")[1]


def test_without_registration_the_flow_is_reported_as_untested(audit):
    with running("no registration") as lab:
        [server] = audit(f"{lab.url}/mcp", authorized=True)
    status, reason = coverage(server, "auth")
    assert (status, severities(server.findings)) == ("partial", {})
    assert "does not register new clients" in reason


@pytest.mark.parametrize(
    ("page", "fields"),
    [
        ("<form><input type=submit name=a value=Cancel><input type=submit name=a value=Approve>", {"a": "Approve"}),
        ("<form><input type=hidden name=t value='a&amp;b'><button><b>Authorize</b></button>", {"t": "a&b"}),
        ("<form><button>Do not allow</button></form><form><button>Delete everything</button></form>", None),
        ("<form><input name=user><button>Continue</button></form>", None),
        ("<![bad <button>Allow</button>", None),
    ],
)
def test_only_a_form_that_asks_for_consent_is_sent(page, fields):
    form = consent_form(page)
    assert (form and form.fields) == fields
