"""Reads vetmark.toml, and keeps one that lies inside a target from steering that target's audit."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._targets.local_code import has_manifest, project_of
from vetmark._targets.machine import Machine
from vetmark._targets.registry_listing import CLIENT as REGISTRY
from vetmark._untrusted import pointer
from vetmark._untrusted.files import read_text
from vetmark._untrusted.wording import listed
from vetmark.model._coverage import CHECKS, Check
from vetmark.model._findings import SEVERITIES, Severity
from vetmark.model._policy import Acceptance, GuardPolicy, Policy
from vetmark.model._subject import Folder, Source

if TYPE_CHECKING:
    from vetmark._untrusted.documents import Document

POLICY_SCHEMA = 1

_SETTINGS: dict[str, tuple[Any, str]] = {
    "fail_on": (Severity, f"one of {listed(SEVERITIES)}"),
    "fail_on_score_below": (Annotated[int, msgspec.Meta(ge=0, le=100)], "a whole number from 0 to 100"),
    "fail_on_flow": (bool, "true or false"),
    "require": (tuple[Check, ...], f"a list out of {listed(CHECKS)}"),
    "require_approval": (bool, "true or false"),
    "fail_on_dependency_change": (bool, "true or false"),
    "review_days": (Annotated[int, msgspec.Meta(ge=1, le=3650)], "a whole number from 1 to 3650"),
}
_PATTERNS = (tuple[str, ...], 'a list of tools, such as ["send_mail", "github/create_*"]')
_GUARD_SETTINGS: dict[str, tuple[Any, str]] = {
    "mode": (Literal["enforce", "observe"], "enforce or observe"),
    **dict.fromkeys(("allow", "ask", "deny", "ingress"), _PATTERNS),
    "flagged_results": (Literal["warn", "withhold"], "warn or withhold"),
    "require_approval": _SETTINGS["require_approval"],
    "trail": (str, "a folder or a URL, in quotes"),
    "issuers": (tuple[str, ...], "a list of DIDs"),
    "min_score": _SETTINGS["fail_on_score_below"],
    "max_age_days": _SETTINGS["review_days"],
}


def settle(policy: Policy, dossiers: Sequence[Dossier]) -> Policy:
    """The policy in force for these servers."""
    if policy.nearby is None:
        return policy
    path, policy = Path(policy.nearby), msgspec.structs.replace(policy, nearby=None)
    around = [dossier for dossier in dossiers if _came_with(path, dossier)]
    for dossier in around:
        dossier.notes.append(f"{path.name} lies in the audited folder and was not read. If it is yours, add --policy.")
    return policy if around else with_file(policy, path)


def lies_inside(path: Path, source: Source) -> bool:
    """Whether the file, or the link to it, is one of the audited ones, or of the package that they are a part of."""
    if not isinstance(source, Folder):
        return False
    root, folders = source.path.resolve(), (path.absolute().parent.resolve(), path.resolve().parent)
    if project_of(root, Machine.current()) in folders:
        return True
    return root in folders if source.entry_only else any(folder.is_relative_to(root) for folder in folders)


def _came_with(path: Path, dossier: Dossier) -> bool:
    """A package's repository also holds its `server.json`."""
    entry = dossier.configured.entry if dossier.configured else None
    if entry and entry.client == REGISTRY and has_manifest(path.parent):
        return lies_inside(path, Folder(Path(entry.document.name).parent))
    return lies_inside(path, dossier.subject.source)


def with_file(flags: Policy, path: Path) -> Policy:
    """The file's policy, with the flags over it."""
    settings = read_settings(read_text(path), str(path))
    settings = {name: value for name, value in settings.items() if name not in flags.given}
    return msgspec.structs.replace(flags, **settings, given=(*flags.given, *settings), file=str(path))


def read_settings(text: str, name: str) -> dict[str, Any]:
    """The fields of `Policy` that a file sets. A misspelt key is an error: ignoring it would loosen the policy."""
    from vetmark._untrusted.documents import Document

    if not text.strip():
        return {}
    document = Document(name, text, "toml")
    if (schema := document.value.get("schema", POLICY_SCHEMA)) != POLICY_SCHEMA:
        later = isinstance(schema, int) and schema > POLICY_SCHEMA
        cause = f"policy schema {schema} is from a later Vetmark" if later else "schema must be a whole number"
        raise document.error("/schema", f"{cause}; this one reads {POLICY_SCHEMA}")
    settings: dict[str, Any] = {}
    for key, value in document.value.items():
        at, field = pointer.child("", key), key.replace("-", "_")
        _expect_known(document, at, field, [*_SETTINGS, "accept", "guard", "schema"])
        if field in settings:
            raise document.error(at, f"{key} is set twice")
        if field == "accept":
            settings["accepted"] = tuple(_acceptances(document, value))
        elif field == "guard":
            settings[field] = _guard(document, value)
        elif field != "schema":
            settings[field] = _setting(document, at, field, value)
    return settings


def _setting(document: "Document", at: str, field: str, value: Any) -> Any:
    kind, wanted = _SETTINGS[field]
    if isinstance(value, str):
        value = [value] if field == "require" else value.strip().lower()
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        raise document.error(at, f"{at[1:]} must be {wanted}") from None


def _guard(document: "Document", table: Any) -> GuardPolicy:
    if not isinstance(table, dict):
        raise document.error("/guard", "write the guard's settings under a heading [guard]")
    settings: dict[str, Any] = {}
    for key, value in table.items():
        at, field = pointer.child("/guard", key), key.replace("-", "_")
        _expect_known(document, at, field, _GUARD_SETTINGS)
        if field in settings:
            raise document.error(at, f"{key} is set twice")
        kind, wanted = _GUARD_SETTINGS[field]
        try:
            settings[field] = msgspec.convert(value, kind)
        except msgspec.ValidationError:
            raise document.error(at, f"{key} must be {wanted}") from None
    guard = GuardPolicy(**settings)
    if settings.keys() & {"trail", "issuers", "min_score", "max_age_days"} and not (guard.trail and guard.issuers):
        raise document.error("/guard", "to require a trust record, set both trail and issuers")
    return guard


def _acceptances(document: "Document", tables: Any) -> Iterable[Acceptance]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise document.error("/accept", "write each accepted finding under a heading [[accept]]")
    for number, table in enumerate(tables):
        at = f"/accept/{number}"
        for key, value in table.items():
            _expect_known(document, pointer.child(at, key), key, Acceptance.__struct_fields__)
            if not isinstance(value, str):
                raise document.error(pointer.child(at, key), f"{key} must be text in quotes")
        if lacking := [key for key in Acceptance.__struct_fields__ if key != "by" and not table.get(key, "").strip()]:
            raise document.error(at, f"this [[accept]] lacks {listed(lacking)}; `vetmark accept` writes a whole one")
        if not is_day(table["expires"]):
            raise document.error(f"{at}/expires", "expires must be a date, written as YYYY-MM-DD")
        yield Acceptance(**table)


def is_day(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text))
    except ValueError:
        return False


def _expect_known(document: "Document", at: str, key: str, known: Collection[str]) -> None:
    if key in known:
        return
    spelled = [name.replace("_", "-") for name in known]
    if key.replace("_", "-") in (name.replace("_", "-") for name in _SETTINGS):
        hint = f"move it above {'[guard]' if at.startswith('/guard') else 'the first [[accept]]'}"
    elif near := difflib.get_close_matches(key.lower().replace("_", "-"), spelled, 1):
        hint = f"did you mean {near[0]}?"
    else:
        hint = f"the keys are {listed(spelled)}"
    raise document.error(at, f"unknown key {pointer.parts(at)[-1]}: {hint}")
