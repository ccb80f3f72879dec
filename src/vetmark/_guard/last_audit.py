"""What `install` last found of each server. Not in the lock, where `check` would take failures for known findings."""

from pathlib import Path

import msgspec

from vetmark._approval.pinning import name_of
from vetmark._approval.portable import Paths
from vetmark._audit.dossier import Dossier
from vetmark._guard.files import state_folder, state_path
from vetmark._untrusted.cache import load
from vetmark._untrusted.digest import digest
from vetmark._untrusted.storage import write_atomically
from vetmark.model._base import Record
from vetmark.model._lock import KnownFinding


class LastAudit(Record, frozen=True, kw_only=True):
    failure: str = ""
    """Why the policy failed it. The guard refuses it until another `install` passes."""
    failing: tuple[KnownFinding, ...] = ()
    """Those of its live list, for `accept`, whose sandbox may not get the server to show them."""
    accepted: tuple[tuple[str, str], ...] = ()
    """The evidence of a finding, and that of the acceptance which the audit held good for it."""


def last_audit(dossier: Dossier) -> LastAudit:
    if not dossier.configured or not (path := _path(dossier)).exists():
        return LastAudit()
    return load(path, LastAudit) or LastAudit(failure="its record is damaged")


def record_audit(dossier: Dossier, audit: LastAudit) -> None:
    if audit == LastAudit():
        _path(dossier).unlink(missing_ok=True)
    else:
        state_folder(_path(dossier).parent.name)
        write_atomically(_path(dossier), msgspec.json.encode(audit), 0o600)


def _path(dossier: Dossier) -> Path:
    assert dossier.configured
    config = Path(dossier.configured.entry.document.name).resolve()
    return state_path() / "audits" / f"{digest([str(config), name_of(dossier, Paths(config))])[:24]}.json"
