"""The files that a guard works from, and the folder where guards keep their state."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from vetmark._approval.company_lock import is_url, personal_lock
from vetmark._approval.lock_file import read_whole_if_any
from vetmark._approval.locks import Locks, open_locks
from vetmark._approval.portable import Paths
from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import in_force, with_file
from vetmark._guard.migration import migrate
from vetmark.errors import InputError
from vetmark.model._lock import LOCK_NAME
from vetmark.model._policy import POLICY_NAME, GuardPolicy, Policy


@dataclass(frozen=True)
class Files:
    """All absolute, as a client starts the guard in a folder of its own choice."""

    config: Path
    lock: Path
    """The user's own, and the only one that is written."""
    policy: Path | None
    """Only one that was named."""
    company: str | None = None
    """The URL or path of a lock that was named, and is somebody else's."""

    @classmethod
    def find(cls, config: Path, lock: Path | str | None, policy: Path | None) -> "Files":
        config, policy = _absolute(config), policy and _absolute(policy)
        migrate(config)
        if is_url(lock):
            return cls(config, personal_lock(), policy, str(lock))
        if lock:
            named = _absolute(Path(lock))
            is_borrowed = _is_anothers(named, config)
            return cls(config, personal_lock(), policy, str(named)) if is_borrowed else cls(config, named, policy)
        if policy and with_file(Policy(), policy).company_lock:
            return cls(config, personal_lock(), policy)
        usual = [config.parent / LOCK_NAME, _absolute(Path(LOCK_NAME))]
        return cls(config, next(filter(Path.exists, usual), usual[-1]), policy)

    @property
    def named_lock(self) -> str:
        return self.company or str(self.lock)

    @property
    def policy_file(self) -> Path:
        """Beside the lock, as the working folder may be a stranger's project."""
        return self.policy or (self.lock if is_url(self.company) else Path(self.named_lock)).with_name(POLICY_NAME)

    def read_policy(self) -> GuardPolicy:
        policy = self._whole_policy()
        required = policy.require_approval or policy.guard.require_approval
        return msgspec.structs.replace(policy.guard, require_approval=required)

    def open_locks(self) -> Locks:
        own = {self.lock: read_whole_if_any(self.lock)}
        return open_locks(own, [self.company] if self.company else [], self._whole_policy())

    def _whole_policy(self) -> Policy:
        return with_file(Policy(), self.policy_file) if self.policy or self.policy_file.exists() else Policy()

    def audit_policy(self, dossiers: Sequence[Dossier]) -> Policy:
        """As in an audit, a file among these servers' own code counts only where it was named."""
        if self.policy:
            return with_file(Policy(), self.policy)
        return in_force(Policy(nearby=str(self.policy_file)), dossiers) if self.policy_file.exists() else Policy()

    def refuse_a_strangers_policy(self) -> None:
        """For a lock that nobody named. A client starts its servers in whichever project is open."""
        is_related = self.config.resolve().is_relative_to(self.lock.parent.resolve())
        if not is_related and not self.policy and self.policy_file.exists():
            raise InputError(
                f"{self.policy_file} would steer the guard of {self.config} only because the client works in that "
                "folder. If it is yours, name the lock with --lock"
            )

    def options_for(self, server: str) -> list[str]:
        policy = ["--policy", str(self.policy)] if self.policy else []
        return [str(self.config), "--server", server, "--lock", self.named_lock, *policy]

    def install_command(self, server: str) -> str:
        words = ["vetmark", "guard", "install", *self.options_for(server)]
        return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def state_path() -> Path:
    """Under the home folder itself, as clients strip the variables that would move it."""
    return Path.home() / ".vetmark" / "guard"


def state_folder(*parts: str) -> Path:
    """Makes it, for its owner only."""
    folder = state_path().parent
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        for part in (state_path().name, *parts):
            folder /= part
            folder.mkdir(mode=0o700, exist_ok=True)
        state_path().chmod(0o700)
    except OSError as error:
        raise InputError(f"{folder}: the guard cannot keep its state there: {error.strerror}") from error
    return folder


def _is_anothers(lock: Path, config: Path) -> bool:
    """It cannot be written; or it holds decisions, was never about this config, and is not its project's."""
    if not lock.exists():
        return False
    if not os.access(lock, os.W_OK) or not os.access(lock.parent, os.W_OK):
        return True
    if config.resolve().is_relative_to(lock.parent.resolve()):
        return False
    pins, place = read_whole_if_any(lock).pins, Paths(lock).of_file(config)
    return any(pin.decision for pin in pins) and all(pin.target != place for pin in pins)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path.expanduser()))
