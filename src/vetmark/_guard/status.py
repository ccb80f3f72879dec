"""How far each entry of a config is protected, and why. Nothing is started."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from vetmark._approval.company_lock import is_url
from vetmark._approval.rewriting import backups_of
from vetmark._audit.dossier import Dossier
from vetmark._audit.opening import open_dossiers
from vetmark._audit.policy import with_file
from vetmark._guard.admission import Guarded, admit, entry_of, is_a_guard
from vetmark._guard.confining import standing
from vetmark._guard.files import Files
from vetmark._guard.launch import login_of
from vetmark._guard.wrapping import entries_in, prefix_of, steering_variables, why_not_wrapped
from vetmark._targets.entry import Entry
from vetmark._targets.guarded import is_this_program
from vetmark._untrusted.secrets import redact
from vetmark.errors import VetmarkError
from vetmark.model._base import Record
from vetmark.model._options import Options
from vetmark.model._policy import Policy

State = Literal["confined", "guarded", "refused", "unguarded", "disabled", "unchecked"]
_Outcome = tuple[State, str]


class EntryStatus(Record, frozen=True, kw_only=True):
    name: str
    pointer: str
    state: State
    why: str


def statuses(config: Path) -> list[EntryStatus]:
    """Raises InputError for a config that cannot be read."""
    dossiers = _dossiers(config)
    entries = list(map(entry_of, dossiers))
    outcomes = {each.pointer: _without_a_guard(each) for each in entries}
    by_files: dict[tuple[str, str | None, str | None], list[Entry]] = {}
    for entry in entries:
        if entry.guard and not entry.disabled:
            by_files.setdefault(_files_named_by(entry), []).append(entry)
    for named, guarded in by_files.items():
        try:
            outcomes |= _behind_a_guard(guarded, *named)
        except VetmarkError as error:
            outcomes |= {each.pointer: ("refused", str(error)) for each in guarded}
    return [
        EntryStatus(name=entry.name, pointer=entry.pointer, state=state, why=redact(why, dossier.subject.secrets))
        for dossier, entry, (state, why) in zip(dossiers, entries, outcomes.values(), strict=True)
    ]


def _dossiers(config: Path) -> list[Dossier]:
    if not entries_in(config):
        return []
    return [each for each in open_dossiers([str(config)], Options(), lambda _: None)[0] if each.configured]


def _without_a_guard(entry: Entry) -> _Outcome:
    if entry.disabled:
        return "disabled", "its client does not start it"
    if is_a_guard(entry) and is_this_program(entry.command[0].text):
        return "unchecked", "it is a guard that was entered by hand, for the servers of the config that it names"
    if is_a_guard(entry):
        return "unchecked", "it starts a vetmark other than this one, which may be gone or not be Vetmark"
    return "unguarded", why_not_wrapped(entry) or "its client starts it directly; run `vetmark guard install`"


def _files_named_by(entry: Entry) -> tuple[str, str | None, str | None]:
    _, _, config, *words = prefix_of(entry)
    options = dict(zip(words[::2], words[1::2], strict=True))
    return config, options.get("--lock"), options.get("--policy")


def _behind_a_guard(
    entries: Sequence[Entry], config: str, lock: str | None, policy_file: str | None
) -> dict[str, _Outcome]:
    """The guard reads the config that its words name. After a copy or a move, that is not the entry's own."""
    files = Files.find(Path(config), lock, Path(policy_file) if policy_file else None)
    if _would_call_a_stranger(files):
        why = "its guard was not installed here, and its lock or policy names an address to ask"
        return {each.pointer: ("unchecked", why) for each in entries}
    policy, known = files.read_policy(), {_identity(entry_of(each)): each for each in _dossiers(files.config)}
    if policy.mode == "observe":
        why = f"the guard only observes it, as {files.policy_file} says"
        return {each.pointer: ("unguarded", why) for each in entries}
    moved: _Outcome = "refused", f"its guard reads {files.config}, which has no such entry; install again"
    found = {each.pointer: known[_identity(each)] for each in entries if _identity(each) in known}
    admitted = map(_admitted, found.values(), admit(list(found.values()), files, policy))
    return {each.pointer: moved for each in entries} | dict(zip(found, admitted, strict=True))


def _identity(entry: Entry) -> tuple[str, ...]:
    return entry.pointer, *(word.text for word in (*entry.command, *filter(None, [entry.url])))


def _would_call_a_stranger(files: Files) -> bool:
    """A project can bring a config that looks guarded. Only `install` leaves a backup in the state folder."""
    policy = with_file(Policy(), files.policy_file) if files.policy_file.exists() else Policy()
    addresses = (files.company, policy.company_lock, policy.guard.trail)
    calls = any(map(is_url, addresses)) or policy.guard.agentgraph_min_score is not None
    return calls and all(each.parent == files.config.parent for each in backups_of(files.config))


def _admitted(dossier: Dossier, server: Guarded) -> _Outcome:
    if server.refusal:
        return "refused", server.refusal
    is_confined, why = standing(dossier, server.pin, observes=False)
    if is_confined and (names := steering_variables(server.entry)):
        is_confined, why = False, f"its {names[0]} reaches the guard itself; `vetmark guard install` sets it aside"
    if (login := login_of(server.launch)) and login.store.has_grant:
        why += "; it has a login in the keyring"
    return ("confined", why) if is_confined else ("guarded", f"unconfined, as {why}")
