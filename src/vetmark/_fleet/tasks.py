"""What the driver hands to a runner, and what comes back. None of it is stored, and none holds a config's secret."""

from typing import NamedTuple

import msgspec

from vetmark._untrusted.digest import digest
from vetmark._version import VERSION
from vetmark.model import Surface
from vetmark.model._base import Record
from vetmark.model._fleet import Joint, Result
from vetmark.model._options import Options
from vetmark.model._release import Release
from vetmark.model._subject import GitRepository, Package, Subject


class Limits(NamedTuple):
    seconds: float
    megabytes: int


class PackedFile(NamedTuple):
    path: str
    content: bytes
    is_link: bool = False
    is_executable: bool = False


class Parcel(Record, frozen=True):
    """Local code, for a worker that cannot see the driver's disk."""

    files: tuple[PackedFile, ...]
    release: Release | None = None
    as_pinned: tuple[str, str] | None = None
    """Taken by the driver, which sees the private files."""


class Audit(Record, frozen=True, kw_only=True):
    subject: Subject
    options: Options
    content: str = ""
    """What tells it from others, where its source does not: a path says nothing of what lies there."""
    public_only: bool = False
    """Someone else chose this repository, so it may not lie on our disk or in our network."""
    parcel: Parcel | None = None

    @property
    def key(self) -> str:
        """The same for two audits that would find the same."""
        source, options = self.subject.source, self.options
        what = self.content or msgspec.to_builtins(source)
        how = [options.run, options.dynamic, options.offline, options.advisories]
        how += [options.sandbox, options.sandbox_profile] if options.run else []
        how += [digest([[each.language, each.text] for each in options.models])] if options.models else []
        launch = [msgspec.to_builtins(self.subject.launch), bool(self.subject.configuration)]
        launch += [repr(proxy) for proxy in self.subject.proxies]
        return digest([VERSION, type(source).__name__, what, launch, how, self.public_only])[:24]

    def at_version(self, version: str) -> "Audit":
        source = self.subject.source
        assert isinstance(source, Package | GitRepository)
        if isinstance(source, Package):
            exact: Package | GitRepository = msgspec.structs.replace(source, version=version)
            target = f"{source.ecosystem}:{source.name}@{version}"
        else:
            exact, target = msgspec.structs.replace(source, ref=version), self.subject.target
        return msgspec.structs.replace(self, subject=msgspec.structs.replace(self.subject, source=exact, target=target))


class Resolve(Record, frozen=True):
    """Which version a tag, a range or a branch stands for today."""

    audit: Audit


class Member(NamedTuple):
    id: str
    name: str
    disabled: bool
    surface: Surface
    sinks: dict[str, tuple[str, ...]]
    known: frozenset[str]
    """The fingerprints that its own audit found."""


class JudgeTogether(Record, frozen=True):
    members: tuple[Member, ...]


class Finished(NamedTuple):
    result: Result
    report: bytes


class Failed(NamedTuple):
    reason: str


Task = Audit | Resolve | JudgeTogether
Outcome = Finished | Joint | Failed | str
"""A `Resolve` gives the exact version, or an empty text where there is none."""
