"""Turns targets into the first dossiers, and into the facts of their extensions."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._extensions.discovery import discover_extensions
from vetmark._extensions.named import Contents, path_contents, release_contents
from vetmark._rules.registry import apply_rules
from vetmark._targets import specs
from vetmark._targets.credentials import given_secrets
from vetmark._targets.machine import Machine
from vetmark._targets.resolve import (
    NoServer,
    Resolved,
    discovered,
    from_configs,
    local_path,
    narrowed,
    resolve_target,
    resolve_targets,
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


def open_dossiers(targets: Sequence[str], options: Options, progress: Progress) -> tuple[list[Dossier], list[str]]:
    """A dossier for each server, with the claims on its config entry; and the unreadable configs."""
    resolved, unreadable = resolve_targets(targets, Machine.current(), options.server)
    return _dossiers(resolved, options, progress), unreadable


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
    dossiers = _dossiers(narrowed(opening.servers, options.server, opening.unreadable), options, progress)
    for dossier in (each for each in dossiers if not each.configured):
        opening.complete(dossier)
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

    def complete(self, dossier: Dossier) -> None:
        """A server's own folder stays one server. What its plugin would start is held to the gravest rules alone."""
        contents = self._found_in.get(dossier.subject.target, Contents())
        dossier.release = self._releases.get(dossier.subject.target)
        if names := listed((each.name for each in contents.set_aside), 3):
            dossier.notes.append(f"Its samples and agent settings were not judged: {names}. Add --only extensions.")
        entries = [each.configured for each in from_configs(contents.configs, self._machine, []) if each.configured]
        for entry in entries:
            dossier.secrets += entry.secret_values
            dossier.claims += [
                each for each in apply_rules("config", entry) if (each.severity or each.rule.severity) == "high"
            ]
        if names := listed(dict.fromkeys(each.entry.name for each in entries), 3):
            dossier.notes.append(
                f"Its plugins or agents start {names}. To audit those too, name their manifest or file."
            )

    def _contents(self, target: str) -> Contents:
        path = local_path(target, self._machine)
        if target.startswith("git+") or (specs.is_archive(path.name) and os.path.isfile(path)):
            (resolved,) = resolve_target(target, self._machine)
            self._releases[target] = self._obtain(resolved)
            return release_contents(resolved.subject.name, target, self._releases[target], self._machine)
        return path_contents(target, path, self._machine) if target and os.path.exists(path) else Contents()

    def _obtain(self, resolved: Resolved) -> Release:
        from vetmark._audit.stages.release import obtain_release

        obtain_release(dossier := Dossier(resolved.subject, self._options, self._progress))
        assert dossier.release
        return dossier.release


def _kept_inside(subject: Subject, target: str, release: Release) -> Subject:
    """A config in an archive or a commit is not installed here, so it leads to no code of this machine."""
    source = subject.source
    if isinstance(source, Folder | Archive) and not source.path.resolve().is_relative_to(release.root.resolve()):
        source = Opaque("it starts a program from outside what was named")
    return msgspec.structs.replace(subject, target=target, source=source)


def _dossiers(resolved: Sequence[Resolved], options: Options, progress: Progress) -> list[Dossier]:
    sole_server = all(each.subject.source == resolved[0].subject.source for each in resolved)
    dossiers = []
    for subject, configured in resolved:
        dossier = Dossier(subject, options, progress, configured, sole_server, secrets=given_secrets(options))
        if configured:
            dossier.claims += apply_rules("config", configured)
            dossier.notes += configured.invocation.notes
        dossiers.append(dossier)
    return dossiers
