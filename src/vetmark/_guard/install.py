"""Audits a config's servers, pins them as the guard will see them, and rewrites the config to start them through it."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from vetmark._approval.comparison import compare, drift
from vetmark._approval.lock_file import update_lock
from vetmark._approval.pinning import Audited, pins_of
from vetmark._approval.portable import Paths
from vetmark._approval.repinning import store_pins
from vetmark._approval.rewriting import back_up, encoded_like
from vetmark._approval.setup import entry_setup
from vetmark._audit.collecting import collect
from vetmark._audit.dossier import Dossier
from vetmark._audit.known_malware import known_malware
from vetmark._audit.pipeline import assess
from vetmark._audit.policy import settle
from vetmark._audit.stage import Facts
from vetmark._confine.fetching import remove_unused_code
from vetmark._confine.permits import BackendName
from vetmark._confine.start import runs_here
from vetmark._guard.admission import entry_changes, entry_of, is_a_guard, open_config
from vetmark._guard.confining import Confinement, standing
from vetmark._guard.every_client import is_named
from vetmark._guard.files import Files
from vetmark._guard.first_launch import launch_for_install
from vetmark._guard.first_listing import Listed, list_confined
from vetmark._guard.holding import Held, held_pins
from vetmark._guard.host_listing import list_on_host
from vetmark._guard.last_audit import LastAudit, record_audit
from vetmark._guard.launch import Program
from vetmark._guard.pinned import differs_only_in_dates
from vetmark._guard.vetting import (
    Failure,
    failure_of,
    pinned_failure,
    static_failures,
    unmet_requirements,
    with_approvals,
)
from vetmark._guard.wrapping import Rewritten, entries_of, wrap
from vetmark._protocol.endpoint import Endpoint
from vetmark._targets.guarded import guard_words, own_program
from vetmark._targets.variables import REFERENCE
from vetmark._untrusted.documents import Document, parse_document
from vetmark._untrusted.files import read_bytes
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.writing import sole_writer
from vetmark.errors import InputError
from vetmark.model import Verdict
from vetmark.model._changes import Comparison, Pinned
from vetmark.model._lock import KnownFinding, Pin
from vetmark.model._options import Options, Progress
from vetmark.model._subject import Package, Remote

_LISTED_AT_ONCE = 4


@dataclass(frozen=True)
class Choices:
    repin: bool = False
    unconfined: Sequence[str] = ()
    """Names of entries, or patterns of them."""
    backend: BackendName | None = None
    typed: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What a person gave for the values that only the client holds."""


@dataclass
class Installed:
    pinned: list[Pinned] = field(default_factory=list)
    failed: dict[str, Failure] = field(default_factory=dict)
    """Servers that fail the policy, which the guard refuses."""
    changed: dict[str, Comparison] = field(default_factory=dict)
    """Servers that differ from their pins, which stay."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each could not be pinned or rewritten."""
    gaps: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """Servers that were started, though their code could not be audited first."""
    guarded: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Such as how each server is confined, or why it is not."""
    backup: Path | None = None

    @property
    def verdict(self) -> Verdict:
        failures = (
            *(f"{name} fails the policy: {each.reason}" for name, each in self.failed.items()),
            *(f"{name} differs from its pin, which stays. Add --repin to accept the change" for name in self.changed),
        )
        gaps = (*(f"{name} was left as it is: {why}" for name, why in self.left_out.items()), *self.gaps)
        return Verdict("fail" if failures else "incomplete" if gaps else "pass", (*failures, *gaps))


@dataclass
class _Server:
    dossier: Dossier
    held: Held
    pin: Pin | None
    """At first the one that it is held to, and in the end the one that is in force."""
    needs_guard: bool = False
    listed: Listed = field(default_factory=Listed)

    @property
    def name(self) -> str:
        return self.dossier.subject.name

    @property
    def pointer(self) -> str:
        return entry_of(self.dossier).pointer


def install(files: Files, options: Options, choices: Choices, progress: Progress) -> Installed:
    program = own_program()
    if not program:
        raise InputError("the vetmark command is not on the PATH, so a client could not start it")
    dossiers = open_config(files.config, options, progress)
    if not dossiers:
        return Installed(gaps=[f"none of the servers of {files.config} is switched on"])
    servers = [_Server(each, held, held.pin) for each, held in zip(dossiers, held_pins(dossiers, files), strict=True)]
    return _Installation(files, servers, program, choices).run()


class _Installation:
    def __init__(self, files: Files, servers: Sequence[_Server], program: str, choices: Choices) -> None:
        self._files, self._servers, self._program, self._choices = files, servers, program, choices
        self._paths, self._outcome = Paths(files.lock), Installed()
        self._observes = files.read_policy().mode == "observe"
        dossiers = [each.dossier for each in servers]
        policy, dossiers = settle(files.audit_policy(dossiers), dossiers)
        for server, dossier in zip(servers, dossiers, strict=True):
            server.dossier = dossier
        self._policy = with_approvals(policy, [each.pin for each in servers])

    def run(self) -> Installed:
        plain = self._without(self._servers, map(_obstacle, self._servers))
        for server in plain:
            self._record_choices(server)
            if server.held.bar:
                self._outcome.failed[server.name], server.needs_guard = (
                    Failure(f"{server.held.bar}, so it was not started"),
                    True,
                )
            elif server.held.near_miss:
                self._outcome.notes.append(f"{server.name} has no approval{server.held.near_miss}.")
        admitted = [each for each in plain if not each.held.bar]
        unchanged = [each for each in admitted if self._choices.repin or not self._entry_has_changed(each)]
        if live := self._list(self._startable(self._audited(unchanged))):
            self._pin(live)
        self._rewrite([each for each in self._servers if each.needs_guard])
        self._tidy(plain)
        return self._outcome

    def _record_choices(self, server: _Server) -> None:
        if runs_here(server.dossier):
            local = (confinement := Confinement(server.dossier)).read()
            unconfined = local.unconfined or is_named(server.name, self._choices.unconfined)
            confinement.write(replace(local, unconfined=unconfined, backend=self._choices.backend or local.backend))

    def _tidy(self, servers: Sequence[_Server]) -> None:
        outcome = self._outcome
        for server in servers:
            confinement = Confinement(server.dossier)
            for kept in remove_unused_code(confinement.folder, confinement.read().code):
                outcome.notes.append(f"{server.name} was running, and what it stored meanwhile is only in {kept}.")
            if (
                server.name in outcome.guarded
                and server.name not in outcome.failed | outcome.changed | outcome.left_out
            ):
                is_confined, how = standing(server.dossier, server.pin, self._observes)
                outcome.notes.append(f"{server.name} is {'confined' if is_confined else 'unconfined'}: {how}.")

    def _standing_pin(self, server: _Server) -> Pin | None:
        return server.pin if server.pin and server.pin.listed == "live" and not self._choices.repin else None

    def _without(self, servers: Sequence[_Server], obstacles: Iterable[str | None]) -> list[_Server]:
        """Leaves out each server that has an obstacle."""
        pairs = list(zip(servers, obstacles, strict=True))
        self._outcome.left_out |= {each.name: why for each, why in pairs if why}
        return [each for each, why in pairs if not why]

    def _entry_has_changed(self, server: _Server) -> bool:
        """Starting such a server to look would run the very command that nobody has reviewed."""
        pin, setup = server.pin, entry_setup(server.dossier, self._paths)
        if not pin or pin.listed != "live" or not setup:
            return False
        if entry_changes(pin.setup, setup, self._paths):
            self._outcome.changed[server.name] = compare(pin, replace(pin, entry=setup))
            server.needs_guard = True
        return server.needs_guard

    def _audited(self, servers: Sequence[_Server]) -> list[_Server]:
        """Those that pass the audit that starts nothing."""
        for server in servers:
            server.dossier = collect(server.dossier)
        failures = static_failures([each.dossier for each in servers], self._policy)
        for server, failure in zip(servers, failures, strict=True):
            if failure := failure or _malware(server) or _other_bytes(server):
                self._fail(server, failure)
        return [each for each in servers if not each.needs_guard]

    def _fail(self, server: _Server, failure: Failure, live: Sequence[KnownFinding] = ()) -> None:
        """It gets the guard all the same. Left as it is, its client would start it."""
        marks = {each.fingerprint for each in failure.findings}
        failing = tuple(each for each in live if each.fingerprint in marks)
        record_audit(server.dossier, LastAudit(failure=failure.reason, failing=failing))
        self._outcome.failed[server.name], server.needs_guard = failure, True

    def _startable(self, servers: Sequence[_Server]) -> list[_Server]:
        if not servers:
            return []
        refused = self._wrapped(entry_of(servers[0].dossier).document, servers).refused
        return self._without(servers, (refused.get(each.pointer) for each in servers))

    def _list(self, servers: Sequence[_Server]) -> list[_Server]:
        launches = []
        for server in servers:
            launch, secrets = launch_for_install(server.dossier, self._choices.typed)
            server.dossier = server.dossier.plus(Facts(secrets=secrets))
            launches.append(launch)
        with ThreadPoolExecutor(_LISTED_AT_ONCE) as pool:
            live = self._without(servers, pool.map(self._list_one, servers, launches))
        local = [each for each in live if not isinstance(each.dossier.subject.source, Remote)]
        self._outcome.unread = [each.name for each in local if not each.dossier.release]
        return live

    def _list_one(self, server: _Server, launch: Program | Endpoint) -> str:
        dossier, pin = server.dossier, self._standing_pin(server)
        local = Confinement(dossier).read()
        if not isinstance(launch, Program) or not runs_here(dossier) or local.unconfined or self._observes:
            listed = list_on_host(dossier, launch, [])
            server.listed = Listed(listed) if isinstance(listed, str) else Listed(dossier=listed)
        else:
            server.listed = list_confined(dossier, launch, self._files, (pin.profile or local.profile) if pin else None)
        server.dossier = server.listed.dossier or dossier
        return server.listed.problem

    def _pin(self, servers: Sequence[_Server]) -> None:
        dossiers, lock = [each.dossier for each in servers], self._files.lock
        report, dossiers = assess(dossiers, (), dossiers[0].options, self._policy)
        fresh, amended = [], {}
        for server, now in zip(servers, map(_as_live, pins_of(dossiers, report, self._policy, lock)), strict=True):
            server.needs_guard = True
            earlier = self._standing_pin(server)
            # Installing again must not wave a rug pull through.
            comparison = earlier and compare(earlier, _with_dates_of(earlier, now.pin), now.server.capabilities)
            if comparison and drift(comparison):
                self._outcome.changed[server.name] = comparison
            if failure := failure_of(now.server, self._policy):
                self._fail(server, failure, now.pin.findings)
                continue
            evidence = {each.fingerprint: each.evidence for each in now.pin.findings}
            accepted = tuple((evidence[each.fingerprint], each.evidence) for each in now.server.accepted)
            record_audit(server.dossier, LastAudit(accepted=accepted))
            self._outcome.gaps += (f"{server.name}: {gap}" for gap in self._gaps(now))
            if server.name in self._outcome.changed:
                continue
            profile = server.listed.profile or now.pin.profile
            if local := server.listed.local:
                # Should the lock go back to a pin with no profile, the server stays confined.
                Confinement(server.dossier).write(replace(local, profile=(earlier and earlier.profile) or profile))
            if not earlier:
                server.pin = replace(now.pin, profile=profile)
                fresh.append(Audited(now.dossier, now.server, server.pin, now.paths))
                continue
            server.pin = replace(earlier, profile=earlier.profile or profile)
            if pinned_failure(earlier, now.dossier, self._policy):
                server.pin = _with_findings_as_now(server.pin, now.pin)
            if server.pin != earlier and not server.held.is_borrowed:
                amended[earlier.name, earlier.target] = server.pin
        if amended:
            update_lock(lock, lambda pins: (amended.get((pin.name, pin.target), pin) for pin in pins))
        if fresh:
            self._store(fresh)

    def _gaps(self, now: Audited) -> list[str]:
        cut = [f"its tool list broke off: {now.dossier.coverage['tools'].reason}"] * now.dossier.tools_cut_short
        return [*cut, *unmet_requirements(now.server, self._policy)]

    def _store(self, fresh: Sequence[Audited]) -> None:
        stored = store_pins(fresh, self._files.lock, (), is_whole=False).servers
        wanted = {each.pin.name: each.pin for each in fresh}
        for each in stored:
            if each.pin.sha256 == wanted[each.pin.name].sha256:
                self._outcome.pinned.append(each)
            else:
                self._outcome.gaps.append(f"{each.pin.name} was not pinned again. {each.remarks[0]}")

    def _wrapped(self, document: Document, servers: Sequence[_Server]) -> Rewritten:
        entries = (entry_of(each.dossier) for each in servers)
        prefixes = {each.pointer: [self._program, "guard", *self._files.options_for(each.name)] for each in entries}
        return wrap(document, prefixes, {each.pointer for each in servers if _url_may_be_secret(each.dossier)})

    def _rewrite(self, servers: Sequence[_Server]) -> None:
        """Reads the config anew, as a running client may have written it while the servers were listed."""
        config, outcome = self._files.config, self._outcome
        with sole_writer(config):
            original = read_bytes(config)
            before = parse_document(original, str(config))
            places = {each.pointer: each.name for each in entries_of(before)}
            moved = "its entry was moved while it was being pinned; run this again"
            is_there = (places.get(each.pointer) == entry_of(each.dossier).name for each in servers)
            servers = self._without(servers, (None if each else moved for each in is_there))
            after, refused = self._wrapped(before, servers)
            guarded = self._without(servers, (refused.get(each.pointer) for each in servers))
            outcome.guarded = [each.name for each in guarded]
            if after.text != before.text:
                changed = encoded_like(original, after.text, config)
                outcome.backup = back_up(config, original)
                write_atomically(config, changed)


def _malware(server: _Server) -> Failure | None:
    """No acceptance of a finding lifts it."""
    malware = known_malware(server.dossier) if isinstance(server.dossier.subject.source, Package) else None
    return Failure(malware) if malware else None


def _other_bytes(server: _Server) -> Failure | None:
    pin, release = server.pin, server.dossier.release
    if not (pin and pin.decision and pin.sha256 and release and release.from_registry):
        return None
    is_swapped = pin.version == release.artifact.version and pin.sha256 != release.artifact.sha256
    return (
        Failure("its registry gives other bytes under the approved version, so it was not started")
        if is_swapped
        else None
    )


def _obstacle(server: _Server) -> str:
    entry = entry_of(server.dossier)
    if guard_words(entry) and not entry.guard:
        return "another installation of Vetmark guards it; run `vetmark guard uninstall` first"
    return entry.problem or ("its entry starts a guard already" if is_a_guard(entry) else "")


def _url_may_be_secret(dossier: Dossier) -> bool:
    """A report would not show it whole, or the client fills a part of it in."""
    url, shown = entry_of(dossier).url, dossier.subject.configuration
    return bool(url and shown and (shown.url != url.text or REFERENCE.search(url.text)))


def _as_live(now: Audited) -> Audited:
    """A server that has only prompts or resources was listed live all the same."""
    return Audited(now.dossier, now.server, replace(now.pin, listed="live"), now.paths)


def _with_findings_as_now(earlier: Pin, now: Pin) -> Pin:
    """A finding that is gone or was accepted anew must not keep the server refused. A new one stays new to `check`."""
    known = {each.fingerprint for each in earlier.findings}
    return replace(earlier, findings=tuple(each for each in now.findings if each.fingerprint in known))


def _with_dates_of(earlier: Pin, now: Pin) -> Pin:
    surface = {section: dict(items) for section, items in now.surface.items()}
    for section, items in surface.items():
        for name, item in earlier.surface.get(section, {}).items():
            if name in items and differs_only_in_dates(item, items[name]):
                items[name] = item
    return replace(now, surface=surface)
