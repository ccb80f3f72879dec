"""What the stages have learned of one server so far."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, fields, replace

from vetmark._audit.job import Job
from vetmark._audit.stage import Facts
from vetmark.model._advisory import AdvisoryMatch
from vetmark.model._artifact import Dependency
from vetmark.model._capabilities import Capability, ToolProfile
from vetmark.model._claims import Claim
from vetmark.model._configuration import Configuration
from vetmark.model._coverage import Check, Coverage
from vetmark.model._outline import Outline
from vetmark.model._runtime import Runtime
from vetmark.model._subject import Launch, Proxy, Subject
from vetmark.model._surface import Surface

_IN_EVERY_STAGE = {each.name for each in fields(Facts)}


@dataclass(frozen=True, kw_only=True)
class Dossier(Job):
    surface: Surface = field(default_factory=Surface)
    tools_cut_short: bool = False
    """The server had more tools to list than were read."""
    handled_tools: frozenset[str] | None = None
    """Those whose code was found in the source. None where one function answers for all, or none was read."""
    capabilities: Mapping[str, Capability] = field(default_factory=dict)
    profiles: tuple[ToolProfile, ...] = ()
    sinks_reached: Mapping[str, Set[str]] = field(default_factory=dict)
    """By tool, what its arguments reach in source: shell, process, code, query, file-read, file-write,
    file-delete, request (a host of the caller's choice) or deserialise; http-method, graphql or call-by-name;
    and, as the judge finds, any statement, command or attribute. And what its handler does in any case: http-post,
    http-replace, http-delete, data-change, file-change, process-start, unknown-call,
    and `changes NAME` or `destroys NAME`."""
    root_setting: str | None = None
    """The flag or variable by which its source lets an operator keep it to one folder."""
    serves_http: bool = False
    """Its source opens a port, if only as an option."""
    hosts: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    release_day_dependencies: tuple[Dependency, ...] | None = None
    """Those that it was listed with, where it would not list with today's."""
    advisories: tuple[AdvisoryMatch, ...] = ()
    outline: Outline | None = None
    runtime: Runtime | None = None
    claims: tuple[Claim, ...] = ()
    coverage: Mapping[Check, Coverage] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    """Secret values met on the way, which the report must not show."""

    def plus(self, facts: Facts) -> "Dossier":
        own = {name: value for name, value in vars(facts).items() if name not in _IN_EVERY_STAGE and value is not None}
        return replace(
            self,
            **own,
            claims=facts.claims if facts.revises_claims else (*self.claims, *facts.claims),
            coverage={**self.coverage, **{each.check: each for each in facts.coverage}},
            notes=tuple(dict.fromkeys((*self.notes, *facts.notes))),
            secrets=(*self.secrets, *facts.secrets),
        )

    def of_proxy(self, proxy: Proxy) -> "Dossier":
        """It has a configuration, so that a release that cannot be obtained is a gap and no usage error."""
        subject = Subject(
            name=proxy.name,
            target=proxy.name,
            source=proxy.source,
            launch=Launch(also_install=proxy.also_install),
            configuration=Configuration(client="", file="", line=0),
        )
        return Dossier(subject, self.options, self.progress)
