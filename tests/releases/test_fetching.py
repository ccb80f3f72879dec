import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.cli import audit_json, vetmark
from support.registry import PUBLISHED, zip_bytes
from support.system import require

from vetmark._releases.obtain import obtain
from vetmark._releases.uv_settings import indexes_for_pip
from vetmark.errors import InputError
from vetmark.model._subject import Package


def test_an_npm_release_is_recorded_with_what_the_registry_says_and_runs_no_script(registry, marker):
    require("npm")
    scripts = dict.fromkeys(("prepare", "prepack", "preinstall", "postinstall"), f"touch {marker}")
    listing = {"_npmUser": {"name": "acme-ci"}, "dist": {"attestations": {"url": "https://proof.test/1"}}}
    data = registry.publish_npm(
        "@acme/notes", "1.0.0", {"a.js": ""}, scripts=scripts, repository="acme/n", listing=listing
    )
    release = obtain(Package("npm", "@acme/notes"))
    artifact = release.artifact
    assert (artifact.purl, artifact.sha256) == ("pkg:npm/%40acme/notes@1.0.0", hashlib.sha256(data).hexdigest())
    assert (artifact.published, artifact.publisher, artifact.repository) == (PUBLISHED, "acme-ci", "acme/n")
    assert (artifact.provenance, release.files) == ("https://proof.test/1", ("a.js", "package.json"))


@pytest.mark.parametrize(("asked", "version"), [("^1", "1.1.0"), ("next", "3.0.0-rc.1")])
def test_npm_ranges_and_tags_resolve_as_npm_would(registry, asked, version):
    require("npm")
    for each in ("1.0.0", "1.1.0", "2.0.0"):
        registry.publish_npm("notes", each)
    registry.publish_npm("notes", "3.0.0-rc.1", tag="next")
    assert obtain(Package("npm", "notes", asked)).artifact.version == version


def test_python_versions_resolve_as_pip_would_but_whatever_python_they_need(registry):
    registry.publish_wheel("notes", "1.0")
    registry.publish_wheel("notes", "2.0", python=">=3.99")
    registry.publish_wheel("notes", "2.1", yanked="broken")
    registry.publish_wheel("notes", "3.0a1")
    assert obtain(Package("pypi", "Notes")).artifact.version == "2.0"
    assert obtain(Package("pypi", "notes", "<2")).artifact.version == "1.0"
    assert obtain(Package("pypi", "notes", "2.1")).notes == ("The release is yanked: broken",)


def test_a_wheel_built_only_for_a_newer_python_is_still_fetched(registry):
    registry.publish_wheel("notes", "1.0", {"notes.py": ""}, tag=f"py3{sys.version_info.minor + 1}-none-any")
    assert "notes.py" in obtain(Package("pypi", "notes")).files


def test_a_release_with_only_source_is_fetched_unbuilt(registry, marker):
    registry.publish_wheel("notes", "1.0")
    data = registry.publish_sdist("notes", "2.0", {"setup.py": f"open({str(marker)!r}, 'w')"})
    release = obtain(Package("pypi", "notes"))
    assert (release.files, release.artifact.published) == (("PKG-INFO", "setup.py"), PUBLISHED)
    assert release.artifact.sha256 == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("ecosystem", ["npm", "pypi"])
def test_a_download_that_does_not_match_its_digest_is_refused(registry, ecosystem):
    require("npm")
    registry.publish_npm("notes", "1.0.0")
    registry.publish_wheel("notes", "1.0.0")
    registry.files["/npm/notes/-/notes-1.0.0.tgz"] = registry.publish_npm("other", "1.0.0")
    registry.files["/files/notes-1.0.0-py3-none-any.whl"] = zip_bytes({"other.py": ""})
    with pytest.raises(InputError, match=f"{ecosystem}:notes@1.0.0: .*does not match"):
        obtain(Package(ecosystem, "notes", "1.0.0"))


def test_the_cache_serves_an_exact_version_and_offline_runs_and_is_checked_again(registry, monkeypatch):
    require("npm")
    registry.publish_npm("notes", "1.0.0")
    with pytest.raises(InputError, match="npm:notes: not in the cache"):
        obtain(Package("npm", "notes"), offline=True)
    assert not registry.requests
    fetched = obtain(Package("npm", "notes"))

    monkeypatch.setenv("PATH", "")
    assert obtain(Package("npm", "notes", "1.0.0")) == fetched
    assert "may be a newer one" in obtain(Package("npm", "notes"), offline=True).notes[0]
    with pytest.raises(InputError, match="npm is not installed"):
        obtain(Package("npm", "notes"))
    fetched.archive.write_bytes(b"changed")
    with pytest.raises(InputError, match="damaged in the cache"):
        obtain(Package("npm", "notes", "1.0.0"), offline=True)


def test_audits_at_the_same_time_download_once(registry):
    registry.publish_wheel("notes", "1.0")
    with ThreadPoolExecutor(3) as pool:
        releases = list(pool.map(obtain, [Package("pypi", "notes", "1.0")] * 3))
    assert releases[0] == releases[1] == releases[2]
    assert sum(path.endswith(".whl") for path in registry.requests) == 1


@pytest.mark.parametrize(
    "package",
    [
        *(Package("npm", name) for name in ("../a", "acme/notes", "--registry=x", "a.tgz", "git+file:///a")),
        *(Package("npm", "a", version) for version in (".", "file:a", "acme/notes", "a.tgz", "https://a.test/a")),
        Package("pypi", "-r/a"),
        Package("pypi", "a", "@ file:///a"),
    ],
    ids=lambda package: f"{package.name} {package.version}",
)
def test_a_name_or_version_cannot_smuggle_in_a_path_a_repository_or_a_flag(registry, package):
    with pytest.raises(InputError, match=r"not a valid name|the version must be"):
        obtain(package)


def test_settings_in_the_current_folder_or_above_the_cache_steer_nothing(registry, project, monkeypatch):
    require("npm")
    elsewhere = f"{registry.url}/elsewhere/"
    root = project(
        {
            "package.json": {"workspaces": ["**"]},
            ".npmrc": f"@acme:registry={elsewhere}",
            "pip.conf": f"[global]\nextra-index-url = {elsewhere}",
            "uv.toml": f'index-url = "{elsewhere}"',
            "pip.py": "raise SystemExit(1)",
        }
    )
    monkeypatch.chdir(root)
    monkeypatch.setenv("VETMARK_CACHE", str(root / "cache"))
    registry.publish_npm("@acme/notes", "1.0.0")
    registry.publish_wheel("notes", "1.0.0")
    assert obtain(Package("npm", "@acme/notes")).files and obtain(Package("pypi", "notes")).files
    assert not any("elsewhere" in path for path in registry.requests)


def test_the_users_own_uv_indexes_are_used(project, monkeypatch):
    settings = '[[index]]\nurl = "https://main.test"\ndefault = true\n[[index]]\nurl = "https://team.test"'
    for name in ("PIP_INDEX_URL", "UV_CONFIG_FILE", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project({"uv/uv.toml": settings})))
    monkeypatch.setenv("UV_INDEX", "named=https://more.test")
    assert indexes_for_pip() == {
        "PIP_INDEX_URL": "https://main.test",
        "PIP_EXTRA_INDEX_URL": "https://more.test https://team.test",
    }


def test_an_index_that_fails_does_not_read_as_a_missing_package(registry, monkeypatch):
    monkeypatch.setattr(registry, "answer", lambda *_: (403, {}, b""))
    with pytest.raises(InputError, match=r"index failed: .* HTTP 403"):
        obtain(Package("pypi", "notes"))


def test_a_missing_package_ends_an_audit_that_names_it_but_costs_a_config_only_that_server(registry, project):
    require("npm")
    done = vetmark("audit", "npm:gone")
    assert done.returncode == 2
    assert "npm:gone: not found" in done.stderr

    registry.publish_wheel("notes", "1.0", {"notes.py": ""})
    servers = {"gone": {"command": "uvx", "args": ["gone==1.0"]}, "notes": {"command": "uvx", "args": ["notes==1.0"]}}
    _, report = audit_json(project({"mcp.json": json.dumps({"mcpServers": servers})}) / "mcp.json")
    gone, notes = report["servers"]
    failed = {each["check"]: each["reason"] for each in gone["coverage"] if each["status"] == "failed"}
    assert "not found" in failed["source"] and "not found" in failed["tools"]
    assert notes["artifact"]["purl"] == "pkg:pypi/notes@1.0"
