"""Starts a server, confined or not, and sees to it that nothing it started outlives the guard."""

import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from vetmark._confine.permits import BackendName
from vetmark._confine.plan import Plan
from vetmark._confine.refusal import Refusal
from vetmark._confine.running import Run
from vetmark._guard.launch import Program, secrets_of
from vetmark._platform.processes import end_group
from vetmark._protocol.stdio import Pipes
from vetmark._sandbox.watchdog import Watchdog
from vetmark._untrusted.batch_files import without_shell
from vetmark._untrusted.escape import visible
from vetmark._untrusted.json_values import objects
from vetmark._untrusted.secrets import redact
from vetmark.errors import InputError, VetmarkError

_AHEAD_SECONDS = 0.2
_GRACE_SECONDS = 0.7
_LONGEST_LINE = 2**16
_MOST_EXPLAINED = 3
_STANDARD_ERROR = 2


class NotStarted(VetmarkError):
    """The message says why."""


@dataclass(frozen=True, kw_only=True)
class Confined(Program):
    """Its other fields are what the client would start."""

    name: str
    plan: Callable[[], Plan]
    backend: BackendName | None
    permit: str
    """The command that widens it, up to its options."""

    def in_words(self, refusal: Refusal) -> str:
        remedy = "No permit can allow that."
        if refusal.permit:
            command = f"{self.permit} {shlex.join(refusal.permit.as_options())}"
            remedy = f"To allow it, the user can run in a terminal: {command}"
        return visible(f"Vetmark confines the server {self.name}, which {refusal.what}. {remedy}")


class Starter:
    """The protocol client's way to start a server afresh."""

    def __init__(self, program: Program, secrets: Iterable[str], on_error_line: Callable[[str], None]) -> None:
        """`on_error_line` gets each line of its standard error, on another thread."""
        self._program, self._on_error_line = program, on_error_line
        self._secrets = frozenset(secrets_of(program, secrets))
        self._lock, self._refusal_lock = threading.Lock(), threading.Lock()
        self._unheard: list[str] = []
        self._on_refusal: Callable[[str], None] = self._unheard.append
        self._running: list[_Child] = []
        self._ahead: Future[_Child] | None = None
        self._stopped = False
        self.run: Run | None = None
        """The latest, of a confined server."""

    @contextmanager
    def __call__(self) -> Iterator[Pipes]:
        ahead, self._ahead = self._ahead, None
        child = ahead.result() if ahead else self._start()
        try:
            yield child.pipes
        finally:
            child.end()

    def start_ahead(self) -> None:
        """For the next call to take. It is not waited for long, as its code may have to be fetched first."""
        thread = ThreadPoolExecutor(1)
        self._ahead = thread.submit(self._start)
        thread.shutdown(wait=False)
        wait([self._ahead], _AHEAD_SECONDS)

    def tell_refusals(self, listener: Callable[[str], None]) -> None:
        """Each connection that it was refused so far, and each later one, on another thread."""
        with self._refusal_lock:
            self._on_refusal = listener
            for line in self._unheard:
                listener(line)

    def _start(self) -> "_Child":
        with self._lock:
            if self._stopped:
                raise NotStarted("the guard is closing")
            self.run = self._enclosed(self._program) if isinstance(self._program, Confined) else None
            self._running.append(child := _Child(self._program, self.run, self._read_errors, self._on_error_line))
        return child

    def _refused(self, refusal: Refusal) -> None:
        with self._refusal_lock:
            self._on_refusal(self._in_words(refusal))

    def explain(self, arguments: Mapping[str, Any], answer: Mapping[str, Any]) -> list[str]:
        """What confinement kept the server from during a call, each with the command that would allow it."""
        if not self.run:
            return []
        text = str(next((each["text"] for each in objects(answer.get("content")) if "text" in each), ""))
        refusals = self.run.explain(arguments, text, answer.get("isError") is True)
        return list(map(self._in_words, refusals[:_MOST_EXPLAINED]))

    def _in_words(self, refusal: Refusal) -> str:
        assert isinstance(self._program, Confined)
        return redact(self._program.in_words(refusal), self._secrets)

    def _enclosed(self, program: Confined) -> Run:
        try:
            return Run(program.plan(), program.backend, self._refused)
        except (InputError, OSError) as error:
            raise NotStarted(f"it could not be confined: {error}") from error

    def stop(self) -> None:
        """From any thread, also in the middle of a handshake."""
        with self._lock:
            self._stopped = True
        for child in self._running:
            child.end()

    def _read_errors(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LONGEST_LINE):
                text = redact(line.decode(errors="replace").rstrip(), self._secrets)
                if len(line) == _LONGEST_LINE and not line.endswith(b"\n"):
                    # The cut may run through a secret, which is then not recognised.
                    text = text[: max(0, len(text) - _LONGEST_LINE // 2)] + "…"
                    while (rest := stream.readline(_LONGEST_LINE)) and not rest.endswith(b"\n"):
                        pass
                self._on_error_line(visible(text))


def to_the_clients_log(line: str) -> None:
    # Not through `sys.stderr`, whose lock a thread must not hold when the guard exits.
    with suppress(OSError):
        os.write(_STANDARD_ERROR, f"{line}\n".encode(errors="replace"))


class _Child:
    def __init__(
        self, program: Program, run: Run | None, read_errors: Callable[[IO[bytes]], None], tell: Callable[[str], None]
    ) -> None:
        pipe = subprocess.PIPE
        command, environment, folder, passed = (
            run.spawn if run else (program.command, program.environment, program.folder, ())
        )
        try:
            self._process = subprocess.Popen(
                without_shell(command, environment.get("PATH")),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=environment,
                cwd=folder,
                pass_fds=passed,
                start_new_session=True,
            )
        except (InputError, OSError, ValueError) as error:
            if run:
                run.close()
            cause = f"{error.filename or command[0]}: {error.strerror}" if isinstance(error, OSError) else error
            raise NotStarted(str(cause)) from error
        assert self._process.stdin and self._process.stdout
        self._files = (self._process.stdin, self._process.stdout)
        self.pipes = Pipes(*self._files)
        self._error_reader = threading.Thread(target=read_errors, args=(self._process.stderr,), daemon=True)
        self._error_reader.start()
        self._ending = threading.Lock()
        self._ended = False
        self._run, self._watchdog = run, Watchdog(self._process.pid)

        def stop(reason: str) -> None:
            end_group(self._process.pid)
            tell(visible(reason))

        if run:
            run.serve(stop)

    def end(self) -> None:
        with self._ending:
            if self._ended:
                return
            self._ended = True
            for file in self._files:
                file.close()
            for forcibly in (False, True):
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_GRACE_SECONDS)
                end_group(self._process.pid, forcibly=forcibly)
            self._process.wait()
            self._error_reader.join(_GRACE_SECONDS)
            if self._run:
                self._run.close()
            self._watchdog.dismiss()
