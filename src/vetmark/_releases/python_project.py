"""What a Python release declares: its requirements and its programs. setup.py is parsed, never run."""

import ast
import configparser
import posixpath
import re
import warnings
from collections.abc import Iterator
from typing import Any

import re2
from packaging.utils import canonicalize_name

from vetmark._releases.manifests import Manifests, parse_toml
from vetmark._releases.requirements import LONGEST_REQUIREMENT, poetry_range, poetry_requirement
from vetmark._untrusted.json_values import as_object, string, strings
from vetmark.model._release import Release

_INLINE_METADATA = re2.compile(r"(?m)^# /// script\r?\n((?:#.*\n)+?)# ///")
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+([\w.]+)", re.MULTILINE)
_FIRST_SDK = re.compile(r"mcp\.server\.fastmcp|@\w+\.(list_tools|call_tool)\(")
_CPYTHON_TAG = re.compile(r"^Tag: cp3(\d{1,3})-cp3", re.MULTILINE)
_ENTRY_POINT = re.compile(r"([\w.]+)\s*:\s*([\w.]+)\s*(\[.*\])?")
_EGG_INFO = re.compile(r"(src/)?[^/]+\.egg-info/(requires|entry_points)\.txt")
# A package's name is never guessed from an import: a squatter may own it.
_KNOWN_IMPORTS = {
    **{name: name for name in ("mcp", "fastmcp", "httpx", "requests", "aiohttp", "pydantic", "fastapi", "uvicorn")},
    "dotenv": "python-dotenv",
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
}
WELL_KNOWN = frozenset(_KNOWN_IMPORTS.values())


class PythonProject:
    def __init__(self, release: Release) -> None:
        self.release = release
        self.manifests = manifests = Manifests(release.root, release.files)
        self.dist_info = posixpath.dirname(manifests.wheel_metadata_path() or "")
        self._metadata = manifests.python_metadata()
        self._pyproject = {} if self.dist_info else manifests.toml("pyproject.toml")
        self._setup = _setup_keywords(manifests.text("setup.py"))
        self._setup_cfg = _sections(manifests.text("setup.cfg"))
        inline = _INLINE_METADATA.search(manifests.text(release.entry or ""))
        self._inline = parse_toml(re.sub(r"(?m)^# ?", "", inline[1])) if inline else {}

    def requires_python(self) -> str:
        if minors := _CPYTHON_TAG.findall(self.manifests.text(f"{self.dist_info}/WHEEL")):
            return f"==3.{minors[0]}.*"
        declared = (
            string(self._inline.get("requires-python"))
            or string(self._metadata["Requires-Python"])
            or string(as_object(self._pyproject, "project").get("requires-python"))
            or poetry_range(as_object(self._pyproject, "tool", "poetry", "dependencies").get("python"))
        )
        return declared if len(declared) <= LONGEST_REQUIREMENT else ""

    def declared(self) -> list[str]:
        """Requirements as written. One that belongs to an extra carries it as a marker."""
        if "dependencies" in self._inline:
            return strings(self._inline["dependencies"])
        listed = [str(each) for each in self._metadata.get_all("Requires-Dist", [])]
        if listed or self.dist_info:
            return listed
        project, poetry = (
            as_object(self._pyproject, "project"),
            as_object(self._pyproject, "tool", "poetry", "dependencies"),
        )
        required = (
            strings(project.get("dependencies"))
            or [poetry_requirement(*each) for each in poetry.items() if each[0] != "python"]
            or strings(self._setup.get("install_requires"))
            or self._setup_cfg.get("options", {}).get("install_requires", "").splitlines()
            or self._egg_info("requires.txt").partition("\n[")[0].splitlines()
            or list(self._requirements_file(self._nearest("requirements.txt"), set()))
        )
        optional = [
            f"{text} {'and' if ';' in text else ';'} extra == {extra!r}"
            for extra, texts in as_object(project, "optional-dependencies").items()
            for text in strings(texts)
        ]
        return [text for text in (*required, *optional) if text.strip()]

    def from_elsewhere(self) -> Iterator[str]:
        """The requirements that a project tells uv or Poetry to take from a repository, a URL or a path."""
        tables = (as_object(self._pyproject, "tool", *keys) for keys in (("uv", "sources"), ("poetry", "dependencies")))
        for name, sources in (each for table in tables for each in table.items() if not self.release.from_registry):
            alternatives = sources if isinstance(sources, list) else [sources]
            if any(as_object(each).keys() & {"git", "url", "path", "workspace"} for each in alternatives):
                yield canonicalize_name(name)

    def computes_requirements(self) -> bool:
        """Only running its setup.py would tell them."""
        is_literal = "install_requires" in self._setup
        return "install_requires" in self.manifests.text("setup.py") and not is_literal and not self.declared()

    def imported_modules(self) -> set[str]:
        return {name.partition(".")[0] for text in self._sources() for name in _IMPORT.findall(text)}

    def imported(self) -> list[str]:
        """For code that declares nothing: the well-known libraries that it imports."""
        own = {part.removesuffix(".py") for path in self.release.files for part in path.split("/")[:2]}
        names = [_KNOWN_IMPORTS[module] for module in sorted(self.imported_modules() - own) if module in _KNOWN_IMPORTS]
        return ["mcp<2" if name == "mcp" and self.uses_first_sdk() else name for name in names]

    def uses_first_sdk(self) -> bool:
        return any(map(_FIRST_SDK.search, self._sources()))

    def programs(self) -> dict[str, tuple[str, str]]:
        """By name, the module and the function in it."""
        listed = self.manifests.text(f"{self.dist_info}/entry_points.txt") or self._egg_info("entry_points.txt")
        lines = [
            *strings(as_object(self._setup, "entry_points").get("console_scripts")),
            *self._setup_cfg.get("options.entry_points", {}).get("console_scripts", "").splitlines(),
        ]
        declared = {
            **{name.strip(): target for name, _, target in (line.partition("=") for line in lines)},
            **as_object(self._pyproject, "tool", "poetry", "scripts"),
            **as_object(self._pyproject, "project", "scripts"),
            **_sections(listed).get("console_scripts", {}),
        }
        matches = {name: _ENTRY_POINT.fullmatch(string(target) or "") for name, target in declared.items()}
        return {name: (found[1], found[2]) for name, found in matches.items() if found}

    def import_roots(self) -> list[str]:
        """The folders of a source tree that an editable install would put on the path."""
        tool = as_object(self._pyproject, "tool")
        named = [
            *strings(as_object(tool, "setuptools", "packages", "find").get("where")),
            *strings(
                [as_object(tool, "setuptools", "package-dir").get(""), as_object(self._setup, "package_dir").get("")]
            ),
            *map(posixpath.dirname, strings(as_object(tool, "hatch", "build", "targets", "wheel").get("packages"))),
        ]
        folders = dict.fromkeys(posixpath.normpath(folder) for folder in (*named, "src"))
        present = [each for each in folders if any(path.startswith(f"{each}/") for path in self.release.files)]
        return [*filter(str.isprintable, present), "."]

    def _sources(self) -> Iterator[str]:
        return (self.manifests.text(path) for path in self.release.files if path.endswith(".py"))

    def _egg_info(self, name: str) -> str:
        paths = (path for path in self.release.files if _EGG_INFO.fullmatch(path) and path.endswith(name))
        return self.manifests.text(next(paths, ""))

    def _nearest(self, name: str) -> str:
        beside_entry = posixpath.join(posixpath.dirname(self.release.entry or ""), name)
        return beside_entry if beside_entry in self.manifests.files else name

    def _requirements_file(self, path: str, seen: set[str]) -> Iterator[str]:
        """Options, such as --index-url, are dropped: a target does not choose where packages come from."""
        seen.add(path)
        for line in re.sub(r"\\\r?\n", " ", self.manifests.text(path)).splitlines():
            line = re.split(r"(?:^|\s)(?:#|--hash)", line)[0].strip()
            if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(\S+)", line):
                inner = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1]))
                if inner not in seen and len(seen) < 50:
                    yield from self._requirements_file(inner, seen)
            elif line and not line.startswith("-"):
                yield line


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False, delimiters=("=",))
    parser.optionxform = str  # type: ignore[assignment]
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(section) for name, section in parser.items()}


def _setup_keywords(source: str) -> dict[str, Any]:
    """The keywords of the setup() call that are literals, or names of literals."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source[: 2**18])))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    keywords = {}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "entry_points", "package_dir"):
            value = assigned.get(node.value.id, node.value) if isinstance(node.value, ast.Name) else node.value
            try:
                keywords[node.arg] = ast.literal_eval(value)
            except (ValueError, TypeError, RecursionError):
                continue
    return keywords
