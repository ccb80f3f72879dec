"""Starts a server on the host, and sees to it that nothing it started outlives the guard."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from vetmark._guard.launch import Program, secrets_of
from vetmark._protocol.stdio import Pipes
from vetmark._untrusted.batch_files import without_shell
from vetmark._untrusted.escape import visible
from vetmark._untrusted.secrets import redact
from vetmark.errors import InputError, VetmarkError

_GRACE_SECONDS = 0.7
_LONGEST_LINE = 2**16
# Its input closes when the guard dies, even by SIGKILL.
_WATCHDOG = 'read line; kill -s TERM -- "-$0"; sleep 1; kill -s KILL -- "-$0"'


class NotStarted(VetmarkError):
    """The message says why."""


class Starter:
    """The protocol client's way to start a server afresh."""

    def __init__(self, program: Program, secrets: Iterable[str], on_error_line: Callable[[str], None]) -> None:
        """`on_error_line` gets each line of the server's standard error, redacted and escaped, on another thread."""
        self._program, self._on_error_line = program, on_error_line
        self._secrets = frozenset(secrets_of(program, secrets))
        self._lock = threading.Lock()
        self._running: list[_Child] = []
        self._stopped = False

    @contextmanager
    def __call__(self) -> Iterator[Pipes]:
        with self._lock:
            if self._stopped:
                raise NotStarted("the guard is closing")
            self._running.append(child := _Child(self._program, self._read_errors))
        try:
            yield child.pipes
        finally:
            child.end()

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


class _Child:
    def __init__(self, program: Program, read_errors: Callable[[IO[bytes]], None]) -> None:
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        try:
            self._process = subprocess.Popen(
                without_shell(program.command, program.environment.get("PATH")),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=program.environment,
                cwd=program.folder,
                start_new_session=True,
            )
        except (InputError, OSError, ValueError) as error:
            cause = f"{error.filename or program.command[0]}: {error.strerror}" if isinstance(error, OSError) else error
            raise NotStarted(str(cause)) from error
        assert self._process.stdin and self._process.stdout
        self._files = (self._process.stdin, self._process.stdout)
        self.pipes = Pipes(*self._files)
        self._error_reader = threading.Thread(target=read_errors, args=(self._process.stderr,), daemon=True)
        self._error_reader.start()
        self._ending = threading.Lock()
        self._ended = False
        self._watchdog = None
        if sys.platform != "win32":
            watch = ["/bin/sh", "-c", _WATCHDOG, str(self._process.pid)]
            self._watchdog = subprocess.Popen(
                watch, stdin=pipe, stdout=nothing, stderr=nothing, env={"PATH": os.defpath}, start_new_session=True
            )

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
                self._signal_all(forcibly)
            self._process.wait()
            self._error_reader.join(_GRACE_SECONDS)
            if self._watchdog:
                self._watchdog.kill()
                self._watchdog.communicate()

    def _signal_all(self, forcibly: bool) -> None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(self._process.pid)], capture_output=True)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL if forcibly else signal.SIGTERM)
