"""Turns targets into the first dossiers, and into the facts of their extensions."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.job import Job
from vetmark._audit.opening import dossiers_of, open_dossiers
from vetmark._audit.stage import Draft
from vetmark._audit.stages.release import ReleaseFacts, obtain_release
from vetmark._extensions.discovery import discover_extensions
from vetmark._extensions.named import Contents, path_contents, release_contents
from vetmark._rules.registry import apply_rules
from vetmark._targets import specs
from vetmark._targets.machine import Machine
from vetmark._targets.resolve import (
    NoServer,
    Resolved,
    discovered,
    from_configs,
    local_path,
    narrowed,
    resolve_target,
)
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError
from vetmark.model._extension import Extension
from vetmark.model._options import Options, Progress
from vetmark.model._release import Release
from vetmark.model._subject import Archive, Folder, Opaque, Subject


class Opened(NamedTuple):
    dossiers: list[Dossier]
    unreadable: list[str]
    extensions: list[Extension]


def open_targets(targets: Sequence[str], options: Options, progress: Progress) -> Opened:
    """As `open_dossiers`, with the extensions and the servers inside them. A skill's folder is no server."""
    if options.only == "servers" or (options.server and not targets):
        return Opened(*open_dossiers(targets, options, progress), [])
    opening = _Opening(options, progress)
    for target in targets:
        opening.take(target)
    if not targets:
        opening.discover()
    if options.only == "extensions" and not opening.extensions and not opening.unreadable:
        raise InputError("found no skill, command, agent, rules file, hook, plugin or permission setting")
    dossiers = dossiers_of(narrowed(opening.servers, options.server, opening.unreadable), options, progress)
    dossiers = [each if each.configured else each.plus(opening.found_in(each.subject.target)) for each in dossiers]
    return Opened(dossiers, opening.unreadable, [] if options.server else opening.extensions)


class _Opening:
    def __init__(self, options: Options, progress: Progress) -> None:
        self.servers: list[Resolved] = []
        self.unreadable: list[str] = []
        self.extensions: list[Extension] = []
        self._options, self._progress, self._machine = options, progress, Machine.current()
        self._releases: dict[str, Release] = {}
        self._found_in: dict[str, Contents] = {}

    def discover(self) -> None:
        self.extensions += discover_extensions(self._machine)
        try:
            self.servers += [] if self._options.only else discovered(self._machine, self.unreadable)
        except NoServer:
            if not self.extensions:
                raise

    def take(self, target: str) -> None:
        contents = self._found_in[target] = self._contents(target)
        self.extensions += contents.extensions
        self.unreadable += [f"{target}: {gap}" for gap in contents.gaps]
        servers = resolve_target(target, self._machine) if contents.is_server else []
        if self._options.only == "extensions":
            self.extensions += contents.set_aside
        elif contents.is_server:
            self.servers += servers
        else:
            for subject, configured in from_configs(contents.configs, self._machine, self.unreadable, target):
                release = self._releases.get(target)
                self.servers.append(
                    Resolved(_kept_inside(subject, target, release) if release else subject, configured)
                )

    def found_in(self, target: str) -> ReleaseFacts:
        """A server's own folder stays one server. What its plugin would start is held to the gravest rules alone."""
        contents, draft = self._found_in.get(target, Contents()), Draft()
        if names := listed((each.name for each in contents.set_aside), 3):
            draft.notes.append(f"Its samples and agent settings were not judged: {names}. Add --only extensions.")
        entries = [each.configured for each in from_configs(contents.configs, self._machine, []) if each.configured]
        for entry in entries:
            draft.secrets += entry.secret_values
            draft.claims += [
                each for each in apply_rules("config", entry) if (each.severity or each.rule.severity) == "high"
            ]
        if names := listed(dict.fromkeys(each.entry.name for each in entries), 3):
            draft.notes.append(f"Its plugins or agents start {names}. To audit those too, name their manifest or file.")
        return draft.close(ReleaseFacts(release=self._releases.get(target)))

    def _contents(self, target: str) -> Contents:
        path = local_path(target, self._machine)
        if target.startswith("git+") or (specs.is_archive(path.name) and os.path.isfile(path)):
            (resolved,) = resolve_target(target, self._machine)
            self._releases[target] = self._obtain(resolved)
            return release_contents(resolved.subject.name, target, self._releases[target], self._machine)
        return path_contents(target, path, self._machine) if target and os.path.exists(path) else Contents()

    def _obtain(self, resolved: Resolved) -> Release:
        release = obtain_release(Job(resolved.subject, self._options, self._progress)).release
        assert release
        return release


def _kept_inside(subject: Subject, target: str, release: Release) -> Subject:
    """A config in an archive or a commit is not installed here, so it leads to no code of this machine."""
    source = subject.source
    if isinstance(source, Folder | Archive) and not source.path.resolve().is_relative_to(release.root.resolve()):
        source = Opaque("it starts a program from outside what was named")
    return msgspec.structs.replace(subject, target=target, source=source)
