"""Whether other people's text has entered a client's conversation. Every guard of that client sees the same."""

import os
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from vetmark._guard.files import state_folder
from vetmark._untrusted.cache import load
from vetmark._untrusted.digest import digest
from vetmark._untrusted.storage import write_atomically
from vetmark.model._base import Record

_MARK = "taint.json"


class Mark(Record, frozen=True):
    source: str
    client: int
    config: str


class Taint:
    """Guards belong to one client if one process started them, or, as a launcher may stand between, share a config."""

    def __init__(self, config: Path) -> None:
        self._client, self._config = os.getppid(), str(config.resolve())
        with _lock(state_folder() / "joining.lock"):
            self._forget_finished_clients()
            folders = [state_folder("clients", digest(key)[:24]) for key in (self._client, self._config)]
            self._presence = [_lock(folder / f"{os.getpid()}.lock") for folder in folders]
            for each in self._presence:
                each.acquire()
        self._marks = [folder / _MARK for folder in folders]

    def source(self) -> str | None:
        """What tainted the conversation, if anything has."""
        for path in self._marks:
            if os.path.lexists(path):
                mark = load(path, Mark)
                return mark.source if mark else "an earlier call"
        return None

    def mark(self, source: str) -> None:
        """Raises InputError where the other guards cannot be told."""
        for path in self._marks:
            if not os.path.exists(path):
                state_folder("clients", path.parent.name)
                write_atomically(path, msgspec.json.encode(Mark(source, self._client, self._config)), 0o600)

    def _forget_finished_clients(self) -> None:
        """A client that restarts its guards keeps its conversation, so its taint stays for as long as it runs."""
        own = [digest(key)[:24] for key in (self._client, self._config)]
        for folder in state_folder("clients").iterdir():
            present = [path for path in folder.glob("*.lock") if _is_held(path)]
            mark = load(folder / _MARK, Mark)
            goes_on = mark and _is_running(mark.client) and (folder.name not in own or mark.config == self._config)
            if not present and not goes_on and folder.is_dir():
                for path in folder.iterdir():
                    path.unlink(missing_ok=True)
                folder.rmdir()


def clear_taint(config: Path | None) -> int:
    """Of one config's client, or of all. Gives how many clients were tainted."""
    marks = {path: load(path, Mark) for path in state_folder("clients").glob(f"*/{_MARK}")}
    if config:
        shared = digest(str(config.resolve()))[:24]
        clients = {mark.client for path, mark in marks.items() if mark and path.parent.name == shared}
        marks = {path: mark for path, mark in marks.items() if mark and mark.client in clients}
    for path in marks:
        path.unlink(missing_ok=True)
    return len({mark and mark.client for mark in marks.values()})


def _lock(path: Path) -> BaseFileLock:
    return FileLock(path, mode=0o600, thread_local=False)


def _is_held(path: Path) -> bool:
    try:
        with _lock(path).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _is_running(process: int) -> bool:
    if os.name != "posix":
        return process == os.getppid()
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
