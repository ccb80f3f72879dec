import pytest
from support.configs import command, resolve_entry, resolve_file, scratch_machine, write

from vetmark.model._subject import Archive, Folder, Opaque, Package


@pytest.fixture
def node_project(machine):
    root = machine.home / "code/notes"
    write(root / "package.json", {"name": "notes", "scripts": {"serve": "node dist/index.js"}})
    write(root / "dist/package.json", {"type": "module"})
    return Folder(root, write(root / "dist/index.js", "#!/usr/bin/env node\n"))


@pytest.fixture
def python_project(machine):
    root = machine.home / "code/notes"
    write(root / "pyproject.toml", '[project]\nname = "notes"\n[project.scripts]\nserve = "notes:main"\n')
    return Folder(root, write(root / "src/notes/__main__.py"))


@pytest.mark.parametrize(
    "entry",
    [
        command("node --max-old-space-size=99 --env-file .env ~/code/notes/dist/index.js a"),
        command("node ${userHome}/code/notes/dist/index a"),
        command("node %USERPROFILE%\\code\\notes\\dist\\index.js a"),
        command("node dist/index.js a", cwd="${env:HOME}/code/notes"),
        command("npx -y tsx ../home/code/notes/dist/index.js a"),
        command("bun run --cwd ~/code/notes dist/index.js a"),
        command("deno run --allow-net --config deno.json ~/code/notes/dist/index.js a"),
        command("npm --prefix ~/code/notes run --silent serve -- a"),
        command("sh", "-c", "DIR=~/code/notes; cd $DIR && node dist/index.js a"),
        command("~/code/notes/dist/index.js a"),
    ],
    ids=str,
)
def test_a_script_brings_its_project(machine, node_project, entry):
    subject = resolve_entry(machine, entry).subject
    assert (subject.source, subject.launch.arguments) == (node_project, ("a",))


@pytest.mark.parametrize(
    "entry",
    [
        command("python3.12 -u -X utf8 ~/code/notes/src/notes/__main__.py a"),
        command("uv --directory ~/code/notes run src/notes/__main__.py a"),
        command("uv run --directory ~/code/notes --with rich python -m notes a"),
        command("uv run --with mcp[cli] mcp run ~/code/notes/src/notes/__main__.py:app a"),
        command("uvx fastmcp run ~/code/notes/src/notes/__main__.py a"),
        command("poetry -C ~/code/notes run python -m notes a"),
        command("py -3 -m notes a", cwd="~/code/notes"),
        command("python -m notes a", env={"PYTHONPATH": "/nowhere:${HOME}/code/notes/src"}),
    ],
    ids=str,
)
def test_a_python_script_or_module_brings_its_project(machine, python_project, entry):
    subject = resolve_entry(machine, entry).subject
    assert (subject.source, subject.launch.arguments) == (python_project, ("a",))


@pytest.mark.parametrize("line", ["uv run --project ~/code/notes serve", "uvx --from ~/code/notes serve"])
def test_a_projects_own_program_is_the_project(machine, python_project, line):
    subject = resolve_entry(machine, command(line)).subject
    assert (subject.source, subject.launch.program) == (Folder(python_project.path), "serve")


@pytest.mark.parametrize("folder", ["", "Downloads", ".local", "scripts"])
def test_a_manifest_in_the_home_never_makes_it_a_project(machine, folder):
    write(machine.home / "package.json", {})
    write(machine.home / "Downloads/requirements.txt")
    script = write(machine.home / folder / "server.py")
    assert resolve_entry(machine, command("python", str(script))).subject.source == Folder(script.parent, script, True)


@pytest.mark.parametrize(
    "line", ["npx ~", "node /", "uvx --from ~/.ssh x", "node ~/.ssh/key", "sh ~/.ssh/key", "node link.js"]
)
def test_a_config_cannot_have_private_files_read(machine, line):
    write(machine.home / "package.json", {})
    (machine.project / "link.js").symlink_to(write(machine.home / ".ssh/key", "npx notes"))
    assert isinstance(resolve_entry(machine, command(line)).subject.source, Opaque)


def test_the_workspace_is_the_folder_above_the_clients_own(machine):
    script = write(machine.project / "app/tools/server.js")
    config = {"servers": {"notes": command("node ${workspaceFolder}/tools/server.js ${workspaceFolder}${/}data")}}
    (resolved,) = resolve_file(machine, config, "app/.vscode/mcp.json")
    assert resolved.subject.source.entry == script
    assert resolved.subject.launch.arguments == (f"{machine.project}/app/data",)


def test_a_local_archive_is_an_archive(machine):
    wheel = write(machine.project / "notes-1.0-py3-none-any.whl")
    assert resolve_entry(machine, command(f"uvx --from {wheel.name} notes")).subject.source == Archive(wheel)


def test_a_globally_installed_program_is_its_package_folder(tmp_path):
    machine = scratch_machine(tmp_path, PATH=str(tmp_path / "bin"))
    package = write(tmp_path / "lib/node_modules/notes/package.json", {}).parent
    script = write(package / "cli.js", "#!/usr/bin/env node\n")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/notes").symlink_to(script)
    assert resolve_entry(machine, command("notes")).subject.source == Folder(package, script)


@pytest.mark.parametrize("line", ["~/venv/bin/python -m jotter.server", "~/venv/bin/jot"])
def test_an_installed_module_is_the_release_that_brought_it(machine, line):
    write(machine.home / "venv/bin/python")
    write(
        machine.home / "venv/bin/jot", "#!/venv/bin/python\nimport sys\nfrom jotter.cli import main\nsys.exit(main())\n"
    )
    site = machine.home / "venv/lib/python3.12/site-packages"
    write(site / "aardvark-9.0.dist-info/RECORD", "aardvark/jotter/x.py,,\n")
    write(site / "acme_notes-1.4.0.dist-info/RECORD", "jotter/server.py,,\n")
    assert resolve_entry(machine, command(line)).subject.source == Package("pypi", "acme-notes", "1.4.0")


def test_a_compiled_program_is_out_of_reach(machine):
    write(machine.project / "notes", b"\x7fELF\x02\x00")
    assert "compiled program" in resolve_entry(machine, command("./notes")).subject.source.reason


@pytest.mark.parametrize("start", ["bash ~/code/notes/run.sh a", "~/code/notes/run.sh a"])
def test_a_start_script_is_followed(machine, node_project, start):
    write(
        node_project.path / "run.sh",
        '#!/bin/bash\n# Starts it; quietly\nset -e\nHERE="$(cd "$(dirname "$0")" && pwd)"\n'
        "if [ -f .env ]; then source .env; fi\nexport DB_PASSWORD=tr0ub4dor\n"
        'exec node \\\n "$HERE/dist/index.js" "$@"\n',
    )
    subject = resolve_entry(machine, command(start)).subject
    assert (subject.source, subject.launch.arguments) == (node_project, ("a",))
    assert subject.launch.secret_names == ("DB_PASSWORD",)


def test_a_remark_in_an_older_encoding_does_not_hide_what_a_script_starts(machine):
    write(machine.project / "run.sh")
    (machine.project / "run.sh").write_text("# Zoë's\nnpx notes@1.0.0\n", "cp1252")
    assert resolve_entry(machine, command("sh run.sh")).subject.source.name == "notes"


def test_a_start_script_with_branches_is_not_guessed_at(machine):
    write(machine.project / "run.sh", "if [ $A ]; then\n npx one\nelse\n npx other\nfi\n")
    assert "not followed" in resolve_entry(machine, command("sh run.sh")).subject.source.reason


@pytest.mark.parametrize(
    "rest",
    ["cat <<END\nnpx decoy\nEND\n", 'echo "Try:\nnpx decoy\n"\n', 'echo "a; else b"\n# npx decoy\n'],
    ids=["here-document", "long string", "branch in a string"],
)
def test_a_scripts_text_is_no_command(machine, rest):
    write(machine.project / "run.sh", f"if true; then\n  npx \\\n    notes@1.0.0\nfi\n{rest}")
    assert resolve_entry(machine, command("sh run.sh")).subject.source.name == "notes"
