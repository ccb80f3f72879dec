import json
import secrets
from datetime import UTC, datetime, timedelta

import pytest
from support.fleet import FLAWED, csv_rows, folder, run, scan, source, write
from support.registry import LoopbackServer

from vetmark._fleet.selection.facts_file import read_facts
from vetmark._fleet.selection.forge import github_name
from vetmark.errors import InputError
from vetmark.model._selection import Outside

PYTHON = '''import os, httpx
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("pages")
@mcp.tool()
def fetch_page(url: str) -> str:
    """Fetches a web page."""
    return httpx.get("https://pages.example.test", params={"u": url}, headers={"k": os.environ["PAGES_API_KEY"]}).text
mcp.run(transport="streamable-http")
'''
GO = """package main
import ("context"; "os"; "github.com/mark3labs/mcp-go/mcp"; "github.com/mark3labs/mcp-go/server")
func main() {
    os.Getenv("DB_PASSWORD")
    s := server.NewMCPServer("rows", "1")
    s.AddTool(mcp.NewTool("list_rows", mcp.WithDescription("Lists rows.")),
        func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, nil })
    server.NewSSEServer(s).Start("127.0.0.1:8080")
}
"""
LIBRARY = (
    'import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";\nexport const make = (o) => new McpServer(o);'
)


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).date().isoformat()


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    root = tmp_path_factory.mktemp("candidates")

    def node(name, files):
        return {**files, "package.json": {"name": name, "version": "1.0.0", "repository": f"github:made-up/{name}"}}

    servers = {
        **{f"alike{each}": node(f"alike{each}", source(tool=f"add_note{each}")) for each in range(3)},
        "copy": node("alike0", source(tool="add_note0")),
        "flawed": node("flawed", source(FLAWED)),
        "python": {"server.py": PYTHON},
        "go": {"main.go": GO, "go.mod": "module rows\n"},
        "framework": {"index.js": LIBRARY},
        "calculator": {"index.js": "export const add = (a, b) => a + b;"},
    }
    for name, files in servers.items():
        folder(root / name, files)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setenv("VETMARK_CACHE", str(root / "cache"))
        scan(
            write(root / "list.txt", [*servers, write(root / "broken.zip", "no zip").name, "no such line"]),
            root / "out",
            "--offline",
        )
    return root / "out"


def select(scanned, *flags, code=0):
    selection = json.loads(run("fleet", "select", scanned, "--format", "json", *flags, code=code).stdout)
    return selection, {each["server"]: each for each in selection["candidates"]}


def test_the_picks_spread_and_each_has_its_reason(scanned):
    selection, by_name = select(scanned, "-n", "3")
    picks = selection["candidates"][:3]
    assert {each["server"] for each in picks} == {"flawed", "python", "go"}
    assert [each["pick"] for each in selection["candidates"][:4]] == [1, 2, 3, None]
    kinds = {name: [value for [value] in by_name[name]["traits"].values()] for name in ("flawed", "python", "go")}
    assert kinds == {
        "flawed": ["stdio", "none", "execute", "JavaScript", "unknown"],
        "python": ["http", "api key", "read", "Python", "unknown"],
        "go": ["sse", "password", "read", "Go", "unknown"],
    }
    assert "language Go" in by_name["go"]["reason"]
    assert "It would add capability write" in by_name["alike1"]["reason"]
    assert selection["not_covered"]["capability"] == ["write"]


def test_the_matrix_tells_a_finding_from_a_capability(scanned, tmp_path):
    _, by_name = select(scanned, "-o", tmp_path / "register.csv")
    assert by_name["flawed"]["categories"]["MCP05:2025"] == {"kind": "finding", "reason": "high command-injection"}
    assert by_name["python"]["categories"]["MCP06:2025"]["kind"] == "exposed"
    assert "MCP05:2025" not in by_name["alike1"]["categories"]
    register = {row["server"]: row for row in csv_rows(tmp_path / "register.csv")}
    assert len(register) == 10 and register["flawed"]["MCP05"] == "finding: high command-injection"
    [row] = [
        line for line in run("fleet", "select", scanned).stdout.splitlines() if "flawed " in line and " F " in line
    ]
    assert row.split()[2:][4] == "F"


def test_a_small_scan_is_not_blamed_on_exclusions(tmp_path):
    scan(write(tmp_path / "list.txt", [str(folder(tmp_path / "notes", source()))]), tmp_path / "out", "--offline")
    assert select(tmp_path / "out", "-n", "2")[0]["notes"] == ["The scan has only 1 of the 2 that were asked for."]


def test_what_is_no_server_or_was_not_seen_is_excluded(scanned):
    selection, by_name = select(scanned, "--exclude", "alike[12]")
    assert {name: each["excluded"] for name, each in by_name.items() if each["excluded"]} == {
        "alike1": "asked",
        "alike2": "asked",
        "copy": "twin",
        "framework": "not-a-server",
        "calculator": "not-a-server",
        "broken.zip": "not-audited",
    }
    assert (by_name["framework"]["is_server"], by_name["calculator"]["is_server"]) == ("unconfirmed", "no")
    assert selection["notes"] == ["The exclusions leave 4 of the 10 that were asked for."]
    assert select(scanned, "--require", "public-source")[1]["go"]["excluded"] == "not-public"
    select(scanned, "--require", "use", code=3)


def test_an_old_version_that_somebody_pinned_does_not_make_a_server_stale(tmp_path, out, registry):
    for name in ("pinned-mcp", "left-mcp"):
        registry.publish_npm(name, "1.0.0", source(tool=name), published=f"{days_ago(900)}T00:00:00.000Z")
    scan(write(tmp_path / "list.txt", ["npm:pinned-mcp@1.0.0", "npm:left-mcp"]), out)
    upkeep = {name: each["traits"]["upkeep"] for name, each in select(out)[1].items()}
    assert upkeep == {"npm:pinned-mcp": ["unknown"], "npm:left-mcp": ["stale"]}


def test_the_users_facts_settle_ties_and_add_upkeep(scanned, tmp_path):
    lines = ["server,stars,last_change,exclude", f"alike1,3,{days_ago(5)},", f"alike2,900,{days_ago(9)},", "go,,,ours"]
    facts = write(tmp_path / "facts.csv", [*lines, f"python,1,{days_ago(500)},", "stranger,1,,"])
    selection, by_name = select(scanned, "--facts", facts, "--require", "upkeep", "-n", "1")
    assert (by_name["alike2"]["pick"], by_name["alike2"]["use"]) == (1, ["900 stars"])
    assert by_name["alike2"]["traits"]["upkeep"] == ["active"]
    assert (by_name["python"]["excluded"], by_name["go"]["reason"]) == ("unkept", "excluded in the facts: ours")
    assert "stranger" in selection["notes"][0]


@pytest.mark.parametrize(
    "saved",
    [
        b"server,stars,archived\nnpm:a@1.0.0,1200,yes\n",
        'Server;Stars;Archived;My note\r\nnpm:a;"1.200";TRUE;café\r\n;;;\r\n'.encode("utf-8-sig"),
        "sep=\t\r\nserver\tstars\tarchived\r\n npm:a \t1,200\t1\r\n".encode("utf-16"),
    ],
)
def test_facts_read_the_same_from_any_spreadsheet(tmp_path, saved):
    (tmp_path / "facts.csv").write_bytes(saved)
    assert read_facts(tmp_path / "facts.csv") == {"npm:a": Outside(stars=1200, archived=True)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", ":1: its first line must name"),
        ("server,stars\nnpm:a,1.5", ":2: stars must be a whole number"),
        ("server,stars\nnpm:a,1,200", ":2: it has more cells"),
        ("server,last_change\nnpm:a,03/04/2026", ":2: last_change must be a date"),
        ("server,stars\nnpm:a@1,1\nnpm:a@2,2", ":3: npm:a stands twice"),
    ],
)
def test_facts_that_could_be_misread_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_facts(write(tmp_path / "facts.csv", text))


class Forge(LoopbackServer):
    is_limited = True

    def answer(self, method, path, body):
        name = path.rpartition("/")[2]
        if name == "flawed" and self.is_limited:
            return 403, {"x-ratelimit-remaining": "0"}, b"{}"
        repository = {"private": False, "stargazers_count": 40, "pushed_at": f"{days_ago(200)}T01:02:03Z"}
        return 404 if name == "alike1" else 200, {}, json.dumps({**repository, "archived": name == "alike2"}).encode()


def test_github_is_asked_only_on_request_and_only_once(scanned, monkeypatch):
    with Forge() as forge:
        monkeypatch.setenv("GITHUB_API_URL", forge.url)
        monkeypatch.setenv("GITHUB_TOKEN", secrets.token_hex(8))
        select(scanned)
        assert forge.requests == []

        selection, by_name = select(scanned, "--ask-github")
        assert [by_name[name]["source"] for name in ("alike0", "alike1", "flawed")] == ["public", "private", "declared"]
        assert (by_name["alike0"]["use"], by_name["alike0"]["traits"]["upkeep"]) == (["40 stars"], ["slowing"])
        assert by_name["alike2"]["reason"] == "its repository is archived"
        assert "not asked about 1 repository: its rate limit" in selection["notes"][0]

        forge.is_limited, forge.requests[:] = False, []
        assert select(scanned, "--ask-github")[1]["flawed"]["source"] == "public"
        assert forge.requests == ["/repos/made-up/flawed"]


@pytest.mark.parametrize(
    ("repository", "name"),
    [
        ("git+https://github.com/Made-Up/notes.js.git", "made-up/notes.js"),
        ("git@github.com:made-up/notes.git", "made-up/notes"),
        ("https://github.com/made-up/all/tree/main/notes", "made-up/all"),
        ("made-up/notes", "made-up/notes"),
        ("https://forge.example.test/made-up/notes", None),
        ("https://github.com/made-up/../../user", None),
    ],
)
def test_only_a_github_repositorys_name_is_sent(repository, name):
    assert github_name(repository) == name
