"""Starts a server on the host, and sees to it that nothing it started outlives the guard."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from vetmark._guard.launch import Program
from vetmark._protocol.stdio import Pipes
from vetmark.errors import VetmarkError

_GRACE_SECONDS = 0.7
# Its input closes when the guard dies, even by SIGKILL.
_WATCHDOG = 'read line; kill -s TERM -- "-$0"; sleep 1; kill -s KILL -- "-$0"'


class NotStarted(VetmarkError):
    """The message says why."""


class Starter:
    """The protocol client's way to start a server afresh."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._lock = threading.Lock()
        self._running: list[_Child] = []
        self._stopped = False

    @contextmanager
    def __call__(self) -> Iterator[Pipes]:
        with self._lock:
            if self._stopped:
                raise NotStarted("the guard is closing")
            self._running.append(child := _Child(self._program))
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


class _Child:
    def __init__(self, program: Program) -> None:
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        try:
            self._process = subprocess.Popen(
                program.command,
                stdin=pipe,
                stdout=pipe,
                env=program.environment,
                cwd=program.folder,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = f"{error.filename or program.command[0]}: {error.strerror}" if isinstance(error, OSError) else error
            raise NotStarted(str(cause)) from error
        assert self._process.stdin and self._process.stdout
        self._files = (self._process.stdin, self._process.stdout)
        self.pipes = Pipes(*self._files)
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
            if self._watchdog:
                self._watchdog.kill()
                self._watchdog.communicate()

    def _signal_all(self, forcibly: bool) -> None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(self._process.pid)], capture_output=True)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL if forcibly else signal.SIGTERM)
