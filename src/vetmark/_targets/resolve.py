"""From what the user typed to the servers to audit, in order."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from vetmark._targets import specs, suggestions
from vetmark._targets.configured import configure, subject_of
from vetmark._targets.credentials import secrets_in_target
from vetmark._targets.dialects import read_entries
from vetmark._targets.discovery import ConfigFile, discover, identify
from vetmark._targets.entry import ConfiguredServer, Entry
from vetmark._targets.launchers.remote import why_unusable
from vetmark._targets.local_code import SOURCE_ENDINGS
from vetmark._targets.machine import Machine
from vetmark._targets.registry_listing import CLIENT as REGISTRY
from vetmark._targets.registry_listing import read_listings
from vetmark._targets.saved_list import read_saved_list
from vetmark._targets.sections import BUNDLE, has_section
from vetmark._targets.value_parts import concealed
from vetmark._untrusted.documents import Document, EmptyDocument, parse_document, read_document
from vetmark._untrusted.files import read_named
from vetmark._untrusted.secrets import REDACTED, redact
from vetmark.errors import InputError
from vetmark.model._subject import Archive, Folder, Remote, Source, Subject

_MANIFESTS = ("package.json", "pyproject.toml", "manifest.json", "Cargo.toml", "go.mod", "requirements.txt")


class Resolved(NamedTuple):
    subject: Subject
    configured: ConfiguredServer | None = None


class NoServer(InputError):
    """Every discovered config was read, and none lists one."""


def resolve_targets(
    targets: Sequence[str], machine: Machine, server: str | None = None
) -> tuple[list[Resolved], list[str]]:
    """The servers, and why any discovered config could not be read. With no targets, configs are discovered."""
    unreadable: list[str] = []
    found = [each for target in targets for each in resolve_target(target, machine)]
    return narrowed(found if targets else discovered(machine, unreadable), server, unreadable), unreadable


def resolve_target(target: str, machine: Machine) -> list[Resolved]:
    try:
        return _resolve(target, machine)
    except InputError as error:
        message = str(error).replace(target, concealed(target)) if "://" in target else str(error)
        raise InputError(redact(message)) from None


def narrowed(found: list[Resolved], server: str | None, unreadable: list[str]) -> list[Resolved]:
    """Those that `--server` leaves, each with a name of its own."""
    if server is not None and (found or not unreadable):
        found = _pick(found, server, unreadable)
    return _with_distinct_names(found)


def discovered(machine: Machine, unreadable: list[str]) -> list[Resolved]:
    found = from_configs(configs := discover(machine), machine, unreadable)
    if not found and not unreadable:
        looked = f"the {len(configs)} client configs found list no" if configs else "found no client config with an"
        raise NoServer(f"{looked} MCP server; name a target, such as npm:NAME, pypi:NAME, a folder or a config")
    return found


def from_configs(
    configs: Sequence[ConfigFile], machine: Machine, unreadable: list[str], group: str | None = None
) -> list[Resolved]:
    """Of configs that nobody named, so one that cannot be read is a gap. A client's servers are a group."""
    found = []
    for config in configs:
        try:
            entries = read_entries(read_document(config.path), config)
        except EmptyDocument:
            # Clients create their settings files empty.
            continue
        except InputError as error:
            unreadable.append(redact(str(error)))
        else:
            found += [_from_entry(entry, machine, group or config.client) for entry in entries]
    return found


def _resolve(target: str, machine: Machine) -> list[Resolved]:
    if named := _by_scheme(target):
        name, source = named
        secrets = secrets_in_target(target)
        return [Resolved(Subject(name=name, target=target, source=source, secrets=secrets))]

    path = local_path(target, machine)
    if not target or not os.path.exists(path):
        raise suggestions.no_such_target(target, path)
    if os.path.isdir(path):
        return [Resolved(Subject(name=path.name or target, target=target, source=Folder(path)))]
    if specs.is_archive(path.name):
        return [Resolved(Subject(name=path.name, target=target, source=Archive(path)))]
    if path.suffix.lower() in SOURCE_ENDINGS:
        script = Path(os.path.realpath(path))
        return [Resolved(Subject(name=path.stem, target=target, source=Folder(script.parent, script, True)))]
    content = read_named(path)
    suggestions.refuse_list_of_targets(target, content)
    return _from_file(parse_document(content, str(path) if _is_from_home(target) else target), path, machine)


def local_path(target: str, machine: Machine) -> Path:
    return Path(os.path.abspath(machine.home / target[2:] if _is_from_home(target) else machine.project / target))


def _is_from_home(target: str) -> bool:
    return target == "~" or target.startswith(("~/", "~\\"))


def _by_scheme(target: str) -> tuple[str, Source] | None:
    scheme, _, rest = target.partition(":")
    scheme = scheme.lower()
    if scheme in ("npm", "pypi"):
        package = specs.npm_package(rest) if scheme == "npm" else specs.pypi_package(rest)
        if not package:
            raise InputError(f"{target}: not a valid package; write {scheme}:NAME or {scheme}:NAME@VERSION")
        return package.name, package
    if scheme in specs.IMAGE_SCHEMES and rest:
        image = specs.image(rest.removeprefix("//"), specs.IMAGE_SCHEMES[scheme])
        if not image:
            raise InputError(f"{target}: not a valid image; write {scheme}:NAME, with :TAG or @sha256:DIGEST if needed")
        return re.split("[:@]", image.reference.partition("@")[0].rpartition("/")[2])[0], image
    if target.startswith("git+"):
        repository = specs.git_repository(target)
        if not repository:
            raise InputError(f"{target}: not a valid repository; write git+https://HOST/PATH, with @REF if needed")
        folder = repository.subdirectory or repository.url.rstrip("/").removesuffix(".git")
        return folder.rpartition("/")[2], repository
    if rest.startswith("//") and re.fullmatch(r"[a-z][a-z0-9+]+", scheme):
        if reason := why_unusable(target):
            raise InputError(f"{target}: {reason}")
        suggestions.refuse_repository(target)
        return urlsplit(concealed(target).replace(REDACTED, "")).netloc.rpartition("@")[2], Remote(target)
    return None


def _from_file(document: Document, path: Path, machine: Machine) -> list[Resolved]:
    """A file that is both a config and a tool list is audited as both, so that neither can hide behind the other."""
    entries = read_listings(document, path.parent) or read_entries(document, ConfigFile("", path, path.parent))
    if entries and entries[0].client != REGISTRY:
        entries = read_entries(document, identify(path, machine))
    found = [_from_entry(entry, machine, None if entry.client == REGISTRY else str(path)) for entry in entries]
    if any(entry.pointer == BUNDLE for entry in entries):
        return found
    try:
        saved = read_saved_list(document)
    except InputError:
        if found:
            return found
        raise
    if saved and (saved.surface.tools or not found):
        found.append(Resolved(Subject(name=path.stem, target=document.name, source=saved)))
    if found:
        return found
    if path.name in _MANIFESTS:
        raise InputError(f"{document.name}: a project's manifest; name its folder as the target")
    if has_section(document):
        raise InputError(f"{document.name}: this config lists no MCP server")
    raise InputError(f"{document.name}: holds no MCP server and no tool list (no key such as mcpServers or tools)")


def _from_entry(entry: Entry, machine: Machine, group: str | None) -> Resolved:
    server = configure(entry, machine)
    return Resolved(subject_of(server, machine, group), server)


def _pick(found: list[Resolved], server: str, unreadable: list[str]) -> list[Resolved]:
    """Narrows configs to one server. Other targets stay."""

    def is_named(each: Resolved) -> bool:
        is_listing = each.configured is not None and each.configured.entry.client == REGISTRY
        return each.subject.name == server or (is_listing and each.subject.name.startswith(f"{server} ("))

    if not any(map(is_named, found)):
        names = list(dict.fromkeys(each.subject.name for each in found))
        listed = ", ".join(names[:20]) + (", …" if names[20:] else "")
        raise InputError(redact("; ".join([f"no server is named {server}; the names are: {listed}", *unreadable])))
    return [each for each in found if is_named(each) or not each.configured]


def _with_distinct_names(found: list[Resolved]) -> list[Resolved]:
    """`a/tools.json` and `b/tools.json` go by their paths. A config's own names are never changed."""
    uses = Counter(each.subject.name for each in found)
    return [
        Resolved(msgspec.structs.replace(each.subject, name=each.subject.target))
        if uses[each.subject.name] > 1 and not each.configured
        else each
        for each in found
    ]
