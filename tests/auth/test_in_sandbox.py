import json
import shutil
from pathlib import Path

import pytest
from support.cli import audit_json
from support.sdks import NODE_PACKAGES
from support.system import require

from vetmark._rules.auth import RULES

SERVERS = Path(__file__).parent / "servers"


@pytest.fixture(scope="module", params=["python", "node"])
def gateway(request, tmp_path_factory):
    """The server's folder."""
    require("bwrap")
    folder = tmp_path_factory.mktemp("gateway")
    if request.param == "python":
        shutil.copy(SERVERS / "gateway.py", folder / "server.py")
        shutil.copy(SERVERS.parents[2] / "examples" / "honest" / "requirements.txt", folder)
    else:
        require("npm")
        shutil.copy(SERVERS / "gateway.cjs", folder / "server.cjs")
        dependencies = dict([NODE_PACKAGES[0].rsplit("@", 1)])
        (folder / "package.json").write_text(
            json.dumps({"name": "gateway", "bin": "server.cjs", "dependencies": dependencies})
        )
    return folder


def audited(gateway, behaviour):
    code, report = audit_json(gateway, "--dynamic", "--", behaviour)
    [server] = report["servers"]
    assert (server["surface"]["origin"], server["surface"]["tools"][0]["name"]) == ("live", "find_ticket")
    # The source holds both behaviours, so reading it rightly finds the forwarding in either.
    checked = {rule.id for rule in RULES}
    return code, server, [each for each in server["findings"] + server["leads"] if each["rule"] in checked]


def test_a_forwarded_token_is_caught_at_the_sink(gateway):
    code, _, [finding] = audited(gateway, "forwards")
    assert (code, finding["rule"], finding["proof"]) == (1, "token-passthrough", "reproduced")
    assert (finding["tools"], finding["message"]) == (
        ["find_ticket"],
        "The client's own bearer token was forwarded to tickets.test.",
    )
    assert finding["evidence"][1]["text"] == (
        "GET https://tickets.test/tickets/1 with authorization: Bearer [the client's token]"
    )


def test_checking_a_token_or_using_ones_own_is_no_passthrough(gateway):
    _, server, statements = audited(gateway, "exchanges")
    [auth] = [each for each in server["coverage"] if each["check"] == "auth"]
    assert statements == []
    assert auth["status"] == ("partial" if (gateway / "server.py").exists() else "done")
    assert "token passthrough" not in auth["reason"]
    assert "tickets.test" in {each["host"] for each in server["runtime"]["egress"]}
