"""Reading a server's complaints, a user's replies file and a plan."""

from pathlib import Path, PureWindowsPath

import pytest

from vetmark._sandbox.choice import choose_backend
from vetmark._sandbox.layout import inside_path, lay_out
from vetmark._sandbox.plan import Plan
from vetmark._sandbox.watch.replies import Reply, read_replies
from vetmark._startup import words
from vetmark._startup.values import shown, value_for
from vetmark.errors import InputError


@pytest.mark.parametrize(
    ("output", "flags_and_names"),
    [
        ("Error: Missing option '--repository' / '-r'.", ["--repository"]),
        ("Error: Missing argument 'DATABASE_URL'.", ["DATABASE_URL"]),
        ("error: required option '--api-key <key>' not specified", ["--api-key"]),
        ("error: missing required argument 'vault'", ["vault"]),
        ("Missing required arguments: host, user", ["--host", "--user"]),
        ('Error: required flag(s) "token" not set', ["--token"]),
        ("Usage: notes [options] <directory> [more...]", ["directory"]),
        ("Error: --spec is required", ["--spec"]),
        ("Error: the token was rejected", []),
    ],
)
def test_arguments_are_read_from_each_common_parser_s_complaint(output, flags_and_names):
    first = next(filter(None, words.arguments_asked_for(output)), [])
    assert [argument.flag or argument.name for argument in first] == flags_and_names


@pytest.mark.parametrize(
    ("output", "names"),
    [
        ("Please set NOTES_TOKEN and NOTES_TEAM_ID", ["NOTES_TOKEN", "NOTES_TEAM_ID"]),
        ("KeyError: 'TOKEN'", ["TOKEN"]),
        ("1 validation error for Settings\napi_key\n  Field required [type=missing]", ["NOTES_API_KEY"]),
        ("Error [ERR_MODULE_NOT_FOUND]: set NODE_OPTIONS or LD_PRELOAD", []),
    ],
)
def test_variables_are_read_from_a_complaint(output, names):
    assert words.variables_asked_for(output, ["NOTES_API_KEY"])[0] == names


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (
            'Traceback (most recent call last):\n  File "a.py"\n    raise OSError(x)\nOSError: no vault',
            "OSError: no vault",
        ),
        (
            "/a.js:3\n  throw new Error('no vault');\n  ^\nError: no vault\n    at x (/a.js:3)\nNode.js v20",
            "Error: no vault",
        ),
        (
            '{"level":"info","msg":"up"}\n{"level":"fatal","msg":"stopped","error":"no vault"}',
            "fatal: stopped: no vault",
        ),
        ("\x1b[31m│ no vault\x1b[0m\x1b]0;title\x07", "no vault"),
    ],
)
def test_a_server_s_own_error_is_picked_from_its_output(output, error):
    assert words.own_error(words.plain_text(output)) == error


def test_a_runtime_that_is_too_old_is_named_as_the_remedy():
    output = "Error: notes requires Node.js 22 or later"
    assert words.flag_that_helps(output, made_requests=True, hung=False) == "install Node.js 22"


def test_a_flag_that_skips_the_failing_step_is_found():
    offered = "  --no-colour   plain\n  --skip-login  start signed out"
    assert words.flags_that_skip(offered, "Error: login failed") == ["--skip-login"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NOTES_API_KEY", "<decoy>"),
        ("TOKEN_URL", "https://service.internal.test"),
        ("REDIS_URL", "redis://:<decoy>@database.internal.test:6379"),
        ("MDB_CONNECTION_STRING", "mongodb://user:<decoy>@database.internal.test:27017/app"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/workspace/settings/google-application-credentials.json"),
        ("--db-path", "/workspace/data.db"),
        ("--allowedDirs", "/workspace"),
        ("SMTP_PORT", "8080"),
    ],
)
def test_a_value_is_shaped_by_its_name(name, value):
    assert shown(value_for(name, "mongodb-mcp")) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_replies_read_the_same_however_they_were_saved(tmp_path, encoding):
    text = "# The account\r\nversion: 1\r\nreplies:\r\n  - {host: a.test, status: '201', body: café}\r\n"
    (tmp_path / "replies.yaml").write_bytes(text.encode(encoding))
    assert read_replies(tmp_path / "replies.yaml") == (Reply(host="a.test", status=201, body="café"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("replies:\n  - hots: a.test", "unknown field `hots`"),
        ("replies:\n  - status: 99", r"\$.replies\[0\].status"),
        ('[{"headers": {"a": "b\\r\\nc: d"}}]', "headers"),
        ("replies:\n  - host: [\n", r"replies.yaml:\d"),
        ("version: 2\nreplies: []", "version"),
        ("", "not a list of sink replies"),
    ],
)
def test_a_bad_replies_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "replies.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_replies(tmp_path / "replies.yaml")


def test_a_granted_folder_never_hides_the_system_or_the_server():
    plan = Plan(
        command=(), shown=(Path("/cache/notes"),), folders=("/", "/usr/lib", "/cache/notes/x", "/cache", "/data")
    )
    kinds = {mount.path: mount.kind for mount in lay_out(plan).mounts}
    assert {path: kinds.get(path) for path in (*plan.folders, "/cache/notes")} == {
        **dict.fromkeys(("/", "/usr/lib", "/cache/notes/x")),
        "/cache": "empty",
        "/data": "empty",
        "/cache/notes": "shown",
    }


def test_a_windows_path_has_a_place_in_a_container():
    assert inside_path(PureWindowsPath(r"C:\Users\me\cache")) == "/drive/c/Users/me/cache"


def test_the_strict_profile_goes_only_with_gvisor():
    with pytest.raises(InputError, match="needs gVisor"):
        choose_backend("bubblewrap", "strict")
