"""Splits a mention into what is its own, and the audit that it may share with others."""

from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from vetmark._approval.identity import without_version
from vetmark._approval.portable import without_lock
from vetmark._approval.setup import entry_setup
from vetmark._audit.acceptance import evidence_digests
from vetmark._audit.dossier import Dossier
from vetmark._audit.evidence import weigh
from vetmark._audit.redaction import redacted
from vetmark._audit.stages.entry import judge_entry
from vetmark._fleet.inputs import Mention
from vetmark._fleet.store import DATABASE
from vetmark._fleet.tasks import Audit
from vetmark._releases.folders import file_digest
from vetmark._releases.local import folder_release
from vetmark._untrusted.digest import digest
from vetmark._untrusted.secrets import redact
from vetmark.errors import InputError
from vetmark.model import Finding, Location, Surface
from vetmark.model._configuration import Configuration
from vetmark.model._fleet import Placement
from vetmark.model._options import Options
from vetmark.model._subject import (
    Archive,
    Folder,
    GitRepository,
    Image,
    Launch,
    Opaque,
    Package,
    Remote,
    SavedList,
    Source,
    Subject,
)

_SOME_CONFIG = Configuration(client="", file="", line=0)


def placement_of(mention: Mention, options: Options) -> Placement:
    subject, configured, entry = mention.subject, mention.configured, mention.subject.configuration
    dossier = Dossier(subject, options, lambda _: None, configured)
    dossier = dossier.plus(judge_entry(dossier))
    target = (entry.resolved or subject.name) if entry else subject.target
    findings, _ = weigh(dossier.claims, Surface())
    placement = Placement(
        name=subject.name,
        target=target,
        server=without_version(subject.source) or target,
        origin=mention.origin,
        file=mention.file,
        line=mention.line,
        machine=mention.machine,
        client=entry.client if entry and mention.origin != "registry" else "",
        disabled=bool(entry and entry.disabled),
        setup=entry_setup(dossier, without_lock(spells_home=not mention.machine)) if configured else None,
        unreadable=bool(mention.problem),
        listing=mention.listing,
        findings=tuple(map(_without_lines, findings)) if mention.listing else findings,
        evidence=evidence_digests(dossier),
    )
    return redacted(placement, subject.secrets)


def audit_of(mention: Mention, options: Options, out: Path) -> Audit:
    """Raises InputError for local code that cannot be read, or that holds `out`, the scan's own folder."""
    subject, foreign = mention.subject, mention.origin in ("collected", "registry")
    source = to_be_reached(subject, foreign, options.run) if subject.configuration else subject.source
    if isinstance(source, Package) and source.ecosystem == "pypi":
        source = msgspec.structs.replace(source, name=canonicalize_name(source.name))
    if isinstance(source, Image) and foreign:
        source = Image(source.reference, "elsewhere")
    # How a server is started makes no difference until it is, but for an image, where it says which code is the server.
    picks_code = isinstance(source, Image) and not foreign
    launch = subject.launch if options.run or picks_code else Launch(also_install=subject.launch.also_install)
    name, target = _naming(source, subject)
    shared = Subject(
        name=name,
        target=target,
        source=source,
        launch=launch,
        proxies=subject.proxies,
        configuration=_SOME_CONFIG if subject.configuration and options.run else None,
        secrets=() if subject.configuration else subject.secrets,
    )
    return Audit(
        subject=shared,
        options=options,
        content=_content(source, target, out),
        public_only=foreign and isinstance(source, GitRepository),
    )


def _without_lines(finding: Finding) -> Finding:
    """A listing is read apart from its export, so its lines are not that file's."""

    def in_file(location: Location | None) -> Location | None:
        return location and msgspec.structs.replace(location, line=None)

    evidence = tuple(msgspec.structs.replace(each, location=in_file(each.location)) for each in finding.evidence)
    return msgspec.structs.replace(finding, location=in_file(finding.location), evidence=evidence)


def to_be_reached(subject: Subject, foreign: bool, run: bool) -> Source:
    """A config's credentials are never used, and never reach a worker."""
    source = subject.source
    if isinstance(source, Opaque):
        return Opaque(redact(source.reason, subject.secrets))
    if isinstance(source, Remote) and not run:
        return Opaque("a remote server of a config is not contacted; add --run")
    if isinstance(source, Remote | GitRepository) and redact(source.url, subject.secrets) != source.url:
        return Opaque("its URL holds a secret, which a fleet scan never uses")
    return Remote(source.url, source.transport, public_only=foreign) if isinstance(source, Remote) else source


def _naming(source: Source, subject: Subject) -> tuple[str, str]:
    """The name and target in the shared report."""
    if isinstance(source, Package):
        return source.name, f"{source.ecosystem}:{source.name}" + (f"@{source.version}" if source.version else "")
    if not subject.configuration:
        return subject.name, subject.target
    if isinstance(source, Remote):
        return source.url, source.url
    return redact(subject.name, subject.secrets), subject.configuration.resolved or subject.configuration.file


def _content(source: Source, target: str, out: Path) -> str:
    match source:
        case Folder():
            release = folder_release(source)
            root, database = release.root.resolve(), out.resolve() / DATABASE
            if database.is_relative_to(root) and database.relative_to(root).as_posix() in release.files:
                raise InputError("it holds the scan's own folder; choose an --out outside it")
            return f"{release.artifact.sha256} {digest([release.entry, release.gaps])}"
        case Archive(path):
            try:
                if not path.is_file():
                    raise InputError(f"{path}: not a regular file")
                return f"{file_digest(path)} {path.suffix}"
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}") from error
        case Opaque(reason):
            return f"{target} {reason}"
        case SavedList(surface, gaps, has_more_pages):
            said = msgspec.to_builtins(msgspec.structs.replace(surface, places={}))
            return digest([said, gaps, has_more_pages])
    return ""
