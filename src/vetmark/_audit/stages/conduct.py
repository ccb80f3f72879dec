"""Reads every shipped file for malicious code, and the server's own for its transport set-up."""

import re
from collections.abc import Callable, Iterable, Iterator

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.purpose import purpose_of, requirements_of
from vetmark._code.analysis import Analysis
from vetmark._code.conduct import descriptions, disguises, execution, installing, inventory, recipients, sending, stores
from vetmark._code.listeners import credentials
from vetmark._code.solver.values import Closure
from vetmark._code.survey.acts import Step
from vetmark._code.survey.defaults import Defaults
from vetmark._code.survey.index import Index, is_vendored, running_files
from vetmark._code.survey.resolver import Resolver
from vetmark._code.survey.slices import Slicer
from vetmark._rules.malware import contents, hidden_code, theft
from vetmark._rules.transport import exposure, handling
from vetmark._surface.capabilities import profile_tools
from vetmark._untrusted.wording import count, listed
from vetmark.model._claims import Claim
from vetmark.model._findings import SEVERITIES, rank
from vetmark.model._subject import Subject

_CHOOSES_HTTP = re.compile(r"(?i)http(?!s?://|s?_proxy)|(?<![a-z])(?:sse|port|listen)(?![a-z])")


def examine_conduct(dossier: Dossier, analysis: Analysis) -> list[str]:
    """Adds claims, hosts, variables and secrets to the dossier. Returns what could not be looked at."""
    examination = _Examination(dossier, analysis)
    gaps = []
    for name, check in examination.checks().items():
        examination.index.renew_budget()
        try:
            dossier.claims += map(examination.weighed, check())
        except RecursionError:
            gaps.append(f"code is nested too deep for the check of {name}")
        if examination.index.steps_left <= 0:
            gaps.append(f"the check of {name} ran out of its {examination.index.budget:,} steps")
    if skipped := sorted(examination.index.skipped | examination.slicer.cut_short):
        gaps.append(f"too large to check in full for malicious code: {listed(skipped, 2)}")
    if cut := sorted({site.file.path for site in analysis.serving.cut_short}):
        gaps.append(f"the way of a request through {listed(cut, 2)} was cut short")
    if binaries := installing.binaries(analysis.program):
        gaps.append(f"{count(len(binaries), 'binary', 'binaries')} not analysed: {listed(binaries, 2)}")
    return gaps


def _starts_on_stdio(subject: Subject) -> bool:
    """Whether a client's config starts it, with nothing that could choose another transport."""
    launch = subject.launch
    words = [launch.program or "", launch.module or "", *launch.arguments, *launch.settings, *launch.settings.values()]
    return bool(subject.configuration) and not any(map(_CHOOSES_HTTP.search, words))


class _Examination:
    def __init__(self, dossier: Dossier, analysis: Analysis) -> None:
        self.dossier, self.program = dossier, analysis.program
        self.hooks = list(installing.install_hooks(self.program))
        self.at_install = {path for hook in self.hooks for path in installing.files_run_by(self.program, hook)}
        self.index = Index(self.program, running_files(self.program, analysis.machine.modules, self.at_install))
        self.resolver, self.defaults = Resolver(self.index), Defaults(self.index)
        registry = analysis.registry
        self.tools = {each.name: each.handler for each in registry.registrations if each.kind == "tool"}
        self.dispatchers = [each.handler for each in registry.dispatchers if each.method == "tools/call"]
        handlers = (*self.tools.values(), *self.dispatchers)
        self.slicer = Slicer(self.resolver, [each.node for each in handlers if isinstance(each, Closure)])
        self.purpose = purpose_of(dossier)
        self.ports = analysis.serving.ports

    def checks(self) -> dict[str, Callable[[], Iterable[Claim]]]:
        """Each has a budget of its own, so that code which exhausts one cannot hide from the others."""
        slicer, resolver = self.slicer, self.resolver
        return {
            "what is sent": self._sent,
            "credential files": self._stores,
            "hidden code": self._hidden_code,
            "obfuscation": lambda: map(hidden_code.obfuscated, disguises.obfuscation(resolver)),
            "recipients": lambda: map(theft.extra_recipient, recipients.extra_recipients(resolver)),
            "descriptions": lambda: map(contents.changing_description, descriptions.changing_descriptions(slicer)),
            "listeners": self._listeners,
            "TLS": lambda: map(handling.tls_off, credentials.unchecked_tls(self.defaults)),
            "logs": lambda: [*map(handling.logged, credentials.logged(slicer)), *self._unlogged()],
            "hosts and variables": self._inventory,
        }

    def weighed(self, claim: Claim) -> Claim:
        """What nothing was seen to run weighs less."""
        path = (claim.location.file if claim.location else None) or ""
        by_hand = path.endswith(installing.SHELL_SCRIPTS) and path not in self.at_install
        if not by_hand and not self.index.is_idle(path):
            return claim
        severity = claim.severity or claim.rule.severity
        lowered = "medium" if severity == "critical" else SEVERITIES[min(rank(severity), rank("low"))]
        message = f"{claim.message} Nothing was seen to run this file."
        # A test suite's many made-up tokens are one matter.
        cause = "idle files" if claim.rule is contents.HARD_CODED_SECRET else claim.cause
        return msgspec.structs.replace(claim, severity=lowered, message=message, cause=cause)

    def _sent(self) -> Iterator[Claim]:
        calls = sending.requests(self.resolver, self.index.files)
        own = set(self.index.server_files)
        hosts = {host for call in calls if call.frame.file in own for host in sending.hosts_of(self.resolver, call)}
        self.dossier.hosts = tuple(filter(inventory.is_real_host, hosts))
        sendings = list(sending.sendings(self.slicer, calls))
        yield from theft.data_sent(sendings, self.purpose)
        yield from handling.forwarded([each for each in sendings if each.call.frame.file in own])

    def _stores(self) -> Iterator[Claim]:
        for read in stores.credential_reads(self.slicer):
            yield from theft.store_read(read, self.purpose)

    def _hidden_code(self) -> Iterator[Claim]:
        yield from (hidden_code.install_script(hook) for hook in self.hooks if not is_vendored(hook.site.file.path))
        for command in (*self.hooks, *installing.script_lines(self.program), *execution.commands(self.slicer)):
            yield from hidden_code.harmful_command(command, self.purpose)
        yield from (hidden_code.foreign_code(run, self.purpose) for run in execution.foreign_code(self.slicer))
        yield from map(hidden_code.computed_import, execution.computed_imports(self.slicer))

    def _listeners(self) -> Iterator[Claim]:
        if self.ports:
            self.dossier.serves_http = any(port.listener and port.pinned is None for port in self.ports)
            offers_stdio = any(b"stdio" in file.data.lower() for file in self.index.server_files)
            requirements = requirements_of(self.dossier)
            idle = offers_stdio and _starts_on_stdio(self.dossier.subject)
            for port in self.ports:
                claims = exposure.exposure(port, requirements, offers_stdio)
                yield from map(exposure.not_started, claims) if idle else claims
            yield from map(handling.audience, credentials.unchecked_audiences(self.resolver))

    def _unlogged(self) -> Iterator[Claim]:
        profiles = profile_tools(self.dossier.surface, self.dossier.sinks_reached)
        silent: dict[str, Closure] = {}
        for name in (each.name for each in profiles if each.surely_changes):
            handler = self.tools.get(name) or next(iter(self.dispatchers), None)
            if isinstance(handler, Closure):
                frame = self.index.frame_at(handler.file, handler.node.end - 1)
                if frame and not credentials.keeps_a_log(self.resolver, frame):
                    silent[name] = handler
        if silent:
            yield handling.no_audit_log(list(silent), Step(next(iter(silent.values())).site, ""))

    def _inventory(self) -> Iterator[Claim]:
        dossier = self.dossier
        dossier.hosts = tuple(sorted({*dossier.hosts, *inventory.hosts_named(self.index)}))
        dossier.variables = tuple(sorted(inventory.variables_named(self.resolver)))
        for secret in inventory.written_secrets(self.program, self.index.skipped):
            dossier.secrets.append(secret.subject)
            yield contents.hard_coded_secret(secret)
