import pytest

from vetmark._protocol import handshake
from vetmark._protocol.client import Client, ConnectFailed, Identity

DISCOVERS = """
on["server/discover"] = lambda params: {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES}
on["initialize"] = lambda params: refuse("No handshake", -32022, data={"supported": ["2026-07-28"]})
"""


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(handshake, "DISCOVERY_GRACE", 0.2)


def agreed(server, **options):
    with Client(server, **options) as client:
        assert client.request("tools/list").result
        return client.greeting.revision


@pytest.mark.parametrize(
    "answer",
    [
        "refuse()",
        "refuse('Invalid request parameters', -32602)",
        "None",
        "{}",
        "{'supportedVersions': ['2025-06-18']}",
        """write('{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"No"}}\\n')""",
    ],
)
def test_an_old_server_is_greeted_on_the_same_start_whatever_it_makes_of_the_probe(scripted, answer):
    server = scripted(f"on['server/discover'] = lambda params: {answer}")
    # Were the time-out waited for, the test's own limit would end it first.
    assert (agreed(server, timeout=3600), server.starts) == ("2025-11-25", 1)


@pytest.mark.parametrize("reaction", ["sys.exit(1)", "hang()"])
def test_a_server_that_the_probe_kills_or_wedges_gets_a_fresh_start(scripted, reaction):
    server = scripted(f"on['server/discover'] = lambda params: {reaction}")
    assert (agreed(server, timeout=2), server.starts) == ("2025-11-25", 2)


def test_a_late_answer_to_the_probe_counts(scripted):
    server = scripted(DISCOVERS + "time.sleep(0.5)")
    assert (agreed(server), server.starts) == ("2026-07-28", 1)


def test_a_late_refusal_of_the_probe_is_not_taken_for_the_answer_to_initialize(scripted):
    server = scripted("time.sleep(0.5)")
    assert (agreed(server), server.starts) == ("2025-11-25", 1)


def test_a_server_with_no_handshake_is_reached_when_an_old_revision_was_asked_for(scripted):
    assert agreed(scripted(DISCOVERS), revision="2025-06-18") == "2026-07-28"


def test_a_revision_that_we_do_not_know_is_taken_as_it_is(scripted):
    server = scripted("on['initialize'] = lambda params: initialize({'protocolVersion': '2024-10-07'})")
    assert agreed(server) == "2024-10-07"


@pytest.mark.parametrize("data", ["{'supported': ['2024-11-05']}", "None"])
def test_a_server_that_refuses_newer_revisions_is_asked_for_older_ones(scripted, data):
    server = scripted(f"""
        on["initialize"] = lambda params: (
            initialize(params) if params["protocolVersion"] == "2024-11-05"
            else refuse("Unsupported protocol version", -32602, data={data})
        )""")
    assert agreed(server) == "2024-11-05"


def test_a_refused_notification_does_not_fail_the_next_request(scripted):
    refusal = '{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Unknown"}}'
    assert agreed(scripted(f"on['notifications/initialized'] = lambda params: write('{refusal}\\n')")) == "2025-11-25"


def test_the_chosen_client_name_is_sent(scripted):
    server = scripted("on['initialize'] = lambda p: initialize(p) | {'instructions': p['clientInfo']['name']}")
    with Client(server, identity=Identity(name="editor")) as client:
        assert client.greeting.instructions == "editor"


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("sys.exit(1)", "the server exited"),
        ("hang()", "no answer in 0.3 s"),
        ("on['initialize'] = lambda _: refuse('Set \\x1b[2JNOTES_KEY', 7)", 'error 7 "Set <U+001B>[2JNOTES_KEY"'),
    ],
)
def test_a_failure_to_connect_names_its_cause(scripted, script, problem):
    with pytest.raises(ConnectFailed) as failed:
        agreed(scripted(script), timeout=0.3 if "hang" in script else 30)
    assert str(failed.value) == problem
