"""The advisories of one run: each package is asked about once, and a failure is not met twice."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from vetmark._releases.osv.records import Answer, NotCovered, Unavailable, merged
from vetmark._releases.pruning import keep_to_size
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.model._advisory import Advisory
from vetmark.model._artifact import Dependency
from vetmark.model._options import Progress

PUBLIC_API = "https://api.osv.dev"


class _Source(Protocol):
    def look_up(self, packages: Sequence[Dependency]) -> Answer: ...


def location_of(asked: str | None) -> str:
    return asked or os.environ.get("VETMARK_ADVISORIES") or PUBLIC_API


class Database:
    def __init__(self, location: str, *, offline: bool, progress: Progress) -> None:
        self._location, self._progress = location, progress
        self._is_api = location.lower().startswith(("http://", "https://"))
        self.is_off = offline and self._is_api
        self._failure = "--offline; name a downloaded dump with --advisories" if self.is_off else ""
        self._source: _Source | None = None
        self._answers: dict[tuple[Dependency, ...], Answer] = {}

    def look_up(self, packages: Sequence[Dependency]) -> Answer:
        """Raises Unavailable."""
        asked = tuple(dict.fromkeys(packages))
        if asked not in self._answers:
            if self._failure:
                raise Unavailable(self._failure)
            try:
                answer = self._open().look_up(asked)
            except NotCovered:
                raise
            except Unavailable as error:
                self._failure = str(error)
                raise
            self._answers[asked] = Answer(merged(answer.advisories), answer.gaps)
            self._remember_malware(asked, self._answers[asked].advisories)
            keep_to_size()
        return self._answers[asked]

    def remembered_malware(self, packages: Sequence[Dependency]) -> list[Advisory]:
        """What earlier runs learned, so that an outage or --offline does not let a known bad release start."""
        return [each for each in self._remembered() if each.package in packages]

    def _open(self) -> _Source:
        if self._source is None and self._is_api:
            from vetmark._releases.osv.api import Api

            self._source = Api(self._location)
        elif self._source is None:
            from vetmark._releases.osv.dump import Dump

            self._source = Dump(Path(os.path.expanduser(self._location)), self._progress)
        return self._source

    def _remember_malware(self, asked: Sequence[Dependency], advisories: list[Advisory]) -> None:
        with cache.locked(self._memory()):
            before = self._remembered()
            after = [each for each in before if each.package not in asked]
            after += [each for each in advisories if each.malware]
            if after != before:
                cache.save(self._memory(), after)

    def _remembered(self) -> list[Advisory]:
        return cache.load(self._memory(), list[Advisory]) or []

    def _memory(self) -> Path:
        return cache.section("advisories") / f"malware-{digest(self._location)}.json"
