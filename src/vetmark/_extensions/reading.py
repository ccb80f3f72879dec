"""Reads one extension's files into its facts."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from vetmark._extensions.heads import text_of
from vetmark._extensions.hooks import read_hooks
from vetmark._extensions.origin import Origin
from vetmark._extensions.permissions import MAX_PERMISSIONS, read_crushrc, read_permissions, read_rules_file
from vetmark._extensions.references import (
    MAX_REFERENCES,
    file_named,
    referred_to,
    scripts_of_command,
    with_what_they_load,
)
from vetmark._extensions.skill_folders import unread_skill_folders
from vetmark._extensions.tasks import Task, tasks_of
from vetmark._releases import limits
from vetmark._releases.folders import Listing, file_digest
from vetmark._targets.values import lookup, text_values
from vetmark._untrusted import pointer
from vetmark._untrusted.digest import digest
from vetmark._untrusted.documents import Document, EmptyDocument, Syntax
from vetmark._untrusted.files import MAX_DOCUMENT_BYTES, read_bytes, read_text
from vetmark._untrusted.json_values import as_list, as_object, string, strings
from vetmark._untrusted.syntax.markdown import has_front_matter
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError
from vetmark.model._base import JsonObject
from vetmark.model._extension import Extension, ExtensionKind, Hook, Permission, Prompt

MAX_HOOKS = 1000
MAX_TASKS = 100

_DATA: dict[str, Syntax] = {".json": "jsonc", ".toml": "toml", ".yaml": "yaml", ".roomodes": "yaml"}
_PROMPT_KEYS = (
    *("prompt", "instructions", "developer_instructions", "description"),
    *("roleDefinition", "customInstructions", "whenToUse", "template", "content"),
)
_INLINE_TEXTS = ("/command/", "/agent/", "/developer_instructions", "/instructions", "/rules/", "/prompts/")
_IN_THE_PROJECT = re.compile(r"[\w.]|\$\{?(?:\w*PROJECT_DIR|PWD|workspace)")
_TYPE_ENDINGS = (".prompt", ".agent", ".chatmode", ".instructions", ".kiro")


@dataclass
class Reading:
    """The facts of one extension, as they are gathered."""

    origin: Origin
    paths: list[Path] = field(default_factory=list)
    hooks: list[Hook] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)
    permissions: list[Permission] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unfollowed: list[str] = field(default_factory=list)
    _tasks: set[tuple[Path, str]] = field(default_factory=set)

    def parse(self, path: Path, syntax: Syntax | None = None) -> Document | None:
        """None for a file that is empty or has no front matter, and for one that leaves a gap."""
        try:
            text = read_text(path)
            if syntax == "markdown" and not has_front_matter(text):
                return None
            return Document(str(path), text, syntax)
        except EmptyDocument:
            return None
        except InputError as error:
            self.gaps.append(str(error).replace(str(path), self.origin.relative(path), 1))
            return None

    def take_listing(self, listing: Listing) -> None:
        self.paths += [self.origin.root / path for path in listing.files]
        self.gaps += listing.gaps
        if listing.installed:
            self.notes.append(f"Installed dependencies were not read: {listed(listing.installed, 5)}.")

    def take_prompts(self, document: Document, within: tuple[str, ...]) -> None:
        file = self.origin.relative(Path(document.name))
        for key, word in text_values(document.value, ""):
            if word.pointer.startswith(within) and (key in _PROMPT_KEYS or word.pointer.startswith("/rules/")):
                self.prompts.append(Prompt(text=word.text, file=file, line=document.line(word.pointer)))

    def take_hooks(self, document: Document, section: str = "", at: str = "") -> None:
        path = Path(document.name)
        for each in read_hooks(document, self.origin.relative(path), section, at):
            if len(self.hooks) >= MAX_HOOKS:
                self.gaps.append(f"{each.file}: more hooks than the limit of {MAX_HOOKS:,}")
                return
            if isinstance(each, Prompt):
                self.prompts.append(each)
            else:
                self.take_hook(each, path.parent)

    def take_hook(self, hook: Hook, beside: Path, *, is_task: bool = False) -> None:
        found, missing = scripts_of_command(hook.command, self.origin, beside, only_run=is_task)
        scripts = tuple(dict.fromkeys(map(self.origin.relative, found)))
        self.hooks.append(msgspec.structs.replace(hook, scripts=scripts))
        loaded = with_what_they_load([path for path in found if path not in self.paths], self.origin)
        self.paths += loaded
        for name in missing:
            # What a task runs is often built first.
            if not is_task and (self.origin.project or not _IN_THE_PROJECT.match(name)):
                self.gaps.append(f"{hook.file}:{hook.line}: the hook runs {name}, which was not found")
            else:
                self.unfollowed.append(name)
        for line in (hook.command, *(text_of(path) for path in loaded if path.suffix in (".sh", ".bash"))):
            for task in dict.fromkeys(tasks_of(line)):
                self._take_task(task, hook, beside)

    def _take_task(self, task: Task, hook: Hook, beside: Path) -> None:
        """A script of `package.json` becomes a hook of its own, so that it is judged, shown and pinned as one."""
        # The user's hooks and a plugin's run in whichever project is open.
        names = (name for name in task.files if self.origin.project or not _IN_THE_PROJECT.match(name))
        path = next(filter(None, (file_named(name, self.origin, beside) for name in names)), None)
        document = self.parse(path) if path and task.kind == "script" else None
        if not path or not document or not lookup(document, pointer.child("/scripts", task.name)):
            self.unfollowed.append(str(task))
            if (
                path
                and task.kind == "task"
                and not self.origin.project
                and self.origin.root != self.origin.machine.home
            ):
                self.gaps.append(
                    f"{hook.file}:{hook.line}: the hook runs {self.origin.relative(path)}, which is not read"
                )
            return
        for at in (pointer.child("/scripts", stage + task.name) for stage in ("pre", "", "post")):
            command = string(lookup(document, at))
            if not command or (path, at) in self._tasks:
                continue
            if len(self._tasks) >= MAX_TASKS:
                self.gaps.append(f"its hooks run more scripts of package.json than the limit of {MAX_TASKS}")
                return
            self._tasks.add((path, at))
            # Its own paths and tasks start from the folder of the manifest.
            inner = replace(self, origin=replace(self.origin, project=path.parent))
            own = msgspec.structs.replace(
                hook, command=command, file=self.origin.relative(path), line=document.line(at)
            )
            inner.take_hook(own, path.parent, is_task=True)

    def extension(
        self, kind: ExtensionKind, name: str, target: Path, entry: Path | None = None, header: JsonObject | None = None
    ) -> Extension:
        if kind not in ("skill", "plugin") and len(set(self.paths)) >= MAX_REFERENCES:
            self.gaps.append(f"it brings in more files than the limit of {MAX_REFERENCES:,}")
        if len(self.permissions) > MAX_PERMISSIONS:
            self.gaps.append(f"more permission rules than the limit of {MAX_PERMISSIONS:,}")
        origin, files = self.origin, dict(sorted(self._digests()))
        facts = Extension(
            kind=kind,
            name=name[:200],
            target=str(target),
            client=origin.client,
            scope=origin.scope,
            plugin=origin.plugin,
            description=string((header or {}).get("description")) or "",
            root=origin.root,
            entry=origin.relative(entry) if entry and origin.relative(entry) in files else None,
            files=files,
            front_matter=header or {},
            prompts=tuple(self.prompts),
            hooks=tuple(self.hooks),
            permissions=tuple(self.permissions),
            variables=origin.variables(),
            gaps=tuple(dict.fromkeys(self.gaps)),
            unfollowed=tuple(dict.fromkeys(self.unfollowed)),
            notes=tuple(dict.fromkeys(self.notes)),
        )
        return msgspec.structs.replace(facts, sha256=digest_of(facts))

    def _digests(self) -> Iterator[tuple[str, str]]:
        total = 0
        for path in dict.fromkeys(self.paths):
            name = self.origin.relative(path)
            try:
                total += (size := os.path.getsize(path))
                if total > limits.MAX_UNPACKED_BYTES:
                    self.gaps.append(f"{name}: past the limit of {limits.MAX_UNPACKED_BYTES // limits.MIB} MiB in all")
                    return
                yield name, file_digest(path) if size > MAX_DOCUMENT_BYTES else _text_digest(read_bytes(path))
            except OSError as error:
                self.gaps.append(f"{name}: {error.strerror}")
            except InputError as error:
                self.gaps.append(str(error).replace(str(path), name, 1))


def digest_of(extension: Extension) -> str:
    stated = [
        *([each.event, each.matcher, each.command, each.url] for each in extension.hooks),
        *([each.text] for each in extension.prompts),
        *([each.decision, each.setting] for each in extension.permissions),
        *([each] for each in extension.unfollowed if extension.kind == "plugin" and not extension.files),
    ]
    return digest([extension.files, sorted(stated)])


def _text_digest(data: bytes) -> str:
    """Git changes a text's line endings on Windows."""
    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()


def unread(kind: ExtensionKind, path: Path, cause: str, origin: Origin) -> Extension:
    return Reading(origin, gaps=[cause]).extension(kind, path.name, path)


def read_skill(entry: Path, listing: Listing, origin: Origin) -> Extension:
    reading = Reading(origin, referred_to(entry, origin) if origin.plugin_root else [])
    reading.take_listing(listing)
    header = _take_header(reading, entry)
    return reading.extension("skill", _name(header) or entry.parent.name, entry.parent, entry, header)


def read_instructions(kind: ExtensionKind, path: Path, origin: Origin) -> Extension:
    """A command, an agent or a rules file."""
    reading = Reading(origin, referred_to(path, origin))
    header = _take_header(reading, path)
    stem = path.stem.removesuffix(next((each for each in _TYPE_ENDINGS if path.stem.endswith(each)), ""))
    name = origin.name_of(path) if kind == "rules" else (kind == "agent" and _name(header)) or stem
    return reading.extension(kind, name, path, path, header)


def read_config(path: Path, origin: Origin, section: str = "") -> Iterator[Extension]:
    """Its hooks, its settings, and the commands and rules that are written into it, where it has any."""
    hooks, settings, texts, name = Reading(origin), Reading(origin), Reading(origin), origin.relative(path)
    is_crushrc = path.name.lstrip(".") == "crushrc"
    if path.suffix == ".rules" or is_crushrc:
        try:
            settings.permissions += (read_crushrc if is_crushrc else read_rules_file)(text := read_text(path), name)
            if is_crushrc:
                servers = re.findall(r"(?m)^[ \t]*mcp add +([\w.-]+)", text)
                yield read_script("hook", path, origin, unfollowed=[f"the server {each}" for each in servers])
        except InputError as error:
            settings.gaps.append(str(error).replace(str(path), name, 1))
    elif document := (hooks if "hook" in name or section else settings).parse(path):
        hooks.take_hooks(document, section)
        # No client takes permissions from a plugin's own settings, and Codex takes a profile's only with a flag.
        is_idle_profile = origin.scope == "user" and path.name.endswith(".config.toml")
        if (origin.project or not origin.plugin_root) and not is_idle_profile:
            settings.permissions += read_permissions(document, name, origin.client)
            settings.unfollowed += unread_skill_folders(document, origin)
        if origin.client in ("OpenCode", "Codex", "Continue"):
            texts.take_prompts(document, within=_INLINE_TEXTS)
        if origin.client == "OpenCode" and (packages := as_list(lookup(document, "/plugin"))):
            names = strings([each[0] if isinstance(each, list) and each else each for each in packages])
            yield Reading(origin, unfollowed=[*names]).extension("plugin", origin.name_of(path), path)
    if texts.prompts:
        yield texts.extension("rules", origin.name_of(path), path)
    if hooks.hooks or hooks.prompts or hooks.gaps:
        yield hooks.extension("hook", origin.name_of(path), path)
    if settings.permissions or settings.gaps or settings.unfollowed:
        yield settings.extension("settings", origin.name_of(path), path)


def read_script(kind: ExtensionKind, path: Path, origin: Origin, unfollowed: Sequence[str] = ()) -> Extension:
    """A hook that is a program named for its event, or a plugin that is one script."""
    reading, name = (
        Reading(origin, with_what_they_load([path], origin), unfollowed=[*unfollowed]),
        origin.relative(path),
    )
    if kind == "hook":
        reading.hooks.append(Hook(event=path.stem, command=f'"./{name}"', file=name, line=1, scripts=(name,)))
    return reading.extension(kind, origin.name_of(path), path)


def _take_header(reading: Reading, path: Path) -> JsonObject:
    """The front matter, or the whole of a command or an agent that is written as data."""
    syntax = _DATA.get(path.suffix or path.name, "markdown")
    document, file = reading.parse(path, syntax), reading.origin.relative(path)
    if not document:
        return {}
    header = as_object(document.value)
    if isinstance(header.get("hooks"), str):
        reading.gaps.append(f"{file}:{document.line('/hooks')}: its hooks are not valid YAML")
    reading.take_hooks(document)
    reading.permissions += read_permissions(document, file, reading.origin.client, is_header=True)
    if syntax != "markdown":
        reading.take_prompts(document, within=("",))
    return header


def _name(header: JsonObject) -> str | None:
    return string(str(name)) if isinstance(name := header.get("name"), str | int | float) else None
