import json
import os
import platform
import subprocess
import sys

import pytest
from support.registry import zip_bytes
from support.system import require

from vetmark._releases import target_platform
from vetmark._releases.install import install
from vetmark._releases.interpreters import node_for, python_for
from vetmark._releases.obtain import obtain
from vetmark._releases.python_project import PythonProject
from vetmark.errors import InputError
from vetmark.model._subject import Archive, Folder, Package

LATER = "2026-01-01T00:00:00.000Z"


def installed(source, offline=False, **keywords):
    return install(obtain(source), offline=offline, progress=lambda _: None, **keywords)


def output_of(installation):
    """Starts the likeliest program, which each test wrote itself."""
    command = next(iter(installation.programs.values()))
    return subprocess.check_output(command, env=installation.environment, text=True).strip()


def versions(installation):
    return {each.name: each.version for each in installation.dependencies}


def test_an_npm_release_gets_its_platforms_binary_and_no_script_runs(registry, marker):
    require("npm")
    scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare"), f"touch {marker}")
    registry.publish_npm("native-here", "1.0.0", {"run": "#!/bin/sh\necho native"}, scripts=scripts, os=[sys.platform])
    registry.publish_npm("native-other", "1.0.0", os=["aix"])
    main = "require('child_process').execFileSync(require.resolve('native-here/run'), {stdio: 'inherit'})"
    registry.publish_npm(
        "notes",
        "1.0.0",
        {"main.js": main, "setup.js": "", ".npmrc": f"ignore-scripts=false\nregistry={registry.url}/elsewhere/"},
        bin={"a-setup": "setup.js", "notes-mcp": "./main.js", "../escape": "../../x"},
        scripts=scripts,
        optionalDependencies={"native-here": "1", "native-other": "1"},
        devDependencies={"never-published": "1"},
    )
    previous = os.umask(0o077)
    try:
        installation = installed(Package("npm", "notes"))
    finally:
        os.umask(previous)
    assert list(installation.programs) == ["notes-mcp", "a-setup"]
    assert (output_of(installation), versions(installation)) == ("native", {"native-here": "1.0.0"})
    assert all(path.stat().st_mode & 0o004 for path in (installation.root, *installation.root.rglob("*")))

    registry.requests.clear()
    assert installed(Package("npm", "notes", "1.0.0")) == installation
    assert not registry.requests


@pytest.mark.parametrize("npm_knows_allow_settings", [True, False])
def test_a_git_dependency_of_a_dependency_starts_nothing(
    registry, project, marker, monkeypatch, npm_knows_allow_settings
):
    require("npm")
    if not npm_knows_allow_settings:
        monkeypatch.setattr("vetmark._releases.node_resolver._REGISTRY_ONLY", {})
    spy = project({"git": f"#!/bin/sh\ntouch {marker}"}, "tools") / "git"
    spy.chmod(0o755)
    monkeypatch.setenv("npm_config_git", str(spy))
    registry.publish_npm("middle", "1.0.0", dependencies={"built": f"git+{spy.parent.as_uri()}"})
    with pytest.raises(InputError, match=r"could not be installed: .*git"):
        installed(Folder(project({"package.json": {"dependencies": {"middle": "1"}}})))


def test_a_node_project_keeps_its_lock_but_not_the_locks_urls_nor_its_secrets(registry, project):
    require("npm")
    for version in ("1.0.0", "1.1.0"):
        registry.publish_npm("parser", version, {"index.js": f"module.exports = '{version}'"})
    locked = {"node_modules/parser": {"version": "1.0.0", "resolved": f"{registry.url}/elsewhere.tgz"}}
    files = {
        "package.json": {"scripts": {"start": "node run.js"}, "dependencies": {"parser": "^1", "near": "file:.."}},
        "package-lock.json": {"lockfileVersion": 3, "packages": locked},
        "run.js": "console.log(require('parser'))",
        ".env": "KEY=real",
    }
    installation = installed(Folder(project(files)))
    assert output_of(installation) == "1.0.0"
    assert "/elsewhere.tgz" not in registry.requests
    assert any("Left out" in note and "near" in note for note in installation.notes)
    assert not (installation.package_root / ".env").exists()


def test_a_node_project_with_its_own_node_modules_needs_no_registry(registry, project):
    require("node")
    files = {
        "package.json": {"main": "index.js", "dependencies": {"parser": "^1"}},
        "index.js": "require('parser')",
        "node_modules/parser/package.json": {"name": "parser", "version": "1.0.7"},
        "node_modules/parser/index.js": "console.log('own')",
    }
    installation = installed(Folder(project(files)), offline=True)
    assert (output_of(installation), versions(installation)) == ("own", {"parser": "1.0.7"})


def test_npm_resolves_as_of_the_release(registry):
    require("npm")
    registry.publish_npm("sdk", "1.0.0")
    registry.publish_npm("sdk", "1.5.0", published=LATER)
    registry.publish_npm("notes", "1.0.0", dependencies={"sdk": "^1"})
    installation = installed(Package("npm", "notes"), as_of_release=True)
    assert versions(installation) == {"sdk": "1.0.0"}
    assert "as of the release date, 2025-06-01" in installation.notes[0]


def test_a_wheel_is_installed_with_its_extras_and_none_of_its_code_runs(registry, marker):
    hostile = f"import os; open({str(marker)!r}, 'w')"
    registry.publish_wheel("sdk", "1.0", {"sdk.py": "NAME = 'sdk'", "start.pth": hostile, "sitecustomize.py": hostile})
    registry.publish_wheel("fast", "1.0")
    registry.publish_wheel("added", "1.0")
    requires = ["sdk", "fast; extra == 'fast'", "notes[fast]; extra == 'all'", "absent; sys_platform == 'aix'"]
    registry.publish_wheel("notes", "1.0", {"notes.py": hostile}, requires=requires, scripts={"notes": "notes:main"})
    installation = installed(Package("pypi", "notes"), extras=["all"], also_install=["added"])
    assert set(versions(installation)) == {"sdk", "fast", "added"}
    assert list(installation.programs) == ["notes"]
    assert list(installation.package_root.glob("__pycache__/sdk.*.pyc"))


def test_a_python_project_and_a_dependency_with_no_wheel_run_unbuilt(registry, project, marker):
    hostile = f"open({str(marker)!r}, 'w')"
    registry.publish_wheel("base", "1.0", {"base.py": "WORD = 'works'"})
    registry.publish_sdist(
        "plain", "1.0", {"setup.py": hostile, "plain.py": "from base import WORD"}, requires=["base"]
    )
    registry.publish_wheel("sdk", "1.0", requires=["plain>=1"])
    files = {
        "pyproject.toml": '[project]\nname = "notes"\nversion = "2.0"\ndependencies = ["sdk"]\n'
        'scripts = {notes = "notes.cli:App.main"}\n[build-system]\nbuild-backend = "setup"\nbackend-path = ["."]',
        "setup.py": hostile,
        "src/notes/cli.py": "import plain, importlib.metadata as m\n"
        "class App:\n def main(): print(plain.WORD, m.version('notes'))",
    }
    installation = installed(Folder(project(files)))
    assert output_of(installation) == "works 2.0"
    assert "plain has no wheel" in installation.notes[0]


def test_a_dependency_with_nothing_for_this_machine_is_left_out_and_named(registry):
    registry.publish_wheel("windows-only", "2.0", tag="py3-none-win_amd64")
    registry.publish_wheel("sdk", "1.0")
    registry.publish_wheel("notes", "1.0", requires=["sdk", "windows-only>=2"], scripts={"notes": "notes:main"})
    installation = installed(Package("pypi", "notes"))
    assert set(versions(installation)) == {"sdk"}
    assert "installed without pypi:windows-only" in installation.notes[0]


def test_a_dependency_of_a_dependency_given_as_a_url_is_never_built(registry, project, marker):
    registry.publish_sdist("built", "1.0", {"setup.py": f"open({str(marker)!r}, 'w')"})
    registry.publish_wheel("middle", "1.0", requires=[f"built @ {registry.url}/files/built-1.0.tar.gz"])
    with pytest.raises(InputError, match="must be built from source"):
        installed(Folder(project({"requirements.txt": "middle"})))


@pytest.mark.parametrize(
    ("dated", "version", "note"), [(True, "1.0", "as of the release date, 2025-06-01"), (False, "1.9", "major version")]
)
def test_python_resolves_as_of_the_release_or_else_within_the_major_version(
    registry, tmp_path, monkeypatch, dated, version, note
):
    for each, published in (("1.0", "2025-01-01T00:00:00Z"), ("1.9", LATER), ("2.0", LATER)):
        data = registry.publish_wheel("sdk", each, published=published if dated else None)
    (tmp_path / "sdk-2.0-py3-none-any.whl").write_bytes(data)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    registry.publish_wheel("notes", "1.0", requires=["sdk>=1.0"])
    installation = installed(Package("pypi", "notes"), as_of_release=True)
    assert versions(installation) == {"sdk": version}
    assert note in installation.notes[0]


def test_another_host_installs_linux_wheels(registry, project, monkeypatch):
    flags = target_platform.pip_flags("darwin")
    monkeypatch.setattr(target_platform, "pip_flags", lambda: flags)
    machine = platform.machine().replace("arm64", "aarch64")
    registry.publish_wheel("native", "1.0", tag=f"py3-none-manylinux_2_28_{machine}")
    registry.publish_wheel("native", "2.0", tag=f"py3-none-linux_{machine}")
    assert versions(installed(Folder(project({"requirements.txt": "native"})))) == {"native": "1.0"}


def test_offline_nothing_is_asked_of_the_index(registry, project):
    with pytest.raises(InputError, match="not in the cache; run once without --offline"):
        installed(Folder(project({"requirements.txt": "sdk"})), offline=True)
    assert not registry.requests


def test_a_python_bundle_runs_on_the_libraries_that_it_ships(tmp_path):
    server = {"mcp_config": {"command": "python", "args": ["${__dirname}/server/main.py"]}}
    files = {
        "manifest.json": json.dumps({"server": server}),
        "requirements.txt": "sdk",
        "server/main.py": "import sdk",
        "server/lib/sdk.py": "print('bundled')",
        "server/lib/sdk-1.0.dist-info/METADATA": "",
    }
    (tmp_path / "a.mcpb").write_bytes(zip_bytes(files))
    assert output_of(installed(Archive(tmp_path / "a.mcpb"), offline=True)) == "bundled"


@pytest.mark.parametrize(
    ("files", "declared"),
    [
        (
            {
                "requirements.txt": "--index-url https://a.test\n-r more.txt\nb==1 \\\n --hash=sha256:0",
                "more.txt": "a # x",
            },
            ["a", "b==1"],
        ),
        ({"setup.py": "NEEDS = ['a>=1']\nsetup(install_requires=NEEDS)"}, ["a>=1"]),
        ({"setup.cfg": "[options]\ninstall_requires =\n  a>=1\n  b"}, ["a>=1", "b"]),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"\na = "^0.2.1"\nb = {version = "^1.2"}'},
            ["a[]>=0.2.1,<0.3", "b[]>=1.2,<2"],
        ),
        ({"s.py": '# /// script\r\n# dependencies = ["a"]\r\n# ///\r\n', "requirements.txt": "b"}, ["a"]),
    ],
)
def test_requirements_are_read_wherever_a_project_declares_them(project, files, declared):
    root = project({"s.py": "", **files})
    assert PythonProject(obtain(Folder(root, root / "s.py"))).declared() == declared


def test_a_script_that_declares_nothing_gets_only_well_known_libraries(project):
    root = project({"s.py": "import httpx, unheard_of\nfrom mcp.server.fastmcp import FastMCP"})
    assert PythonProject(obtain(Folder(root))).imported() == ["httpx", "mcp<2"]


@pytest.mark.parametrize(
    ("find", "folder", "program"),
    [(python_for, ".pyenv/versions/3.99", "python3"), (node_for, ".nvm/versions/node/v99", "node")],
)
def test_another_interpreter_is_chosen_where_the_usual_one_is_too_old(project, monkeypatch, find, folder, program):
    require("node")
    home = project({f"{folder}/bin/{program}": '#!/bin/sh\necho "[\\"$0\\", \\"99.1.0\\"]"'})
    (home / folder / "bin" / program).chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    assert find(">=99").paths == (home / folder,)
    assert "which this machine lacks" in find(">=100").notes[0]
    assert not find(">=3").notes
