import hashlib
import json
import re
import subprocess

import msgspec
import pytest
from support.cli import invoke
from support.sigstore_instance import COMMIT, Sigstore, as_npm_serves, as_pypi_serves
from support.system import require, unavailable

from vetmark._releases.manifests import Manifests
from vetmark._releases.obtain import obtain
from vetmark._releases.provenance.check import with_attestation
from vetmark._rules.registry import apply_rules
from vetmark.model._artifact import Artifact, Attestation
from vetmark.model._subject import Package

REPOSITORY = "https://github.com/acme/notes"
VERIFIED = Attestation(
    status="verified", repository=REPOSITORY, commit=COMMIT, workflow=".github/workflows/release.yml"
)
both = pytest.mark.parametrize("ecosystem", ["npm", "pypi"])


@pytest.fixture(scope="module")
def recent_npm():
    version = subprocess.run([require("npm"), "--version"], capture_output=True, text=True).stdout
    return [int(part) for part in re.findall(r"\d+", version)[:3]] >= [10, 5, 2]


class Published:
    """A release in the loopback registry, which lists an attestation that `serve` fills in."""

    def __init__(self, registry, sigstore, ecosystem):
        self.registry, self.sigstore = registry, sigstore
        if ecosystem == "npm":
            self.package, self.subject = Package("npm", "@acme/notes", "1.0.0"), "pkg:npm/%40acme/notes@1.0.0"
            self.path, self.algorithm, self.spell = (
                "/npm/-/npm/v1/attestations/@acme/notes@1.0.0",
                "sha512",
                as_npm_serves,
            )
            listing = {"dist": {"attestations": {"url": "https://never-asked.test/1"}}}
            self.data = registry.publish_npm(
                "@acme/notes", "1.0.0", {"a.js": ""}, repository="acme/notes", listing=listing
            )
        else:
            self.package, self.subject = Package("pypi", "notes-mcp", "1.0.0"), "notes_mcp-1.0.0.tar.gz"
            self.path, self.algorithm, self.spell = "/provenance", "sha256", as_pypi_serves
            metadata = {"PKG-INFO": f"Name: notes-mcp\nVersion: 1.0.0\nProject-URL: Source, {REPOSITORY}\n"}
            self.data = registry.publish_sdist("notes-mcp", "1.0.0", metadata | {"a.py": ""}, provenance=self.path)

    def attest(self, subject=None, data=None, repository=REPOSITORY, by=None, **more):
        digest = {self.algorithm: hashlib.new(self.algorithm, data or self.data).hexdigest()}
        return (by or self.sigstore).attest(subject or self.subject, digest, repository, **more)

    def serve(self, attestation):
        self.registry.files[self.path] = (
            attestation if isinstance(attestation, bytes) else self.spell(attestation).encode()
        )

    def checked(self, attestation=None, offline=False):
        if attestation:
            self.serve(attestation)
        return obtain(self.package, offline=offline).artifact.attestation


@pytest.fixture
def published(registry, ecosystem, recent_npm, tmp_path, monkeypatch):
    if ecosystem == "npm" and not recent_npm:
        unavailable("npm is older than 10.5.2")
    (root := tmp_path / "trusted_root.json").write_text(json.dumps((sigstore := Sigstore()).trusted_root()))
    monkeypatch.setenv("VETMARK_SIGSTORE_ROOT", str(root))
    return Published(registry, sigstore, ecosystem)


@both
def test_the_certificate_says_where_it_was_built_and_is_fetched_once(published, registry):
    assert "HTTP 404" in published.checked().reason
    assert "not in the cache" in published.checked(offline=True).reason
    assert published.checked(published.attest()) == VERIFIED
    registry.requests.clear()
    assert published.checked() == published.checked(offline=True) == VERIFIED
    assert registry.requests == []


@both
def test_a_bad_signature_other_bytes_or_another_name_is_invalid(published, registry):
    forged = published.attest(data=b"other")
    forged["envelope"]["statement"] = published.attest()["envelope"]["statement"]
    for attestation, reason in (
        (forged, "its signature does not hold"),
        (published.attest(data=b"other"), "it is for other bytes"),
        (published.attest(published.subject.replace("1.0.0", "2.0.0")), "2.0.0"),
    ):
        found = published.checked(attestation)
        assert (found.status, found.repository, reason in found.reason) == ("invalid", None, True)
    del registry.files[published.path]
    assert published.checked() == published.checked(offline=True) == found


@both
def test_what_cannot_be_judged_is_unknown(published, ecosystem):
    cases = [(b"<html>Sign in</html>", "cannot be read"), (b" " * 2**21, "larger than the limit")]
    if ecosystem == "npm":
        cases.append((published.attest(issuer="https://accounts.example.test"), "vouches for no repository"))
        cases.append((published.attest(kind="https://scan.test/v1"), "not one of a build"))
    for served, reason in cases:
        found = published.checked(served)
        assert (found.status, reason in found.reason) == ("unknown", True), found


@both
def test_by_default_only_the_public_sigstore_is_trusted(published, monkeypatch):
    monkeypatch.delenv("VETMARK_SIGSTORE_ROOT")
    found = published.checked(published.attest())
    assert (found.status, "foreign to" in found.reason) == ("unknown", True)


@both
def test_a_newer_kind_of_log_entry_is_unknown(published, ecosystem):
    attestation = published.attest()
    attestation["verification_material"]["transparency_entries"][0]["kindVersion"]["version"] = "0.0.9"
    found = published.checked(attestation)
    assert (found.status, "too old" in found.reason) == ("unknown", True), found
    if ecosystem == "npm":
        attestation["envelope"]["signature"] = published.attest()["envelope"]["signature"]
        assert published.checked(attestation).status == "invalid"


@pytest.mark.parametrize("ecosystem", ["pypi"])
def test_an_audit_reports_a_bad_signature_and_another_repository(published):
    for attestation, rule, status in (
        (published.attest(data=b"other"), "invalid-provenance", "invalid"),
        (published.attest(repository="https://github.com/someone/notes"), "provenance-other-repository", "verified"),
    ):
        published.serve(attestation)
        (server,) = json.loads(invoke("audit", "pypi:notes-mcp@1.0.0", "--format", "json").stdout)["servers"]
        assert ([each["rule"] for each in server["findings"]], server["artifact"]["attestation"]["status"]) == (
            [rule],
            status,
        )


@pytest.mark.parametrize("ecosystem", ["pypi"])
def test_an_index_in_html_names_it_too(published, registry, monkeypatch):
    page = f'<a href="/files/{published.subject}" data-provenance="../../provenance">{published.subject}</a>'
    in_json = registry.answer
    html = (200, {"Content-Type": "text/html"}, page.encode())
    monkeypatch.setattr(registry, "answer", lambda *asked: html if "simple" in asked[1] else in_json(*asked))
    assert published.checked(published.attest()) == VERIFIED


@pytest.mark.parametrize("ecosystem", ["pypi"])
def test_none_listed_is_unknown_and_no_local_file_is_opened(published, tmp_path):
    (tmp_path / "private.json").write_text(as_pypi_serves(published.attest()))
    release = obtain(published.package)
    for listed, reason in ((None, "lists none"), ((tmp_path / "private.json").as_uri(), "other than a web address")):
        changed = msgspec.structs.replace(
            release, artifact=msgspec.structs.replace(release.artifact, provenance=listed)
        )
        artifact = with_attestation(changed, offline=False, progress=lambda _: None).artifact
        assert (reason in artifact.attestation.reason, apply_rules("supply", artifact)) == (True, [])


SAME = [
    None,
    "acme/notes",
    "github:acme/notes#main",
    "git+https://github.com/Acme/Notes.git",
    "git@github.com:acme/notes.git",
    "git+ssh://git@github.com:22/acme/notes",
    "git+ssh://git@github.com:acme/notes.git",
    " https://www.github.com/acme/notes/tree/main/src/server ",
    "github.com/acme/notes/",
    "https://github.com/acme",
]
OTHER = [
    "acme/notes-mcp",
    "gitlab:acme/notes",
    "https://github.com.evil.test/acme/notes",
    "https://github.com/famous/notes#github.com/acme/notes",
    "https://github.com/acme/notes/../../famous/notes",
    "https://github.com/acme/notes/%2e%2e/%2E%2E/famous/notes",
    "https://github.com/acme/notes/x\\..\\..\\..\\famous\\notes",
]


@pytest.mark.parametrize("named", SAME + OTHER)
def test_a_repository_is_the_same_in_any_spelling(named):
    claims = apply_rules("supply", Artifact(sha256="a", repository=named, attestation=VERIFIED))
    assert [each.rule.id for each in claims] == ["provenance-other-repository"] * (named in OTHER)


@pytest.mark.parametrize(
    ("metadata", "named"),
    [
        (f"Project-URL: Homepage, {REPOSITORY}", REPOSITORY),
        (f"Home-page: {REPOSITORY}", REPOSITORY),
        (f"Project-URL: Homepage, https://github.com/acme/site\nProject-URL: Source-Code, {REPOSITORY}", REPOSITORY),
        ("Project-URL: Homepage, https://notes.test", None),
    ],
)
def test_a_home_page_on_a_forge_names_the_repository(tmp_path, metadata, named):
    (tmp_path / "PKG-INFO").write_text(f"Name: notes\n{metadata}\n")
    assert Manifests(tmp_path, ["PKG-INFO"]).identity("pypi").repository == named
