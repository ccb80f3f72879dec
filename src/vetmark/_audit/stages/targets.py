"""Turns targets into the first dossiers."""

from collections.abc import Sequence
from pathlib import Path

from vetmark._audit.dossier import Dossier
from vetmark._untrusted.files import read_text
from vetmark._untrusted.strict_json import parse_json
from vetmark.model._options import Options, Progress
from vetmark.model._subject import Folder, Package, Remote, SavedList, Source, Subject
from vetmark.model._surface import Surface


def open_dossiers(targets: Sequence[str], options: Options, progress: Progress) -> tuple[list[Dossier], list[str]]:
    """A dossier for each server, with the claims on its config entry; and the unreadable configs."""
    return [Dossier(Subject(name=each, target=each, source=_source(each)), options, progress) for each in targets], []


def _source(target: str) -> Source:
    scheme, _, rest = target.partition(":")
    if scheme in ("npm", "pypi"):
        name, _, version = rest[1:].partition("@")
        return Package("npm" if scheme == "npm" else "pypi", rest[0] + name, version or None)
    if scheme in ("http", "https"):
        return Remote(target)
    if Path(target).is_dir():
        return Folder(Path(target).absolute())
    saved = parse_json(read_text(Path(target))).value
    return SavedList(Surface(origin="file", tools=tuple(saved["tools"]), instructions=saved.get("instructions")))
