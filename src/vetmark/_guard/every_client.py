"""The configs that `install` covers when none is named."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from vetmark._approval.company_lock import personal_lock
from vetmark._audit.opening import open_dossiers
from vetmark._guard.admission import entry_of, open_config
from vetmark._guard.files import Files
from vetmark._guard.wrapping import prefix_of
from vetmark._targets.entry import Entry
from vetmark._untrusted.wording import listed
from vetmark.errors import InputError
from vetmark.model._lock import LOCK_NAME
from vetmark.model._options import Options


def files_of_every_client(server: str | None, lock: str | None, policy: Path | None) -> tuple[list[Files], list[str]]:
    """Those with a server that is switched on, and why others could not be read."""
    dossiers, unreadable = open_dossiers([], Options(server=server), lambda _: None)
    configs: dict[Path, list[Entry]] = {}
    for entry in (entry_of(each) for each in dossiers if each.configured):
        if (server or not entry.disabled) and entry.document.syntax != "markdown":
            configs.setdefault(Path(entry.document.name).absolute(), []).append(entry)
    return [_files_of(config, entries, lock, policy) for config, entries in configs.items()], unreadable


def refuse_unknown_names(patterns: Sequence[str], every: Sequence[Files]) -> None:
    """A misspelt `--unconfined` would otherwise pass without a word."""
    names = [
        each.subject.name
        for files in every
        if patterns
        for each in open_config(files.config, Options(), lambda _: None)
    ]
    for pattern in patterns:
        if not any(is_named(name, [pattern]) for name in names):
            raise InputError(f"--unconfined {pattern}: no such server among {listed(names, 20)}")


def is_named(name: str, patterns: Sequence[str]) -> bool:
    return name in patterns or any(fnmatchcase(name, each) for each in patterns)


def _files_of(config: Path, entries: list[Entry], lock: str | None, policy: Path | None) -> Files:
    """A guarded config keeps its own. The user's configs do not belong in the lock of whichever folder this is."""
    prefix = next(filter(None, map(prefix_of, entries)), [])
    earlier = {flag: value for flag, value in pairwise(prefix) if flag in ("--lock", "--policy")}
    workspace = entries[0].workspace
    is_projects = config.is_relative_to(workspace) and not Path.home().is_relative_to(workspace)
    beside = config.with_name(LOCK_NAME)
    usual = beside if beside.exists() else workspace / LOCK_NAME if is_projects else personal_lock()
    return Files.find(
        config,
        lock or earlier.get("--lock") or usual,
        policy or (Path(earlier["--policy"]) if "--policy" in earlier else None),
    )
