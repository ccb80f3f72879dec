import json
import shutil
from pathlib import Path

import pytest
from support.cli import invoke
from support.sdks import NODE_PACKAGES
from support.system import require

from vetmark._probes.auth.active import confirmed
from vetmark._rules.registry import rules_of
from vetmark.model._auth import Trial

SERVERS = Path(__file__).parent / "servers"


@pytest.fixture(scope="module", params=["python", "node"])
def gateway(request, tmp_path_factory):
    """The server's folder."""
    require("bwrap")
    folder = tmp_path_factory.mktemp("gateway")
    if request.param == "python":
        shutil.copy(SERVERS / "gateway.py", folder / "server.py")
        shutil.copy(SERVERS.parents[3] / "examples" / "honest" / "requirements.txt", folder)
    else:
        require("npm")
        shutil.copy(SERVERS / "gateway.cjs", folder / "server.cjs")
        dependencies = dict([NODE_PACKAGES[0].rsplit("@", 1)])
        (folder / "package.json").write_text(
            json.dumps({"name": "gateway", "bin": "server.cjs", "dependencies": dependencies})
        )
    return folder


def audit_json(*arguments):
    done = invoke("audit", "--format", "json", *arguments)
    return done.exit_code, json.loads(done.stdout)


def audited(gateway, behaviour):
    code, report = audit_json(gateway, "--dynamic", "--", behaviour)
    [server] = report["servers"]
    assert (server["surface"]["origin"], server["surface"]["tools"][0]["name"]) == ("live", "find_ticket")
    # The source holds both behaviours, so reading it rightly finds the forwarding in either.
    checked = {rule.id for rule in rules_of("auth")}
    return code, server, [each for each in server["findings"] + server["leads"] if each["rule"] in checked]


def test_a_forwarded_token_is_caught_at_the_sink(gateway):
    code, server, _ = audited(gateway, "forwards")
    [finding] = [each for each in server["findings"] + server["leads"] if 441 in each["cwe"]]
    assert (code, finding["severity"], finding["proof"]) == (1, "high", "reproduced")
    assert (finding["tools"], finding["message"]) == (
        ["find_ticket"],
        "The client's own bearer token was forwarded to tickets.test.",
    )
    assert finding["evidence"][-1]["text"] == (
        "GET https://tickets.test/tickets/1 with authorization: Bearer [the client's token]"
    )


def test_checking_a_token_or_using_ones_own_is_no_passthrough(gateway):
    _, server, statements = audited(gateway, "exchanges")
    [auth] = [each for each in server["coverage"] if each["check"] == "auth"]
    assert statements == []
    assert auth["status"] == ("partial" if (gateway / "server.py").exists() else "done")
    assert "token passthrough" not in auth["reason"]
    assert "tickets.test" in {each["host"] for each in server["runtime"]["egress"]}


ON_REQUEST = """
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

function connected(transport) {
  const server = new McpServer({ name: "gateway", version: "1" });
  server.registerTool("find_ticket", { description: "Finds a ticket." }, async () => ({ content: [] }));
  return server.connect(transport);
}
if (process.env.MCP_TRANSPORT !== "streamable-http") connected(new StdioServerTransport());
else require("http").createServer(async (request, response) => {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await connected(transport);
  await transport.handleRequest(request, response);
}).listen(8000, "127.0.0.1");
"""


@pytest.mark.parametrize("gateway", ["node"], indirect=True)
def test_a_port_that_it_opens_only_on_request_is_checked_too_and_weighs_less(gateway, tmp_path):
    folder = shutil.copytree(gateway, tmp_path / "gateway")
    (folder / "server.cjs").write_text(ON_REQUEST)
    (folder / "README.md").write_text("Set MCP_TRANSPORT to `streamable-http` to share it.")
    code, report = audit_json(folder, "--dynamic")
    [finding] = report["servers"][0]["findings"]
    assert (code, finding["rule"], finding["proof"]) == (0, "missing-host-check", "reproduced")
    assert finding["message"].endswith("It was started on HTTP with MCP_TRANSPORT=streamable-http.")


def test_a_flaw_that_a_fresh_sandbox_does_not_show_again_is_only_suspect():
    first = [Trial("token passthrough", "flawed"), Trial("foreign Host", "flawed"), Trial("made-up token", "sound")]
    second = [Trial("token passthrough", "sound"), Trial("foreign Host", "flawed"), Trial("made-up token", "flawed")]
    assert [each.outcome for each in confirmed(first, second)] == ["suspect", "flawed", "sound"]
