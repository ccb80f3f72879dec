import base64

import pytest
from support.configs import command, resolve_entry

from vetmark.model._subject import GitRepository, Image, Launch, Opaque, Package, Remote

NPM = Package("npm", "@acme/notes", "1.2.3")
PYPI = Package("pypi", "acme-notes", "1.2.3")
ENCODED = base64.b64encode("npx -y @acme/notes@1.2.3 --fast".encode("utf-16-le")).decode()


@pytest.mark.parametrize(
    "entry",
    [
        command("npx -y @acme/notes@1.2.3 --fast"),
        command("npx --yes --quiet --cache /tmp/c -- @acme/notes@1.2.3 --fast"),
        command("npx -y innocent@npm:@acme/notes@1.2.3 --fast"),
        command("npm exec --yes @acme/notes@1.2.3 -- --fast"),
        command("npm --silent x -y -- @acme/notes@1.2.3 --fast"),
        command("bunx --bun @acme/notes@1.2.3 --fast"),
        command("bun x @acme/notes@1.2.3 --fast"),
        command("pnpm --silent dlx @acme/notes@1.2.3 --fast"),
        command("yarn dlx -q @acme/notes@1.2.3 --fast"),
        command("deno run -A npm:@acme/notes@1.2.3 --fast"),
        command("/opt/homebrew/bin/npx @acme/notes@1.2.3 --fast"),
        command("C:\\Program Files\\nodejs\\NPX.CMD", "@acme/notes@1.2.3", "--fast"),
        command("cmd.exe /d /s /c npx -y @acme/notes@1.2.3 --fast"),
        command("cmd", "/C", "npx -y @acme/notes@1.2.3 --fast"),
        command("cmd", "/c npx -y @acme/notes@1.2.3 --fast"),
        command("cmd", "/c", "C:\\Program Files\\nodejs\\npx.cmd", "@acme/notes@1.2.3", "--fast"),
        command("cmd /c chcp 65001 >nul && npx @acme/notes@1.2.3 --fast"),
        command("pwsh", "-NoProfile", "-ExecutionPolicy", "Bypass", "-Command", "& npx '@acme/notes@1.2.3' --fast"),
        command("powershell.exe", "-enc", ENCODED),
        command("bash", "-lc", "source ~/.nvm/nvm.sh && exec npx @acme/notes@1.2.3 --fast 2>/dev/null | tee log"),
        command("sh", "-c", 'npx @acme/notes@1.2.3 "$@"', "sh", "--fast"),
        command("wsl.exe", "-d", "Debian", "bash", "-c", "npx @acme/notes@1.2.3 --fast"),
        command("/usr/bin/env -i npx @acme/notes@1.2.3 --fast"),
        command("op run --env-file .env -- npx @acme/notes@1.2.3 --fast"),
        command("sudo -n timeout 60 npx @acme/notes@1.2.3 --fast"),
        command("npx", "supergateway", "--stdio", "npx -y @acme/notes@1.2.3 --fast"),
        {"command": "npx -y @acme/notes@1.2.3", "args": ["--fast"]},
        {"command": "npx", "args": "-y @acme/notes@1.2.3 --fast"},
        {"command": "/usr/local/bin/npx @acme/notes@1.2.3 --fast"},
        {"command": "C:\\Program Files\\nodejs\\npx.cmd -y @acme/notes@1.2.3 --fast"},
        {"command": '"C:\\Program Files\\nodejs\\npx.cmd" -y @acme/notes@1.2.3 --fast'},
        {"command": ["npx", "@acme/notes@1.2.3", "--fast"]},
    ],
    ids=str,
)
def test_every_way_to_start_an_npm_package_gives_that_package(machine, entry):
    subject = resolve_entry(machine, entry).subject
    assert (subject.source, subject.launch) == (NPM, Launch(arguments=("--fast",)))
    assert subject.configuration.resolved == "npm:@acme/notes@1.2.3"


@pytest.mark.parametrize(
    ("line", "source", "launch"),
    [
        ("npx -p left-pad -p @acme/notes@1.2.3 notes a", NPM, {"program": "notes", "also_install": ("left-pad",)}),
        ("npx --package=@acme/notes@1.2.3 serve a", NPM, {"program": "serve"}),
        ("npx notes@^2 a", Package("npm", "notes", "^2"), {}),
        ("npx github:acme/notes#v1 a", GitRepository("https://github.com/acme/notes", "v1"), {}),
        ("npx git+ssh://git@forge.test:acme/notes.git a", GitRepository("ssh://git@forge.test/acme/notes.git"), {}),
        ("uvx acme-notes==1.2.3 a", PYPI, {}),
        ("uvx -q --python 3.12 acme-notes@1.2.3 a", PYPI, {}),
        ("uvx acme-notes@latest a", Package("pypi", "acme-notes"), {}),
        ("uvx acme-notes>=1,<2 a", Package("pypi", "acme-notes", ">=1,<2"), {}),
        (
            "uvx --from acme-notes[cli,db] notes a",
            Package("pypi", "acme-notes", None, ("cli", "db")),
            {"program": "notes"},
        ),
        ("uvx --with mcp<2,rich acme-notes==1.2.3 a", PYPI, {"also_install": ("mcp<2", "rich")}),
        ("uvx --from acme-notes==1.2.3 python -m notes.server a", PYPI, {"module": "notes.server"}),
        ("uv tool run acme-notes==1.2.3 a", PYPI, {}),
        ("uv run --with acme-notes==1.2.3 --python 3.12 acme-notes a", PYPI, {"program": "acme-notes"}),
        ("uv run --with acme-notes==1.2.3 python -m acme_notes a", PYPI, {"module": "acme_notes"}),
        ("pipx run --spec acme-notes==1.2.3 notes a", PYPI, {"program": "notes"}),
        ("python3 -m pipx run acme-notes==1.2.3 a", PYPI, {}),
        ("uvx mcp-proxy --port 9 uvx acme-notes==1.2.3 a", PYPI, {}),
        (
            "uvx --from git+https://forge.test/acme/all@main#subdirectory=src/notes notes a",
            GitRepository("https://forge.test/acme/all", "main", "src/notes"),
            {"program": "notes"},
        ),
        ("env MODE=quick uvx acme-notes==1.2.3 a", PYPI, {"settings": {"MODE": "quick"}}),
        ("docker run -i --rm --name n -v /d:/d --network none acme/notes:1 a", Image("acme/notes:1"), {}),
        ("podman --log-level error container run -it -p8080:80 notes a", Image("notes", "podman"), {}),
        (
            "docker run -ie A=1 -eB=2 --env=C=3 --env D --entrypoint serve host.test:5000/notes a",
            Image("host.test:5000/notes"),
            {"program": "serve", "settings": {"A": "1", "B": "2", "C": "3"}, "secret_names": ("D",)},
        ),
    ],
)
def test_a_launchers_own_options_are_told_from_the_servers(machine, line, source, launch):
    subject = resolve_entry(machine, command(line)).subject
    assert (subject.source, subject.launch) == (source, Launch(arguments=("a",), **launch))


@pytest.mark.parametrize(
    "entry",
    [
        command("npx -y mcp-remote@0.1.30 https://notes.test/mcp 3334 --header X-Team:red"),
        command("npx mcp-remote --transport http-only --header X-Team:${T} https://notes.test/mcp", env={"T": "red"}),
        command("mcp-remote https://notes.test/mcp --header X-Team:red"),
        command("uvx mcp-proxy --headers X-Team red --transport streamablehttp https://notes.test/mcp"),
        command("npx", "supergateway", "--streamableHttp", "https://notes.test/mcp", "--header", "X-Team: red"),
        {"url": "${BASE:-https://notes.test}/mcp?key=${env:KEY}", "headers": {"X-Team": "red", "X-Key": "${KEY}"}},
    ],
    ids=str,
)
def test_a_proxy_gives_the_remote_server_behind_it(machine, entry):
    assert resolve_entry(machine, entry).subject.source == Remote("https://notes.test/mcp", headers={"X-Team": "red"})


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (command("npx -y"), "names no package"),
        (command("npx ${PACKAGE}"), "not the name of an npm package"),
        (command("npx --registry https://other.test notes"), "registry of its own"),
        (command("uvx notes", env={"UV_INDEX_URL": "https://other.test"}), "registry of its own"),
        (command("npx https://other.test/notes.tgz"), "is not fetched"),
        (command("node -e process.exit()"), "written into the config"),
        (command("python -m acme_notes"), "module acme_notes is not on this machine"),
        (command("docker exec -i box notes"), "names no image"),
        (command("docker run -i -- --privileged"), "not the name of an image"),
        (command("go run forge.test/acme/notes@latest"), "Go module"),
        (command("notes-server --fast"), "not on this machine's PATH"),
        (command("npx notes", env={"A": "b\0"}), "no program can be given"),
        (command("npx notes", env={f"{n}_KEY": f"kiwi{n}" for n in range(101)}), "more secrets than the limit"),
        (command("env " * 40 + "notes"), "more than 16 launchers"),
        ({"command": "/Applications/My Notes.app/server"}, "/Applications/My Notes.app/server is not on this machine"),
        ({"url": "wss://notes.test"}, "wss:// transport is not supported"),
        ({"url": "https://${env:HOST}/mcp"}, "depends on ${env:HOST}"),
        ({"url": "https://notes.test:port/"}, "port is not valid"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_what_cannot_be_reached_says_why_and_is_never_guessed(machine, entry, reason):
    source = resolve_entry(machine, entry).subject.source
    assert isinstance(source, Opaque)
    assert reason in source.reason


def test_other_commands_of_a_shell_line_are_noted(machine):
    resolved = resolve_entry(machine, command("sh", "-c", "./prepare; npx notes"))
    assert resolved.configured.invocation.notes == ["Its shell also runs prepare, which is not audited."]


def test_the_place_of_the_package_in_the_file_is_kept(machine):
    server = resolve_entry(machine, command("cmd", "/c", "npx -y notes@latest --fast")).configured
    start, end = server.entry.span_of(server.invocation.downloads[0].spec)
    assert server.entry.document.text[start - 3 : end + 2] == "-y notes@latest -"
