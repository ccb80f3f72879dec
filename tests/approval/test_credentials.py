import pytest
from support.configs import github_token, noise

from vetmark._credentials.narrowing import narrower
from vetmark._credentials.table import credential_table
from vetmark.model import Artifact, Capability, ServerReport
from vetmark.model._configuration import Configuration


def server(package="some-mcp", reads=(), writes=(), variables=(), command=()):
    return ServerReport(
        name="server",
        target="mcp.json",
        artifact=Artifact(sha256="0", name=package),
        configuration=Configuration(client="Cursor", file="mcp.json", line=1, command=("npx", package, *command)),
        capabilities=dict.fromkeys(reads, Capability(effect="read"))
        | dict.fromkeys(writes, Capability(effect="write")),
        variables=tuple(variables),
    )


@pytest.mark.parametrize(
    ("variable", "reads", "writes", "service", "minimum"),
    [
        ("GH_TOKEN", ["list_issues", "getFile"], ["create_issue"], "GitHub", "with Contents: read, Issues: write"),
        ("GITLAB_TOKEN", ["list_issues"], [], "GitLab", "with read_api"),
        ("GITLAB_TOKEN", ["list_issues"], ["create_issue"], "GitLab", "with api"),
        ("SLACK_BOT_TOKEN", ["list_channels"], ["post_message"], "Slack", "with channels:read, chat:write"),
        ("SUPABASE_ACCESS_TOKEN", ["list_tables"], [], "Supabase", "with Database: read"),
        ("AWS_SECRET_ACCESS_KEY", ["list_s3_objects"], [], "AWS", "allowed s3:GetObject, s3:ListBucket"),
        ("KUBECONFIG", ["pods_list"], ["pods_delete"], "Kubernetes", "with the edit role"),
        ("GOOGLE_CLIENT_SECRET", ["search_emails"], ["send_email"], "Google", "of gmail.readonly, gmail.send"),
        ("TELEGRAM_BOT_TOKEN", ["get_messages"], [], "Telegram", "only the chats that it reads"),
        ("PGPASSWORD", ["query"], [], "Postgres", "with SELECT on named tables"),
    ],
)
def test_the_minimum_follows_from_the_tools(variable, reads, writes, service, minimum):
    (row,) = credential_table(server(reads=reads, writes=writes, variables=[variable]))
    assert (row.names, row.service) == ((variable,), service)
    assert row.minimum.endswith(minimum)


def test_the_gap_is_what_the_readme_and_the_token_grant_beyond_that():
    readme = "Make a token with the `repo` scope.\n- `workflow` (string): a parameter"
    (row,) = credential_table(server(reads=["list_issues"], variables=["GITHUB_TOKEN"]), (), [github_token()], readme)
    assert row.asks_for == "it is given a classic personal token; its README names repo"
    assert "every repository" in row.gap and "no tool needs Contents: write, Issues: write" in row.gap


def test_what_is_not_known_is_called_unknown():
    github, other = credential_table(server(reads=["list_issues", "frob"], variables=["GITHUB_TOKEN", "ACME_API_KEY"]))
    assert github.minimum.endswith("unknown for 1 tool: frob") and github.gap == github.asks_for == "unknown"
    assert (other.names, other.service, other.minimum, other.gap) == (("ACME_API_KEY",), *["unknown"] * 3)


@pytest.mark.parametrize(
    ("value", "personal"),
    [(f"xoxc-{noise(40)}", True), (f"xoxb-{noise(40)}", False), ("postgresql://postgres:x@db.test/app", True)],
    ids=["browser login", "bot", "superuser"],
)
def test_a_whole_accounts_credential_is_told_by_its_look(value, personal):
    (row,) = credential_table(server(reads=["query"]), values=[value])
    assert row.personal is personal and value not in repr(row)


@pytest.mark.parametrize(
    ("package", "command", "changes"),
    [
        ("@supabase/mcp-server-supabase", [], ["add --read-only", "add --project-ref=YOUR_PROJECT"]),
        ("@supabase/mcp-server-supabase", ["--read-only", "--project-ref=abc"], []),
        ("@modelcontextprotocol/server-filesystem", ["/srv/a", "/Users/me"], ["name one project's folder"]),
        ("@modelcontextprotocol/server-filesystem", ["/Users/me/project"], []),
        ("mcp-server-git", [], ["add --repository"]),
        ("mcp-server-git", ["--repository", "."], []),
    ],
)
def test_a_narrower_configuration_is_offered_until_it_is_in_place(package, command, changes):
    offered = narrower(server(package, writes=["write"], command=command))
    assert len(offered) == len(changes)
    assert all(each.change.startswith(change) for each, change in zip(offered, changes, strict=True))


def test_an_unknown_servers_own_switch_is_offered_only_where_it_can_write():
    (offered,) = narrower(server(writes=["save"], variables=["ACME_READ_ONLY", "DISABLE_READ_ONLY"]))
    assert offered.settings == {"ACME_READ_ONLY": "true"}
    assert not narrower(server(reads=["find"], variables=["ACME_READ_ONLY"]))
