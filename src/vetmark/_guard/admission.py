"""Decides, before anything is started, which servers of a config may run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import msgspec

from vetmark._approval.floating import floating
from vetmark._approval.items import Itemiser, surface_digest
from vetmark._approval.pinning import itemiser_for
from vetmark._approval.portable import Paths
from vetmark._approval.setup import entry_setup, secret_values
from vetmark._approval.setup_changes import setup_changes
from vetmark._approval.shape import respelled
from vetmark._approval.standing import is_approved
from vetmark._audit.dossier import Dossier
from vetmark._audit.opening import open_dossiers
from vetmark._audit.stage import Facts
from vetmark._guard.confining import confined
from vetmark._guard.files import Files
from vetmark._guard.holding import Held, held_pins
from vetmark._guard.last_audit import last_audit
from vetmark._guard.launch import Program, is_entry_filled_in, launch_of, secrets_in_use
from vetmark._guard.processes import Starter
from vetmark._guard.vetting import pinned_failure
from vetmark._protocol.endpoint import Endpoint
from vetmark._targets.entry import Entry
from vetmark._targets.shell_words import program_name
from vetmark._untrusted.secrets import redact
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError, TrustError
from vetmark.model._lock import Pin, Setup
from vetmark.model._options import Options, Progress
from vetmark.model._policy import GuardPolicy, Policy
from vetmark.model._subject import Folder


@dataclass(frozen=True)
class Guarded:
    name: str
    entry: Entry
    launch: Program | Endpoint | None
    pin: Pin | None
    itemiser: Itemiser
    secrets: tuple[str, ...]
    refusal: str
    """Why it may not run, with what to do about it. Empty if it may."""
    review: str
    """How to review a change in it."""
    started: Starter | None = None
    """Where its program was started ahead of the first connection."""


def open_config(config: Path, options: Options, progress: Progress) -> list[Dossier]:
    """Its servers that are switched on, or the one that was asked for."""
    if not config.is_file():
        raise InputError(f"{config}: no such file; name a client's config")
    dossiers = [each for each in open_dossiers([str(config)], options, progress)[0] if each.configured]
    if not dossiers:
        raise InputError(f"{config}: not a client's config")
    return [each for each in dossiers if options.server or not entry_of(each).disabled]


def entry_of(dossier: Dossier) -> Entry:
    assert dossier.configured
    return dossier.configured.entry


def is_a_guard(entry: Entry) -> bool:
    """A guard that was written into the config by hand, or by another installation."""
    pairs = zip(entry.command, entry.command[1:], strict=False)
    return any(program_name(first) == "vetmark" and second.text == "guard" for first, second in pairs)


def admit_servers(files: Files, server: str | None, policy: GuardPolicy, from_client: Sequence[str]) -> list[Guarded]:
    dossiers = open_config(files.config, Options(server=server), lambda _: None)
    # A config may hold the entry that starts this guard.
    dossiers = [each for each in dossiers if server or not is_a_guard(entry_of(each))]
    if from_client and not server:
        raise InputError("a command after -- belongs to one entry: name it with --server")
    return admit(_in_scope(dossiers, from_client), files, policy, from_client)


def admit(
    dossiers: Sequence[Dossier], files: Files, policy: GuardPolicy, from_client: Sequence[str] = ()
) -> list[Guarded]:
    in_force = msgspec.structs.replace(files.audit_policy(dossiers), guard=policy)
    pairs = zip(dossiers, held_pins(dossiers, files, from_client), strict=True)
    return [_guarded(dossier, files, held, in_force, from_client) for dossier, held in pairs]


def entry_changes(pinned: Setup, now: Setup, paths: Paths) -> list[str]:
    """A client may start the guard with another home folder, under which the same path is spelled differently."""
    return [each.summary for each in setup_changes(*(respelled(setup, paths.out_of_text) for setup in (pinned, now)))]


def _in_scope(dossiers: list[Dossier], from_client: Sequence[str]) -> list[Dossier]:
    """Claude Code keeps every project's servers in one file, and a project's own wins over one of the same name."""
    here = Path.cwd()

    def fitness(dossier: Dossier) -> tuple[bool, int]:
        entry = entry_of(dossier)
        is_local = entry.pointer.startswith("/projects/")
        nearness = (len(entry.workspace.parts) if here.is_relative_to(entry.workspace) else -1) if is_local else 0
        return bool(from_client) and is_entry_filled_in(entry, from_client), nearness

    is_alone = len({each.subject.name for each in dossiers}) == 1
    best = {each.subject.name: each for each in sorted(dossiers, key=fitness) if is_alone or fitness(each)[1] >= 0}
    return [each for each in dossiers if best.get(each.subject.name) is each]


def _guarded(dossier: Dossier, files: Files, held: Held, policy: Policy, from_client: Sequence[str]) -> Guarded:
    entry, paths, pin = entry_of(dossier), Paths(files.lock), held.pin
    install = files.install_command(entry.name)
    review = f"To review the change, the user can run: {install}"
    problem = entry.problem or ("its entry starts another guard" if is_a_guard(entry) else "")
    launch = None if problem else launch_of(entry, from_client)
    dossier = dossier.plus(Facts(secrets=tuple(secrets_in_use(entry, launch)) if launch else ()))
    launch = launch and confined(launch, dossier, pin, files, policy.guard.mode == "observe")
    setup = entry_setup(dossier, paths)

    if problem:
        refusal = problem
    elif from_client and not is_entry_filled_in(entry, from_client):
        refusal = f"the client asked for another command than the one in {files.config}. Restart the client"
    elif held.bar:
        refusal = held.bar
    elif failure := last_audit(dossier).failure:
        refusal = f"it failed its last audit: {failure}. To audit it again, the user can run: {install}"
    elif not pin or not pin.entry or not setup:
        refusal = (
            f"it is not in the lock, {redact(files.named_lock)}{held.near_miss}. To pin it, the user can run: {install}"
        )
    elif changes := entry_changes(pin.entry, setup, paths):
        refusal = f"its entry differs from its pin: {listed(changes, 3)}. {review}"
    elif pin.listed != "live":
        refusal = f"its pin has no live tool list. To pin one, the user can run: {install}"
    elif failure := pinned_failure(pin, dossier, policy):
        refusal = _decision_problem(pin, held, policy.guard) or f"{failure}. To see them, the user can run: {install}"
    else:
        refusal = (
            _decision_problem(pin, held, policy.guard)
            or _trust_problem(pin, dossier, policy.guard, files)
            or _profile_problem(entry.name, policy.guard)
        )
    itemiser = itemiser_for(dossier, paths)
    secrets = tuple(secret_values(dossier))
    return Guarded(entry.name, entry, launch, pin and itemiser.anew(pin), itemiser, secrets, refusal, review)


def _decision_problem(pin: Pin, held: Held, policy: GuardPolicy) -> str:
    if policy.require_approval and not is_approved(pin):
        state = f"its approval expired on {pin.decision.expires}" if pin.decision else "it is pinned, but not approved"
        return f"{state}{held.near_miss}. `vetmark approve` records an approval"
    return ""


def _trust_problem(pin: Pin, dossier: Dossier, policy: GuardPolicy, files: Files) -> str:
    if not policy.trail:
        return ""
    from vetmark._trust import admission

    if floating(dossier):
        return "a trust record is for one release, and its entry lets the version change. `vetmark pin --fix` ends that"
    sha256 = pin.sha256
    if isinstance(dossier.subject.source, Folder):
        from vetmark._releases.obtain import obtain

        # A pin's digest of a folder leaves the lock out, and a record's does not.
        sha256 = obtain(dossier.subject.source, offline=True, progress=dossier.progress).artifact.sha256
    try:
        admission.admit(
            policy.trail if "://" in policy.trail else str(files.policy_file.parent / Path(policy.trail).expanduser()),
            issuers=policy.issuers,
            sha256=sha256 or surface_digest(pin.surface),
            server=pin.package or pin.setup.url,
            min_score=policy.min_score,
            max_age=timedelta(days=policy.max_age_days),
        )
    except TrustError as error:
        return f"it has no trust record that meets the policy: {error}"
    return ""


def _profile_problem(name: str, policy: GuardPolicy) -> str:
    if policy.agentgraph_min_score is None:
        return ""
    if name not in policy.agentgraph_dids:
        return "the policy asks for an AgentGraph score, and names no DID for it"
    from vetmark._trust.agentgraph.profile import require_profile

    try:
        require_profile(policy.agentgraph_dids[name], min_score=policy.agentgraph_min_score, url=policy.agentgraph_url)
    except TrustError as error:
        return f"it has no AgentGraph score that meets the policy: {error}"
    return ""
