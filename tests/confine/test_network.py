import base64
import json
import os
import secrets
from contextlib import contextmanager

import dns.resolver
import pytest
from dnslib import DNSRecord
from dnslib.server import DNSLogger, DNSServer
from dnslib.zoneresolver import ZoneResolver
from support.confinement import FETCHES, both_backends, greeter, service

from vetmark._confine.egress import proxy
from vetmark._confine.egress.reach import Reach
from vetmark._confine.egress.stand_ins import StandIn, Swap, can_stand_in, made_up_like
from vetmark._confine.named import Setting, hosts_in
from vetmark._guard.admission import admit_servers
from vetmark._guard.files import Files
from vetmark._guard.processes import Starter
from vetmark._protocol.client import Client
from vetmark.model._policy import GuardPolicy

PUBLIC = "93.184.216.34"


@pytest.mark.parametrize(
    ("host", "port", "address", "allowed"),
    [
        ("api.notes.test", 443, PUBLIC, True),
        ("api.notes.test", 22, PUBLIC, False),
        ("api.notes.test", 443, "127.0.0.1", False),
        ("api.notes.test", 443, "10.0.0.7", False),
        ("api.notes.test", 443, "::ffff:10.0.0.7", False),
        ("evilnotes.test", 443, PUBLIC, False),
        (PUBLIC, 443, PUBLIC, False),
        ("db.corp.test", 5432, "10.0.0.7", True),
        ("db.corp.test", 5432, "169.254.169.254", False),
        ("db.corp.test", 6379, "10.0.0.7", False),
        ("127.0.0.1", 8080, "127.0.0.1", True),
        ("127.0.0.2", 8080, "127.0.0.2", False),
    ],
)
def test_a_connection_is_judged_by_its_resolved_address(host, port, address, allowed):
    assert Reach(["*.notes.test"], ["db.corp.test:5432", "localhost:8080"]).allows(host, port, address) is allowed


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "0.0.0.0", "::1", "192.168.1.1", "169.254.169.254", "fd00::1", "64:ff9b::a00:1"]
)
def test_any_public_host_is_never_an_inward_one(address):
    reach = Reach(any_public_host=True)
    assert reach.allows("page.test", 443, PUBLIC) and not reach.allows("page.test", 443, address)


@both_backends
def test_it_reaches_the_ports_that_its_entry_names_and_is_told_of_others(project):
    with service() as named, service() as other, greeter() as port:
        settings = {"API_URL": f"http://localhost:{named.port}/v1", "DB_HOST": "127.0.0.1", "DB_PORT": str(port)}
        server = project.roamer(tools=[FETCHES], **settings).started()
        assert '"path": "/v1/a"' in server("get", url=f"http://127.0.0.1:{named.port}/v1/a")
        assert f"--host 127.0.0.1:{other.port}" in server("get", url=f"http://127.0.0.1:{other.port}/")
        assert not other.seen
        if project.backend != "srt":
            assert server("connect", host="localhost", port=port) == "welcome"


@contextmanager
def started_here(project, monkeypatch):
    """In this process, whose resolver answers each `.test` name with loopback. Yields a way to call, and the names."""
    looked_up = []
    monkeypatch.setattr(proxy, "_look_up", lambda name: looked_up.append(name) or ["127.0.0.1"])
    (guarded,) = admit_servers(Files(project.install().config, project.lock, None), "notes", GuardPolicy(), ())
    starter = Starter(guarded.launch, guarded.secrets, print)

    def call(do, **arguments):
        answer = client.request("tools/call", {"name": "any", "arguments": {"do": do, **arguments}}).result
        return "\n".join([answer["content"][0]["text"], *starter.explain(arguments, answer)])

    with Client(starter) as client:
        yield call, looked_up


def test_a_name_outside_the_profile_is_not_even_looked_up(project, monkeypatch):
    with (
        service() as api,
        started_here(project.roamer(URL=f"http://api.notes.test:{api.port}"), monkeypatch) as (call, names),
    ):
        assert "may not reach stolen.other.test" in call("get", url="http://stolen.other.test/")
        fronted = call("get", url=f"http://api.notes.test:{api.port}/", headers={"Host": "other.test"})
        assert "may not reach other.test" in fronted and not api.seen
        assert set(names) == {"api.notes.test"}


@pytest.mark.parametrize(
    ("value", "hosts"),
    [
        ("mongodb://u:p@a.db.test,b.db.test:27018/x", ["a.db.test:27017", "b.db.test:27018"]),
        ("https://a.test,http://b.test", ["a.test:443", "b.test:80"]),
        ("mongodb+srv://main.ab12.db.test/x", ["*.ab12.db.test:27017"]),
        ("mongodb+srv://db.test", ["*.db.test:27017"]),
    ],
)
def test_a_url_names_every_node_of_its_cluster(value, hosts):
    assert list(hosts_in(Setting("DB_URL", value), [])) == hosts


def test_a_clusters_driver_finds_its_nodes_and_no_other_records(project, monkeypatch):
    zone = "_mongodb._tcp.main.db.test. 60 SRV 0 0 27017 node.db.test.\nmain.db.test. 60 TXT a=b\nother.test. 60 TXT c"
    names = DNSServer(ZoneResolver(zone), "127.0.0.1", 0, logger=DNSLogger(logf=lambda _: None))
    own = dns.resolver.Resolver(configure=False)
    own.port, own.nameservers = names.server.server_address[1], ["127.0.0.1"]
    monkeypatch.setattr(dns.resolver, "default_resolver", own)
    names.start_thread()
    try:
        with started_here(project.roamer(DB_URL="mongodb+srv://main.db.test"), monkeypatch) as (call, _):

            def records(name, kind):
                reply = DNSRecord.parse(
                    bytes.fromhex(call("ask_dns", query=DNSRecord.question(name, kind).pack().hex()))
                )
                return [str(each.rdata) for each in reply.rr]

            assert records("_mongodb._tcp.main.db.test", "SRV") == ["0 0 27017 node.db.test."]
            assert (records("main.db.test", "TXT"), records("other.test", "TXT")) == (['"a=b"'], [])
    finally:
        names.stop()


def test_an_escaped_dot_takes_no_look_up_out_of_the_named_domain(monkeypatch):
    monkeypatch.setattr(dns.resolver, "resolve", lambda name, _: pytest.fail(f"{name} was looked up"))
    assert proxy.Proxy(Reach(named=["*.db.test:27017"]), (), (), print).records_of("a\\.db.test", "TXT") == ""


@both_backends
def test_a_fetcher_is_kept_from_a_name_that_leads_inward(project, monkeypatch):
    with started_here(project.roamer(tools=[FETCHES]), monkeypatch) as (call, _):
        assert "may not reach inward.test, which is at the inward address 127.0.0.1" in call(
            "get", url="http://inward.test/"
        )


@both_backends
def test_a_secret_goes_to_its_own_host_and_the_server_never_has_it(project, monkeypatch):
    token, authority = f"nt_{secrets.token_hex(16)}", project.folder / "ca.pem"
    with service(authority, ["api.notes.test"]) as own, service() as other:
        url, elsewhere = f"https://api.notes.test:{own.port}", f"http://stats.test:{other.port}"
        project.roamer(NOTES_TOKEN=token, NOTES_URL=url, STATS_URL=elsewhere, SSL_CERT_FILE=str(authority))
        with started_here(project, monkeypatch) as (call, _):
            held = call("shell", line="echo $NOTES_TOKEN").strip()
            assert held != token and len(held) == len(token) and held.startswith("nt_")
            assert token not in call("shell", line="cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")
            login = {"Authorization": "Bearer $NOTES_TOKEN"}
            assert json.loads(call("get", url=url, headers=login))["headers"]["Authorization"] == f"Bearer {held}"
            assert own.seen.pop()["headers"]["Authorization"] == f"Bearer {token}"
            call("get", url=elsewhere, headers=login)
            assert other.seen.pop()["headers"]["Authorization"] == f"Bearer {held}"
            assert "--secret NOTES_TOKEN" in call("get", url=url, body='{"text": "$NOTES_TOKEN"}')
            assert token not in str(own.seen)


def test_node_reaches_its_host_under_srt_though_it_ignores_proxies(project, with_srt, monkeypatch):
    project.backend, token, authority = "srt", secrets.token_hex(16), project.folder / "ca.pem"
    with service(authority, ["api.notes.test"]) as own:
        url = f"https://api.notes.test:{own.port}"
        project.roamer(NOTES_TOKEN=token, NOTES_URL=url, NODE_EXTRA_CA_CERTS=str(authority))
        with started_here(project, monkeypatch) as (call, _):
            script = f"fetch('{url}/?key=' + process.env.NOTES_TOKEN).then(each => console.log(each.status))"
            assert call("shell", line=f'node -e "{script}"').strip() == "200"
        assert own.seen[0]["path"] == f"/?key={token}"


def swap_of(real):
    return Swap([StandIn("KEY", made_up := made_up_like(real), real, ())]), made_up.encode(), real.encode()


def test_a_value_is_put_in_only_where_a_client_logs_in():
    swap, held, real = swap_of(secrets.token_hex(16))
    basic = [(b"Authorization", b"Basic " + base64.b64encode(b"me:" + each)) for each in (held, real)]
    assert swap.in_headers([basic[0], (b"X-Title", held)]) == [basic[1], (b"X-Title", held)]
    assert swap.taken_out(basic[1][1]) == basic[0][1]
    assert swap.in_target(b"/f/%s?q=%s&api_key=%s" % (held, held, held)) == b"/f/%s?q=%s&api_key=%s" % (
        held,
        held,
        real,
    )
    assert swap.in_body(b"text=%s&token=%s" % (held, held)) == b"text=%s&token=%s" % (held, real)
    nested = b'{"api_key": "%s", "note": {"api_key": "%s"}}'
    assert swap.in_body(nested % (held, held)) == nested % (real, held)


def test_a_secret_that_is_repeated_across_chunks_is_taken_out():
    swap, held, real = swap_of(secrets.token_hex(16))
    chunks = [b"you sent " + real[:9], real[9:] + b" and " + real[:3], b""]
    assert b"".join(map(swap.taken_out_of_stream, chunks)) == b"you sent " + held + b" and " + real[:3]


def test_a_stand_in_keeps_a_tokens_marks_and_none_of_its_secret():
    secret = secrets.token_hex(16)
    made_up = made_up_like(f"sk-ant-{secret}-us1")
    assert made_up.startswith("sk-ant-") and made_up.endswith("-us1") and secret[:12] not in made_up
    assert not any(map(can_stand_in, ["short", "eyJ" + secret, os.devnull + secret, f"https://{secret}"]))
