"""Finds what an image's Python would import, and the packages that are installed for it."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from vetmark._releases.folders import Listing, list_files
from vetmark._releases.images.commands import Started
from vetmark._releases.images.file_system import FileSystem
from vetmark.model._artifact import Dependency

_INSTALLED = re.compile(r"([^-]+)-([^-]+)(?:-py[\d.]+)?\.(?:dist|egg)-info")
_EDITABLE = re.compile(r'"url": *"file://([^"]+)"')
# All that pip, uv and poetry write into a console script. One with any other line is code of its own.
_LAUNCHER_LINE = re.compile(
    r"""#.*|import (?:re|sys)|from (?P<module>[\w.]+) import \w+"""
    r"""|if __name__ == ['"]__main__['"]:|sys\.exit\([\w.]+\(\)\)"""
    r"""|(?:el)?if sys\.argv\[0\]\.endswith\(['"][\w.-]+['"]\):"""
    r"""|sys\.argv\[0\] = (?:sys\.argv\[0\](?:\[:-\d+\]|\.removesuffix\(['"]\.exe['"]\))"""
    r"""|re\.sub\(r['"][^'"]+['"], ['"]{2}, sys\.argv\[0\]\))|"""
)
_MAX_FOLDERS = 50


def site_folders(files: FileSystem, started: Started, home: str) -> list[str]:
    python = started.python or "/usr/bin/python3"
    prefix, real = posixpath.dirname(posixpath.dirname(python)), files.real(python)
    settings = files.text(f"{prefix}/pyvenv.cfg")
    prefixes = [prefix] if settings else []
    if not settings or re.search(r"system-site-packages *= *true", settings):
        own = posixpath.dirname(posixpath.dirname(real))
        prefixes += [f"{home}/.local", *(["/usr/local"] if own == "/usr" else []), own]
    folders = (
        f"{each}/lib/{version}/{name}"
        for each in prefixes
        for version in files.names_in(f"{each}/lib")
        if version.startswith(("python3", "pypy3"))
        for name in ("site-packages", "dist-packages")
    )
    extra = (posixpath.join(started.directory, each) for each in started.environment.get("PYTHONPATH", "").split(":"))
    named = list(extra) if started.environment.get("PYTHONPATH") else []
    return list(dict.fromkeys(files.real(each) for each in (*named, *folders) if files.is_folder(each)))[:_MAX_FOLDERS]


def launched_module(files: FileSystem, script: str) -> str | None:
    """The module that a console script hands over to."""
    if script.endswith(".py") or not files.is_read_whole(script):
        return None
    lines = [_LAUNCHER_LINE.fullmatch(line.strip()) for line in files.text(script).splitlines()]
    modules = [line["module"] for line in lines if line and line["module"]]
    return modules[0] if all(lines) and len(modules) == 1 else None


def module_file(files: FileSystem, module: str, first: str, sites: list[str], *, as_main: bool) -> str | None:
    """`first` is the folder that Python puts at the head of its path."""
    endings = [*(["/__main__.py"] if as_main else []), "/__init__.py", ".py"]
    folders = [first, *import_path(files, sites)]
    paths = (f"{folder}/{module.replace('.', '/')}{ending}" for folder in folders for ending in endings)
    return next(map(files.real, filter(files.is_file, paths)), None)


def import_path(files: FileSystem, sites: list[str]) -> list[str]:
    return [*sites, *(each for site in sites for each in _editable_folders(files, site))][: 4 * _MAX_FOLDERS]


def files_of(root: Path, names: Iterable[str]) -> Listing:
    """Those of some names in a folder of installed packages."""
    paths, gaps = list[str](), list[str]()
    for name in sorted(set(names) - {"__pycache__"}):
        if (root / name).is_dir():
            listing = list_files(root / name, working_copy=True)
            paths += (f"{name}/{path}" for path in listing.files)
            gaps += (f"{name}/{gap}" for gap in listing.gaps)
        elif (root / name).is_file():
            paths.append(name)
    return Listing(tuple(sorted(paths)), tuple(gaps))


def _editable_folders(files: FileSystem, site: str) -> Iterator[str]:
    for name in files.names_in(site):
        if name.endswith(".pth"):
            lines = files.text(f"{site}/{name}").splitlines()[:_MAX_FOLDERS]
            yield from (posixpath.join(site, line) for line in lines if line and not line.startswith(("#", "import")))
        elif name.endswith(".dist-info") and (
            project := _EDITABLE.search(files.text(f"{site}/{name}/direct_url.json"))
        ):
            yield from (unquote(project[1]) + inner for inner in ("", "/src"))


def distribution_of(files: FileSystem, site: str, path: str) -> set[str]:
    """The names in `site` that were installed with this file. Its record can add to them, and hide nothing."""
    relative = posixpath.relpath(path, site)
    names = {relative.partition("/")[0]}
    for name in files.names_in(site):
        lines = files.text(f"{site}/{name}/RECORD").splitlines() if name.endswith(".dist-info") else []
        if any(line.startswith(f"{relative},") for line in lines):
            return {*names, name, *(re.split("[/,]", line)[0] for line in lines)} & set(files.names_in(site))
    return names


def installed_in(files: FileSystem, site: str) -> Iterator[Dependency]:
    for found in filter(None, map(_INSTALLED.fullmatch, files.names_in(site))):
        # Every Python image has pip, and no server loads it.
        if found[1] != "pip":
            yield Dependency("pypi", canonicalize_name(found[1]), found[2])
