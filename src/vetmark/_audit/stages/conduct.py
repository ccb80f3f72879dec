"""Reads every shipped file for malicious code, and the server's own for its transport set-up."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from vetmark._audit.job import Job
from vetmark._audit.outline import outline_of
from vetmark._audit.purpose import purpose_of, requirements_of
from vetmark._code.analysis import Analysis
from vetmark._code.conduct import disguises, installing, inventory
from vetmark._code.conduct.acts import Step
from vetmark._code.conduct.handling import silent
from vetmark._code.conduct.query import Conduct
from vetmark._code.conduct.sending import Sending
from vetmark._code.conduct.shipped import Shipped, is_vendored
from vetmark._code.solver.values import Closure, Const
from vetmark._rules.malware.facts import ShippedCode
from vetmark._rules.malware.idle_code import in_idle_file
from vetmark._rules.registry import apply_rules
from vetmark._rules.transport.facts import Handling, Listener
from vetmark._rules.transport.listeners import not_started
from vetmark._surface.capabilities import profile_tools
from vetmark._untrusted.wording import count, listed
from vetmark.model import Surface
from vetmark.model._claims import Claim
from vetmark.model._outline import Outline
from vetmark.model._subject import Subject

_CHOOSES_HTTP = re.compile(r"(?i)http(?!s?://|s?_proxy)|(?<![a-z])(?:sse|port|listen)(?![a-z])")


@dataclass(frozen=True, kw_only=True)
class Examined:
    claims: tuple[Claim, ...]
    hosts: tuple[str, ...]
    variables: tuple[str, ...]
    secrets: tuple[str, ...]
    outline: Outline
    serves_http: bool
    gaps: Mapping[str, bool]
    """What could not be looked at, and whether it runs."""


def examine_conduct(job: Job, analysis: Analysis, surface: Surface, sinks: Mapping[str, Set[str]]) -> Examined:
    examination = _Examination(job, analysis, surface, sinks)
    code = examination.shipped_code()
    claims = tuple(map(examination.weighed, examination.claims(code)))
    commands = (each for each in examination.conduct.shell.commands if each.site.file in examination.shipped.own)
    outline = outline_of(analysis.tracer.flows, commands, examination.shipped.written, surface)
    gaps = {}
    if skipped := sorted(examination.shipped.skipped):
        running = [path for path in skipped if path in examination.shipped.running]
        gaps[f"too large to check in full for malicious code: {listed(running or skipped, 2)}"] = bool(running)
    if cut := sorted({site.file.path for site in analysis.serving.cut_short}):
        gaps[f"the way of a request through {listed(cut, 2)} was cut short"] = False
    if binaries := installing.binaries(analysis.program):
        gaps[f"{count(len(binaries), 'binary', 'binaries')} not analysed: {listed(binaries, 2)}"] = False
    contacted = filter(inventory.is_real_host, examination.conduct.requests.hosts)
    return Examined(
        claims=claims,
        hosts=tuple(sorted({*contacted, *inventory.hosts_named(examination.shipped)})),
        variables=tuple(sorted(inventory.variables_named(examination.conduct.variables))),
        secrets=tuple(each.subject for each in code.secrets),
        outline=outline,
        serves_http=any(port.listener and port.pinned is None for port in analysis.serving.ports),
        gaps=gaps,
    )


def _starts_on_stdio(subject: Subject) -> bool:
    """Whether a client's config starts it, with nothing that could choose another transport."""
    launch = subject.launch
    words = [launch.program or "", launch.module or "", *launch.arguments, *launch.settings, *launch.settings.values()]
    return bool(subject.configuration) and not any(map(_CHOOSES_HTTP.search, words))


class _Examination:
    def __init__(self, job: Job, analysis: Analysis, surface: Surface, sinks: Mapping[str, Set[str]]) -> None:
        self.job, self.program, self.surface, self.sinks = job, analysis.program, surface, sinks
        self.hooks = list(installing.install_hooks(self.program))
        self.at_install = {path for hook in self.hooks for path in installing.files_run_by(self.program, hook)}
        self.shipped = Shipped(self.program, [*analysis.machine.modules, *self.at_install])
        registry, self.analysis = analysis.registry, analysis
        self.tools = {each.name: each.handler for each in registry.registrations if each.kind == "tool"}
        self.dispatchers = [each.handler for each in registry.dispatchers if each.method == "tools/call"]
        handlers = (*self.tools.values(), *self.dispatchers)
        self.conduct = Conduct(self.shipped, {each.site for each in handlers if isinstance(each, Closure)})
        self.purpose = purpose_of(job, surface)

    def claims(self, code: ShippedCode) -> Iterator[Claim]:
        yield from apply_rules("malware", code)
        yield from self._listeners()
        yield from apply_rules("transport", self._handling(code.sendings))

    def weighed(self, claim: Claim) -> Claim:
        path = (claim.location.file if claim.location else None) or ""
        by_hand = path.endswith(installing.SHELL_SCRIPTS) and path not in self.at_install
        return in_idle_file(claim) if by_hand or self.shipped.is_idle(path) else claim

    def _run_commands(self) -> None:
        shell = self.conduct.shell
        for hook in self.hooks:
            is_python = hook.kind == installing.PYTHON_START_UP
            shell.run_line(f"python -c {shlex.quote(hook.subject)}" if is_python else hook.subject, hook.site)
        for script in installing.shell_scripts(self.program):
            shell.run(script)

    def shipped_code(self) -> ShippedCode:
        conduct = self.conduct
        registrations = self.analysis.registry.registrations
        plain = [(each.site, isinstance(each.fields.get("description"), Const)) for each in registrations]
        self._run_commands()
        conduct.run({site for site, fixed in plain if fixed} - {site for site, fixed in plain if not fixed})
        sendings = list(conduct.requests.sendings(conduct.sources.filtered))
        return ShippedCode(
            self.purpose,
            sendings=sendings,
            store_reads=conduct.files.store_reads,
            recipients=conduct.handling.recipients,
            foreign_code=conduct.execution.foreign,
            imports=conduct.execution.imports,
            obfuscation=list(disguises.obfuscation(self.shipped, conduct.sources.decoded)),
            remote_shells=conduct.execution.remote_shells,
            install_hooks=[each for each in self.hooks if not is_vendored(each.site.file.path)],
            secrets=list(inventory.written_secrets(self.program, self.shipped.skipped)),
            descriptions=conduct.handling.descriptions,
        )

    def _listeners(self) -> Iterator[Claim]:
        if ports := self.analysis.serving.ports:
            offers_stdio = any(b"stdio" in file.data.lower() for file in self.shipped.own)
            requirements = requirements_of(self.job)
            idle = offers_stdio and _starts_on_stdio(self.job.subject)
            for port in ports:
                claims = apply_rules("transport", Listener(port, requirements, offers_stdio))
                yield from map(not_started, claims) if idle else claims

    def _handling(self, sendings: Sequence[Sending]) -> Handling:
        seen = self.conduct.handling
        return Handling(
            sendings=[each for each in sendings if each.site.file in self.shipped.own],
            issuers=seen.issuers,
            audiences=seen.audiences if self.analysis.serving.ports else (),
            logged=seen.logged,
            tls_off=seen.tls_off,
            unlogged=self._unlogged(),
        )

    def _unlogged(self) -> dict[str, Step]:
        profiles = profile_tools(self.surface, self.sinks)
        writing = (each.name for each in profiles if each.surely_changes)
        found = {name: self.tools.get(name) or next(iter(self.dispatchers), None) for name in writing}
        handlers = {name: each for name, each in found.items() if isinstance(each, Closure)}
        return {
            name: Step(handlers[name].site, "") for name in silent(handlers, self.analysis.machine.closures.values())
        }
