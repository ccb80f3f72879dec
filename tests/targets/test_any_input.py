"""Whatever a file holds, the answer is servers or an InputError."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.configs import resolve_entry, resolve_file, scratch_machine

from vetmark._rules.config import judge_entry
from vetmark._targets.launchers.follow import _LAUNCHERS
from vetmark.errors import InputError

KEYS = [
    "mcpServers",
    "servers",
    "mcp",
    "extensions",
    "projects",
    "tools",
    "result",
    "jsonrpc",
    "name",
    "packages",
    "remotes",
    "registryType",
    "identifier",
    "command",
    "args",
    "env",
    "url",
    "headers",
    "type",
    "transport",
    "cwd",
    "autoApprove",
    "path",
    "enabled",
    "packageArguments",
    "value",
    "variables",
]
PIECES = [
    "run",
    "exec",
    "x",
    "dlx",
    "tool",
    "start",
    "-m",
    "-c",
    "-e",
    "/c",
    "-p",
    "-v",
    "-H",
    "--from",
    "--with",
    "--header",
    "--stdio",
    "--mount",
    "--directory",
    "--",
    "-",
    "=",
    "&&",
    "|",
    "python",
    "mcp-remote",
    "notes@1",
    "git+https://a.test/b",
    "http://a.test",
    "http://[",
    "${A}",
    "$@",
    "%A%",
    "~",
    "/",
    ".",
    "..",
    "C:\\",
    "A=1",
    "--token",
    "'",
    '"',
    "--prefix",
    "--entrypoint",
    "-enc",
    "cd",
    "export",
    "npm",
    "oci",
    "stdio",
]

texts = st.sampled_from([*PIECES, *_LAUNCHERS, "", "\0", "\ud800", "a" * 5000]) | st.text(max_size=8)
lines = st.lists(texts, max_size=6).map(" ".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=20,
)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return scratch_machine(tmp_path_factory.mktemp("any"))


def assert_servers_or_a_named_cause(machine, content, name):
    try:
        found = resolve_file(machine, content, name)
    except InputError as error:
        assert str(error).startswith(name)
    else:
        assert found
        assert all(claim.evidence for _, server in found if server for claim in judge_entry(server))


@given(st.binary(max_size=60), st.sampled_from(["a.json", "a.toml", "a.yaml", "a"]))
def test_any_bytes(machine, data, name):
    assert_servers_or_a_named_cause(machine, data, name)


@given(st.dictionaries(st.sampled_from(KEYS), values, max_size=6), st.sampled_from(["root", "entry", "package"]))
@settings(max_examples=200)
def test_any_structure(machine, value, place):
    wrapped = {"root": value, "entry": {"mcpServers": {"a": value}}, "package": {"name": "a", "packages": [value]}}
    assert_servers_or_a_named_cause(machine, wrapped[place], "mcp.json")


@given(st.sampled_from([*_LAUNCHERS, "python"]) | lines, st.lists(texts | lines, max_size=6))
@settings(max_examples=400)
def test_any_command_is_one_server(machine, program, arguments):
    subject, server = resolve_entry(machine, {"command": program, "args": arguments})
    assert subject.name == "notes"
    assert all(claim.location.line for claim in judge_entry(server))
