"""Describes this machine for a scan elsewhere. Only named fields of an entry are taken, and no file is copied."""

import os
import platform
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec

from vetmark._approval.allowance import Disk, this_disk
from vetmark._approval.local_code import file_digests, folder_digest, without_private
from vetmark._approval.pinning import files_of_review
from vetmark._approval.portable import HOME, without_lock
from vetmark._approval.rewriting import backups_of
from vetmark._audit.acceptance import today
from vetmark._audit.dossier import Dossier
from vetmark._audit.pipeline import audit_dossiers
from vetmark._audit.redaction import redacted
from vetmark._audit.stages.extensions import acceptance_name, evidence_digest, secrets_in
from vetmark._extensions.discovery import discover_extensions
from vetmark._fleet.collection import code_of
from vetmark._fleet.inputs import Mention
from vetmark._fleet.known_projects import known_projects
from vetmark._fleet.planning import placement_of, to_be_reached
from vetmark._fleet.results import cause_of
from vetmark._releases.folders import file_digest
from vetmark._releases.local import folder_release
from vetmark._targets.configured import configure, subject_of
from vetmark._targets.dialects import read_entries
from vetmark._targets.discovery import ConfigFile, discover, project_configs
from vetmark._targets.entry import ConfiguredServer
from vetmark._targets.machine import Machine
from vetmark._targets.value_parts import concealed
from vetmark._untrusted.documents import EmptyDocument, read_document
from vetmark._version import VERSION
from vetmark.errors import InputError
from vetmark.model import ExtensionReport, Finding
from vetmark.model._collection import (
    COLLECTION_FORMAT,
    COLLECTION_SCHEMA,
    Code,
    CollectedExtension,
    CollectedProxy,
    CollectedServer,
    Collection,
)
from vetmark.model._extension import Extension
from vetmark.model._fleet import GuardState, Placement
from vetmark.model._lock import LOCK_NAME, Setup
from vetmark.model._options import Options
from vetmark.model._policy import Policy
from vetmark.model._subject import Archive, Folder

_PATH = re.compile(r"[/~$%]|\.\.?(?:[/\\]|$)|[A-Za-z]:[/\\]")

GuardStates = Callable[[Path], Mapping[str, tuple[GuardState, str]]]
"""For a config: by each entry's pointer, its state and the reason."""


def collect_machine(machine: Machine, projects: Sequence[Path], guard_states: GuardStates) -> Collection:
    """Starts nothing."""
    projects = [*projects, *known_projects(machine)]
    configs: dict[str, ConfigFile] = {}
    for config in (*discover(machine), *(each for folder in projects for each in project_configs(folder))):
        configs.setdefault(os.path.realpath(config.path), config)
    collector = _Collector(machine, guard_states)
    servers = [server for config in configs.values() for server in collector.servers(config)]
    collection = Collection(
        format=COLLECTION_FORMAT,
        schema=COLLECTION_SCHEMA,
        vetmark=VERSION,
        machine=platform.node() or "machine",
        date=today(),
        servers=tuple(servers),
        extensions=tuple(collector.extensions(discover_extensions(machine, projects))),
        unreadable=tuple(collector.unreadable),
    )
    cleared = redacted(collection, collector.secrets)
    return msgspec.structs.replace(cleared, format=COLLECTION_FORMAT)


class _Collector:
    def __init__(self, machine: Machine, guard_states: GuardStates) -> None:
        self.unreadable: list[str] = []
        self.secrets: list[str] = []
        self._machine, self._guard_states, self._paths = machine, guard_states, without_lock()
        self._digest = cache(_digest_of)

    def servers(self, config: ConfigFile) -> Iterator[CollectedServer]:
        with self._as_a_gap(config.path):
            entries = read_entries(read_document(config.path), config)
            states: Mapping[str, tuple[GuardState, str]] = {}
            with self._as_a_gap(config.path):
                states = self._guard_states(config.path) if entries else {}
            for entry in entries:
                with self._as_a_gap(config.path):
                    yield self._server(configure(entry, self._machine), config, states.get(entry.pointer, ("", "")))

    @contextmanager
    def _as_a_gap(self, place: object) -> Iterator[None]:
        """Nobody watches this run, so one fault must not cost all else."""
        try:
            yield
        except EmptyDocument:
            pass
        except Exception as error:
            cause = cause_of(error)
            self.unreadable.append(self._paths.in_text(cause if str(place) in cause else f"{place}: {cause}"))

    def _server(
        self, configured: ConfiguredServer, config: ConfigFile, guard: tuple[GuardState, str]
    ) -> CollectedServer:
        self.secrets += configured.secret_values
        subject, spelled = subject_of(configured, self._machine, None), self._paths.in_text
        assert subject.configuration
        file = spelled(config.path.as_posix()).replace(HOME, "~", 1)
        placement = placement_of(
            Mention(subject, "collected", file, subject.configuration.line, "", configured), Options()
        )
        disk = this_disk(Dossier(subject, Options(), lambda _: None, configured))
        code, sha256 = code_of(to_be_reached(subject, foreign=True, run=True)), None
        try:
            if isinstance(subject.source, Folder | Archive):
                sha256 = self._digest(subject.source, config.path)
        except (InputError, OSError) as error:
            code = Code(why_not=f"its local code could not be read: {spelled(str(error))}")
        return CollectedServer(
            placement=msgspec.structs.replace(
                placement,
                target=spelled(placement.target),
                server=spelled(placement.server),
                sha256=sha256,
                real_paths=_real_paths(placement.setup or Setup(), disk),
                guard=guard[0],
                why_guard=spelled(guard[1]),
            ),
            code=code,
            launch=subject.launch,
            proxies=tuple(
                CollectedProxy(name=each.name, code=code_of(each.source), also_install=each.also_install)
                for each in subject.proxies
            ),
        )

    def extensions(self, found: Sequence[Extension]) -> Iterator[CollectedExtension]:
        self.secrets += (secret for each in found for secret in secrets_in(each))
        audited: Sequence[ExtensionReport] = ()
        with self._as_a_gap("its extensions"):
            audited = audit_dossiers([], [], Options(offline=True), Policy(), found).report.extensions
        for each in audited:
            target = self._paths.in_text(each.target).replace(HOME, "~", 1)
            placement = Placement(
                kind=each.kind,
                name=each.name,
                target=target,
                server=acceptance_name(each),
                origin="collected",
                file=target,
                client=each.client,
                sha256=each.sha256 or None,
                findings=tuple(map(_concealed, each.findings)),
                evidence={finding.fingerprint: evidence_digest(finding, each) for finding in each.findings},
            )
            yield CollectedExtension(placement=placement, coverage=each.coverage, incomplete=each.incomplete)


def _real_paths(setup: Setup, disk: Disk) -> dict[str, str]:
    """Empty for what is not one path there, so that no allowance admits it."""
    words = [*setup.command, *setup.settings.values(), *setup.options.values()]
    pieces = {piece for word in words for piece in (word, word.partition("=")[2], word.partition(":")[0])}
    real = {
        piece: ["", *disk.resolve(piece)][-1] for piece in sorted(pieces) if _PATH.match(piece) and "\0" not in piece
    }
    return {piece: path for piece, path in real.items() if path != piece}


def _concealed(finding: Finding) -> Finding:
    """A quote of a user's own file may hold a secret that has no known shape."""
    evidence = tuple(msgspec.structs.replace(each, text=concealed(each.text)) for each in finding.evidence)
    return msgspec.structs.replace(finding, message=concealed(finding.message), evidence=evidence)


def _digest_of(source: Folder | Archive, config: Path) -> str | None:
    """Without the private files, whose digest would allow guessing what they hold."""
    if isinstance(source, Folder):
        release = folder_release(source)
        files = file_digests(release, [*files_of_review(release.root / LOCK_NAME), config, *backups_of(config)])
        return folder_digest(without_private(files, release))
    return file_digest(source.path) if source.path.is_file() else None
