"""From what the user named to every server that it mentions, one at a time."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from vetmark._audit.acceptance import today
from vetmark._fleet.collected import collected_configs
from vetmark._fleet.collection import extension_report, subject_to_audit
from vetmark._fleet.registry_export import Exported, exported_servers, is_export, stops_short
from vetmark._fleet.results import cause_of
from vetmark._fleet.target_lists import listed_targets
from vetmark._targets import specs
from vetmark._targets.configured import configure, subject_of
from vetmark._targets.entry import ConfiguredServer, Entry
from vetmark._targets.local_code import SOURCE_ENDINGS
from vetmark._targets.machine import Machine
from vetmark._targets.registry_listing import CLIENT as REGISTRY
from vetmark._targets.registry_listing import read_listings
from vetmark._targets.resolve import resolve_targets
from vetmark._untrusted.documents import Document
from vetmark._untrusted.files import decode, read_bytes
from vetmark._untrusted.wording import count, listed
from vetmark.errors import InputError
from vetmark.model import ServerReport
from vetmark.model._collection import Collection
from vetmark.model._fleet import Listing, Origin, Placement
from vetmark.model._subject import Opaque, Subject

MAX_INPUT_BYTES = 512 * 2**20

_STALE_DAYS = 30
_ELSEWHERE = Machine(platform="linux", home=Path("~"), project=Path(), elsewhere=True)
_ARRAY_OF_TEXTS = re.compile(r'\s*\[\s*"')
_NOT_LISTS = (*SOURCE_ENDINGS, ".toml", ".yaml", ".yml", ".json", ".jsonc")


class Mention(NamedTuple):
    subject: Subject
    origin: Origin
    file: str = ""
    line: int | None = None
    machine: str = ""
    configured: ConfiguredServer | None = None
    listing: Listing | None = None
    problem: str = ""
    """Why not even the server's whereabouts could be read."""
    placement: Placement | None = None
    """As `fleet collect` made it on its machine."""
    audited: ServerReport | None = None
    """An extension's audit, which took place there."""


class Inputs:
    def __init__(self, names: Sequence[str], out: Path) -> None:
        self._names, self._out = names, out.resolve()
        self._machine = Machine.current()
        self._passed_over = Counter[str]()
        self._partial: list[str] = []
        self._empty: list[str] = []
        self._stale: list[str] = []

    def mentions(self) -> Iterator[Mention]:
        """Raises InputError for an input that cannot be read. A bad line, listing or config is a mention."""
        for name in self._names:
            mentions = self._of(name)
            if not (first := next(mentions, None)):
                raise InputError(f"{name}: {self._why_empty(name)}")
            yield first
            yield from mentions

    def notes(self) -> list[str]:
        left_out = (
            f"Not audited: {count(number, 'listing')} that the registry marks as {why}."
            for why, number in sorted(self._passed_over.items())
        )
        return [
            *(f"{name} is a part of the registry: its last page has a cursor." for name in self._partial),
            *left_out,
            *(f"Collected, with no server or extension: {listed(self._empty, 5)}." for _ in self._empty[:1]),
            *(f"Collected over {_STALE_DAYS} days ago: {listed(self._stale, 5)}." for _ in self._stale[:1]),
        ]

    def _why_empty(self, name: str) -> str:
        if os.path.isdir(name):
            return "holds no client config with a server; to audit it as source, put its path in a list"
        return "every listing is deleted or superseded" if self._passed_over else "it names no target"

    def _of(self, name: str) -> Iterator[Mention]:
        path = Path(name)
        if os.path.isdir(name):
            return self._collected(path)
        is_pipe = name == "-" or (os.path.exists(name) and path.is_fifo())
        if not is_pipe and (not os.path.exists(name) or specs.is_archive(name)):
            return self._resolved(name)
        text = decode(_piped(name) if is_pipe else read_bytes(path, MAX_INPUT_BYTES), name)
        if is_export(text):
            return self._exported(text, name)
        if _ARRAY_OF_TEXTS.match(text):
            raise InputError(f"{name}: a list holds one target a line; `jq -r '.[]'` makes one of a JSON array")
        if not is_pipe and (path.suffix.lower() in _NOT_LISTS or text.lstrip().startswith(("{", "["))):
            return self._resolved(name)
        return self._listed(text, name)

    def _listed(self, text: str, name: str) -> Iterator[Mention]:
        for line, target in listed_targets(text, Path(name).parent):
            try:
                yield from self._resolved(target, name, line)
            except Exception as error:
                yield _unreadable(target, cause_of(error), origin="list", file=name, line=line)

    def _resolved(self, target: str, file: str = "", line: int | None = None) -> Iterator[Mention]:
        for subject, configured in resolve_targets([target], self._machine)[0]:
            if entry := subject.configuration:
                origin: Origin = "registry" if entry.client == REGISTRY else "config"
                yield Mention(subject, origin, entry.file, entry.line, configured=configured)
            else:
                yield Mention(subject, "list", file, line)

    def _exported(self, text: str, name: str) -> Iterator[Mention]:
        self._partial += [name] * stops_short(text)
        for number, exported in enumerate(exported_servers(text, name), 1):
            if exported.passed_over:
                self._passed_over[exported.passed_over] += 1
                continue
            try:
                for entry in _entries_of(exported, name):
                    subject, configured = _from_elsewhere(entry)
                    yield Mention(subject, "registry", name, configured=configured, listing=exported.listing)
            except Exception as error:
                label = str(exported.server.get("name") or f"listing {number}")[:200]
                yield _unreadable(label, cause_of(error), origin="registry", file=name, listing=exported.listing)

    def _collected(self, root: Path) -> Iterator[Mention]:
        is_one_of_several = sum(map(os.path.isdir, self._names)) > 1
        prefix = f"{root.as_posix()}/" if is_one_of_several else ""
        for machine, file, entries, problem, collection in collected_configs(root, self._out, prefix):
            if collection:
                yield from self._of_machine(collection, machine, file)
            if problem:
                yield _unreadable(file, problem, origin="collected", file=file, machine=machine)
            for entry in entries:
                try:
                    subject, configured = _from_elsewhere(entry)
                    yield Mention(subject, "collected", file, entry.document.line(entry.pointer), machine, configured)
                except Exception as error:
                    yield _unreadable(entry.name, cause_of(error), origin="collected", file=file, machine=machine)

    def _of_machine(self, collection: Collection, machine: str, folder: str) -> Iterator[Mention]:
        self._empty += [machine] * (not (collection.servers or collection.extensions or collection.unreadable))
        self._stale += [machine] * ((today() - collection.date).days > _STALE_DAYS)

        def mention(placement: Placement, subject: Subject, audited: ServerReport | None = None) -> Mention:
            file = f"{folder}/{placement.file.removeprefix('~').lstrip('/')}"
            placed = msgspec.structs.replace(
                placement, origin="collected", machine=machine, file=file, listing=None, knows_home=True
            )
            return Mention(subject, "collected", file, placement.line, machine, placement=placed, audited=audited)

        for cause in collection.unreadable:
            yield _unreadable(folder, cause, origin="collected", file=folder, machine=machine)
        for server in collection.servers:
            yield mention(server.placement, subject_to_audit(server))
        for extension in collection.extensions:
            audited = extension_report(extension)
            yield mention(
                extension.placement, Subject(name=audited.name, target=audited.target, source=Opaque("")), audited
            )


def _piped(name: str) -> bytes:
    with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as pipe:
        data = pipe.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_INPUT_BYTES // 2**20} MiB")
    return data


def _entries_of(exported: Exported, name: str) -> list[Entry]:
    if not isinstance(exported.server.get("name"), str):
        raise InputError("it has no name")
    text = json.dumps({**exported.server, "$schema": "server.schema.json"}, indent=1)
    return read_listings(Document(name, text, "jsonc"), Path())


def _from_elsewhere(entry: Entry) -> tuple[Subject, ConfiguredServer]:
    configured = configure(entry, _ELSEWHERE)
    return subject_of(configured, _ELSEWHERE, None), configured


def _unreadable(target: str, problem: str, **place: Any) -> Mention:
    return Mention(Subject(name=target, target=target, source=Opaque(problem)), problem=problem, **place)
