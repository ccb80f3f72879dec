"""Remembers a check that passed, under a digest of all that went into it.

Configs are read, code is hashed, and dependencies and advisories are looked up every time. Only the analysis of the
same bytes by the same Vetmark is saved.
"""

import dataclasses
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from vetmark._approval.dependencies import resolved_dependencies
from vetmark._audit.acceptance import today
from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import lies_inside
from vetmark._untrusted.cache import cache_folder
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.storage import write_atomically
from vetmark.errors import InputError
from vetmark.model._changes import CheckResult
from vetmark.model._subject import Archive, Folder, GitRepository, Package, Remote

_KEPT = 200


class Memo:
    def __init__(self, dossiers: Sequence[Dossier], inputs: Sequence[object]) -> None:
        self._dossiers = dossiers
        self._file: Path | None = None
        folder = cache_folder() / "checks"
        if any(_is_live(each) or _could_supply(each, folder) for each in dossiers):
            return
        probes = list(map(_with_release, dossiers))
        self._seen = list(map(_outside_facts, probes))
        described = [(each.subject, each.options, each.claims, _config_text(each)) for each in probes]
        dependencies = list(map(resolved_dependencies, probes))
        everything = repr(
            (inputs, described, dependencies, self._seen, today(), sorted(_own_files(str(Path(__file__).parents[1]))))
        )
        self._file = folder / hashlib.sha256(everything.encode("utf-8", "surrogatepass")).hexdigest()

    def recall(self) -> CheckResult | None:
        with suppress(InputError, msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(read_bytes(self._file), type=CheckResult) if self._file else None
        return None

    def keep(self, result: CheckResult) -> None:
        """Call it once the dossiers are filled in. It keeps nothing where the code changed in the meantime."""
        if self._file and result.verdict.outcome == "pass" and self._seen == list(map(_outside_facts, self._dossiers)):
            with suppress(OSError, InputError, UnicodeError):
                self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                write_atomically(self._file, msgspec.json.encode(result))
                for stale in sorted(self._file.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
                    stale.unlink()


def _is_live(dossier: Dossier) -> bool:
    return dossier.options.run or (isinstance(dossier.subject.source, Remote) and not dossier.subject.configuration)


def _could_supply(dossier: Dossier, cache: Path) -> bool:
    """Whether the cache lies in the audited folder, or in the project that a config or a saved list came with."""
    if lies_inside(cache, dossier.subject.source):
        return True
    project = Path.cwd().resolve()
    return not Path.home().resolve().is_relative_to(project) and cache.resolve().is_relative_to(project)


def _with_release(dossier: Dossier) -> Dossier:
    probe = dataclasses.replace(dossier, claims=list(dossier.claims), coverage={}, notes=[], secrets=[])
    if isinstance(probe.subject.source, Package | Folder | Archive | GitRepository):
        from vetmark._audit.stages.advisories import ask_the_database
        from vetmark._audit.stages.release import obtain_release

        obtain_release(probe)
        if probe.release:
            ask_the_database(probe)
    return probe


def _config_text(dossier: Dossier) -> str | None:
    if not dossier.configured:
        return None
    document = dossier.configured.entry.document
    _, start, end = document.span(dossier.configured.entry.pointer)
    return document.text[start:end] if document.syntax == "jsonc" else document.text


def _outside_facts(dossier: Dossier) -> object:
    release = dossier.release
    return release and (release.artifact, release.gaps, dossier.coverage.get("advisories"))


def _own_files(folder: str) -> Iterator[tuple[str, int, int]]:
    """An installation from source can change with no new version."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield entry.path, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.name != "__pycache__":
                yield from _own_files(entry.path)
