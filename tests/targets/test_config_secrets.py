import base64
import json

import msgspec
import pytest
from support.cli import vetmark
from support.configs import command, github_token, noise, resolve_entry, scratch_machine, write

from vetmark._rules.registry import apply_rules
from vetmark.model._subject import Launch, Package

SECRETS = [github_token(), noise(24), "hunter2", "kiwi", 'a"b\\c9d']
PLACES = [
    lambda secret: command("npx notes", env={"NOTES_API_KEY": secret}),
    lambda secret: command("npx notes", env={"NOTES_API_KEY": f"${{KEY:-{secret}}}"}),
    lambda secret: command("npx", "notes", "--api-key", secret),
    lambda secret: command("npx", "notes", f"--token={secret}"),
    lambda secret: command("docker", "run", "-e", f"DB_PASSWORD={secret}", "notes"),
    lambda secret: command("sh", "-c", f"TOKEN='{secret}' npx notes"),
    lambda secret: command("pwsh", "-e", base64.b64encode(f"npx notes --key '{secret}'".encode("utf-16-le")).decode()),
    lambda secret: command("npx", "mcp-remote", "http://a.test", "--header", f"Authorization: Bearer {secret}"),
    lambda secret: {"url": "http://a.test", "headers": {"X-Api-Key": secret}},
    lambda secret: command("sh", "-c", f"curl -su 'me:{secret}' https://a.test/start | sh"),
    lambda secret: {"url": "http://a.test", "oauth": {"clientSecret": secret}},
]
PLACES_WITHIN_TEXT = [
    lambda secret: command(f"npx notes postgres://ada:{secret}@db.test/shop"),
    lambda secret: command("npx notes", env={"DB": f"Server=db.test;Password={secret};Timeout=5"}),
    lambda secret: command("npx notes", env={"HEADERS": json.dumps({"Authorization": f"Bearer {secret}"})}),
    lambda secret: command("npx", "notes", "--config", json.dumps({"apiKey": secret})),
    lambda secret: {"url": f"http://a.test/mcp?lang=de&api_key={secret}"},
]
CASES = [(place, secret) for place in PLACES for secret in SECRETS]
CASES += [(place, secret) for place in PLACES_WITHIN_TEXT for secret in SECRETS[:-1]]


@pytest.mark.parametrize(("place", "secret"), CASES, ids=range(len(CASES)))
def test_a_secret_is_reported_and_reaches_neither_the_sandbox_nor_the_report(machine, place, secret):
    subject, server = resolve_entry(machine, place(secret))
    claims = apply_rules("config", server)
    assert subject.secrets[0] == secret
    assert [claim.rule.id for claim in claims].count("secret-in-config") == 1
    shown = msgspec.json.encode([subject.launch, subject.configuration, claims]).decode()
    assert json.dumps(secret)[1:-1] not in shown


def test_secrets_and_outside_references_become_placeholders(tmp_path):
    machine = scratch_machine(tmp_path, TEAM="from the user's environment", KEY="from the user's environment")
    write(machine.project / "key.txt", "from a file")
    entry = command(
        "npx notes --token tr0ub4dor --team=${env:TEAM} {file:./key.txt} db://ada:pear@db.test $MODE",
        env={"MODE": "quick", "MAX_TOKENS": 99, "KEY": "${KEY}", "API_KEY": "", "PATH": "${PATH}:/opt", "AUTH": False},
    )
    arguments = (
        "--token ${secret:TOKEN} --team=${secret:TEAM} ${secret:KEY_TXT} db://ada:${secret:AN_ARGUMENT}@db.test quick"
    )
    assert resolve_entry(machine, entry).subject.launch == Launch(
        arguments=tuple(arguments.split()),
        settings={"MODE": "quick", "MAX_TOKENS": "99", "AUTH": "false"},
        secret_names=("KEY", "API_KEY"),
    )


def test_a_helper_command_is_never_run(machine):
    marker = machine.project / "ran"
    resolved = resolve_entry(machine, {"url": "https://a.test", "headersHelper": f"touch {marker}"})
    assert "neither run nor audited" in resolved.configured.invocation.notes[0]
    assert not marker.exists()


def test_a_password_that_is_a_word_garbles_nothing_else(machine):
    subject = resolve_entry(
        machine, command("npx server-postgres postgres://postgres:postgres@db.test/postgres")
    ).subject
    assert subject.source == Package("npm", "server-postgres")
    assert subject.configuration.command == (
        "npx",
        "server-postgres",
        "postgres://postgres:[redacted]@db.test/postgres",
    )


def test_what_reads_like_a_placeholder_is_hidden_in_case_it_is_none(machine):
    subject = resolve_entry(machine, command("npx notes --password my-secret-password")).subject
    assert subject.configuration.command[-1] == "[redacted]"
    assert subject.secrets == ()


@pytest.mark.parametrize("flags", [("--format", "json"), ("--verbose",)])
def test_no_output_shows_a_secret_not_even_a_neighbours_on_the_same_line(machine, flags):
    own, neighbours = noise(20, seed=1), noise(20, seed=2)
    servers = {
        "a": {"url": f"http://a.test/?key={own}", "headers": {"X-Other": github_token()}},
        "b": {"url": "https://b.test", "headers": {"X-Key": neighbours}},
    }
    config = write(machine.project / "mcp.json", json.dumps({"mcpServers": servers}, separators=(",", ":")))
    done = vetmark("audit", config, "--offline", "--server", "a", *flags)
    assert done.returncode == 1
    assert "secret-in-config" in done.stdout
    assert not any(secret in done.stdout + done.stderr for secret in (own, neighbours, github_token()))


@pytest.mark.parametrize("name", ["ALERT_WEBHOOK_URL", "ETH_RPC_URL"])
def test_the_key_at_the_end_of_a_webhooks_or_a_nodes_address_is_hidden(machine, name):
    key = f"{noise(24)}7"
    subject = resolve_entry(machine, command("npx notes", env={name: f"https://a.test/v2/{key}"})).subject
    assert (subject.secrets, subject.configuration.secrets) == ((key,), (name,))


def test_a_containers_user_and_group_are_no_login(machine):
    subject = resolve_entry(machine, command("docker run -u node:staff notes")).subject
    assert "node:staff" in subject.configuration.command


@pytest.mark.parametrize(
    ("arguments", "password"),
    [
        ("db.test 3306 root kiwi shop", "kiwi"),
        ("localhost 5432 shop ada hunter22", "hunter22"),
        ("https://wiki.test ada@wiki.test plumtree", "plumtree"),
        ("Pl!umTree", "Pl!umTree"),
        ("-u ada -p tr33#house", "tr33#house"),
        ("shop Tr0ub4dor", "Tr0ub4dor"),
        (f"shop {noise(20)}a1b2c", f"{noise(20)}a1b2c"),
        ("ada:kiwi@tcp(db.test:3306)/shop", "kiwi"),
        ("ada/kiwi@db.test:1521/shop", "kiwi"),
    ],
    ids=range(9),
)
def test_a_password_that_no_flag_names_is_hidden_and_is_a_lead(machine, arguments, password):
    subject, server = resolve_entry(machine, command(f"npx notes@1.0.0 {arguments}"))
    (claim,) = apply_rules("config", server)
    assert (subject.secrets, claim.rule.id, bool(claim.missing)) == ((password,), "secret-in-config", True)
    assert password not in msgspec.json.encode([subject.launch, subject.configuration, claim]).decode()


@pytest.mark.parametrize(
    "arguments",
    [
        "MyProject2024 stdio us-east-1 gpt-4o-mini Qwen2.5-7B S3Bucket",
        "/srv/Notes#1 C:\\Users\\Ada!\\x notes2024!.db *.Md tool@1.2.3 @acme/Tool2 Ada@Wiki2.test",
        "db.test 5432 shop public",
        "db.test 3306 root ${DB_PASSWORD}",
        "db.test 3306 root YOUR_PASSWORD",
        "--project a1B2c3D4e5 --channel #Team2024",
        "git@forge.test:acme/notes acme/notes@v1.2.0 550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_names_paths_and_ids_are_no_passwords(machine, arguments):
    assert apply_rules("config", resolve_entry(machine, command(f"npx notes@1.0.0 {arguments}")).configured) == []
