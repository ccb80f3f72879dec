"""Reads what a release says of itself. A manifest that is missing or broken says nothing; `damage` says why."""

import re
from collections.abc import Sequence
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path
from typing import NamedTuple

from packageurl import PackageURL

from vetmark._untrusted.documents import MAX_CHARACTERS, Document, with_line_feeds
from vetmark._untrusted.files import MAX_DOCUMENT_BYTES, decode, decode_lossily, read_bytes
from vetmark._untrusted.json_values import as_object, string
from vetmark._untrusted.syntax import toml
from vetmark._untrusted.syntax.parsed import Malformed
from vetmark.errors import InputError
from vetmark.model._artifact import Ecosystem
from vetmark.model._base import JsonObject

NODE_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
MAX_TOML_LOCK_CHARACTERS = 8 * 2**20
# configparser takes time by the square of its errors.
_MAX_BYTES = {".cfg": 2**16, "entry_points.txt": 2**16, ".txt": 2**20, ".mod": 2**20}

_WHEEL_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_PYTHON_MANIFESTS = frozenset({"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "PKG-INFO"})
_REPOSITORY_LABELS = ("repository", "source", "sourcecode", "code", "github")
_FORGES = ("https://github.com/", "https://gitlab.com/")


class Identity(NamedTuple):
    ecosystem: Ecosystem | None = None
    name: str | None = None
    version: str | None = None
    repository: str | None = None


class Manifests:
    """Reads only listed files, so that a manifest cannot be a link to one of the user's."""

    def __init__(self, root: Path, files: Sequence[str]) -> None:
        self._root, self.files = root, frozenset(files)

    def text(self, path: str) -> str:
        try:
            return self._read(path) if path in self.files else ""
        except InputError:
            return ""

    def json(self, path: str) -> JsonObject:
        try:
            return as_object(Document(path, self.text(path), "jsonc").value)
        except InputError:
            return {}

    def toml(self, path: str) -> JsonObject:
        return parse_toml(self.text(path), MAX_TOML_LOCK_CHARACTERS if "lock" in path else MAX_CHARACTERS["toml"])

    def damage(self) -> tuple[str, ...]:
        """Each manifest that cannot be read, with the place and the cause: what it declares is unknown."""
        causes = []
        for path in sorted(self.files & {"package.json", "pyproject.toml", "requirements.txt", "setup.cfg", "go.mod"}):
            try:
                text = self._read(path)
                if path == "package.json" or (path == "pyproject.toml" and not parse_toml(text) and "=" in text):
                    Document(path, text)
            except InputError as error:
                causes.append(str(error))
        return tuple(causes)

    def wheel_metadata_path(self) -> str | None:
        return min(filter(_WHEEL_METADATA.fullmatch, self.files), default=None)

    def python_metadata(self) -> Message:
        return HeaderParser().parsestr(self.text(self.wheel_metadata_path() or "PKG-INFO"))

    def identity(self, ecosystem: Ecosystem | None = None, entry: str | None = None) -> Identity:
        ecosystem = ecosystem or self._ecosystem(entry)
        if ecosystem == "npm":
            package = self.json("package.json")
            repository = string(package.get("repository")) or string(as_object(package, "repository").get("url"))
            return Identity("npm", string(package.get("name")), string(package.get("version")), repository)
        if ecosystem is None:
            return Identity()
        metadata, pyproject = self.python_metadata(), self.toml("pyproject.toml")
        project = as_object(pyproject, "project") or as_object(pyproject, "tool", "poetry")
        labelled = [str(url).partition(",")[::2] for url in metadata.get_all("Project-URL", [])]
        every = (("homepage", metadata["Home-page"]), *as_object(project, "urls").items(), *labelled)
        urls = {re.sub(r"[\W_]", "", label.lower()): string(url) for label, url in every}
        home = urls["homepage"] if (urls["homepage"] or "").startswith(_FORGES) else None
        return Identity(
            "pypi",
            string(metadata["Name"] or project.get("name")),
            string(metadata["Version"] or project.get("version")),
            next((urls[label] for label in _REPOSITORY_LABELS if label in urls), home),
        )

    def _read(self, path: str) -> str:
        limit = next((most for ending, most in _MAX_BYTES.items() if path.endswith(ending)), MAX_DOCUMENT_BYTES)
        # npm reads past a bad byte, so one must not hide an install script. A zero byte is still damage.
        return decode(decode_lossily(read_bytes(self._root / path, limit)).encode(), path)

    def _ecosystem(self, entry: str | None) -> Ecosystem | None:
        if entry and entry.endswith((".py", *NODE_ENDINGS)):
            return "pypi" if entry.endswith(".py") else "npm"
        python = bool(self.files & _PYTHON_MANIFESTS or self.wheel_metadata_path())
        if python != ("package.json" in self.files):
            return "pypi" if python else "npm"
        if not python and self.files & {"go.mod", "Cargo.toml"}:
            return None
        python_files = sum(path.endswith(".py") for path in self.files)
        node_files = sum(path.endswith(NODE_ENDINGS) for path in self.files)
        return "pypi" if python_files > node_files else "npm" if node_files else None


def purl(ecosystem: Ecosystem, name: str, version: str) -> str | None:
    scope, _, bare = name.rpartition("/")
    try:
        return PackageURL(ecosystem, scope or None, bare, version).to_string()
    except ValueError:
        return None


def parse_toml(text: str, limit: int = MAX_CHARACTERS["toml"]) -> JsonObject:
    try:
        return as_object(toml.values(with_line_feeds(text))) if len(text) <= limit else {}
    except Malformed:
        return {}
