"""Each lock has `top` from the registry, `real` under an alias or from a mirror, and `forked` from a repository."""

import pytest

from vetmark._releases.dependencies import resolve_dependencies
from vetmark._releases.obtain import obtain
from vetmark._releases.request import Request
from vetmark.model._subject import Folder

GIT, MIRROR = "https://forge.test/acme/forked.git", "https://mirror.test/repository/all"
NODE = {"package.json": {"name": "notes", "version": "1.0.0", "dependencies": {"top": "^1"}}}
PYTHON = {"pyproject.toml": '[project]\nname = "notes"\nversion = "1"\ndependencies = ["top", "forked"]'}
NODE_LOCKS = [
    {
        "package-lock.json": {
            "packages": {
                "node_modules/top": {"version": "1.0.0", "resolved": f"{MIRROR}/top/-/top-1.0.0.tgz"},
                "node_modules/alias": {"name": "real", "version": "2.0.0"},
                "node_modules/forked": {"version": "3.0.0", "resolved": f"git+{GIT}#abc"},
                "node_modules/own": {"link": True, "resolved": "packages/own"},
            }
        }
    },
    {
        "package-lock.json": {
            "dependencies": {
                "top": {"version": "1.0.0", "dependencies": {"alias": {"version": "npm:real@2.0.0"}}},
                "forked": {"version": f"git+{GIT}#abc"},
            }
        }
    },
    {
        "yarn.lock": f"""# yarn lockfile v1

"alias@npm:real@^2", "real@^2":
  version "2.0.0"
  resolved "{MIRROR}/real/-/real-2.0.0.tgz#abc"

"forked@acme/forked":
  version "3.0.0"
  resolved "https://codeload.forge.test/acme/forked/tar.gz/abc"

top@^1:
  version "1.0.0"
  dependencies:
    version "^9"
""".replace("\n", "\r\n")
    },
    {
        "yarn.lock": f"""__metadata:
  version: 8

"alias@npm:real@^2":
  version: 2.0.0
  resolution: "real@npm:2.0.0::__archiveUrl=https%3A%2F%2Fmirror.test"

"forked@{GIT}":
  version: 3.0.0
  resolution: "forked@{GIT}#commit=abc"

"notes@workspace:.":
  version: 0.0.0-use.local
  resolution: "notes@workspace:."

"top@npm:^1":
  version: 1.0.0
  resolution: "top@npm:1.0.0"
"""
    },
    {
        "pnpm-lock.yaml": f"""lockfileVersion: '9.0'
packages:
  forked@git+{GIT}#abc:
    resolution: {{commit: abc, repo: {GIT}, type: git}}
    version: 3.0.0
  real@2.0.0:
    resolution: {{integrity: sha512-a, tarball: {MIRROR}/real/-/real-2.0.0.tgz}}
  top@1.0.0:
    resolution: {{integrity: sha512-a}}
snapshots:
  top@1.0.0(real@2.0.0): {{}}
"""
    },
    {
        "pnpm-lock.yaml": f"""lockfileVersion: 5.4
packages:
  /top/1.0.0_real@2.0.0:
    resolution: {{integrity: sha512-a}}
  mirror.test/real/2.0.0:
    resolution: {{integrity: sha512-a, tarball: {MIRROR}/real/-/real-2.0.0.tgz}}
    name: real
    version: 2.0.0
  forge.test/acme/forked/abc:
    resolution: {{tarball: https://codeload.forge.test/acme/forked/tar.gz/abc}}
    name: forked
    version: 3.0.0
"""
    },
]


def packages(real, forked, table="package", top='dependencies = ["real"]'):
    rows = (("top", 1, top), ("real", 2, real), ("forked", 3, forked))
    return "".join(f'[[{table}]]\nname = "{name}"\nversion = "{at}.0.0"\n{more}\n' for name, at, more in rows)


PYTHON_LOCKS = [
    {"uv.lock": packages(f'source = {{registry = "{MIRROR}"}}', f'source = {{git = "{GIT}"}}')},
    {"poetry.lock": packages(f'source = {{type = "legacy", url = "{MIRROR}"}}', 'source = {type = "git"}')},
    {"pdm.lock": packages("", f'git = "{GIT}"')},
    {"pylock.toml": packages(f'index = "{MIRROR}"', f'vcs = {{url = "{GIT}"}}', "packages", "")},
    {
        "Pipfile.lock": {
            "default": {
                "top": {"version": "==1.0.0"},
                "real": {"version": "==2.0.0", "index": "mirror"},
                "forked": {"version": "==3.0.0", "git": GIT},
            }
        }
    },
]
CARGO = packages(f'source = "sparse+{MIRROR}"', f'source = "git+{GIT}"', top='source = "registry+https://crates.test"')
GO = """module notes
require (
\tforge.test/top v1.0.0
\tforge.test/alias v9.0.0
\tforge.test/forked v3.0.0
)
replace forge.test/alias => forge.test/real v2.0.0
replace (
\tforge.test/forked v3.0.0 => ../forked
)
"""
NEEDS = [("top", "shared"), ("linter", "colours"), ("colours", "shared"), ("shared", "top")]
PROJECTS = [
    *(NODE | lock for lock in NODE_LOCKS),
    *(PYTHON | lock for lock in PYTHON_LOCKS),
    {"Cargo.toml": "", "Cargo.lock": CARGO},
    {"go.mod": GO},
]


def resolved(root):
    return resolve_dependencies(Request(release=obtain(Folder(root)), offline=True), len)


@pytest.mark.parametrize("files", PROJECTS, ids=lambda files: list(files)[-1])
def test_an_entry_counts_as_what_is_fetched(project, files):
    found = resolved(project(files))
    named = [f"{each.name.removeprefix('forge.test/')} {each.version}" for each in found.dependencies]
    assert (named, found.failure) == (["real 2.0.0", "top 1.0.0"], "")
    assert [name.removeprefix("forge.test/") for name in found.left_out] == ["forked"]


def test_a_package_that_was_installed_from_a_repository_is_not_the_registrys(project):
    installed = {f"node_modules/{name}/package.json": {"name": name, "version": "1.0.0"} for name in ("top", "forked")}
    noted = {"packages": {"node_modules/forked": {"version": "1.0.0", "resolved": f"git+{GIT}#abc"}}}
    found = resolved(project(NODE | installed | {"node_modules/.package-lock.json": noted}))
    assert ([each.name for each in found.dependencies], found.left_out) == (["top"], ("forked",))


@pytest.mark.parametrize(
    "lock",
    [
        {
            "yarn.lock": "".join(
                f'{name}@^1:\n  version "1.0.0"\n  dependencies:\n    {its} "^1"\n' for name, its in NEEDS
            )
        },
        {
            "pnpm-lock.yaml": "packages:\n"
            + "".join(f"  {name}@1.0.0:\n" for name, _ in NEEDS)
            + "snapshots:\n"
            + "".join(f"  {name}@1.0.0:\n    dependencies:\n      {its}: 1.0.0\n" for name, its in NEEDS)
        },
    ],
    ids=["yarn", "pnpm"],
)
def test_what_only_tools_of_development_need_is_left_out(project, lock):
    manifest = {"package.json": NODE["package.json"] | {"devDependencies": {"linter": "^1"}}}
    assert [each.name for each in resolved(project(manifest | lock)).dependencies] == ["shared", "top"]


def test_what_uv_takes_from_a_repository_is_not_asked_of_the_index(project):
    text = f'[project]\nname = "notes"\ndependencies = ["forked"]\n[tool.uv.sources]\nforked = {{git = "{GIT}"}}'
    found = resolved(project({"pyproject.toml": text}))
    assert (found.dependencies, found.left_out, found.failure) == ((), ("forked",), "")


def test_crates_that_only_tests_need_are_left_out(project):
    needs = {"notes": ["top", "bench", "both"], "top": ["shared"], "bench": ["shared", "plots"]}
    lock = "".join(
        f'[[package]]\nname = "{name}"\nversion = "1.0.0"\ndependencies = {needs.get(name, [])}\n'
        + ('source = "registry+https://crates.test"\n' if name != "notes" else "")
        for name in ("notes", "top", "bench", "both", "shared", "plots")
    )
    manifest = """package.name = "notes"
dependencies.top = "1"
target."cfg(unix)".dependencies.both = "1"
dev-dependencies = { both = "1", timing = { package = "bench", version = "1" } }
"""
    found = resolved(project({"Cargo.toml": manifest, "Cargo.lock": lock}))
    assert [each.name for each in found.dependencies] == ["both", "shared", "top"]
