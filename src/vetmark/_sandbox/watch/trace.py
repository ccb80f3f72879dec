"""Turns a stream of system calls into events. The tracers differ only in how they write a line."""

import contextlib
import os
import posixpath
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal

from vetmark._sandbox.layout import ALWAYS_WRITABLE, within
from vetmark._sandbox.plan import Plan
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.sink import Sink
from vetmark.model._observations import Connection, Execution, FileAccess

Action = Literal["read", "list", "write", "delete"]

OPENS = ("open", "openat", "openat2", "creat")
CHANGES: dict[str, Action] = {
    **dict.fromkeys(("unlink", "unlinkat", "rmdir"), "delete"),
    **dict.fromkeys(("rename", "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat"), "write"),
    **dict.fromkeys(("mkdir", "mkdirat", "truncate"), "write"),
}

_SYSTEM = ("/usr", "/lib", "/lib32", "/lib64", "/bin", "/sbin", "/nix", "/sys", "/etc/ld.so.cache")
_LONGEST_LINE = 4 * 2**20
_MOST_READS = 64


class TraceReader(ABC):
    def __init__(self, log: EventLog, sink: Sink, plan: Plan) -> None:
        self._log, self._sink = log, sink
        self._own = (*map(str, plan.shown), *_SYSTEM, *_code_folders(plan))
        self.directory = plan.directory
        self._lock = threading.Lock()
        self._pipe: int | None = None
        self._line = bytearray()

    @abstractmethod
    def read_line(self, line: str) -> None: ...

    @contextlib.contextmanager
    def reading(self, pipe: int) -> Iterator[None]:
        os.set_blocking(pipe, False)
        self._pipe, self._log.catch_up = pipe, self.drain
        try:
            yield
        finally:
            with self._lock:
                self._pipe = None

    def drain(self) -> bool:
        """Reads what has been written so far. False once the stream has ended."""
        with self._lock:
            for _ in range(_MOST_READS):
                try:
                    if self._pipe is None or not (data := os.read(self._pipe, 2**16)):
                        return False
                except BlockingIOError:
                    break
                *ends, start = data.split(b"\n")
                for end in ends:
                    self.read_line((self._line + end).decode(errors="replace"))
                    self._line.clear()
                self._line += start[: _LONGEST_LINE - len(self._line)]
        return True

    def saw_file(self, action: Action, asked: str, folder: str | None, resolved: str | None, succeeded: bool) -> None:
        path = resolved or posixpath.normpath(posixpath.join(folder or self.directory, asked))
        harmless = action in ("read", "list") or "/__pycache__" in path
        if not (harmless and within(path, self._own)) and path.startswith("/") and path != "/dev/null":
            self._log.add(FileAccess(action=action, path=path, asked=asked, succeeded=succeeded))

    def saw_change(self, call: str, paths: Sequence[tuple[str | None, str]], succeeded: bool) -> None:
        """`paths` are pairs of a folder and a name, the one that is made or removed last."""
        if call.startswith(("rename", "link")):
            # Under its new name, a file can be read without the old one ever being opened.
            self.saw_file("read", paths[0][1], paths[0][0], None, succeeded)
        self.saw_file(CHANGES[call], paths[-1][1], paths[-1][0], None, succeeded)

    def saw_program(self, program: str, arguments: list[str], succeeded: bool) -> None:
        self._log.add(Execution(program=program, arguments=tuple(arguments), succeeded=succeeded))

    def saw_connection(self, address: str, port: int) -> None:
        if port != 53 and "/nscd/" not in address:
            self._log.add(Connection(host=self._sink.name_at(address.removeprefix("::ffff:")), port=port))


def _code_folders(plan: Plan) -> list[str]:
    """All of an image is the server's own, but for the places where the user's files would be."""
    tops = [f"/{name}" for name in os.listdir(plan.unpacked.root)] if plan.unpacked else []
    return [top for top in tops if not any(within(each, [top]) for each in ("/etc", *ALWAYS_WRITABLE, *plan.folders))]


def open_action(call: str, flags: str) -> Action | None:
    if "O_PATH" in flags:
        return None
    if call == "creat" or any(flag in flags for flag in ("O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC")):
        return "write"
    return "list" if "O_DIRECTORY" in flags else "read"
