"""The files that a guard works from, and the folder where guards keep their state."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.policy import settle, with_file
from vetmark.errors import InputError
from vetmark.model._lock import LOCK_NAME
from vetmark.model._policy import POLICY_NAME, GuardPolicy, Policy


@dataclass(frozen=True)
class Files:
    """All absolute, as a client starts the guard in a folder of its own choice."""

    config: Path
    lock: Path
    policy: Path | None
    """Only one that was named."""

    @classmethod
    def find(cls, config: Path, lock: Path | None, policy: Path | None) -> "Files":
        config = _absolute(config)
        usual = [config.parent / LOCK_NAME, _absolute(Path(LOCK_NAME))]
        lock = _absolute(lock) if lock else next(filter(Path.exists, usual), usual[-1])
        return cls(config, lock, policy and _absolute(policy))

    @property
    def policy_file(self) -> Path:
        """Beside the lock, as the working folder may be a stranger's project."""
        return self.policy or self.lock.with_name(POLICY_NAME)

    def read_policy(self) -> GuardPolicy:
        if not self.policy and not self.policy_file.exists():
            return GuardPolicy()
        policy = with_file(Policy(), self.policy_file)
        required = policy.require_approval or policy.guard.require_approval
        return msgspec.structs.replace(policy.guard, require_approval=required)

    def audit_policy(self, dossiers: Sequence[Dossier]) -> Policy:
        """As in an audit, a file among these servers' own code counts only where it was named."""
        if self.policy:
            return with_file(Policy(), self.policy)
        return settle(Policy(nearby=str(self.policy_file)), dossiers) if self.policy_file.exists() else Policy()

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
        return [str(self.config), "--server", server, "--lock", str(self.lock), *policy]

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


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path.expanduser()))
