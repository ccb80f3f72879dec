import dataclasses
import itertools
import json
import socket
import threading

import httpx2
import pytest
from support.cli import audit_json
from support.osv import Osv, record
from support.registry import zip_bytes
from support.system import require

from vetmark._audit.collecting import collect, with_advisories, with_release
from vetmark._audit.dossier import Dossier
from vetmark._audit.known_malware import known_malware
from vetmark._releases.dependencies import resolve_dependencies
from vetmark._releases.obtain import obtain
from vetmark._releases.osv import api
from vetmark._releases.osv.database import Database
from vetmark._releases.osv.records import Unavailable, applies
from vetmark._releases.request import Request
from vetmark.model._artifact import Dependency
from vetmark.model._configuration import Configuration
from vetmark.model._options import Options
from vetmark.model._subject import Folder, Package, Subject

PARSER = Dependency("npm", "parser", "1.0.0")
LOCKED = {
    "package.json": {"name": "notes", "version": "1.0.0", "dependencies": {"parser": "^1"}},
    "package-lock.json": {
        "packages": {
            "node_modules/parser": {"version": "1.0.0"},
            "node_modules/linter": {"version": "1.0.0", "dev": True},
        }
    },
}


def look_up(location, *packages):
    return Database(str(location), offline=False, progress=lambda _: None).look_up(packages)


def dossier_of(source, options, configuration=None):
    subject = Subject(name="notes", target="notes", source=source, configuration=configuration)
    return with_release(Dossier(subject, options, lambda _: None))


def checked(source, options):
    return with_advisories(dossier_of(source, options))


def test_the_api_is_asked_in_batches_and_only_unfinished_queries_are_paged():
    packages = [Dependency("npm", f"p{number}", "1.0.0") for number in range(1200)]
    with Osv(*(record(f"TEST-{number}", "p1100", "1.0.0") for number in range(5)), page_size=2) as osv:
        answer = look_up(osv.url, *packages)
    assert [each.id for each in answer.advisories] == [f"TEST-{number}" for number in range(5)]
    assert [len(batch) for batch in osv.batches] == [1000, 200, 1, 1]


def test_a_busy_api_is_tried_again_and_details_are_fetched_once_for_each_revision():
    with Osv(record("TEST-1", "parser", "1.0.0", severity="MODERATE")) as osv:
        osv.failures = [429, 503]
        assert look_up(osv.url, PARSER).advisories[0].severity == "medium"
        look_up(osv.url, PARSER)
        assert osv.requests.count("/v1/vulns/TEST-1") == 1
        osv.records[0] |= {"modified": "2026-02-02T00:00:00Z", "withdrawn": "2026-02-02T00:00:00Z"}
        assert look_up(osv.url, PARSER).advisories == []


def test_a_hit_whose_details_are_missing_still_counts():
    with Osv(record("MAL-1", "parser", "1.0.0")) as osv:
        osv.hidden = {"MAL-1"}
        answer = look_up(osv.url, PARSER)
    assert answer.advisories[0].malware
    assert "could not be fetched" in answer.gaps[0]


@pytest.mark.parametrize("reply", [b"<html>Sign in</html>", b"{}", b'{"results": []}'])
def test_a_reply_that_is_not_osvs_does_not_read_as_clean(monkeypatch, reply):
    with Osv() as osv, pytest.raises(Unavailable, match="does not answer as an OSV API does"):
        monkeypatch.setattr(osv, "answer", lambda *_: (200, {}, reply))
        look_up(osv.url, PARSER)


def test_a_closed_port_is_unavailable():
    with socket.socket() as bound, pytest.raises(Unavailable, match="cannot be reached"):
        bound.bind(("127.0.0.1", 0))
        look_up(f"http://127.0.0.1:{bound.getsockname()[1]}", PARSER)


def test_a_failing_source_is_met_once_a_run_and_nothing_is_resolved(registry, project):
    source = Folder(project({"requirements.txt": "sdk"}))
    with Osv() as osv:
        osv.failures = [500] * 3
        options = Options(advisories=osv.url)
        for dossier in (checked(source, options), checked(source, options)):
            assert dossier.coverage["advisories"].status == "failed"
            assert dossier.coverage["advisories"].reason.startswith("not checked")
        assert (len(osv.requests), registry.requests) == (3, [])
        assert (
            checked(Folder(project(LOCKED, "next")), Options(advisories=osv.url)).coverage["advisories"].status
            == "done"
        )


@pytest.mark.parametrize(
    ("ecosystem", "events", "inside", "outside"),
    [
        (
            "npm",
            [{"introduced": "0"}, {"fixed": "1.10.0"}],
            ["0.0.0-a", "1.9.0", "1.10.0-rc.1"],
            ["1.10.0", "1.10.0+a"],
        ),
        ("npm", [{"introduced": "1.0.0"}, {"last_affected": "1.2.0"}], ["1.0.0", "1.2.0"], ["0.9.0", "1.2.1"]),
        ("npm", [{"introduced": "3.0.0"}, {"fixed": "2.0.0"}, {"introduced": "1.0.0"}], ["1.5.0", "4.0.0"], ["2.5.0"]),
        ("npm", [{"introduced": "0"}, {"limit": "2.0.0"}], ["1.0.0"], ["2.0.0"]),
        ("PyPI", [{"introduced": "1.0"}, {"fixed": "1.2.post1"}], ["1", "1.2"], ["1.0rc1", "1.10"]),
    ],
)
def test_ranges_are_matched_in_the_ecosystems_own_order(ecosystem, events, inside, outside):
    advisory = record("TEST-1", "parser", ecosystem=ecosystem, events=events)
    versions = [*inside, *outside]
    assert [each for each in versions if applies(advisory, Dependency(ecosystem.lower(), "parser", each))] == inside


@pytest.mark.parametrize("layout", ["zip", "folder of zips", "folder of records"])
def test_a_dump_merges_aliases_grades_by_cvss_and_drops_withdrawn_records(project, layout):
    events = [{"introduced": "0"}, {"fixed": "1.4"}]
    vector = [{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]
    records = [
        record("TEST-1", "Yaml_Parser", ecosystem="PyPI", events=events, aliases=["CVE-0000-1"]),
        record("TEST-2", "yaml-parser", ecosystem="PyPI", events=events, aliases=["CVE-0000-1"]) | {"severity": vector},
        record("MAL-3", "yaml-parser", "1.0", ecosystem="PyPI", withdrawn="2026-01-01T00:00:00Z"),
        record("TEST-4", "yaml-parser", "1.0"),
    ]
    files = {f"{each['id']}.json": json.dumps(each) for each in records}
    root = project(files if layout == "folder of records" else {"PyPI/all.zip": zip_bytes(files)})
    for _ in ("indexing", "indexed"):
        answer = look_up(root / "PyPI/all.zip" if layout == "zip" else root, Dependency("pypi", "yaml-parser", "1.0"))
        assert [(each.id, each.severity, each.fixed) for each in answer.advisories] == [("TEST-2", "critical", "1.4")]
        assert not answer.gaps


def test_a_dump_that_changes_is_read_again_and_its_broken_records_are_gaps(project):
    root = project({"1.json": record("TEST-1", "other", "1.0.0")})
    assert not look_up(root, PARSER).advisories
    project({"2.json": record("TEST-2", "parser", "1.0.0"), "3.json": "{"})
    answer = look_up(root, PARSER)
    assert (answer.advisories[0].id, "3.json" in answer.gaps[0]) == ("TEST-2", True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no readable OSV records"),
        ({"all.zip": zip_bytes({"a.json": "{}"})[:40]}, "damaged or cut short"),
        ({"a.json": record("TEST-1", "parser", "1", ecosystem="PyPI")}, "holds no npm advisories"),
    ],
)
def test_an_empty_cut_or_foreign_dump_does_not_read_as_clean(project, files, cause):
    with pytest.raises(Unavailable, match=cause):
        look_up(project(files), PARSER)


UV_LOCK = """
[[package]]
name = "sdk"
version = "1.0"
source = {registry = "https://index.test"}
dependencies = [{name = "base"}]
optional-dependencies = {cli = [{name = "words"}], unused = [{name = "linter"}]}
""" + "".join(f'[[package]]\nname = "{name}"\nversion = "2.0"\n' for name in ("base", "words", "linter"))
NODE = {"package.json": LOCKED["package.json"]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (LOCKED, "parser@1.0.0"),
        ({**NODE, "package-lock.json": {"dependencies": {"parser": {"version": "1.0.1"}}}}, "parser@1.0.1"),
        (
            {**NODE, "yarn.lock": 'parser@^1:\n  version "1.0.2"\n"@a/b@npm:1":\n  version: 1.0.0'},
            "@a/b@1.0.0 parser@1.0.2",
        ),
        ({**NODE, "pnpm-lock.yaml": "packages:\n  parser@1.0.3:\n  '@a/b@1.0.0(c@1.0.0)':"}, "@a/b@1.0.0 parser@1.0.3"),
        ({"requirements.txt": "sdk[cli]", "uv.lock": UV_LOCK}, "base@2.0 sdk@1.0 words@2.0"),
        ({"requirements.txt": "sdk", "Pipfile.lock": {"default": {"sdk": {"version": "==1.1"}}}}, "sdk@1.1"),
        ({"go.mod": "module a.test/a\nrequire (\n\tb.test/b v1.2.3 // indirect\n)"}, "b.test/b@1.2.3"),
        ({"Cargo.lock": '[[package]]\nname = "b"\nversion = "1.0.0"\nsource = "registry+crates.io-index"'}, "b@1.0.0"),
    ],
)
def test_a_lock_file_gives_the_dependencies_with_no_network(project, files, expected):
    resolved = resolve_dependencies(Request(release=obtain(Folder(project(files))), offline=True), lambda _: None)
    assert " ".join(f"{each.name}@{each.version}" for each in resolved.dependencies) == expected
    assert not resolved.failure


def test_a_lock_file_cannot_hide_a_declared_dependency_and_resolving_is_cached(registry, project):
    require("npm")
    registry.publish_npm("parser", "1.0.0")
    registry.publish_npm("hidden", "1.0.0")
    files = LOCKED | {"package.json": {"dependencies": {"parser": "^1", "hidden": "^1"}}}
    request = Request(release=obtain(Folder(project(files))))
    resolved = resolve_dependencies(request, lambda _: None)
    assert [each.name for each in resolved.dependencies] == ["hidden", "parser"]
    registry.requests.clear()
    assert (resolve_dependencies(request, lambda _: None), registry.requests) == (resolved, [])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"package.json": '{"dependencies": {"a'}, "package.json:1"),
        ({"setup.py": "setup(install_requires=compute())"}, "setup.py computes them"),
        ({"main.rs": "", "Cargo.toml": ""}, "no lock file"),
    ],
)
def test_dependencies_that_cannot_be_known_do_not_read_as_none(project, files, cause):
    assert cause in resolve_dependencies(Request(release=obtain(Folder(project(files)))), lambda _: None).failure


def test_pins_are_checked_even_where_resolving_fails_and_the_check_is_not_done(project):
    dump = project({"1.json": record("TEST-1", "sdk", "1.0", ecosystem="PyPI")}, "dump")
    dossier = checked(Folder(project({"requirements.txt": "sdk==1.0"})), Options(advisories=str(dump), offline=True))
    assert [claim.rule.id for claim in dossier.claims] == ["vulnerable-dependencies"]
    assert dossier.coverage["advisories"].status == "failed"


def test_what_the_sandbox_installed_is_what_is_checked(project):
    with Osv(record("TEST-1", "parser", "1.0.0")) as osv:
        dossier = dossier_of(Folder(project(LOCKED)), Options(advisories=osv.url))
        ran = (Dependency("npm", "parser", "1.2.0"),)
        dossier = with_advisories(dataclasses.replace(dossier, dependencies=ran))
    assert (dossier.dependencies, dossier.claims) == (ran, ())


def test_malware_is_refused_also_offline_once_it_is_known(project):
    source = Folder(project(LOCKED))
    with Osv(record("MAL-1", "parser", "1.0.0"), record("TEST-2", "notes", "1.0.0")) as osv:
        online, offline = (dossier_of(source, Options(advisories=osv.url, offline=flag)) for flag in (False, True))
        assert known_malware(online, []) is None
        assert "parser 1.0.0 is reported as malware (MAL-1)" in known_malware(online)
        osv.requests.clear()
        assert "MAL-1" in known_malware(offline, [PARSER])
        offline = with_advisories(offline)
        assert (offline.coverage["advisories"].status, osv.requests) == ("skipped", [])


def test_a_release_with_malware_among_its_dependencies_is_not_installed(registry, tmp_path):
    require("bwrap")
    registry.publish_wheel("helper", "1.0")
    registry.publish_wheel("notes", "1.0", {"notes.py": "print(1)"}, requires=["helper"])
    with Osv(record("MAL-1", "helper", "1.0", ecosystem="PyPI")) as osv:
        code, report = audit_json("pypi:notes", "--run", "--advisories", osv.url)
    server = report["servers"][0]
    assert (code, server["findings"][0]["rule"]) == (1, "known-malware")
    assert any("never started" in each["reason"] for each in server["coverage"] if each["check"] == "runtime")
    assert not list((tmp_path / "cache").rglob("site-packages"))


def test_a_private_projects_name_is_not_sent(project):
    with Osv() as osv:
        files = LOCKED | {"package.json": LOCKED["package.json"] | {"private": True}}
        checked(Folder(project(files)), Options(advisories=osv.url))
    names = [query["package"]["name"] for batch in osv.batches for query in batch]
    assert "parser" in names and "notes" not in names


def test_malware_that_the_registry_took_down_is_still_reported_for_a_config(registry):
    with Osv(record("MAL-1", "gone", "1.0", ecosystem="PyPI")) as osv:
        entry = Configuration(client="test", file="mcp.json", line=1)
        subject = Subject(name="gone", target="gone", source=Package("pypi", "gone", "1.0"), configuration=entry)
        dossier = collect(Dossier(subject, Options(advisories=osv.url), lambda _: None))
    assert [(claim.rule.id, claim.missing) for claim in dossier.claims] == [("known-malware", "")]


def test_an_audit_reports_the_releases_own_advisory_and_those_deep_in_its_dependencies(registry):
    registry.publish_wheel("deep", "1.0")
    registry.publish_wheel("sdk", "1.0", requires=["deep"])
    registry.publish_wheel("notes", "1.0", {"notes.py": "print(1)"}, requires=["sdk"])
    records = [record(f"TEST-{name}", name, "1.0", ecosystem="PyPI", severity="HIGH") for name in ("notes", "deep")]
    with Osv(*records) as osv:
        code, report = audit_json("pypi:notes", "--advisories", osv.url)
    server = report["servers"][0]
    findings = [(each["rule"], each["severity"]) for each in server["findings"]]
    assert (code, findings) == (1, [("known-vulnerability", "high"), ("vulnerable-dependencies", "medium")])
    assert [each["status"] for each in server["coverage"] if each["check"] == "advisories"] == ["done"]


@pytest.mark.parametrize(("silences", "found"), [(1, 1), (2, None)])
def test_an_answer_that_does_not_come_is_asked_for_once_more(monkeypatch, silences, found):
    assert api._TIMEOUT.read > 35
    monkeypatch.setattr(api, "_TIMEOUT", httpx2.Timeout(1.0))
    over = threading.Event()
    with Osv(record("TEST-1", "parser", "1.0.0")) as osv:
        answer, asked = osv.answer, itertools.count()
        monkeypatch.setattr(
            osv, "answer", lambda *request: (next(asked) < silences and over.wait(), answer(*request))[1]
        )
        try:
            assert len(look_up(osv.url, PARSER).advisories) == found
        except Unavailable as error:
            assert (found, "did not answer in time" in str(error)) == (None, True)
        finally:
            over.set()
