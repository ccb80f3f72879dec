"""Writes accepted findings into the policy file, and keeps the rest of it as it is."""

import re
from collections.abc import Callable, Sequence, Set
from datetime import date, timedelta
from pathlib import Path

import msgspec

from vetmark._approval.rewriting import encoded_like
from vetmark._audit.acceptance import acceptances_for, evidence_digests, has_passed, name_to_accept, today
from vetmark._audit.dossier import Dossier
from vetmark._audit.pipeline import audit_dossiers
from vetmark._audit.policy import lies_inside, settle, with_file
from vetmark._audit.policy_file import POLICY_SCHEMA, read_settings
from vetmark._audit.stages.extensions import acceptance_name, evidence_digest, holds_policy, without_their_policy
from vetmark._audit.stages.targets import open_targets
from vetmark._untrusted.documents import Document
from vetmark._untrusted.editing import edited_toml
from vetmark._untrusted.files import decode, read_bytes
from vetmark._untrusted.secrets import redact
from vetmark._untrusted.storage import write_atomically
from vetmark._untrusted.windows_1252 import as_utf_8
from vetmark._untrusted.wording import listed
from vetmark._untrusted.writing import sole_writer
from vetmark.errors import InputError
from vetmark.model._days import is_day
from vetmark.model._lock import KnownFinding
from vetmark.model._options import Options, Progress
from vetmark.model._policy import Acceptance, Policy


def last_day(text: str) -> str:
    """A date, or a number of days from today."""
    days = re.fullmatch(r"(\d{1,4}) ?(?:d|days?)?", text.strip())
    day = (today() + timedelta(int(days[1]))).isoformat() if days else text.strip()
    if not is_day(day):
        raise InputError(f"--expires {text}: write a date as YYYY-MM-DD, or a number of days such as 90d")
    if has_passed(day):
        raise InputError(f"--expires {text}: that day has passed")
    return day


def run_accept(
    target: str,
    chosen: Sequence[str],
    terms: Acceptance,
    options: Options,
    path: Path,
    is_named: bool,
    progress: Progress,
    found_before: Callable[[Dossier], Sequence[KnownFinding]] = lambda _: (),
) -> tuple[list[Acceptance], bool]:
    """Accepts the findings that `chosen` names, or with none all that are open, on the `terms` given.

    `found_before` gives a server's findings that this audit may not see, as in a list that needs real credentials.
    Also returns whether the file lies inside the target, where an audit reads it only through `--policy`.
    """
    earlier = _accepted_in(decode(_existing(path), str(path)), path)
    dossiers, unreadable, extensions = open_targets([target], options, progress)
    if path.exists():
        # Its models can make findings, which an audit under it then has.
        own = with_file(Policy(), path) if is_named else Policy(nearby=str(path))
        _, dossiers = settle(without_their_policy(own, extensions)[0], dossiers)
    policy = Policy(accepted=earlier, file=str(path))
    report, dossiers = audit_dossiers(dossiers, unreadable, options, policy, extensions)
    every, still_open = [], []
    other_names: dict[str, set[str]] = {}
    for dossier, server in zip(dossiers, report.servers, strict=True):
        digests, holding = evidence_digests(dossier), {each.fingerprint for each in server.accepted}
        name = name_to_accept(server, path)
        other_names.setdefault(name, {name}).update(each.server for each in acceptances_for(server, policy))
        seen = [(each.rule, each.fingerprint, digests[each.fingerprint]) for each in server.findings]
        unseen = [(each.rule, each.fingerprint, each.evidence) for each in found_before(dossier)]
        for rule, fingerprint, evidence in dict.fromkeys([*seen, *unseen]):
            acceptance = msgspec.structs.replace(
                terms,
                server=name,
                rule=rule,
                fingerprint=fingerprint,
                evidence=evidence,
                reason=redact(terms.reason, dossier.subject.secrets),
            )
            every.append(acceptance)
            still_open += [] if fingerprint in holding and evidence == digests[fingerprint] else [acceptance]
    for extension in report.extensions:
        name, holding = acceptance_name(extension), {each.fingerprint for each in extension.accepted}
        other_names[name] = {name}
        for finding in extension.findings:
            found = {
                "rule": finding.rule,
                "fingerprint": finding.fingerprint,
                "evidence": evidence_digest(finding, extension),
            }
            every.append(msgspec.structs.replace(terms, server=name, reason=redact(terms.reason), **found))
            still_open += [] if finding.fingerprint in holding else every[-1:]
    # One finding can have one text in the source and another in the live list.
    findings = list({(each.server, each.fingerprint): each for each in every}.values())
    picked = {(each.server, each.fingerprint) for each in [_pick(name, findings) for name in chosen] or still_open}
    if accepted := list(dict.fromkeys(each for each in every if (each.server, each.fingerprint) in picked)):
        renewed = {(name, each.fingerprint) for each in accepted for name in other_names[each.server]}
        _write(path, accepted, renewed)
    in_a_server = any(lies_inside(path, dossier.subject.source) for dossier in dossiers)
    return accepted, in_a_server or any(holds_policy(each, path) for each in extensions)


def _pick(name: str, findings: Sequence[Acceptance]) -> Acceptance:
    found = [each for each in findings if each.rule == name or (len(name) >= 6 and each.fingerprint.startswith(name))]
    if len(found) == 1:
        return found[0]
    choices = listed((f"{each.fingerprint} ({each.rule} in {each.server})" for each in found or findings), 10)
    if found:
        raise InputError(f"{name} is more than one finding; give a fingerprint, or --server: {choices}")
    raise InputError(f"no finding is {name}; " + (f"there are: {choices}" if choices else "the target has none"))


def _write(path: Path, acceptances: Sequence[Acceptance], renewed: Set[tuple[str, str]]) -> None:
    """`renewed` has the server and fingerprint of each table that they replace."""
    with sole_writer(path):
        original = _existing(path)
        text = decode(original, str(path))
        if all(line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
            text = f"schema = {POLICY_SCHEMA}\n{text}"
        earlier, policy = _accepted_in(text, path), Document(str(path), text, "toml").value
        wanted, tables = [], []
        waiting = list(acceptances)
        for old, table in zip(earlier, policy.get("accept", ()), strict=True):
            if (old.server, old.fingerprint) not in renewed:
                wanted.append(old)
                tables.append(table)
            elif new := next((each for each in waiting if each.fingerprint == old.fingerprint), None):
                waiting.remove(new)
                wanted.append(new)
                tables.append(_as_table(new))
        changed = edited_toml(text, policy, policy | {"accept": [*tables, *map(_as_table, waiting)]})
        if list(_accepted_in(changed, path)) != [*wanted, *waiting]:
            raise InputError(f"{path}: left as it is, as its [[accept]] tables cannot be edited safely")
        write_atomically(path, encoded_like(original, changed, path))


def _existing(path: Path) -> bytes:
    return as_utf_8(read_bytes(path)) if path.exists() else b""


def _accepted_in(text: str, path: Path) -> tuple[Acceptance, ...]:
    accepted: tuple[Acceptance, ...] = read_settings(text, str(path)).get("accepted", ())
    return accepted


def _as_table(acceptance: Acceptance) -> dict[str, object]:
    fields = msgspec.structs.asdict(acceptance)
    fields["expires"] = not acceptance.false_alarm and date.fromisoformat(acceptance.expires)
    return {key.replace("_", "-"): value for key, value in fields.items() if value}
