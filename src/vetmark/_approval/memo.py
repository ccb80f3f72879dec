"""Remembers a check that passed, under a digest of all that went into it.

Configs are read, local code is hashed and advisories are looked up every time. Only the analysis of the same bytes by
the same Vetmark is saved.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from vetmark._approval.supply import Supply, current_supply, supply_in
from vetmark._audit.acceptance import today
from vetmark._audit.advisory_source import NOT_CHECKED, database_of
from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import lies_inside
from vetmark._audit.stages.entry import judge_entry
from vetmark._releases.osv.records import Unavailable
from vetmark._untrusted.cache import cache_folder
from vetmark._untrusted.digest import digest
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.storage import write_atomically
from vetmark.errors import InputError
from vetmark.model._artifact import Dependency
from vetmark.model._changes import CheckResult
from vetmark.model._subject import Remote

_KEPT = 200


class Memo:
    def __init__(self, dossiers: Sequence[Dossier], inputs: Sequence[object]) -> None:
        self._dossiers = dossiers
        self._file: Path | None = None
        folder = cache_folder() / "checks"
        if any(_is_live(each) or _could_have_planted(each, folder) for each in dossiers):
            return
        build = digest(sorted(_own_files(str(Path(__file__).parents[1]))))
        self._supplies = [current_supply(each, build) for each in dossiers]
        proxies = {proxy: each.of_proxy(proxy) for each in dossiers for proxy in each.subject.proxies}
        self._supplies += [current_supply(each, build) for each in proxies.values()]
        self._answered: set[str] = set()
        advisories = list(self._ask_about_supplies())
        described = [
            (each.subject, each.options, each.claims, judge_entry(each), _config_text(each)) for each in dossiers
        ]
        everything = repr((inputs, described, self._supplies, advisories, today(), build))
        self._file = folder / hashlib.sha256(everything.encode("utf-8", "surrogatepass")).hexdigest()

    def recall(self) -> CheckResult | None:
        with suppress(InputError, msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(read_bytes(self._file), type=CheckResult) if self._file else None
        return None

    def keep(self, result: CheckResult, audited: Sequence[Dossier]) -> None:
        if self._file and result.verdict.outcome == "pass" and all(map(self._held, audited, self._supplies)):
            with suppress(OSError, InputError, UnicodeError):
                self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                write_atomically(self._file, msgspec.json.encode(result))
                for stale in sorted(self._file.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
                    stale.unlink()

    def _ask_about_supplies(self) -> Iterator[object]:
        """One question an ecosystem, however many servers there are."""
        by_ecosystem: dict[str, dict[Dependency, None]] = {}
        for package in (package for supply in self._supplies for package in supply.packages):
            by_ecosystem.setdefault(package.ecosystem, {})[package] = None
        if not by_ecosystem and any(supply.artifact for supply in self._supplies):
            by_ecosystem[""] = {}
        for ecosystem, packages in by_ecosystem.items():
            database = database_of(self._dossiers[0])
            try:
                yield database.look_up(list(packages))
                self._answered.add(ecosystem)
            except Unavailable:
                yield ecosystem, database.remembered_malware(list(packages))

    def _held(self, dossier: Dossier, supply: Supply) -> bool:
        """Whether the audit met what the key says: code can change, and a database go down, in the meantime."""
        coverage = dossier.coverage.get("advisories")
        went_unanswered = coverage and coverage.reason.startswith(NOT_CHECKED)
        asked = self._supplies if dossier.subject.proxies else [supply]
        if went_unanswered and any(package.ecosystem in self._answered for each in asked for package in each.packages):
            return False
        return supply_in(dossier) == supply


def _is_live(dossier: Dossier) -> bool:
    return dossier.options.run or (isinstance(dossier.subject.source, Remote) and not dossier.subject.configuration)


def _could_have_planted(dossier: Dossier, cache: Path) -> bool:
    """Whether the cache lies in the audited folder, or in the project that a config or a saved list came with."""
    if lies_inside(cache, dossier.subject.source):
        return True
    project = Path.cwd().resolve()
    return not Path.home().resolve().is_relative_to(project) and cache.resolve().is_relative_to(project)


def _config_text(dossier: Dossier) -> str | None:
    if not dossier.configured:
        return None
    document = dossier.configured.entry.document
    _, start, end = document.span(dossier.configured.entry.pointer)
    return document.text[start:end] if document.syntax == "jsonc" else document.text


def _own_files(folder: str) -> Iterator[tuple[str, int, int]]:
    """An installation from source can change with no new version."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield entry.path, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.name != "__pycache__":
                yield from _own_files(entry.path)
