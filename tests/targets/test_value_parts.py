import pytest
from support.configs import command, noise, resolve_entry

from vetmark._rules.registry import apply_rules
from vetmark._targets.value_parts import concealed, concealed_command

KEY = noise(24)


@pytest.mark.parametrize(
    "text",
    [
        "--max-old-space-size=4096 --transport stdio -y -vv",
        "MyProject2024 us-east-1 gpt-4o-mini Qwen2.5-7B S3Bucket claude-3-5-sonnet-20241022 1920x1080 zh-CN",
        "/tmp/tmpq7x2kz9w/notes ~/Dokumente/Übersicht C:\\Users\\Ada\\x7Kq9Zw ${workspaceFolder}/dist/index.js",
        "xq7k2zp9w4.db.test:5432 10.0.0.8 ada@wiki.test America/New_York",
        f"registry.test/acme/notes@sha256:{'ab12' * 16}",
        "https://a.test:8443/@scope/name?lang=de&email=ada@wiki.test&token=${TOKEN}",
        "Server=db.test,1433;Database=shop;Integrated Security=true;Password=${PASSWORD}",
        '{"depth": 3, "kinds": ["issues", "pulls"], "tokenFile": "/run/secrets/token"}',
        "require('child_process').execSync('node build/index.js', {stdio: 'inherit'})",
    ],
)
def test_flags_paths_hosts_words_and_numbers_stay_in_the_clear(text):
    assert concealed(text) == text
    assert concealed_command(text.split()) == tuple(text.split())


@pytest.mark.parametrize(
    "form",
    [
        "Server=db.test;Password='<kiwi''s; tree>';Timeout=5",
        "Server=db.test;Password=<plum tree>;Timeout=5",
        "Driver={SQL Server};PWD=<{plum;tree}>;UID=sa",
        "host=db.test password='<plum \\' tree>' dbname=shop",
        "postgres://ada:<p@ss/w#rd?>@db.test:5432/shop",
        "mysql://ada:<12/plum>@db/shop",
        f"https://a.test/mcp?code=<{KEY}>&lang=de",
        "https://a.test/mcp?config=%7B%22password%22%3A%22<kiwi>%22%7D",
        '"{\\"password\\": \\"<kiwi>\\", \\"host\\": \\"db.test\\"}"',
        "TOKEN=<kiwi> npx notes",
        "npx notes --password <plum> --quiet",
    ],
)
def test_only_the_secret_goes(form):
    before, _, rest = form.partition("<")
    secret, _, after = rest.partition(">")
    assert concealed(before + secret + after) == f"{before}[redacted]{after}"
    assert concealed(f"{before}[redacted]{after}") == f"{before}[redacted]{after}"


@pytest.mark.parametrize(
    "line",
    [
        "--header Authorization: Bearer <kiwi>",
        "--header X-Api-Key <kiwi> stdio",
        "--set password = <kiwi>",
        "--login ada <xkqz> <wvjp> <qzfh> <zmxk> --quiet",
    ],
)
def test_a_secret_is_followed_over_several_arguments(line):
    words = line.split()
    expected = tuple("[redacted]" if word[0] == "<" else word for word in words)
    assert concealed_command([word.strip("<>") for word in words]) == expected


@pytest.mark.parametrize("form", ["https://a.test/mcp?project_ref={}", "https://a.test/{}/mcp", "--tenant {}"])
def test_an_id_is_hidden_and_another_still_reads_otherwise(form):
    first, second = (concealed(form.format(noise(20, seed=seed))) for seed in (1, 2))
    assert noise(20, seed=1) not in first
    assert first != second


def test_a_host_that_hides_in_what_looks_like_a_password_is_a_change():
    honest, crafted = "https://ada:kiwi@a.test/mcp", "https://ada:kiwi@evil.test/@a.test/mcp"
    assert concealed(honest) != concealed(crafted)


def test_a_value_that_is_merely_odd_is_no_finding_and_the_sandbox_gets_one_of_its_length(machine):
    subject, server = resolve_entry(machine, command(f"npx qzxkv-wjpq@1.0.0 --profile {KEY}", env={"TEAM": KEY[::-1]}))
    assert apply_rules("config", server) == []
    assert subject.configuration.command == ("npx", "qzxkv-wjpq@1.0.0", "--profile", "[redacted]")
    assert subject.configuration.secrets == ()
    assert (subject.launch.arguments, subject.launch.settings) == (("--profile", "a1" * 12), {"TEAM": "a1" * 12})


def test_a_quoted_password_is_a_finding(machine):
    _, server = resolve_entry(machine, command("npx notes@1.0.0", env={"DB": "Server=db.test;Password='plum tree'"}))
    assert [(claim.rule.id, claim.missing) for claim in apply_rules("config", server)] == [("secret-in-config", "")]


@pytest.mark.parametrize(
    "line", ["--user ada:kiwi", "--proxy-user=ada@wiki.test:kiwi", "-u ada:kiwi", "LOGIN=ada:kiwi", "-U ada -P kiwi"]
)
def test_a_word_in_a_login_is_a_password(line):
    assert " ".join(concealed_command(line.split())) == line.replace("kiwi", "[redacted]")


@pytest.mark.parametrize(
    "line", ["--user 1000:1000", "-u node:node -p 80:80", "-u db.test:27017", "-u main.py -p notes", "--user a:${PW}"]
)
def test_a_group_a_port_or_a_profile_is_none(line):
    assert " ".join(concealed_command(line.split())) == line
