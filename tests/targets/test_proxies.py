import pytest
from support.configs import command, resolve_entry, write

from vetmark.model._subject import Folder, Launch, Opaque, Package, Proxy, Remote

NOTES, URL = Package("pypi", "notes", "1.0"), "https://notes.test/mcp"


@pytest.mark.parametrize(
    "line",
    [
        "uvx mcp-proxy uvx notes==1.0 a",
        "uvx mcp-proxy --allow-origin https://a.test https://b.test --port 9 -- uvx notes==1.0 a",
        "uvx mcp-proxy --pass-environment --no-debug --log-level INFO uvx notes==1.0 a --port 9",
        "uvx --with extra MCP_Proxy -H X-Team red -- uvx notes==1.0 a",
        "npx mcp-proxy --port 9 --sslCert cert.pem --debug uvx notes==1.0 a",
        "npx -p mcp-proxy mcp-proxy --an-option-of-tomorrow value -- uvx notes==1.0 a",
    ],
)
def test_no_value_of_a_proxys_option_is_taken_for_the_program(machine, line):
    subject = resolve_entry(machine, command(line)).subject
    assert (subject.source, subject.launch) == (NOTES, Launch(arguments=("a",)))
    assert [proxy.name for proxy in subject.proxies] == ["mcp-proxy"]


@pytest.mark.parametrize(
    "line", ["-e REGION north --env TIER free -- uvx notes==1.0", "uvx notes==1.0 -e REGION north -e TIER free"]
)
def test_a_proxys_variables_are_the_servers(machine, line):
    subject = resolve_entry(machine, command(f"uvx mcp-proxy {line}")).subject
    assert (subject.source, subject.launch) == (NOTES, Launch(settings={"REGION": "north", "TIER": "free"}))


def test_a_proxy_with_one_named_server_starts_it_and_one_with_several_is_not_vouched_for(machine):
    one = ("mcp-proxy", "--named-server", "notes", "uvx notes==1.0")
    assert resolve_entry(machine, command("uvx", *one)).subject.source == NOTES
    for more in (("--named-server", "other", "npx other"), ("npx", "other"), ("--named-server-config", "more.json")):
        assert "several servers" in resolve_entry(machine, command("uvx", *one, *more)).subject.source.reason


@pytest.mark.parametrize(
    ("line", "proxy"),
    [
        (f"npx -y mcp-remote@0.1.15 {URL} --resource https://other.test", Package("npm", "mcp-remote", "0.1.15")),
        (f"npx mcp-remote --allow-http {URL}", Package("npm", "mcp-remote")),
        (f"bunx supergateway --cors a b --sse {URL}", Package("npm", "supergateway")),
        (f"uvx mcp-proxy@0.8.0 --token-url https://other.test {URL}", Package("pypi", "mcp-proxy", "0.8.0")),
        (f"uvx fastmcp@2.0.0 run {URL}", Package("pypi", "fastmcp", "2.0.0")),
        (f"mcp-remote {URL}", Opaque("mcp-remote is not on this machine's PATH")),
        (
            f"npx --registry https://other.test mcp-remote {URL}",
            Opaque("it is installed from a registry of the entry's own"),
        ),
    ],
)
def test_the_proxy_is_kept_beside_the_server(machine, line, proxy):
    subject = resolve_entry(machine, command(line)).subject
    assert (subject.source, [each.source for each in subject.proxies]) == (Remote(URL), [proxy])


def test_an_installed_proxy_is_the_copy_on_this_machine(machine):
    folder = machine.project / "node_modules/mcp-remote"
    write(folder / "package.json", {"name": "mcp-remote"})
    script = write(folder / "proxy.js")
    subject = resolve_entry(machine, command("node", str(script), URL)).subject
    assert (subject.source, subject.proxies) == (Remote(URL), (Proxy("mcp-remote", Folder(folder, script)),))


@pytest.mark.parametrize("line", [f"npx -p other mcp-remote {URL}", f"uvx mcp-remote {URL}", "npx mcp-remote"])
def test_what_only_bears_a_proxys_name_is_audited_as_the_server(machine, line):
    subject = resolve_entry(machine, command(line)).subject
    assert (type(subject.source), subject.proxies) == (Package, ())
